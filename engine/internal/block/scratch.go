package block

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// A scratch is a folder that only this user can enter, made on first use. Its
// process holds a lock on it, so a folder with no lock was left by a crash.
type scratch struct {
	parent string

	mu     sync.Mutex
	locked *os.File
	closed bool
}

func scratchPrefix() string { return fmt.Sprintf("headwater-spill-%d-", os.Getuid()) }

func (s *scratch) folder() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", errors.New("the engine is closed")
	}
	for s.locked == nil {
		dir, err := os.MkdirTemp(s.parent, scratchPrefix())
		if err != nil {
			return "", fmt.Errorf("making a folder to spill into (TMPDIR chooses where): %w", err)
		}
		// Another process's sweep can take the folder before this one locks it.
		if s.locked, err = lock(dir); err != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
			return "", err
		}
	}
	return s.locked.Name(), nil
}

func (s *scratch) remove() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.locked == nil {
		return nil
	}
	err := errors.Join(os.RemoveAll(s.locked.Name()), s.locked.Close())
	s.locked = nil
	return err
}

func lock(dir string) (*os.File, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		_, err = os.Lstat(dir)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Sweep removes the folders under dir that this user's crashed processes spilled into.
func Sweep(dir string) {
	left, _ := filepath.Glob(filepath.Join(dir, scratchPrefix()+"*"))
	for _, path := range left {
		if f, err := lock(path); err == nil {
			_ = (&scratch{locked: f}).remove() // the next sweep tries again
		}
	}
}
