package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
)

// syncFile is a variable so that a test can tell what a loss of power would keep.
var syncFile = (*os.File).Sync

// Create writes under a hidden name and then renames, so that the file appears whole.
func (s *storage) Create(ctx context.Context, p string, content io.Reader, exclusive bool) (err error) {
	local := s.resolve(p)
	folder := filepath.Dir(local)
	if err := makeFolder(folder); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(folder, fmt.Sprintf("%s%016x", files.DraftPrefix, rand.Uint64())), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return &fs.PathError{Op: "create", Path: p, Err: errors.Unwrap(err)}
	}
	defer func() {
		if err != nil {
			_ = os.Remove(f.Name())
		}
	}()
	if err = sdk.FillFile(ctx, f, content); err == nil {
		err = syncFile(f)
	}
	if err := cmp.Or(err, f.Close(), ctx.Err()); err != nil {
		return err
	}
	if exclusive {
		err = renameExclusive(f.Name(), local)
	} else {
		err = os.Rename(f.Name(), local)
	}
	if err != nil {
		return err
	}
	return syncFolder(folder)
}

func (s *storage) Rename(ctx context.Context, from, to string) error {
	from, to = s.resolve(from), s.resolve(to)
	if _, err := os.Lstat(from); err != nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if err := makeFolder(filepath.Dir(to)); err != nil {
		return err
	}
	if err := renameExclusive(from, to); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(to))
}

func renameExclusive(from, to string) error {
	err := renameNoReplace(from, to)
	if isUnsupported(err) {
		// NFS lacks the flag. A link never replaces, and neither does the rename of a folder in Go.
		if err = os.Link(from, to); err == nil {
			return os.Remove(from)
		} else if _, statErr := os.Lstat(to); statErr == nil {
			err = fs.ErrExist
		} else {
			return os.Rename(from, to)
		}
	}
	if errors.Is(err, syscall.EXDEV) {
		err = fmt.Errorf("%w: %w", err, errors.ErrUnsupported)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

func isUnsupported(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// Exchange swaps two folders. The one that takes the name b also takes its
// permissions, so that replacing a private folder does not make it public.
func (s *storage) Exchange(ctx context.Context, a, b string) error {
	a, b = s.resolve(a), s.resolve(b)
	old, err := os.Lstat(b)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if !old.IsDir() {
		return fmt.Errorf("exchange the link %s: %w", b, errors.ErrUnsupported)
	}
	if err := errors.Join(os.Chown(a, -1, int(old.Sys().(*syscall.Stat_t).Gid)), os.Chmod(a, old.Mode())); errors.Is(err, fs.ErrNotExist) {
		return err
	} else if err != nil {
		return fmt.Errorf("give %s the permissions of %s: %w", a, b, errors.ErrUnsupported)
	}
	switch err := exchange(a, b); {
	case isUnsupported(err), errors.Is(err, syscall.EXDEV), errors.Is(err, syscall.EBUSY):
		return fmt.Errorf("exchange %s: %w", b, errors.ErrUnsupported)
	case err != nil:
		return &os.LinkError{Op: "exchange", Old: a, New: b, Err: err}
	}
	return syncFolder(filepath.Dir(b))
}

func (s *storage) Delete(ctx context.Context, p string, recursive bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	local, remove := s.resolve(p), os.RemoveAll
	if !recursive {
		remove = removeEmpty
	}
	if err := remove(local); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	} else if err != nil || recursive {
		return err
	}
	// A commit deletes old files and then its journal, which must reach the disk in that order.
	if err := syncFolder(filepath.Dir(local)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// removeEmpty is [os.Remove], but spares a link to a folder, which that would
// remove whatever the folder holds.
func removeEmpty(local string) error {
	if link, err := os.Lstat(local); err == nil && link.Mode()&fs.ModeSymlink != 0 {
		if info, err := os.Stat(local); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a link to a folder: %w", local, fs.ErrExist)
		}
	}
	return os.Remove(local)
}

// makeFolder is [os.MkdirAll], made durable.
func makeFolder(folder string) error {
	err := os.Mkdir(folder, 0o777)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		if err = makeFolder(parent); err == nil {
			err = os.Mkdir(folder, 0o777)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(folder))
}

func syncFolder(folder string) error {
	dir, err := os.Open(folder)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop box, which can be written but not opened
	} else if err != nil {
		return err
	}
	defer dir.Close()
	if err := syncFile(dir); !isUnsupported(err) {
		return err
	}
	return nil
}
