package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/headwater/headwater/sdk"
)

// A File is an input file as it was when the scan was planned. Reading it after
// it has changed is [sdk.ErrChanged]. Its methods may be called concurrently.
type File struct {
	sdk.FileInfo
	// URL names the file to users.
	URL string

	keys      string // the key=value folders that lead to it, joined by slashes
	storage   sdk.Storage
	bytesRead atomic.Int64

	mu    sync.Mutex
	local *os.File
}

// NewFile returns the file that info describes. It is opened on first use.
func NewFile(storage sdk.Storage, url string, info sdk.FileInfo) *File {
	return &File{FileInfo: info, URL: url, storage: storage}
}

// Remote reports whether each read is a request, so that few large ones are best.
func (f *File) Remote() bool { return f.LocalPath == "" }

// Open streams a range of the file. The reader ends with [io.EOF] only after
// the whole range.
func (f *File) Open(ctx context.Context, r Range) (io.ReadCloser, error) {
	if r.Start < 0 || r.Length < 0 || r.Length > f.Size-r.Start {
		return nil, sdk.Permanent(fmt.Errorf("%d bytes at offset %d lie outside a file of %d bytes", r.Length, r.Start, f.Size))
	}
	stream, err := f.stream(ctx, r)
	if err != nil {
		return nil, err
	}
	return &rangeReader{ReadCloser: stream, file: f, left: r.Length}, nil
}

// ReadAt fills p from an offset of the file.
func (f *File) ReadAt(ctx context.Context, p []byte, offset int64) error {
	r, err := f.Open(ctx, Range{offset, int64(len(p))})
	if err != nil {
		return err
	}
	_, err = io.ReadFull(r, p)
	return errors.Join(err, r.Close())
}

func (f *File) stream(ctx context.Context, r Range) (io.ReadCloser, error) {
	if f.Remote() {
		return f.storage.Read(ctx, f.FileInfo, r.Start, r.Length)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.local == nil {
		local, err := openLocal(f.LocalPath)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w: it is gone", sdk.ErrChanged)
		} else if err != nil {
			return nil, err
		}
		if err := f.unchanged(local); err != nil {
			return nil, errors.Join(err, local.Close())
		}
		f.local = local
	}
	return io.NopCloser(io.NewSectionReader(f.local, r.Start, r.Length)), ctx.Err()
}

// openLocal is [os.Open] without its five system calls for the poller, which
// cost as much as reading a small file.
func openLocal(name string) (*os.File, error) {
	for {
		fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		} else if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

func (f *File) unchanged(local *os.File) error {
	info, err := local.Stat()
	if err == nil && sdk.LocalVersion(info) != f.Version {
		return sdk.ErrChanged
	}
	return err
}

// Close releases the file until its next use, and reports whether it changed
// while it was open.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.local == nil {
		return nil
	}
	err := errors.Join(f.unchanged(f.local), f.local.Close())
	f.local = nil
	return err
}

// A rangeReader counts bytes, and keeps a short read from looking like the end.
type rangeReader struct {
	io.ReadCloser
	file *File
	left int64
}

func (r *rangeReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.ReadCloser.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	r.file.bytesRead.Add(int64(n))
	if errors.Is(err, io.EOF) && r.left > 0 {
		err = fmt.Errorf("storage ended a read %d bytes early", r.left)
	}
	return n, err
}
