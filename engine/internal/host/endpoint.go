package host

import (
	"context"

	"github.com/headwater/headwater/sdk"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// An Endpoint is a resolved [Request]. It is plain data, which may be sent to
// another host. It holds secrets: show it only through String.
type Endpoint struct {
	URL string
	// Plugin runs the source or sink, with Options.
	Plugin  string
	Options sdk.Options
	// For files, Format is the format, and Storage the plugin that opens Root.
	Format, Storage string
	Root            sdk.Root
	// Empty marks a folder with no files to tell a format by. It has no columns
	// and no partitions.
	Empty bool
	// Secrets are the values that errors and logs must not show.
	Secrets []string
}

// String returns the URL without its password.
func (e Endpoint) String() string { return Redact(e.URL) }

// GoString keeps secrets out of %#v.
func (e Endpoint) GoString() string { return e.String() }

// A client calls the plugin behind an Endpoint.
type client struct {
	host     *Host
	endpoint Endpoint
}

func (h *Host) client(e Endpoint) client {
	h.secrets.add(e.Secrets...)
	return client{h, e}
}

// once makes one call, with the target as the processes of the moment need it.
func (c client) once(ctx context.Context, f func(route, *pb.Target) error) error {
	e := c.endpoint
	p, err := c.host.named(e.Plugin)
	var storage *plugin
	if err == nil && e.Storage != "" && e.Storage != e.Plugin {
		storage, err = c.host.named(e.Storage)
	}
	if err != nil {
		return err
	}
	return c.host.call(ctx, p, storage, func(r route) error {
		target := &pb.Target{Url: e.URL, Options: e.Options, Format: e.Format}
		if e.Format != "" {
			target.Root = &pb.Root{Scheme: e.Root.Scheme, Authority: e.Root.Authority, WorkDir: e.Root.WorkDir, Options: e.Root.Options}
		}
		if r.storage != nil {
			target.StorageSocket = r.storage.socket
		}
		return f(r, target)
	})
}

// repeat makes a call that is safe to make again.
func (c client) repeat(ctx context.Context, f func(route, *pb.Target) error) error {
	return retry(ctx, func() error { return c.once(ctx, f) })
}
