package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/internal/transport"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// A Sink is an [sdk.Sink] in a plugin, bound to one target. Its methods ignore
// the Target of their arguments.
type Sink struct{ client }

// Sink returns the sink at an endpoint.
func (h *Host) Sink(e Endpoint) *Sink { return &Sink{h.client(e)} }

func outputMessage(o sdk.Output, target *pb.Target) *pb.Output {
	return &pb.Output{
		Target: target, Schema: frame.MarshalSchema(o.Schema), Mode: string(o.Mode), PartitionBy: o.PartitionBy, Partitions: int64(o.Partitions),
		RunId: o.Run.ID, RunHost: o.Run.Host, RunPid: int64(o.Run.PID), State: o.State,
	}
}

// Check reports why the output cannot be written.
func (s *Sink) Check(ctx context.Context, output sdk.Output) error {
	return s.repeat(ctx, func(r route, target *pb.Target) error {
		_, err := pb.NewSinkServiceClient(r.conn).Check(ctx, &pb.CheckRequest{Output: outputMessage(output, target)})
		return err
	})
}

// Begin prepares the output, and returns the State for later calls.
func (s *Sink) Begin(ctx context.Context, output sdk.Output) (state []byte, err error) {
	err = s.repeat(ctx, func(r route, target *pb.Target) error {
		response, err := pb.NewSinkServiceClient(r.conn).Begin(ctx, &pb.BeginRequest{Output: outputMessage(output, target)})
		state = response.GetState()
		return err
	})
	return state, err
}

// Commit publishes the attempts whose receipts are given.
func (s *Sink) Commit(ctx context.Context, output sdk.Output, receipts [][]byte) error {
	return s.repeat(ctx, func(r route, target *pb.Target) error {
		_, err := pb.NewSinkServiceClient(r.conn).Commit(ctx, &pb.CommitRequest{Output: outputMessage(output, target), Receipts: receipts})
		return err
	})
}

// Abort discards every attempt.
func (s *Sink) Abort(ctx context.Context, output sdk.Output) error {
	return s.repeat(ctx, func(r route, target *pb.Target) error {
		_, err := pb.NewSinkServiceClient(r.conn).Abort(ctx, &pb.AbortRequest{Output: outputMessage(output, target)})
		return err
	})
}

// Write stores the batches that produce emits, on the caller's goroutine. If
// produce fails the plugin sees a failed stream, and the error is returned as it
// is, unless it came from emit: then the plugin's own is.
func (s *Sink) Write(ctx context.Context, attempt sdk.Attempt, produce func(emit func(*column.Batch) error) error) (receipt []byte, err error) {
	err = s.once(ctx, func(r route, target *pb.Target) error {
		return r.stream(ctx, func(lane *transport.Lane, id uint64) (err error) {
			w := write{schema: attempt.Schema, lane: lane, answered: make(chan struct{})}
			receipt, err = w.run(ctx, r, produce, &pb.Attempt{
				Output: outputMessage(attempt.Output, target), Partition: int64(attempt.Partition), Number: int64(attempt.Number), Memory: attempt.Memory, Lane: id,
			})
			return err
		})
	})
	return receipt, err
}

// windDown is how long a plugin has to give up a failed write. Waiting for it
// keeps its files from appearing after the Abort that follows.
const windDown = 500 * time.Millisecond

// A write is one call of Write.
type write struct {
	schema *arrow.Schema
	lane   *transport.Lane

	answered chan struct{} // closed once the next two are set
	response pb.WriteResponse
	err      error
}

func (w *write) run(ctx context.Context, r route, produce func(func(*column.Batch) error) error, attempt *pb.Attempt) ([]byte, error) {
	callCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	giveUp := func() { time.AfterFunc(windDown, cancel) }
	defer context.AfterFunc(ctx, giveUp)()
	stream, err := pb.NewSinkServiceClient(r.conn).Write(callCtx)
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(w.answered)
		if w.err = stream.RecvMsg(&w.response); w.lane != nil {
			w.lane.Interrupt()
		}
	}()
	sender := transport.NewSender(w.schema, w.lane, func(m transport.Message) error {
		return stream.Send(&pb.WriteRequest{Ipc: m.Data, End: m.End})
	})
	var produceErr error
	sendErr := stream.Send(&pb.WriteRequest{Attempt: attempt})
	if sendErr == nil {
		produceErr = produce(func(b *column.Batch) error {
			if sendErr = cmp.Or(sendErr, ctx.Err(), w.check(b)); sendErr == nil {
				sendErr = sender.Send(b, nil)
			}
			return sendErr
		})
	}
	if sendErr == nil && produceErr == nil {
		sendErr = sender.End(nil)
	} else {
		giveUp()
	}
	_ = stream.CloseSend()
	<-w.answered
	switch {
	case errors.Is(sendErr, io.EOF), errors.Is(sendErr, transport.ErrStopped):
		return nil, cmp.Or(w.err, sdk.Permanent(fmt.Errorf("plugin %s answered before it had read every batch", r.plugin.name)))
	case sendErr != nil:
		return nil, sendErr
	case produceErr != nil:
		return nil, callerError{produceErr}
	}
	return w.response.Receipt, w.err
}

// check refuses a batch whose bytes the plugin would read as other types.
func (w *write) check(b *column.Batch) error {
	if b.Schema == w.schema || slices.EqualFunc(b.Columns, w.schema.Fields(), func(c *column.Vector, f arrow.Field) bool { return arrow.TypeEqual(c.Type, f.Type) }) {
		return nil
	}
	return sdk.Permanent(fmt.Errorf("a batch to write does not have the output's %s", w.schema))
}
