package host

import (
	"context"
	"errors"
	"io"

	"github.com/headwater/headwater/sdk"
)

// Storage returns the file system that holds a URL, and the URL's path in it.
// It is also an [sdk.BlockLocator] and an [sdk.Exchanger], and outlives restarts
// of its plugin. Rename, Exchange and an exclusive Create are tried only once,
// since one that failed may have happened; so is a Create whose content cannot seek.
func (h *Host) Storage(ctx context.Context, url string, settings map[string]sdk.Options) (storage sdk.Storage, path string, err error) {
	e, owner, err := h.resolveScheme(ctx, url)
	if err != nil {
		return nil, "", err
	}
	driver := owner.description().Driver
	if driver == nil {
		return nil, "", mistake("%s: plugin %s does not hold files", e, owner.name)
	}
	options := optionSplitter{request: Request{Settings: settings}, endpoint: &e}
	e.Root.Options = options.take(owner, driver)
	if err := options.finish(); err != nil {
		return nil, "", err
	}
	_, _, path = sdk.SplitURL(url)
	return h.storage(e, owner), path, nil
}

func (h *Host) storage(e Endpoint, p *plugin) sdk.Storage {
	h.secrets.add(e.Secrets...)
	return lastingStorage{p, e.Root}
}

// A lastingStorage is a plugin's Storage, in whichever process serves it.
type lastingStorage struct {
	plugin *plugin
	root   sdk.Root
}

func (s lastingStorage) once(ctx context.Context, f func(sdk.Storage) error) error {
	return s.plugin.host.call(ctx, s.plugin, nil, func(r route) error { return f(sdk.RemoteStorage(r.conn, s.root)) })
}

func repeatOn[T any](ctx context.Context, s lastingStorage, f func(sdk.Storage) (T, error)) (result T, err error) {
	err = retry(ctx, func() error {
		return s.once(ctx, func(remote sdk.Storage) (err error) {
			result, err = f(remote)
			return err
		})
	})
	return result, err
}

func (s lastingStorage) Stat(ctx context.Context, path string) (sdk.FileInfo, error) {
	return repeatOn(ctx, s, func(remote sdk.Storage) (sdk.FileInfo, error) { return remote.Stat(ctx, path) })
}

func (s lastingStorage) List(ctx context.Context, folder string) ([]sdk.FileInfo, error) {
	return repeatOn(ctx, s, func(remote sdk.Storage) ([]sdk.FileInfo, error) { return remote.List(ctx, folder) })
}

func (s lastingStorage) BlockLocations(ctx context.Context, file sdk.FileInfo) ([]sdk.Block, error) {
	return repeatOn(ctx, s, func(remote sdk.Storage) ([]sdk.Block, error) {
		return remote.(sdk.BlockLocator).BlockLocations(ctx, file)
	})
}

func (s lastingStorage) Delete(ctx context.Context, path string, recursive bool) error {
	return retry(ctx, func() error {
		return s.once(ctx, func(remote sdk.Storage) error { return remote.Delete(ctx, path, recursive) })
	})
}

func (s lastingStorage) Rename(ctx context.Context, from, to string) error {
	return s.once(ctx, func(remote sdk.Storage) error { return remote.Rename(ctx, from, to) })
}

func (s lastingStorage) Exchange(ctx context.Context, a, b string) error {
	return s.once(ctx, func(remote sdk.Storage) error { return remote.(sdk.Exchanger).Exchange(ctx, a, b) })
}

func (s lastingStorage) Create(ctx context.Context, path string, content io.Reader, exclusive bool) error {
	create := func() error {
		return s.once(ctx, func(remote sdk.Storage) error { return remote.Create(ctx, path, content, exclusive) })
	}
	seeker, ok := content.(io.Seeker)
	if !ok || exclusive {
		return create()
	}
	start, err := seeker.Seek(0, io.SeekCurrent)
	if err != nil {
		return create()
	}
	return retry(ctx, func() error {
		if _, err := seeker.Seek(start, io.SeekStart); err != nil {
			return sdk.Permanent(err)
		}
		return create()
	})
}

func (s lastingStorage) Read(ctx context.Context, file sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	r := &resumingReader{ctx: ctx, storage: s, file: file, offset: offset, end: offset + length}
	if err := retry(ctx, r.open); err != nil {
		return nil, err
	}
	return r, nil
}

// A resumingReader goes on from where a failed read stopped.
type resumingReader struct {
	ctx         context.Context
	storage     lastingStorage
	file        sdk.FileInfo
	offset, end int64

	route   route
	content io.ReadCloser // nil after a failure
}

func (r *resumingReader) open() error {
	return r.storage.plugin.host.call(r.ctx, r.storage.plugin, nil, func(via route) (err error) {
		r.route = via
		r.content, err = sdk.RemoteStorage(via.conn, r.storage.root).Read(r.ctx, r.file, r.offset, r.end-r.offset)
		return err
	})
}

func (r *resumingReader) Read(p []byte) (n int, err error) {
	if r.offset == r.end {
		return 0, io.EOF
	}
	err = retry(r.ctx, func() (err error) {
		if r.content == nil {
			if err := r.open(); err != nil {
				return err
			}
		}
		if n, err = r.content.Read(p); err != nil {
			err = errors.Join(r.storage.plugin.host.explain(r.ctx, r.route, err), r.Close())
		}
		return err
	})
	r.offset += int64(n)
	return n, err
}

func (r *resumingReader) Close() error {
	content := r.content
	if r.content = nil; content == nil {
		return nil
	}
	return content.Close()
}
