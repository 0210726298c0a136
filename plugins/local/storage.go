package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/sdk"
)

type storage struct {
	workDir   string
	blockSize int64
}

func (s *storage) resolve(p string) string {
	if filepath.IsAbs(p) {
		return filepath.Clean(p)
	}
	return filepath.Join(s.workDir, p)
}

func (s *storage) describe(p, local string) (sdk.FileInfo, error) {
	info, err := os.Stat(local)
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return sdk.FileInfo{}, fmt.Errorf("%s: %w", p, fs.ErrNotExist)
	case err != nil:
		return sdk.FileInfo{}, err
	case info.IsDir():
		return sdk.FileInfo{Path: p, IsDir: true, Version: sdk.LocalVersion(info), LocalPath: local}, nil
	case !info.Mode().IsRegular():
		return sdk.FileInfo{}, fmt.Errorf("%s is a pipe, socket or device, which cannot be read in parts; save it to a file first: %w", p, errors.ErrUnsupported)
	}
	return sdk.FileInfo{Path: p, Size: info.Size(), BlockSize: s.blockSize, Version: sdk.LocalVersion(info), LocalPath: local}, nil
}

func (s *storage) Stat(_ context.Context, p string) (sdk.FileInfo, error) {
	return s.describe(p, s.resolve(p))
}

func (s *storage) List(ctx context.Context, folder string) ([]sdk.FileInfo, error) {
	local := s.resolve(folder)
	dir, err := os.OpenFile(local, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	const perGoroutine = 512
	entries := make([]sdk.FileInfo, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for from := 0; from < len(names); from += perGoroutine {
		group.Go(func() error {
			for i := from; i < min(from+perGoroutine, len(names)); i++ {
				p, at := path.Join(folder, names[i]), local+"/"+names[i]
				entry, err := s.describe(p, at)
				if err == nil {
					entries[i] = entry
				} else if link, err := os.Lstat(at); err == nil {
					// A broken link or a pipe is listed, so that reading it fails
					// and overwriting spares it, but neither blocks its neighbours.
					entries[i] = sdk.FileInfo{Path: p, Size: max(link.Size(), 1)}
				} else if !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// An exchange in the meantime would pair the old names with the new files.
	opened, err := dir.Stat()
	if now, statErr := os.Stat(local); err == nil && (statErr != nil || !os.SameFile(opened, now)) {
		return s.List(ctx, folder)
	}
	return slices.DeleteFunc(entries, func(e sdk.FileInfo) bool { return e.Path == "" }), nil
}

func (s *storage) Read(_ context.Context, file sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	f, err := os.OpenFile(s.resolve(file.Path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	r := &reader{file: f, version: file.Version, offset: offset, end: offset + length}
	if err := r.unchanged(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return r, nil
}

// A reader reads a range, and checks at its end that the file has not changed.
type reader struct {
	file        *os.File
	version     string
	offset, end int64
}

func (r *reader) Read(p []byte) (int, error) {
	if r.offset >= r.end {
		return 0, io.EOF
	}
	n, err := r.file.ReadAt(p[:min(int64(len(p)), r.end-r.offset)], r.offset)
	if r.offset += int64(n); err != nil || r.offset == r.end {
		if err := r.unchanged(); err != nil {
			return 0, err
		}
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *reader) unchanged() error {
	info, err := r.file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file: %w", r.file.Name(), errors.ErrUnsupported)
	case sdk.LocalVersion(info) != r.version:
		return sdk.ErrChanged
	}
	return nil
}

func (r *reader) Close() error { return r.file.Close() }
