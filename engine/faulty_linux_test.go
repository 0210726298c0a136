package engine_test

import (
	"context"
	"errors"
	"io"
	"syscall"
	"testing/iotest"
	"time"

	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
)

func init() {
	if theStorm != nil {
		testPlugins = append(testPlugins, sdk.Plugin{Name: "faulty", Schemes: []string{"faulty"}, Driver: faultyStorage{storm: theStorm}})
	}
}

var errInjected = errors.New("the storage has a fault")

// A faultyStorage is the local one in a storm. It hides that its files are local,
// so that every byte goes through it.
type faultyStorage struct {
	*storm
	files sdk.Storage
}

func (f faultyStorage) Open(ctx context.Context, root sdk.Root) (_ sdk.Storage, err error) {
	f.files, err = local.Plugin().Driver.Open(ctx, root)
	return f, err
}

// mishap is an opportunity for a fault.
func (f faultyStorage) mishap() error {
	f.Lock()
	for kind, signal := range map[string]syscall.Signal{"kill": syscall.SIGKILL, "freeze": syscall.SIGSTOP} {
		if f.has(kind) && f.Float64() < f.rate/8 && f.raging() {
			f.signal(signal)
		}
	}
	f.Unlock()
	if f.hits("slow storage") {
		time.Sleep(time.Duration(f.draw(40)) * time.Millisecond)
	}
	if f.hits("storage errors") && f.draw(2) == 0 {
		return errInjected
	}
	return nil
}

// call may fail before a step, or after it has taken effect.
func (f faultyStorage) call(step func() error) error {
	if err := f.mishap(); err != nil {
		return err
	}
	if err := step(); err != nil {
		return err
	}
	return f.mishap()
}

func (f faultyStorage) Stat(ctx context.Context, path string) (file sdk.FileInfo, err error) {
	err = f.call(func() error {
		file, err = f.files.Stat(ctx, path)
		return err
	})
	file.LocalPath = ""
	return file, err
}

func (f faultyStorage) List(ctx context.Context, folder string) (files []sdk.FileInfo, err error) {
	err = f.call(func() error {
		files, err = f.files.List(ctx, folder)
		return err
	})
	for i := range files {
		files[i].LocalPath = ""
	}
	return files, err
}

func (f faultyStorage) Read(ctx context.Context, file sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	if err := f.mishap(); err != nil {
		return nil, err
	}
	content, err := f.files.Read(ctx, file, offset, length)
	if err != nil {
		return nil, err
	}
	stream := f.stream(content, int(length))
	if f.hits("short reads") {
		stream = io.LimitReader(stream, int64(f.draw(int(length)+1)))
	} else if f.hits("short reads") {
		stream = iotest.HalfReader(stream)
	}
	return struct {
		io.Reader
		io.Closer
	}{stream, content}, nil
}

func (f faultyStorage) Create(ctx context.Context, path string, content io.Reader, exclusive bool) error {
	return f.call(func() error { return f.files.Create(ctx, path, f.stream(content, 4096), exclusive) })
}

// stream has a mishap somewhere in the first bytes of content.
func (f faultyStorage) stream(content io.Reader, within int) io.Reader {
	return io.MultiReader(io.LimitReader(content, int64(f.draw(within+1))), mishapReader{f}, content)
}

type mishapReader struct{ storage faultyStorage }

func (r mishapReader) Read([]byte) (int, error) {
	if err := r.storage.mishap(); err != nil {
		return 0, err
	}
	return 0, io.EOF
}

func (f faultyStorage) Rename(ctx context.Context, from, to string) error {
	return f.call(func() error { return f.files.Rename(ctx, from, to) })
}

func (f faultyStorage) Exchange(ctx context.Context, a, b string) error {
	if f.seed/uint64(len(faultKinds))%2 == 0 { // so that overwrites take the journal too
		return errors.ErrUnsupported
	}
	return f.call(func() error { return f.files.(sdk.Exchanger).Exchange(ctx, a, b) })
}

func (f faultyStorage) Delete(ctx context.Context, path string, recursive bool) error {
	return f.call(func() error { return f.files.Delete(ctx, path, recursive) })
}
