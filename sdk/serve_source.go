package sdk

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/internal/heap"
	"github.com/headwater/headwater/internal/transport"
	"github.com/headwater/headwater/sdk/column"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

type sourceServer struct {
	pb.UnimplementedSourceServiceServer
	*server
}

func (s sourceServer) source(ctx context.Context, t *pb.Target) (Source, Target, error) {
	target, format, err := s.resolve(ctx, t)
	if err == nil && format.Source == nil {
		err = s.lacks("a source")
	}
	return format.Source, target, err
}

func (s sourceServer) scan(ctx context.Context, m *pb.Scan) (Source, Scan, error) {
	source, target, err := s.source(ctx, m.GetTarget())
	if err != nil {
		return nil, Scan{}, err
	}
	scan := Scan{Target: target, Columns: m.Columns, Limit: m.Limit, MinPartitions: int(m.MinPartitions), Parallelism: int(m.Parallelism)}
	if scan.Schema, err = logicalSchema(m.Schema); err == nil {
		scan.Filters, err = filtersFrom(m.Filters)
	}
	return source, scan, Permanent(err)
}

func logicalSchema(message []byte) (*arrow.Schema, error) {
	schema, err := frame.UnmarshalSchema(message)
	if err != nil {
		return nil, err
	}
	return column.LogicalSchema(schema)
}

// unknown reports whether any part of a filter is a test from a later version of the protocol.
func unknown(m *pb.Filter) bool {
	return !slices.Contains(filterOps, FilterOp(m.Op)) || slices.ContainsFunc(m.Operands, unknown)
}

// filtersFrom leaves out the unknown filters, which no source could be trusted to refuse.
func filtersFrom(messages []*pb.Filter) (filters []Filter, err error) {
	for _, m := range messages {
		if unknown(m) {
			continue
		}
		f := Filter{Op: FilterOp(m.Op), Column: m.Column}
		if f.Operands, err = filtersFrom(m.Operands); err == nil && len(m.Values) > 0 {
			f.Values, err = transport.UnmarshalVector(m.Values)
		}
		if err != nil {
			return nil, err
		}
		filters = append(filters, f)
	}
	return filters, nil
}

func partitionFrom(m *pb.Partition) Partition {
	return Partition{Spec: m.GetSpec(), Rows: m.GetRows(), Bytes: m.GetBytes(), Path: m.GetPath(), Start: m.GetStart(), Length: m.GetLength()}
}

func locationMessages(locations []Location) (messages []*pb.Location) {
	for _, l := range locations {
		messages = append(messages, &pb.Location{Host: l.Host, Rack: l.Rack})
	}
	return messages
}

func (s sourceServer) Schema(ctx context.Context, request *pb.SchemaRequest) (*pb.SchemaResponse, error) {
	source, target, err := s.source(ctx, request.Target)
	if err != nil {
		return nil, err
	}
	schema, err := source.Schema(ctx, target)
	if err != nil {
		return nil, err
	}
	if schema == nil {
		return nil, Permanent(errors.New("the source returned neither a schema nor an error"))
	}
	if schema, err = column.LogicalSchema(schema); err != nil {
		return nil, Permanent(err)
	}
	return &pb.SchemaResponse{Schema: frame.MarshalSchema(schema)}, nil
}

func (s sourceServer) GetPartitions(ctx context.Context, request *pb.GetPartitionsRequest) (*pb.GetPartitionsResponse, error) {
	source, scan, err := s.scan(ctx, request.Scan)
	if err != nil {
		return nil, err
	}
	plan, err := source.GetPartitions(ctx, scan)
	if err != nil {
		return nil, err
	}
	response := &pb.GetPartitionsResponse{Repeats: pb.Repeatability(plan.Repeats), State: plan.State, MaxConcurrency: int64(plan.MaxConcurrency)}
	for _, p := range plan.Partitions {
		response.Partitions = append(response.Partitions, &pb.Partition{Spec: p.Spec, Rows: p.Rows, Bytes: p.Bytes, Path: p.Path, Start: p.Start, Length: p.Length})
	}
	for _, pushdown := range plan.Filters {
		response.Filters = append(response.Filters, pb.Pushdown(pushdown))
	}
	for i, m := range request.Scan.Filters {
		if unknown(m) && i < len(response.Filters) {
			response.Filters = slices.Insert(response.Filters, i, pb.Pushdown(Unapplied))
		}
	}
	return response, nil
}

func (s sourceServer) GetPreferredLocations(ctx context.Context, request *pb.GetPreferredLocationsRequest) (*pb.GetPreferredLocationsResponse, error) {
	source, target, err := s.source(ctx, request.Target)
	locator, ok := source.(Locator)
	if err != nil || !ok {
		return nil, cmp.Or(err, s.lacks("locations"))
	}
	response := new(pb.GetPreferredLocationsResponse)
	for _, p := range request.Partitions {
		locations, err := locator.GetPreferredLocations(ctx, target, partitionFrom(p))
		if err != nil {
			return nil, err
		}
		response.Partitions = append(response.Partitions, &pb.Locations{Locations: locationMessages(locations)})
	}
	return response, nil
}

func (s sourceServer) Compute(request *pb.ComputeRequest, stream pb.SourceService_ComputeServer) error {
	s.computes.Add(1)
	defer s.computes.Add(-1)
	ctx := stream.Context()
	source, scan, err := s.scan(ctx, request.Scan)
	if err != nil {
		return err
	}
	lane, done, err := s.lanes.Use(request.Lane)
	if err != nil {
		return err
	}
	defer done()
	sender := transport.NewSender(scan.Projection(), lane, func(m transport.Message) error {
		return stream.Send(&pb.ComputeResponse{Ipc: m.Data, Counters: m.Counters, End: m.End})
	})
	var (
		out     *Emitter
		sendErr error // kept, so that a source that ignores it cannot lose rows
	)
	out = NewEmitter(scan, func(b *column.Batch) error {
		if sendErr = cmp.Or(sendErr, ctx.Err()); sendErr == nil {
			sendErr = sender.Send(b, out.Counters())
		}
		return sendErr
	})
	heap.Afford(request.Memory)
	task := Task{Scan: scan, State: request.State, Partition: partitionFrom(request.Partition), Memory: request.Memory}
	if task.Hints, err = filtersFrom(request.Hints); err == nil {
		err = source.Compute(ctx, task, out)
	}
	if errors.Is(err, ErrEnough) {
		err = nil
	}
	if err := cmp.Or(sendErr, err); err != nil {
		return err
	}
	return sender.End(out.Counters())
}

func (s sourceServer) Release(ctx context.Context, request *pb.ReleaseRequest) (*pb.ReleaseResponse, error) {
	source, target, err := s.source(ctx, request.Target)
	if releaser, ok := source.(Releaser); ok && err == nil {
		err = releaser.Release(ctx, target, request.State)
	}
	return new(pb.ReleaseResponse), err
}
