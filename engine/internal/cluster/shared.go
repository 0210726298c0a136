package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/sdk"
)

// A landmark is a file, in the storage of a URL, that shows a worker to have the driver's view of it.
type landmark struct {
	URL      string
	Settings map[string]sdk.Options
	Path     string
}

// CheckShared refuses a URL of files that some worker cannot see. Only one that
// names no server can mean another thing on each host.
func (d *Driver) CheckShared(ctx context.Context, plugins *host.Host, url string, settings map[string]sdk.Options, writing bool) error {
	type use struct {
		url     string
		writing bool
	}
	if _, passed := d.shared.Load(use{url, writing}); passed {
		return nil
	}
	if _, authority, _ := sdk.SplitURL(url); authority != "" {
		return nil
	}
	storage, start, err := plugins.Storage(ctx, url, settings)
	if err != nil {
		return err
	}
	mark, err := nearest(ctx, storage, start)
	switch {
	case err != nil:
	case writing:
		// Every host has a /tmp, so only a new file shows that it is the same one.
		if !mark.IsDir {
			mark.Path = path.Dir(mark.Path)
		}
		mark.Path = path.Join(mark.Path, ".headwater-probe-"+rand.Text())
		err = storage.Create(ctx, mark.Path, strings.NewReader(""), true)
		defer func() { _ = storage.Delete(context.WithoutCancel(ctx), mark.Path, false) }() // readers pass over a hidden file
	case mark.IsDir:
		mark, err = firstIn(ctx, storage, mark)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", host.Redact(url), err)
	}
	group, asking := errgroup.WithContext(ctx)
	for _, m := range d.everyone() {
		group.Go(func() error {
			if seen, err := inspect.call(asking, m.link, landmark{url, settings, mark.Path}); seen || err != nil {
				return nil // any other trouble is for the tasks to meet, which are retried
			}
			return fmt.Errorf("%s: the worker on %s cannot see this path; on a cluster, use storage that every host shares, such as HDFS or a common mount", host.Redact(url), m.Host)
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	d.shared.Store(use{url, writing}, true)
	return nil
}

// nearest returns a file or, for a glob or a path yet to be made, the first folder above that exists.
func nearest(ctx context.Context, storage sdk.Storage, at string) (sdk.FileInfo, error) {
	for ; ; at = path.Dir(at) {
		if file, err := storage.Stat(ctx, at); !errors.Is(err, fs.ErrNotExist) || at == path.Dir(at) {
			return file, err
		}
	}
}

// firstIn returns something in a folder that is not hidden, or else the folder.
func firstIn(ctx context.Context, storage sdk.Storage, folder sdk.FileInfo) (sdk.FileInfo, error) {
	entries, err := storage.List(ctx, folder.Path)
	for _, entry := range entries {
		if name := path.Base(entry.Path); name[0] != '.' && name[0] != '_' {
			return entry, nil
		}
	}
	return folder, err
}

func (w *worker) inspect(ctx context.Context, mark landmark) (seen bool, err error) {
	storage, _, err := w.Plugins.Storage(ctx, mark.URL, mark.Settings)
	if err == nil {
		_, err = storage.Stat(ctx, mark.Path)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return err == nil, err
}
