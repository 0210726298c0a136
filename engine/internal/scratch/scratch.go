// Package scratch makes temporary folders that do not outlast a crash for long.
//
// A process holds a lock on each of its folders, so one with no lock was left
// behind, and the next process to call [Sweep] removes it.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A Kind is what a folder is for. It is part of the name.
type Kind string

// The kinds.
const (
	Spill  Kind = "spill"  // blocks
	Spark  Kind = "spark"  // the executables that go to a cluster
	Worker Kind = "worker" // the credentials that came from a driver
)

var kinds = []Kind{Spill, Spark, Worker}

func (k Kind) prefix() string { return fmt.Sprintf("headwater-%s-%d-", k, os.Getuid()) }

// A Folder is one that only this user can enter. It may be used concurrently.
type Folder struct {
	Parent string
	Kind   Kind

	mu      sync.Mutex
	locked  *os.File
	removed bool
}

// Path returns the folder. It makes one on first use, and again if that has been deleted.
func (f *Folder) Path() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.removed {
		return "", errors.New("the engine is closed")
	}
	if f.locked != nil && errors.Is(inPlace(f.locked), os.ErrNotExist) {
		_ = f.locked.Close()
		f.locked = nil
	}
	for f.locked == nil {
		dir, err := os.MkdirTemp(f.Parent, f.Kind.prefix())
		if err != nil {
			return "", fmt.Errorf("making a temporary folder (TMPDIR chooses where): %w", err)
		}
		// Another process's sweep can take the folder before this one locks it.
		if f.locked, err = lock(dir); err != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
			_ = os.Remove(dir)
			return "", err
		}
	}
	return f.locked.Name(), nil
}

// Create makes a file in the folder, with a new name that starts with prefix.
func (f *Folder) Create(prefix string) (*os.File, error) {
	for {
		dir, err := f.Path()
		if err != nil {
			return nil, err
		}
		// A cleaner of temporary files can take the folder between these two steps.
		if file, err := os.CreateTemp(dir, prefix); !errors.Is(err, os.ErrNotExist) {
			return file, err
		}
	}
}

// Remove deletes the folder for good, with all that it holds.
func (f *Folder) Remove() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.removed = true; f.locked == nil {
		return nil
	}
	err := errors.Join(os.RemoveAll(f.locked.Name()), f.locked.Close())
	f.locked = nil
	return err
}

func lock(dir string) (*os.File, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		err = inPlace(f)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// inPlace returns [os.ErrNotExist] if an open folder no longer has its name.
func inPlace(dir *os.File) error {
	opened, err := dir.Stat()
	if err != nil {
		return err
	}
	named, err := os.Lstat(dir.Name())
	if err == nil && !os.SameFile(opened, named) {
		return os.ErrNotExist
	}
	return err
}

// Sweep removes the folders under dir that this user's crashed processes left.
// What it cannot remove waits for the next sweep.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, "headwater-") || !slices.ContainsFunc(kinds, func(k Kind) bool { return strings.HasPrefix(name, k.prefix()) }) {
			continue
		}
		if f, err := lock(filepath.Join(dir, name)); err == nil {
			_ = (&Folder{locked: f}).Remove()
		}
	}
}
