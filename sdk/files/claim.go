package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/headwater/headwater/internal/liveness"
	"github.com/headwater/headwater/internal/seal"
	"github.com/headwater/headwater/sdk"
)

const (
	// patience is how long a run waits for another's commit.
	patience = 30 * time.Second
	// rereads is how often, within about a second, a claim is found damaged before
	// that is believed. It may be being written.
	rereads = 10
	// lease is the age at which a claim from another machine counts as abandoned.
	lease = 30 * time.Minute
	// maxClaim is the size of a journal of about two million files.
	maxClaim = 256 << 20
)

// A claim is the content of a lock or a journal, stored as a sealed line of JSON.
//
// The lock keeps other writers out while a run looks at the target. The journal
// is the point of no return: it lists the steps, each of which can be taken
// twice, and readers refuse the folder while it exists.
type claim struct {
	Owner owner
	Host  string
	Time  time.Time
	// Paths are relative to the target, and those of Moves' sources to Staging.
	Staging string   `json:",omitempty"`
	Moves   []part   `json:",omitempty"`
	Deletes []string `json:",omitempty"`
}

func (j *job) newClaim() *claim {
	return &claim{Owner: j.Owner, Host: j.Run.Host, Time: time.Now().UTC()}
}

func (c *claim) isDamaged() bool { return c.Time.IsZero() }

func (c *claim) isAbandoned() bool {
	state := c.Owner.state()
	return !c.isDamaged() && (state == liveness.Ended || state == liveness.Unknown && time.Since(c.Time) > lease)
}

// writeClaim fails with [fs.ErrExist] if p holds one already.
func (j *job) writeClaim(ctx context.Context, p string, c *claim) error {
	content := seal.Line(encode(c))
	if len(content) > maxClaim {
		return sdk.Permanent(fmt.Errorf("the list of the files to add and delete would pass %d MiB: write fewer at once", maxClaim>>20))
	}
	return despiteRivals(func() error { return j.Storage.Create(ctx, p, bytes.NewReader(content), true) })
}

// readClaim returns nil if there is none.
func (j *job) readClaim(ctx context.Context, p string) (*claim, error) {
	var content []byte
	info, err := j.Storage.Stat(ctx, p)
	if err == nil && info.Size > 0 && info.Size <= maxClaim {
		f := NewFile(j.Storage, p, info)
		content = make([]byte, info.Size)
		err = cmp.Or(f.ReadAt(ctx, content, 0), f.Close())
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, sdk.ErrChanged) && ctx.Err() == nil:
		return &claim{}, nil // another's, and a new look will tell whose
	case err != nil:
		return nil, err
	}
	line, intact := seal.Open(content)
	if c, err := decode[claim](line); intact && err == nil {
		return &c, nil
	}
	return &claim{}, nil
}

// await returns once no other run has a claim at p. It calls takeOver on one
// that has been abandoned.
func (j *job) await(ctx context.Context, p string, takeOver func(*claim) error) error {
	deadline, damages := time.Now().Add(patience), 0
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		c, err := j.readClaim(ctx, p)
		switch {
		case err != nil || c == nil:
			return err
		case c.isDamaged():
			if damages++; damages > rereads {
				return j.damaged(p)
			}
		case c.Owner == j.Owner:
			return nil
		case c.isAbandoned():
			return takeOver(c)
		case time.Now().After(deadline):
			return c.busy()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (c *claim) busy() error {
	message := fmt.Sprintf("process %d on %s is committing to it: try again later", c.Owner.PID, c.Host)
	if c.Owner.state() == liveness.Unknown {
		message += "; if that has died, a write after " + c.Time.Add(lease).Format(time.RFC3339) + " takes over"
	}
	return refusal(message)
}

func (j *job) damaged(p string) error {
	advice := "if no run is writing here, delete it"
	if p == j.journalPath() {
		advice = "the folder may hold files of two writes, whose names tell them apart; keep those you want, and then delete it"
	}
	return refusal(fmt.Sprintf("%s is damaged: %s", urlOf(j.URL, p), advice))
}

// acquire puts a claim of this run's at p, once it is free.
func (j *job) acquire(ctx context.Context, p string) error {
	for {
		if err := j.writeClaim(ctx, p, j.newClaim()); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if held, err := j.holds(ctx, p, j.Owner); held || err != nil {
			return err
		}
		if err := cmp.Or(ctx.Err(), j.awaitLock(ctx, p)); err != nil {
			return err
		}
	}
}

func (j *job) awaitLock(ctx context.Context, p string) error {
	return j.await(ctx, p, func(c *claim) error { return j.evict(ctx, p, c) })
}

// evict deletes an abandoned lock. That takes a lock of its own: of two runs
// that saw it abandoned, the slower would otherwise delete the other's new one.
func (j *job) evict(ctx context.Context, p string, c *claim) error {
	guard := j.lockPath() + "." + liveness.Digest(path.Base(p)+c.Owner.String())
	if err := j.acquire(ctx, guard); err != nil {
		return err
	}
	return errors.Join(j.release(ctx, p, c.Owner), j.release(ctx, guard, j.Owner))
}

func (j *job) holds(ctx context.Context, p string, o owner) (bool, error) {
	c, err := j.readClaim(ctx, p)
	return c != nil && c.Owner == o, err
}

// release deletes the claim at p if it is still that of the given owner.
func (j *job) release(ctx context.Context, p string, of owner) error {
	if held, err := j.holds(ctx, p, of); !held {
		return err
	}
	return j.Storage.Delete(ctx, p, false)
}

func (j *job) lockPath() string { return path.Join(j.target, lockName) }

// lock takes the target's lock, and settles any commit that was abandoned.
func (j *job) lock(ctx context.Context) error {
	if err := j.acquire(ctx, j.lockPath()); err != nil {
		return err
	}
	return j.await(ctx, j.journalPath(), func(c *claim) error { return j.adoptJournal(ctx, c) })
}

func (j *job) unlock(ctx context.Context) error { return j.release(ctx, j.lockPath(), j.Owner) }

// despiteRivals repeats a step in the target if another run took the folder,
// or the draft of a file, away from under it.
func despiteRivals(step func() error) (err error) {
	for range 5 {
		if err = step(); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}
