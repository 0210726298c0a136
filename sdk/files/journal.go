package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"
)

func (j *job) journalPath() string { return path.Join(j.target, journalName) }

func (j *job) commitByJournal(ctx context.Context, parts []part, replaced []string, old *survey) error {
	c := j.newClaim()
	c.Moves, c.Deletes, c.Staging = parts, replaced, path.Base(j.Folder)
	if path.Dir(j.Folder) != j.target {
		c.Staging = path.Join("..", c.Staging)
	}
	emptied := map[string]bool{}
	for _, file := range replaced {
		emptied[folderOf(file)] = !isPlaceholder(file)
	}
	for _, marker := range old.markers {
		// Hadoop would check the new _SUCCESS against the old one's checksum.
		if marker == "."+successName+".crc" || marker != successName && (emptied[folderOf(marker)] || j.replacesAll()) {
			c.Deletes = append(c.Deletes, marker)
		}
	}
	if at := slices.IndexFunc(c.Deletes, not(fs.ValidPath)); at >= 0 {
		return refusal(fmt.Sprintf("it holds %q, whose name is not UTF-8: rename that", c.Deletes[at]))
	}
	// A run that stood still for longer than the lease has an old survey.
	if held, err := j.holds(ctx, j.lockPath(), j.Owner); err != nil {
		return err
	} else if !held {
		return errors.New("another run has taken over its lock")
	}
	if err := j.writeClaim(ctx, j.journalPath(), c); err != nil {
		return err
	}
	return j.finishJournal(ctx, c)
}

// resume finishes this run's own journal, and reports whether there was one.
func (j *job) resume(ctx context.Context) (bool, error) {
	c, err := j.readClaim(ctx, j.journalPath())
	if err != nil || c == nil || c.Owner != j.Owner {
		return false, err
	}
	return true, j.finishJournal(ctx, c)
}

// adoptJournal settles the journal of another run, under the lock. If staged
// files are gone before any has arrived, the table is still the old one, and stays so.
func (j *job) adoptJournal(ctx context.Context, c *claim) error {
	if !c.staysInside() {
		return j.damaged(j.journalPath())
	}
	var arrived, lost atomic.Bool
	err := inParallel(ctx, c.Moves, func(ctx context.Context, p part) error {
		staged, stagedErr := j.exists(ctx, path.Join(j.target, c.Staging, p.From))
		published, err := j.exists(ctx, path.Join(j.target, p.To))
		if published {
			arrived.Store(true)
		} else if !staged {
			lost.Store(true)
		}
		return errors.Join(stagedErr, err)
	})
	switch {
	case err != nil:
		return err
	case lost.Load() && arrived.Load():
		return j.damaged(j.journalPath())
	case lost.Load():
		return j.release(ctx, j.journalPath(), c.Owner)
	}
	return j.finishJournal(ctx, c)
}

func (j *job) exists(ctx context.Context, p string) (bool, error) {
	_, err := j.Storage.Stat(ctx, p)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// finishJournal takes the steps that a journal lists, and deletes it.
func (j *job) finishJournal(ctx context.Context, c *claim) (err error) {
	if !c.staysInside() {
		return j.damaged(j.journalPath())
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("finish the commit in %s: %w", urlOf(j.URL, j.journalPath()), err)
		}
	}()
	if err := j.moveAll(ctx, c.Moves, path.Join(j.target, c.Staging), j.target); err != nil {
		return err
	}
	if err := inParallel(ctx, c.Deletes, func(ctx context.Context, file string) error {
		return j.Storage.Delete(ctx, path.Join(j.target, file), false)
	}); err != nil {
		return err
	}
	var folders []string
	for _, file := range c.Deletes {
		for folder := folderOf(file); folder != ""; folder = folderOf(folder) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	for _, folder := range slices.Backward(slices.Compact(folders)) {
		_ = j.Storage.Delete(ctx, path.Join(j.target, folder), false) // only an empty one goes, and may as well stay
	}
	if err := j.markSuccess(ctx, j.target); err != nil {
		return err
	}
	return j.release(ctx, j.journalPath(), c.Owner)
}

// staysInside reports whether the steps touch only the owner's staging and the
// files of a table, since whoever can write in the folder can write a journal.
func (c *claim) staysInside() bool {
	name := strings.TrimPrefix(c.Staging, "../")
	return strings.HasPrefix(name, stagingPrefix) && strings.HasSuffix(name, c.Owner.String()) && !strings.Contains(name, "/") &&
		!slices.ContainsFunc(c.Moves, func(p part) bool {
			return !strings.HasPrefix(p.From, attemptPrefix) || strings.Contains(p.From, "/") || !isInTable(p.To) || !isPart(path.Base(p.To))
		}) &&
		!slices.ContainsFunc(c.Deletes, func(file string) bool {
			return !isInTable(file) || !isPart(path.Base(file)) && !isMarker(path.Base(file))
		})
}

// isInTable reports whether only key=value folders lead to a file.
func isInTable(file string) bool {
	names := strings.Split(file, "/")
	return fs.ValidPath(file) && !slices.ContainsFunc(names[:len(names)-1], not(isTableFolder))
}
