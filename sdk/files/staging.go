package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"

	"github.com/headwater/headwater/sdk"
)

const (
	partPrefix      = "part-"
	placeholderMark = "-norows."
	successName     = "_SUCCESS"
	stagingPrefix   = ".headwater-"
	lockName        = "_headwater_lock"
	journalName     = "_headwater_journal"
	// gatheredName is the folder in the staging that becomes the target.
	gatheredName = "output"
)

// A staging is the hidden folder where a run's attempts write. It is the state
// that Begin returns.
type staging struct {
	Owner owner
	// Folder lies beside the target, or else in it. Its name says whose it is.
	Folder string
	// Movable says that the staging lies beside the target and that folders can
	// be renamed, so that the output can be published in one step.
	Movable bool
	// Made lists the folders that did not exist before, innermost first.
	Made []string
}

// An owner is the run that left something behind.
type owner struct {
	Machine string
	PID     int
	Run     string
}

func ownerOf(run sdk.Run) owner { return owner{Machine: machine(run.Host), PID: run.PID, Run: run.ID} }

// machine names the set of processes whose numbers this process can look up.
// Containers may share a host name, but then differ in their namespace.
func machine(driverHost string) string {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return digest(driverHost + "\x00" + host + "\x00" + namespace)
}

func digest(s string) string {
	h := fnv.New64a()
	h.Write([]byte(s))
	return strconv.FormatUint(h.Sum64(), 36)
}

// isDead reports whether a run is known to have ended, which only one on this
// machine can be.
func (j *job) isDead(o owner) bool {
	return o.Machine == j.Owner.Machine && o.PID > 0 && errors.Is(syscall.Kill(o.PID, 0), syscall.ESRCH)
}

// places returns the folders where a staging may lie, each with the start of
// its name there: in the target, then beside it if it has a name.
func (j *job) places() []string {
	places := []string{path.Join(j.target, stagingPrefix)}
	if name := path.Base(j.target); name != "." && name != ".." && name != "/" {
		places = append(places, path.Join(path.Dir(j.target), stagingPrefix+digest(name)+"."))
	}
	return places
}

func (o owner) String() string { return fmt.Sprintf("%s-%d-%s", o.Machine, o.PID, o.Run) }

func parseOwner(s string) (o owner) {
	if parts := strings.Split(s, "-"); len(parts) == 3 {
		o.Machine, o.Run = parts[0], parts[2]
		o.PID, _ = strconv.Atoi(parts[1])
	}
	return o
}

// sweep removes the stagings that dead runs left for this target, as far as it
// can. It reports whether one lay in the target.
func (j *job) sweep(ctx context.Context) (inTarget bool) {
	for i, place := range j.places() {
		entries, _ := j.Storage.List(ctx, path.Dir(place))
		for _, entry := range entries {
			name, ok := strings.CutPrefix(path.Base(entry.Path), path.Base(place))
			if !ok || !j.isDead(parseOwner(name)) {
				continue
			}
			// The run may have written a journal, which needs its files, just before it died.
			if _, err := j.Storage.Stat(ctx, j.journalPath()); errors.Is(err, fs.ErrNotExist) {
				inTarget = j.Storage.Delete(ctx, entry.Path, true) == nil && i == 0 || inTarget
			}
		}
	}
	return inTarget
}

// stage chooses the staging folder. It tries the rename that publishing will
// need, since a file system may lack it, and a parent may be another's or on
// another device.
func (j *job) stage(ctx context.Context, exists bool) error {
	for p := j.target; !exists && p != path.Dir(p); p = path.Dir(p) {
		if _, err := j.Storage.Stat(ctx, p); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		j.Made = append(j.Made, p)
	}
	places := j.places()
	if j.Folder = places[0] + j.Owner.String(); len(places) == 1 || exists && !j.replacesAll() {
		return nil
	}
	beside := places[1] + j.Owner.String()
	trial := path.Join(beside, "trial")
	if exists {
		trial = path.Join(j.Folder, "trial")
	}
	err := despiteExchange(func() error {
		if err := j.markSuccess(ctx, trial); err != nil {
			return err
		}
		return j.Storage.Rename(ctx, trial, path.Join(beside, gatheredName))
	})
	switch {
	case err == nil, errors.Is(err, fs.ErrExist): // an earlier call got this far
		j.Folder, j.Movable = beside, true
	case errors.Is(err, errors.ErrUnsupported):
		if !exists {
			j.Folder = beside
		}
	case !errors.Is(err, fs.ErrPermission) || !exists && j.markSuccess(ctx, j.Folder) != nil:
		return err
	}
	return nil
}

func (j *job) markSuccess(ctx context.Context, folder string) error {
	return j.Storage.Create(ctx, path.Join(folder, successName), strings.NewReader(""), false)
}

// discard removes the run's staging and lock, and the folders that it made if
// nothing is in them.
func (j *job) discard(ctx context.Context) error {
	err := j.unlock(ctx)
	for _, place := range j.places() {
		if e := j.Storage.Delete(ctx, place+j.Owner.String(), true); place+j.Owner.String() == j.Folder {
			err = errors.Join(err, e)
		}
	}
	for _, folder := range j.Made {
		if j.Storage.Delete(ctx, folder, false) != nil {
			break
		}
	}
	return err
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
