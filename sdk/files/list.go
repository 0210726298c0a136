package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/sdk"
)

const (
	// requests is how many calls to a Storage are made side by side.
	requests = 16
	// maxPatterns is the most that the braces of a glob may expand to.
	maxPatterns = 10_000
)

// ErrCommitting says that a folder holds some of an old output and some of a new one.
var ErrCommitting = errors.New("the folder is in the middle of a commit")

// List returns the files that a target names, in name order: one file, those
// below a folder, or those that a glob matches. It leaves out empty files, and
// names that start with _ or . unless the URL spells out that start. A path
// that matches nothing is [fs.ErrNotExist].
func List(ctx context.Context, target sdk.Target) ([]*File, error) {
	l, err := list(ctx, target)
	if err != nil {
		return nil, err
	}
	return l.files, nil
}

// A listing gathers the files of one target.
type listing struct {
	target sdk.Target
	// heedJournals is false for a writer, who holds the folder's lock.
	heedJournals bool

	mu      sync.Mutex
	files   []*File
	folders []sdk.FileInfo
	markers []sdk.FileInfo // the _SUCCESS files seen
	matched bool
}

func list(ctx context.Context, target sdk.Target) (*listing, error) {
	if target.Storage == nil {
		return nil, sdk.Permanent(fmt.Errorf("%s is not on a file system", target.URL))
	}
	for range 3 {
		l := &listing{target: target, heedJournals: true}
		listErr := l.gather(ctx)
		if settled, err := l.settled(ctx); settled || err != nil {
			return l, cmp.Or(listErr, err)
		}
	}
	return nil, fmt.Errorf("%s: %w: it kept changing while it was listed", target.URL, ErrCommitting)
}

