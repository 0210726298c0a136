package host

import (
	"context"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/internal/transport"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// A Source is an [sdk.Source] in a plugin, bound to one target. Its methods
// ignore the Target of their arguments.
type Source struct{ client }

// Source returns the source at an endpoint.
func (h *Host) Source(e Endpoint) *Source { return &Source{h.client(e)} }

// part returns what the source says about itself.
func (s *Source) part(ctx context.Context) (*pb.Part, error) {
	p, err := s.host.named(s.endpoint.Plugin)
	if err != nil || s.endpoint.Empty {
		return nil, err
	}
	description, err := p.describe(ctx)
	for _, f := range description.GetFormats() {
		if f.Name == s.endpoint.Format {
			return f.Source, nil
		}
	}
	return description.GetSource(), err
}

// Schema returns the columns, in logical types.
func (s *Source) Schema(ctx context.Context) (*arrow.Schema, error) {
	if s.endpoint.Empty {
		return arrow.NewSchema(nil, nil), nil
	}
	var response *pb.SchemaResponse
	err := s.repeat(ctx, func(r route, target *pb.Target) (err error) {
		response, err = pb.NewSourceServiceClient(r.conn).Schema(ctx, &pb.SchemaRequest{Target: target})
		return err
	})
	if err != nil {
		return nil, err
	}
	schema, err := frame.UnmarshalSchema(response.Schema)
	if err == nil {
		schema, err = column.LogicalSchema(schema)
	}
	if err != nil {
		return nil, s.misbehaved(err)
	}
	return schema, nil
}

func (s *Source) misbehaved(err error) error {
	return sdk.Permanent(fmt.Errorf("plugin %s, reading %s: %w", s.endpoint.Plugin, s.endpoint, err))
}

func scanMessage(scan sdk.Scan) (*pb.Scan, error) {
	filters, err := filterMessages(scan.Filters)
	return &pb.Scan{
		Schema: frame.MarshalSchema(scan.Schema), Columns: scan.Columns, Filters: filters, Limit: scan.Limit,
		MinPartitions: int64(scan.MinPartitions), Parallelism: int64(scan.Parallelism),
	}, sdk.Permanent(err)
}

func filterMessages(filters []sdk.Filter) (messages []*pb.Filter, err error) {
	for _, f := range filters {
		m := &pb.Filter{Op: string(f.Op), Column: f.Column}
		if m.Operands, err = filterMessages(f.Operands); err == nil && f.Values != nil {
			m.Values, err = transport.MarshalVector(f.Values)
		}
		if err != nil {
			return nil, err
		}
		messages = append(messages, m)
	}
	return messages, nil
}

func partitionMessage(p sdk.Partition) *pb.Partition {
	return &pb.Partition{Spec: p.Spec, Rows: p.Rows, Bytes: p.Bytes, Path: p.Path, Start: p.Start, Length: p.Length}
}

// GetPartitions plans a scan. The plan has a Pushdown for each of the scan's filters.
func (s *Source) GetPartitions(ctx context.Context, scan sdk.Scan) (sdk.Plan, error) {
	plan := sdk.Plan{Filters: make([]sdk.Pushdown, len(scan.Filters)), Repeats: sdk.SameOrder}
	m, err := scanMessage(scan)
	if err != nil || s.endpoint.Empty {
		return plan, err
	}
	var response *pb.GetPartitionsResponse
	err = s.repeat(ctx, func(r route, target *pb.Target) (err error) {
		m.Target = target
		response, err = pb.NewSourceServiceClient(r.conn).GetPartitions(ctx, &pb.GetPartitionsRequest{Scan: m})
		return err
	})
	if err != nil {
		return sdk.Plan{}, err
	}
	if len(response.Filters) > len(scan.Filters) {
		return sdk.Plan{}, s.misbehaved(fmt.Errorf("its plan answers for %d filters of %d", len(response.Filters), len(scan.Filters)))
	}
	// An answer from a later version of the protocol is taken to promise nothing.
	for i, pushdown := range response.Filters {
		if uint32(pushdown) <= uint32(sdk.Exact) {
			plan.Filters[i] = sdk.Pushdown(pushdown)
		}
	}
	plan.Repeats = sdk.Repeatability(min(uint32(response.Repeats), uint32(sdk.Unrepeatable)))
	plan.State, plan.MaxConcurrency = response.State, int(response.MaxConcurrency)
	for _, p := range response.Partitions {
		plan.Partitions = append(plan.Partitions, sdk.Partition{
			Spec: p.Spec, Rows: p.Rows, Bytes: p.Bytes, Path: Redact(p.Path), Start: p.Start, Length: p.Length,
		})
	}
	return plan, nil
}

// GetPreferredLocations returns hints for each partition, or nil if the source has none.
func (s *Source) GetPreferredLocations(ctx context.Context, partitions []sdk.Partition) ([][]sdk.Location, error) {
	if part, err := s.part(ctx); !part.GetLocates() || len(partitions) == 0 {
		return nil, err
	}
	request := new(pb.GetPreferredLocationsRequest)
	for _, p := range partitions {
		request.Partitions = append(request.Partitions, partitionMessage(p))
	}
	var response *pb.GetPreferredLocationsResponse
	err := s.repeat(ctx, func(r route, target *pb.Target) (err error) {
		request.Target = target
		response, err = pb.NewSourceServiceClient(r.conn).GetPreferredLocations(ctx, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(response.Partitions) != len(partitions) {
		return nil, s.misbehaved(fmt.Errorf("it located %d partitions of %d", len(response.Partitions), len(partitions)))
	}
	hints := make([][]sdk.Location, len(partitions))
	for i, m := range response.Partitions {
		for _, l := range m.Locations {
			hints[i] = append(hints[i], sdk.Location{Host: l.Host, Rack: l.Rack})
		}
	}
	return hints, nil
}

// Compute hands emit the rows of one partition, on the caller's goroutine. Each
// batch has the task's Projection and is borrowed for the call: its memory may be
// unmapped afterwards. An error from emit stops the plugin and is returned as it
// is. The counters are the last that were seen, even after an error.
func (s *Source) Compute(ctx context.Context, task sdk.Task, emit func(*column.Batch) error) (counters map[string]int64, err error) {
	scan, err := scanMessage(task.Scan)
	if err != nil {
		return nil, err
	}
	deliver := func(b *column.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := emit(b); err != nil {
			return callerError{err}
		}
		return nil
	}
	// A plugin that is not built on the SDK may send more columns than were asked for.
	projector := sdk.NewEmitter(sdk.Scan{Schema: task.Schema, Columns: task.Columns}, deliver)
	projection := task.Projection()
	project := func(b *column.Batch) error {
		if b.Schema == projection {
			return deliver(b)
		}
		return projector.Emit(b)
	}
	hints, err := filterMessages(task.Hints)
	if err != nil {
		return nil, sdk.Permanent(err)
	}
	err = s.once(ctx, func(r route, target *pb.Target) error {
		scan.Target = target
		return r.stream(ctx, func(lane *transport.Lane, id uint64) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			request := &pb.ComputeRequest{Scan: scan, State: task.State, Partition: partitionMessage(task.Partition), Memory: task.Memory, Lane: id, Hints: hints}
			stream, err := pb.NewSourceServiceClient(r.conn).Compute(ctx, request)
			if err != nil {
				return err
			}
			counters, err = transport.Receive(projection, lane, func() (transport.Message, error) {
				m, err := stream.Recv()
				return transport.Message{Data: m.GetIpc(), Counters: m.GetCounters(), End: m.GetEnd()}, err
			}, project)
			return err
		})
	})
	return counters, err
}

// Release ends the scan whose plan had the given State.
func (s *Source) Release(ctx context.Context, state []byte) error {
	if part, err := s.part(ctx); !part.GetReleases() {
		return err
	}
	return s.repeat(ctx, func(r route, target *pb.Target) error {
		_, err := pb.NewSourceServiceClient(r.conn).Release(ctx, &pb.ReleaseRequest{Target: target, State: state})
		return err
	})
}
