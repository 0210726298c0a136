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

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/sdk"
)

// requests is how many calls to a Storage are made side by side.
const requests = 16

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
	// markers are the _SUCCESS files of the tables seen, without a Version if absent.
	markers []sdk.FileInfo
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
	if l.heedJournals {
		if err := l.watch(folder.Path, entries); err != nil {
			return err
		}
	}
	l.mu.Lock()
	l.folders = append(l.folders, folder)
	l.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(max(1, requests>>(2*max(depth-1, 0))))
	for _, entry := range entries {
		if entry.IsDir {
			group.Go(func() error { return visit(entry) })
		} else if path.Base(entry.Path) != successName {
			if err = visit(entry); err != nil {
				break
			}
		}
	}
	return errors.Join(err, group.Wait())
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