// settled reports whether no commit began or ended during the listing.
func (l *listing) settled(ctx context.Context) (bool, error) {
	for _, marker := range l.markers {
		if err := l.refuseJournal(ctx, path.Dir(marker.Path)); err != nil {
			return false, err
		}
		now, err := l.target.Storage.Stat(ctx, marker.Path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && now.Version != marker.Version {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

func (l *listing) gather(ctx context.Context) error {
	p := pathOf(l.target.URL)
	info, err := l.target.Storage.Stat(ctx, p)
	switch {
	case err == nil:
		if err = l.refuseTableJournal(ctx, p); err == nil {
			err = l.add(ctx, info, "", nil)
		}
	case strings.ContainsAny(p, "*?[{"):
		err = l.glob(ctx, p)
	case errors.Is(err, fs.ErrNotExist):
		err = missing(l.target.URL + ": no such file or folder")
	}
	slices.SortFunc(l.files, func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
	l.files = slices.CompactFunc(l.files, func(a, b *File) bool { return a.Path == b.Path })
	return err
}

// A missing is [fs.ErrNotExist] in other words.
type missing string

func (m missing) Error() string { return string(m) }
func (missing) Unwrap() error   { return fs.ErrNotExist }

// add takes a file, or all below a folder. keys are the key=value folders that
// lead to it, and above all the folders.
func (l *listing) add(ctx context.Context, info sdk.FileInfo, keys string, above []sdk.FileInfo) error {
	if !info.IsDir {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.matched = true; info.Size > 0 {
			f := NewFile(l.target.Storage, urlOf(l.target.URL, info.Path), info)
			f.keys = keys
			l.files = append(l.files, f)
		}
		return nil
	}
	if isLoop(info, above) {
		return nil
	}
	l.mu.Lock()
	l.matched = true
	l.mu.Unlock()
	above = append(slices.Clip(above), info)
	return l.each(ctx, info, len(above), func(entry sdk.FileInfo) error {
		if isHidden(entry) {
			return nil
		}
		return l.add(ctx, entry, withKey(keys, entry), above)
	})
}

// isLoop reports whether a link has led back to a folder above it.
func isLoop(folder sdk.FileInfo, above []sdk.FileInfo) bool {
	return folder.LocalPath != "" && slices.ContainsFunc(above, func(a sdk.FileInfo) bool { return a.Version == folder.Version })
}

// each visits the entries of a folder: near the top, its folders side by side.
func (l *listing) each(ctx context.Context, folder sdk.FileInfo, depth int, visit func(sdk.FileInfo) error) error {
	entries, err := l.target.Storage.List(ctx, folder.Path)
	if err != nil {
		return fmt.Errorf("list %s: %w", urlOf(l.target.URL, folder.Path), err)
	}
	l.mu.Lock()
	l.folders = append(l.folders, folder)
	l.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(max(1, requests>>(2*max(depth-1, 0))))
	for _, entry := range entries {
		switch name := path.Base(entry.Path); {
		case name == journalName && l.heedJournals:
			err = l.committing(folder.Path)
		case name == successName:
			l.mu.Lock()
			l.markers = append(l.markers, entry)
			l.mu.Unlock()
		case entry.IsDir:
			group.Go(func() error { return visit(entry) })
		default:
			err = visit(entry)
		}
		if err != nil {
			break
		}
	}
	return errors.Join(err, group.Wait())
}

func (l *listing) glob(ctx context.Context, pattern string) error {
	patterns := []string{pattern}
	for i := 0; i < len(patterns); {
		choices := expandBraces(patterns[i])
		if choices == nil {
			i++
		} else if patterns = slices.Replace(patterns, i, i+1, choices...); len(patterns) > maxPatterns {
			return sdk.Permanent(fmt.Errorf("%s: the braces expand to more than %d patterns", l.target.URL, maxPatterns))
		}
	}
	// Folders that the glob spells out in full are not columns.
	fixed := path.Dir(pattern[:strings.IndexAny(pattern, "*?[{")] + "x")
	start, err := l.target.Storage.Stat(ctx, fixed)
	if err == nil {
		err = l.refuseTableJournal(ctx, fixed)
	}
	for _, p := range patterns {
		if fixed != "." {
			p = strings.TrimPrefix(p, fixed)
		}
		if err == nil {
			err = l.match(ctx, start, strings.FieldsFunc(p, func(r rune) bool { return r == '/' }), "", nil)
		}
	}
	if !l.matched && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return missing(l.target.URL + ": no file or folder matches")
	}
	return err
}

// expandBraces returns the choices of the first {a,b} in pattern, if it has one.
func expandBraces(pattern string) (choices []string) {
	depth, open, from := 0, 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				open, from = i, i+1
			}
		case depth == 1 && (c == ',' || c == '}'):
			if choices, from = append(choices, pattern[from:i]), i+1; c == '}' {
				for k, choice := range choices {
					choices[k] = pattern[:open] + choice + pattern[i+1:]
				}
				return choices
			}
		case c == '}' && depth > 0:
			depth--
		}
	}
	return nil
}

// match adds what the segments of a glob reach from at.
func (l *listing) match(ctx context.Context, at sdk.FileInfo, segments []string, keys string, above []sdk.FileInfo) error {
	if len(segments) == 0 {
		return l.add(ctx, at, keys, nil)
	}
	if !at.IsDir || isLoop(at, above) {
		return nil
	}
	segment, rest := segments[0], segments[1:]
	if segment == "**" {
		if err := l.match(ctx, at, rest, keys, above); err != nil || len(rest) == 0 {
			return err
		}
		segment, rest = "*", segments
	}
	above = append(slices.Clip(above), at)
	return l.each(ctx, at, len(above), func(entry sdk.FileInfo) error {
		name := path.Base(entry.Path)
		if isHidden(entry) && name[0] != segment[0] {
			return nil
		}
		ok, err := doublestar.Match(segment, name)
		if err != nil && name != segment {
			return sdk.Permanent(fmt.Errorf("%s does not exist, and is not a valid glob: %w", l.target.URL, err))
		} else if !ok && name != segment {
			return nil
		}
		return l.match(ctx, entry, rest, withKey(keys, entry), above)
	})
}

// refuseTableJournal looks for a commit in the table that p is a partition of.
func (l *listing) refuseTableJournal(ctx context.Context, p string) error {
	for l.heedJournals && isKeyFolder(path.Base(p)) {
		p = path.Dir(p)
		if err := l.refuseJournal(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) refuseJournal(ctx context.Context, folder string) error {
	_, err := l.target.Storage.Stat(ctx, path.Join(folder, journalName))
	switch {
	case err == nil:
		return l.committing(folder)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return nil
	}
	return err
}

func (l *listing) committing(folder string) error {
	return fmt.Errorf("%s: %w: try again, or if its writer has died, write to it again, which finishes the commit", urlOf(l.target.URL, folder), ErrCommitting)
}

func isHidden(entry sdk.FileInfo) bool {
	name := path.Base(entry.Path)
	return name[0] == '.' || name[0] == '_' && (!entry.IsDir || !isKeyFolder(name))
}

func withKey(keys string, entry sdk.FileInfo) string {
	if name := path.Base(entry.Path); entry.IsDir && isKeyFolder(name) {
		return path.Join(keys, name)
	}
	return keys
}

func pathOf(url string) string {
	_, _, p := sdk.SplitURL(url)
	return path.Clean(p)
}

// urlOf returns the URL of a path on the file system of base.
func urlOf(base, p string) string {
	scheme, authority, _ := sdk.SplitURL(base)
	if scheme == "" {
		return p
	}
	return scheme + "://" + authority + p
}
