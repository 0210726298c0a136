package files

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/liveness"
	"github.com/headwater/headwater/sdk"
)

// sweep waits for any commit to the target, finishes one that was abandoned,
// and removes what ended runs have left. It reports whether any of that lay in the target.
func (j *job) sweep(ctx context.Context) (inTarget bool, err error) {
	// A run's end is seen before its journal is looked for, since it may write one until then.
	var ended []string
	for i, place := range j.places() {
		entries, _ := j.Storage.List(ctx, path.Dir(place))
		for _, entry := range entries {
			if name, ok := strings.CutPrefix(path.Base(entry.Path), path.Base(place)); ok && parseOwner(name).state() == liveness.Ended {
				ended, inTarget = append(ended, entry.Path), inTarget || i == 0
			}
		}
	}
	entries, err := j.Storage.List(ctx, j.target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	claimed := slices.ContainsFunc(entries, func(e sdk.FileInfo) bool { return isLock(path.Base(e.Path)) || path.Base(e.Path) == journalName })
	if claimed || slices.ContainsFunc(entries, isDraft) {
		if err := j.tidy(ctx, entries); err != nil {
			return false, err
		}
		inTarget = true
	}
	for _, folder := range ended {
		_ = j.removeStaging(ctx, folder) // it may be another user's
	}
	return inTarget, nil
}

func isDraft(entry sdk.FileInfo) bool { return strings.HasPrefix(path.Base(entry.Path), DraftPrefix) }

// tidy settles the target's journal, and removes those of its entries that are
// drafts or abandoned locks. Under the lock, no other run has a draft that it needs.
func (j *job) tidy(ctx context.Context, entries []sdk.FileInfo) error {
	if err := j.lock(ctx); err != nil {
		return err
	}
	for _, entry := range entries {
		if isDraft(entry) {
			_ = j.Storage.Delete(ctx, entry.Path, false)
		} else if isLock(path.Base(entry.Path)) {
			if c, _ := j.readClaim(ctx, entry.Path); c != nil && c.isAbandoned() {
				_ = j.evict(ctx, entry.Path, c)
			}
		}
	}
	return j.unlock(ctx)
}

// removeStaging first renames the folder, if it can. A step of its run that is
// still under way then finds nothing, and cannot publish half of the files.
func (j *job) removeStaging(ctx context.Context, folder string) error {
	if !strings.HasSuffix(folder, discardedSuffix) {
		_ = j.Storage.Rename(ctx, folder, folder+discardedSuffix)
		if err := j.Storage.Delete(ctx, folder+discardedSuffix, true); err != nil {
			return err
		}
	}
	return j.Storage.Delete(ctx, folder, true)
}

// discard removes the run's lock, its staging by way of remove, and the folders
// that it made if nothing is in them.
func (j *job) discard(ctx context.Context, remove func(context.Context, string) error) error {
	err := j.unlock(ctx)
	for _, place := range j.places() {
		if folder := place + j.Owner.String(); folder == j.Folder || folder == path.Dir(j.Gathered) {
			err = errors.Join(err, remove(ctx, folder))
		} else {
			_ = j.removeAll(ctx, folder) // at most a trial
		}
	}
	for _, folder := range j.Made {
		if j.Storage.Delete(ctx, folder, false) != nil {
			break
		}
	}
	return err
}

func (j *job) removeAll(ctx context.Context, folder string) error {
	return j.Storage.Delete(ctx, folder, true)
}
