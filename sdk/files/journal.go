package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/sdk"
)

const (
	// patience is how long a run waits for another's commit.
	patience = 30 * time.Second
	// lease is the age at which a commit counts as abandoned, although its run
	// is not known to be dead.
	lease = 30 * time.Minute
)

// A claim is the content of a lock or a journal.
//
// The lock keeps other writers out while a run looks at the target; readers
// ignore it. The journal is the point of no return: it lists the steps, each of
// which can be taken twice, and readers refuse the folder while it exists.
type claim struct {
	Owner owner
	Host  string
	Time  time.Time
	// Paths are relative to the target, and those of Moves' sources to Staging.
	Staging string   `json:",omitempty"`
	Moves   []part   `json:",omitempty"`
	Deletes []string `json:",omitempty"`
}

func (j *job) journalPath() string { return path.Join(j.target, journalName) }
func (j *job) lockPath() string    { return path.Join(j.target, lockName) }

func (j *job) newClaim() *claim {
	return &claim{Owner: j.Owner, Host: j.Run.Host, Time: time.Now().UTC()}
}

// readClaim returns nil if there is none, and an empty claim for one that is
// still being written.
func (j *job) readClaim(ctx context.Context, p string) (*claim, error) {
	info, err := j.Storage.Stat(ctx, p)
	data := make([]byte, info.Size)
	if err == nil && info.Size > 0 {
		f := NewFile(j.Storage, p, info)
		err = cmp.Or(f.ReadAt(ctx, data, 0), f.Close())
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil && !errors.Is(err, sdk.ErrChanged):
		return nil, err
	}
	if c, err := decode[claim](data); err == nil {
		return &c, nil
	}
	return &claim{}, nil
}

// await returns once no other run has a claim at p. It calls takeOver on one
// that has been abandoned.
func (j *job) await(ctx context.Context, p string, takeOver func(context.Context, *claim) error) error {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		c, err := j.readClaim(ctx, p)
		switch {
		case err != nil || c == nil || c.Owner == j.Owner:
			return err
		case j.isDead(c.Owner) || !c.Time.IsZero() && time.Since(c.Time) > lease:
			return takeOver(ctx, c)
		case time.Now().Before(deadline):
		case c.Time.IsZero():
			return refusal(fmt.Sprintf("%s is incomplete: if no run is writing here, delete it", urlOf(j.URL, p)))
		default:
			return refusal(fmt.Sprintf("process %d on %s is committing to it: try again later; if that has died, a write after %s takes over",
				c.Owner.PID, c.Host, c.Time.Add(lease).Format(time.RFC3339)))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// lock takes the target's lock, and finishes any commit that was abandoned.
func (j *job) lock(ctx context.Context) error {
	for {
		err := despiteExchange(func() error {
			return j.Storage.Create(ctx, j.lockPath(), bytes.NewReader(encode(j.newClaim())), true)
		})
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if c, err := j.readClaim(ctx, j.lockPath()); err != nil {
			return err
		} else if c != nil && c.Owner == j.Owner {
			return j.await(ctx, j.journalPath(), j.finishJournal)
		}
		if err := cmp.Or(ctx.Err(), j.await(ctx, j.lockPath(), func(ctx context.Context, c *claim) error {
			return j.release(ctx, j.lockPath(), c.Owner)
		})); err != nil {
			return err
		}
	}
}

// despiteExchange repeats a step in the target if another run took the folder
// away from under it.
func despiteExchange(step func() error) (err error) {
	for range 5 {
		if err = step(); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

func (j *job) unlock(ctx context.Context) error { return j.release(ctx, j.lockPath(), j.Owner) }

// release deletes the claim at p if it is still that of the given owner.
func (j *job) release(ctx context.Context, p string, of owner) error {
	c, err := j.readClaim(ctx, p)
	if err != nil || c == nil || c.Owner != of {
		return err
	}
	return j.Storage.Delete(ctx, p, false)
}

// resume finishes this run's own journal, and reports whether there was one.
func (j *job) resume(ctx context.Context) (bool, error) {
	c, err := j.readClaim(ctx, j.journalPath())
	if err != nil || c == nil || c.Owner != j.Owner {
		return false, err
	}
	return true, j.finishJournal(ctx, c)
}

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
	if err := j.Storage.Create(ctx, j.journalPath(), bytes.NewReader(encode(c)), true); err != nil {
		return err
	}
	return j.finishJournal(ctx, c)
}

// finishJournal takes the steps that a journal lists, and deletes it.
func (j *job) finishJournal(ctx context.Context, c *claim) error {
	if !c.staysInside() {
		return refusal(fmt.Sprintf("%s lists paths that are not the table's: delete it", urlOf(j.URL, j.journalPath())))
	}
	staging := path.Join(j.target, c.Staging)
	if err := j.moveAll(ctx, c.Moves, staging, j.target); err != nil {
		return fmt.Errorf("finish the commit in %s: %w", urlOf(j.URL, j.journalPath()), err)
	}
	err := inParallel(ctx, c.Deletes, func(ctx context.Context, file string) error {
		return j.Storage.Delete(ctx, path.Join(j.target, file), false)
	})
	if err != nil {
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
		if err := j.Storage.Delete(ctx, path.Join(j.target, folder), false); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if err := j.markSuccess(ctx, j.target); err != nil {
		return err
	}
	if err := j.release(ctx, j.journalPath(), c.Owner); err != nil || c.Owner == j.Owner {
		return err
	}
	return j.release(ctx, j.lockPath(), c.Owner)
}

// staysInside reports whether the steps touch only a staging and the files of
// a table, since whoever can write in the folder can write a journal.
func (c *claim) staysInside() bool {
	name := strings.TrimPrefix(c.Staging, "../")
	return strings.HasPrefix(name, stagingPrefix) && !strings.Contains(name, "/") &&
		!slices.ContainsFunc(c.Moves, func(p part) bool { return !filepath.IsLocal(p.From) || !filepath.IsLocal(p.To) }) &&
		!slices.ContainsFunc(c.Deletes, func(file string) bool {
			return !filepath.IsLocal(file) || !strings.HasPrefix(path.Base(file), partPrefix) && !isMarker(path.Base(file))
		})
}
