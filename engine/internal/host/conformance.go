package host

import (
	"context"
	"iter"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
	"github.com/headwater/headwater/sdk/sdktest"
)

// CheckPlugin returns the checks of package sdktest on a plugin's processes: those
// of a source on what the request reads, and those of a Storage, which write, in
// the folder scratch. A request for an empty folder also serves as scratch.
func (h *Host) CheckPlugin(ctx context.Context, name string, request Request, scratch string) (iter.Seq[sdktest.Result], error) {
	if _, err := h.named(name); err != nil {
		return nil, err
	}
	e, err := h.ResolveSource(ctx, request)
	if err != nil {
		return nil, err
	}
	if e.Plugin != name && e.Storage != name {
		return nil, mistake("%s is read by the plugin %s, not by %s", e, e.Plugin, name)
	}
	if e.Empty && scratch == "" {
		scratch = e.URL
	}
	if scratch != "" {
		if in, _, err := h.resolveScheme(ctx, scratch); err != nil {
			return nil, err
		} else if in.Storage != name {
			return nil, mistake("%s is not a folder of the plugin %s", in, name)
		}
	}
	return func(yield func(sdktest.Result) bool) {
		if !e.Empty && !h.checkSource(ctx, e, yield) {
			return
		}
		if e.Storage == name || scratch != "" {
			yield(h.checkStorage(ctx, scratch, map[string]sdk.Options{name: e.Root.Options}))
		}
	}, nil
}

func (h *Host) checkSource(ctx context.Context, e Endpoint, yield func(sdktest.Result) bool) bool {
	// Each process is started beside the others, as on a cluster: the first may hold a snapshot.
	var others []*Host
	defer func() {
		for _, other := range others {
			_ = other.Close()
		}
	}()
	start := func() sdk.Source {
		others = append(others, New(h.config))
		return subject{others[len(others)-1].Source(e)}
	}
	for result := range sdktest.CheckSource(ctx, start, sdk.Target{}) {
		if result.Err = h.secrets.scrubError(result.Err); !yield(result) {
			return false
		}
	}
	return true
}

func (h *Host) checkStorage(ctx context.Context, scratch string, settings map[string]sdk.Options) sdktest.Result {
	result := sdktest.Result{Check: "storage"}
	if scratch == "" {
		result.Skipped = "these checks write files, so they need a scratch folder"
		return result
	}
	storage, folder, err := h.Storage(ctx, scratch, settings)
	if result.Err = err; err == nil {
		result.Err = h.secrets.scrubError(sdktest.TestStorage(ctx, storage, folder))
	}
	return result
}

// A subject is a plugin's source as its author sees it.
type subject struct{ *Source }

func (s subject) Schema(ctx context.Context, _ sdk.Target) (*arrow.Schema, error) {
	return s.Source.Schema(ctx)
}

func (s subject) Compute(ctx context.Context, task sdk.Task, out *sdk.Emitter) error {
	_, err := s.Source.Compute(ctx, task, out.Emit)
	return err
}

func (s subject) GetPreferredLocations(ctx context.Context, _ sdk.Target, p sdk.Partition) ([]sdk.Location, error) {
	hints, err := s.Source.GetPreferredLocations(ctx, []sdk.Partition{p})
	if len(hints) == 0 {
		return nil, err
	}
	return hints[0], err
}

func (s subject) Release(ctx context.Context, _ sdk.Target, state []byte) error {
	return s.Source.Release(ctx, state)
}

// Computing implements [sdktest.Remote].
func (s subject) Computing(ctx context.Context) (int, error) {
	var status *pb.StatusResponse
	err := s.once(ctx, func(r route, _ *pb.Target) (err error) {
		status, err = pb.NewPluginServiceClient(r.conn).Status(ctx, new(pb.StatusRequest))
		return err
	})
	return int(status.GetComputes()), err
}
