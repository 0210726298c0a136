package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/headwater/headwater/engine"
)

// lockVersion changes when an older program would misread a lock.
const lockVersion = 1

// A Lock pins the outside plugins of a pipeline. It is kept, as JSON, at [LockPath].
type Lock struct {
	Version int            `json:"version"`
	Plugins []LockedPlugin `json:"plugins"`
}

// A LockedPlugin is one executable. Its Version is for people; the hash decides.
type LockedPlugin struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	SHA256  string `json:"sha256"`
}

// LockPath returns where the lock of a pipeline file is.
func LockPath(pipeline string) string { return pipeline + ".lock" }

// Lock checks the pipeline in an engine that has done nothing else, and returns
// the outside plugins that it uses.
func (p *Pipeline) Lock(ctx context.Context, e *engine.Engine) (Lock, error) {
	if err := p.Check(ctx, e); err != nil {
		return Lock{}, err
	}
	used, err := e.UsedPlugins(ctx)
	if err != nil {
		return Lock{}, err
	}
	lock := Lock{Version: lockVersion, Plugins: []LockedPlugin{}}
	for _, plugin := range used {
		if plugin.Origin == "bundled" {
			continue
		}
		hash, err := plugin.SHA256()
		if err != nil {
			return Lock{}, err
		}
		lock.Plugins = append(lock.Plugins, LockedPlugin{plugin.Name, plugin.Version, hash})
	}
	return lock, nil
}

// Save writes the lock beside a pipeline file.
func (l Lock) Save(pipeline string) error {
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(LockPath(pipeline), append(text, '\n'), 0o666)
}

// LoadLock returns the lock of a pipeline file, for [engine.Options], or nil if it has none.
func LoadLock(pipeline string) (map[string]string, error) {
	path := LockPath(pipeline)
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	var lock Lock
	err = json.NewDecoder(asUTF8(f)).Decode(&lock)
	switch {
	case lock.Version > lockVersion:
		return nil, fmt.Errorf("%s is a lock of version %d, and this program reads version %d: upgrade Headwater", path, lock.Version, lockVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged (%w); lock the plugins again", path, err)
	case lock.Version != lockVersion:
		return nil, fmt.Errorf("%s has no version; lock the plugins again", path)
	}
	hashes := map[string]string{}
	for _, plugin := range lock.Plugins {
		hashes[plugin.Name] = plugin.SHA256
	}
	return hashes, nil
}
