package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/headwater/headwater/sdk"
)

// ErrCommitting says that a folder holds some of an old output and some of a new one.
var ErrCommitting = errors.New("the folder is in the middle of a commit")

// settled reports whether no commit began or ended during the listing.
func (l *listing) settled(ctx context.Context) (bool, error) {
	for _, marker := range l.markers {
		if err := l.refuseJournal(ctx, path.Dir(marker.Path)); err != nil {
			return false, err
		}
		if now, err := l.markerOf(ctx, path.Dir(marker.Path)); err != nil || now.Version != marker.Version {
			return false, err
		}
	}
	return true, nil
}

func (l *listing) markerOf(ctx context.Context, table string) (sdk.FileInfo, error) {
	p := path.Join(table, successName)
	marker, err := l.target.Storage.Stat(ctx, p)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return sdk.FileInfo{Path: p}, nil
	}
	return marker, err
}

// watch refuses a folder in mid-commit and, if it may be a table, notes its
// marker, which every commit writes.
func (l *listing) watch(folder string, entries []sdk.FileInfo) error {
	marker, isTable, locks := sdk.FileInfo{Path: path.Join(folder, successName)}, false, 0
	for _, entry := range entries {
		switch name := path.Base(entry.Path); {
		case name == journalName:
			return l.committing(folder)
		case name == successName:
			marker, isTable = entry, true
		case isLock(name):
			locks++
		case isPart(name), entry.IsDir && isKeyFolder(name):
			isTable = isTable || !isKeyFolder(path.Base(folder))
		}
	}
	if locks > 0 && locks == len(entries) {
		return l.committing(folder) // a new output, and no empty table
	}
	if isTable {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.markers = append(l.markers, marker)
	}
	return nil
}

// refuseTableJournal looks for a commit in the table that p is a partition of.
func (l *listing) refuseTableJournal(ctx context.Context, p string) error {
	for l.heedJournals && isKeyFolder(path.Base(p)) {
		p = path.Dir(p)
		marker, err := l.markerOf(ctx, p)
		if err := cmp.Or(err, l.refuseJournal(ctx, p)); err != nil {
			return err
		}
		l.markers = append(l.markers, marker)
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
