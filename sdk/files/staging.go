package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/headwater/headwater/internal/liveness"
	"github.com/headwater/headwater/sdk"
)

// A staging is the hidden folder where a run's attempts write. It is the state
// that Begin returns.
type staging struct {
	Owner owner
	// Folder lies in the target, and so is as private, or beside a new one. Its
	// name says whose it is.
	Folder string
	// Gathered is the folder beside the target that can take its place in one step, or "".
	Gathered string
	// Made lists the folders that did not exist before, innermost first.
	Made []string
}

// An owner is the run that left something behind.
type owner struct {
	Machine string
	PID     int
	Run     string
}

func ownerOf(run sdk.Run) (owner, error) {
	machine, err := liveness.MachineOf(run.ID)
	return owner{Machine: machine, PID: run.PID, Run: run.ID}, err
}

func (o owner) state() liveness.State { return liveness.Of(o.Machine, o.Run) }

// places returns the folders where a staging may lie, each with the start of
// its name there: in the target, then beside it if it has a name.
func (j *job) places() []string {
	places := []string{path.Join(j.target, stagingPrefix)}
	if name := path.Base(j.target); name != "." && name != ".." && name != "/" {
		places = append(places, path.Join(path.Dir(j.target), stagingPrefix+liveness.Digest(name)+"."))
	}
	return places
}

func (o owner) String() string { return fmt.Sprintf("%s-%d-%s", o.Machine, o.PID, o.Run) }

func parseOwner(s string) (o owner) {
	if parts := strings.Split(strings.TrimSuffix(s, discardedSuffix), "-"); len(parts) == 3 {
		o.Machine, o.Run = parts[0], parts[2]
		o.PID, _ = strconv.Atoi(parts[1])
	}
	return o
}

// stageNew chooses the staging of a target that does not exist.
func (j *job) stageNew(ctx context.Context) error {
	for p := j.target; p != path.Dir(p); p = path.Dir(p) {
		if _, err := j.Storage.Stat(ctx, p); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		j.Made = append(j.Made, p)
	}
	places := j.places()
	j.Folder = places[len(places)-1] + j.Owner.String()
	err := j.tryRename(ctx)
	if errors.Is(err, fs.ErrPermission) { // a store may grant the target's keys alone
		if j.Folder = places[0] + j.Owner.String(); j.markSuccess(ctx, j.Folder) == nil {
			return nil
		}
	}
	return err
}

// stageWithin makes the staging in a target that exists. A run that sees it
// will not exchange the target, and one that looked too early holds the lock until it has.
func (j *job) stageWithin(ctx context.Context) (err error) {
	j.Folder = j.places()[0] + j.Owner.String()
	for made := false; !made; {
		if err := despiteRivals(func() error { return j.markSuccess(ctx, j.Folder) }); err != nil {
			return err
		}
		if err := j.awaitLock(ctx, j.lockPath()); err != nil {
			return err
		}
		if made, err = j.exists(ctx, j.Folder); err != nil {
			return err
		}
	}
	if _, ok := j.Storage.(sdk.Exchanger); ok && j.replacesAll() {
		if err := j.tryRename(ctx); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// tryRename sets Gathered if a folder can be moved there from the staging. A
// file system may lack that, and a parent may be another's or on another device.
func (j *job) tryRename(ctx context.Context) error {
	places, trial := j.places(), path.Join(j.Folder, "trial")
	if len(places) == 1 {
		return nil
	}
	gathered := path.Join(places[1]+j.Owner.String(), gatheredName)
	err := despiteRivals(func() error {
		if err := j.markSuccess(ctx, trial); err != nil {
			return err
		}
		return j.Storage.Rename(ctx, trial, gathered)
	})
	switch {
	case err == nil, errors.Is(err, fs.ErrExist): // an earlier call got this far
		j.Gathered = gathered
	case !errors.Is(err, errors.ErrUnsupported):
		return err
	}
	return nil
}

func (j *job) markSuccess(ctx context.Context, folder string) error {
	return j.Storage.Create(ctx, path.Join(folder, successName), strings.NewReader(""), false)
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // the values are this package's plain structs
	}
	return data
}

func decode[T any](data []byte) (value T, err error) {
	err = json.Unmarshal(data, &value)
	return value, sdk.Permanent(err)
}
