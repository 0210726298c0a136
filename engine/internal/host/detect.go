package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/headwater/headwater/internal/fault"
	"github.com/headwater/headwater/sdk"
)

// detectFormat tells a format by the names of the first files that a URL leads
// to. It returns "" for an empty folder.
func (h *Host) detectFormat(ctx context.Context, e Endpoint, storage *plugin) (string, error) {
	// A bundled format is the likely answer, and starts sooner now than afterwards.
	h.warm(storage.name)
	for _, o := range h.offers(storage, reading) {
		if o.plugin.isBundled() {
			h.warm(o.plugin.name)
		}
	}
	_, _, p := sdk.SplitURL(e.URL)
	l := look{storage: h.storage(e, storage)}
	files, err := l.sample(ctx, path.Clean(p))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.Reword(err, fmt.Sprintf("%s: no such file or folder", e))
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", e, err)
	}
	if len(files) == 0 {
		return "", h.confirmEmpty(ctx, e, storage)
	}
	var format string
	_, err = h.choose(ctx, func() (*plugin, error) {
		offers := h.offers(storage, reading)
		advice := "; set the format to one of " + strings.Join(formatNames(offers), ", ")
		format = formatOf(offers, files[0])
		for _, file := range files {
			if other := formatOf(offers, file); other == "" {
				return nil, mistake("%s: the name %s does not tell its format%s", e, path.Base(file), advice)
			} else if other != format {
				return nil, mistake("%s holds both %s (%s) and %s (%s); pick files with a glob such as *%s", e, format, path.Base(files[0]), other, path.Base(file), path.Ext(file))
			}
		}
		return storage, nil
	})
	if err != nil {
		return "", err
	}
	return format, nil
}

// confirmEmpty asks a format, whose listing is the one that counts, whether a
// folder without visible files is indeed empty. It may be in mid-commit.
func (h *Host) confirmEmpty(ctx context.Context, e Endpoint, storage *plugin) error {
	offers := h.offers(storage, reading)
	if len(offers) == 0 {
		return nil
	}
	e.Plugin, e.Format = offers[0].plugin.name, offers[0].Name
	source := h.Source(e)
	schema, err := source.Schema(ctx)
	if sdk.IsPermanent(err) {
		return nil // there is no file to take a schema from
	} else if err != nil {
		return err
	}
	plan, err := source.GetPartitions(ctx, sdk.Scan{Schema: schema, Parallelism: 1})
	if len(plan.Partitions) > 0 {
		return mistake("%s: set the format to one of %s", e, strings.Join(formatNames(offers), ", "))
	}
	return err
}

// A look walks a storage only until it meets files.
type look struct {
	storage sdk.Storage
	matched bool
}

// maxDepth ends a walk around a loop of links.
const maxDepth = 32

// sample returns the files of the first folder under a path or a glob that has any.
func (l *look) sample(ctx context.Context, p string) ([]string, error) {
	file, err := l.storage.Stat(ctx, p)
	switch {
	case err == nil && file.IsDir:
		return l.walk(ctx, p, "", 0)
	case err == nil:
		return []string{p}, nil
	case !strings.ContainsAny(p, "*?[{"):
		return nil, err
	}
	base, _ := doublestar.SplitPattern(p)
	files, err := l.walk(ctx, base, p, 0)
	if err == nil && !l.matched {
		err = fs.ErrNotExist
	}
	return files, err
}

// walk looks for files that match a glob, or for any if that is empty.
func (l *look) walk(ctx context.Context, folder, glob string, depth int) (files []string, err error) {
	entries, err := l.storage.List(ctx, folder)
	if err != nil || depth > maxDepth {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b sdk.FileInfo) int { return strings.Compare(a.Path, b.Path) })
	entries = slices.DeleteFunc(entries, func(entry sdk.FileInfo) bool {
		name := path.Base(entry.Path)
		hidden := name[0] == '.' || name[0] == '_' && (!entry.IsDir || !strings.Contains(name, "="))
		return hidden && !strings.Contains("/"+glob, "/"+name[:1])
	})
	matches := func(entry sdk.FileInfo) bool {
		ok := glob == "" || doublestar.MatchUnvalidated(glob, path.Clean(entry.Path))
		l.matched = l.matched || ok
		return ok
	}
	for _, entry := range entries {
		if !entry.IsDir && matches(entry) && entry.Size > 0 {
			files = append(files, entry.Path)
		}
	}
	for _, entry := range entries {
		switch {
		case len(files) > 0 || err != nil || !entry.IsDir:
		case matches(entry):
			files, err = l.walk(ctx, entry.Path, "", depth+1)
		case mayLeadTo(path.Clean(entry.Path), glob):
			files, err = l.walk(ctx, entry.Path, glob, depth+1)
		}
	}
	return files, err
}

// mayLeadTo reports whether something below a folder could match a glob.
func mayLeadTo(folder, glob string) bool {
	segments, depth := strings.Split(glob, "/"), strings.Count(folder, "/")+1
	start := strings.Join(segments[:min(depth, len(segments))], "/")
	ok, err := doublestar.Match(start, folder)
	return strings.Contains(start, "**") || depth < len(segments) && (ok || err != nil)
}
