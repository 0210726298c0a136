package host

import (
	"context"
	"errors"
	"time"

	"github.com/headwater/headwater/internal/fault"
	"github.com/headwater/headwater/internal/transport"
	"github.com/headwater/headwater/sdk"
)

// A route is the processes that one call relies on.
type route struct {
	*process
	storage *process // nil unless another plugin holds the files
}

// A callerError is the caller's own, and goes back to it untouched.
type callerError struct{ error }

// call runs f once on a plugin and, unless nil, the plugin that holds its files.
// It starts both as needed, and puts a failure down to a crash if there was one.
func (h *Host) call(ctx context.Context, p, storage *plugin, f func(route) error) (err error) {
	var r route
	if storage != nil {
		if _, err = p.launch(); err == nil { // side by side
			r.storage, err = storage.running(ctx)
		}
	}
	if err == nil {
		r.process, err = p.running(ctx)
	}
	if err != nil {
		return err
	}
	return h.explain(ctx, r, f(r))
}

func (h *Host) explain(ctx context.Context, r route, err error) error {
	if own, ok := errors.AsType[callerError](err); ok || err == nil {
		return own.error
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err = fault.FromStatus(err); !sdk.IsPermanent(err) {
		if death := r.death(ctx); death != nil {
			return death
		}
	}
	// A format may take the loss of its storage for a permanent fault of the file.
	if r.storage != nil {
		if death := r.storage.death(ctx); death != nil {
			return death
		}
	}
	return h.secrets.scrubError(err)
}

// stream runs a compute or a write, with a lane if one can be had.
func (r route) stream(ctx context.Context, f func(lane *transport.Lane, id uint64) error) error {
	for _, p := range []*process{r.process, r.storage} {
		if p != nil {
			p.streams.Add(1)
			defer p.streams.Add(-1)
		}
	}
	h := r.plugin.host
	var lane *transport.Lane
	if description, _ := r.plugin.describe(ctx); description.GetLaneVersion() == transport.LaneVersion && r.lanes != nil && !h.config.Portable {
		lane = r.lanes.Get(ctx)
	}
	var (
		id    uint64
		whole bool
	)
	if lane != nil {
		id = lane.ID
		defer func() { r.lanes.Put(lane, whole) }()
	}
	err := f(lane, id)
	whole = err == nil
	// The stream counts as in flight until a crash has been put down to it.
	return callerError{h.explain(ctx, r, err)}
}

const (
	attempts     = 4
	firstBackoff = 20 * time.Millisecond
)

// retry runs f until it succeeds, fails for good, or has used its attempts.
func retry(ctx context.Context, f func() error) error {
	for failures := 0; ; {
		err := f()
		if err == nil || sdk.IsPermanent(err) || ctx.Err() != nil {
			return err
		}
		delay, free := sdk.RetryDelay(err)
		if !free {
			delay = firstBackoff << (2 * failures)
			if failures++; failures == attempts {
				return err
			}
		}
		select {
		case <-time.After(max(delay, firstBackoff)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
