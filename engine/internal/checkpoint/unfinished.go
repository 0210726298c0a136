package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/headwater/headwater/internal/liveness"
)

// A marker is a folder beside a checkpoint that is being written. Its name
// goes on with the machine and the ID of the run, and the name of the folder.
const markerPrefix = ".headwater-unfinished-"

// Unfinished tracks the checkpoints that one engine is writing, so that those
// it never completes are removed: by itself, or else by the next engine of this
// machine to write a checkpoint beside them. Its zero value is ready.
type Unfinished struct {
	mu      sync.Mutex
	owner   string
	end     func()
	folders map[string]Folder // by URL
	swept   bool              // an engine keeps all its checkpoints side by side
}

// Begin is called before any file is written to f, and may be called again.
func (u *Unfinished) Begin(ctx context.Context, url string, f Folder) error {
	owner, known, first, err := u.add(url, f)
	if known || err != nil {
		return err
	}
	if first {
		f.sweepBeside(ctx)
	}
	if err = f.Storage.Create(ctx, path.Join(f.marker(owner), "begun"), strings.NewReader(""), false); err != nil && ctx.Err() == nil {
		u.take(url) // so that the next job tries again
	}
	return err
}

func (u *Unfinished) add(url string, f Folder) (owner string, known, first bool, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.end == nil {
		id, end, err := liveness.Start()
		if err != nil {
			return "", false, false, err
		}
		machine, err := liveness.MachineOf(id)
		if err != nil {
			end()
			return "", false, false, err
		}
		u.owner, u.end, u.folders = machine+"-"+id, end, map[string]Folder{}
	}
	_, known = u.folders[url]
	first = !u.swept
	u.folders[url], u.swept = f, true
	return u.owner, known, first, nil
}

func (u *Unfinished) take(url string) (f Folder, owner string, ok bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	f, ok = u.folders[url]
	delete(u.folders, url)
	return f, u.owner, ok
}

// Finish is called once the checkpoint at url is committed.
func (u *Unfinished) Finish(ctx context.Context, url string) {
	if f, owner, ok := u.take(url); ok {
		_ = f.Storage.Delete(ctx, f.marker(owner), true) // a later engine spares what is complete
	}
}

// Close removes the incomplete checkpoints, as far as it can. No job may be running.
func (u *Unfinished) Close(ctx context.Context) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, f := range u.folders {
		f.settle(ctx, u.owner)
	}
	if u.end != nil {
		u.end()
	}
	u.end, u.folders = nil, nil
}

func (f Folder) marker(owner string) string {
	return path.Join(path.Dir(f.Path), markerPrefix+owner+"-"+path.Base(f.Path))
}

// sweepBeside settles the checkpoints next to f whose runs have ended.
func (f Folder) sweepBeside(ctx context.Context) {
	entries, _ := f.Storage.List(ctx, path.Dir(f.Path))
	for _, entry := range entries {
		rest, ok := strings.CutPrefix(path.Base(entry.Path), markerPrefix)
		fields := strings.SplitN(rest, "-", 3)
		if ok && len(fields) == 3 && strings.HasSuffix(fields[2], Suffix) && liveness.Of(fields[0], fields[1]) == liveness.Ended {
			Folder{f.Storage, path.Join(path.Dir(f.Path), fields[2])}.settle(ctx, fields[0]+"-"+fields[1])
		}
	}
}

// settle removes what is no part of a complete checkpoint, and then the marker.
func (f Folder) settle(ctx context.Context, owner string) {
	_, files, err := f.Open(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		err = f.Storage.Delete(ctx, f.Path, true)
	} else if err == nil {
		err = f.Sweep(ctx, files)
	}
	if err == nil {
		_ = f.Storage.Delete(ctx, f.marker(owner), true)
	}
}
