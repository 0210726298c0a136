package sdk

import (
	"cmp"
	"context"
	"errors"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/transport"
	"github.com/headwater/headwater/sdk/column"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

type sinkServer struct {
	pb.UnimplementedSinkServiceServer
	*server
}

func (s sinkServer) output(ctx context.Context, m *pb.Output) (Sink, Output, error) {
	target, format, err := s.resolve(ctx, m.GetTarget())
	if err != nil || format.Sink == nil {
		return nil, Output{}, cmp.Or(err, s.lacks("a sink"))
	}
	schema, err := logicalSchema(m.GetSchema())
	return format.Sink, Output{
		Target: target, Schema: schema, Mode: Mode(m.Mode), PartitionBy: m.PartitionBy, Partitions: int(m.Partitions),
		Run: Run{ID: m.RunId, Host: m.RunHost, PID: int(m.RunPid)}, State: m.State,
	}, Permanent(err)
}

func (s sinkServer) Check(ctx context.Context, request *pb.CheckRequest) (*pb.CheckResponse, error) {
	sink, output, err := s.output(ctx, request.Output)
	if err != nil {
		return nil, err
	}
	return new(pb.CheckResponse), sink.Check(ctx, output)
}

func (s sinkServer) Begin(ctx context.Context, request *pb.BeginRequest) (*pb.BeginResponse, error) {
	sink, output, err := s.output(ctx, request.Output)
	if err != nil {
		return nil, err
	}
	state, err := sink.Begin(ctx, output)
	return &pb.BeginResponse{State: state}, err
}

func (s sinkServer) Commit(ctx context.Context, request *pb.CommitRequest) (*pb.CommitResponse, error) {
	sink, output, err := s.output(ctx, request.Output)
	if err != nil {
		return nil, err
	}
	return new(pb.CommitResponse), sink.Commit(ctx, output, request.Receipts)
}

func (s sinkServer) Abort(ctx context.Context, request *pb.AbortRequest) (*pb.AbortResponse, error) {
	sink, output, err := s.output(ctx, request.Output)
	if err != nil {
		return nil, err
	}
	return new(pb.AbortResponse), sink.Abort(ctx, output)
}

var errUnread = Permanent(errors.New("the sink returned before it had read every batch"))

func (s sinkServer) Write(stream pb.SinkService_WriteServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	m := first.GetAttempt()
	sink, output, err := s.output(stream.Context(), m.GetOutput())
	if err != nil {
		return err
	}
	lane, done, err := s.lanes.Use(m.Lane)
	if err != nil {
		return err
	}
	defer done()
	in := incoming{schema: output.Schema, lane: lane, stream: stream, err: errUnread}
	attempt := Attempt{Output: output, Partition: int(m.Partition), Number: int(m.Number), Memory: m.Memory}
	receipt, err := sink.Write(stream.Context(), attempt, in.batches)
	// A receipt counts only for a whole stream, whatever the sink says.
	if err := cmp.Or(err, in.err); err != nil {
		return err
	}
	return stream.SendAndClose(&pb.WriteResponse{Receipt: receipt})
}

// incoming is the batches of one Write.
type incoming struct {
	schema  *arrow.Schema
	lane    *transport.Lane
	stream  pb.SinkService_WriteServer
	started bool
	err     error // nil once all are read
}

func (in *incoming) batches(yield func(*column.Batch, error) bool) {
	if in.started {
		yield(nil, Permanent(errors.New("the batches of a write can be read only once")))
		return
	}
	in.started = true
	recv := func() (transport.Message, error) {
		m, err := in.stream.Recv()
		return transport.Message{Data: m.GetIpc(), End: m.GetEnd()}, err
	}
	_, in.err = transport.Receive(in.schema, in.lane, recv, func(b *column.Batch) error {
		if b.Schema = in.schema; !yield(b, nil) {
			return errUnread
		}
		return nil
	})
	if in.err != nil && !errors.Is(in.err, errUnread) {
		yield(nil, in.err)
	}
}
