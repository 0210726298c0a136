package main

import (
	"context"
	"errors"

	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/flight"

	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/internal/transport"
	"github.com/headwater/headwater/sdk/column"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

var schema = newBatch().Schema

func readLane(ctx context.Context, p *producer) (int64, error) {
	lane := p.lanes.Get(ctx)
	if lane == nil {
		return 0, errors.New("this machine gives no shared memory")
	}
	total, err := compute(ctx, p, lane, lane.ID)
	p.lanes.Put(lane, err == nil)
	return total, err
}

func readIPC(ctx context.Context, p *producer) (int64, error) { return compute(ctx, p, nil, 0) }

// compute makes the call that the engine makes for a partition.
func compute(ctx context.Context, p *producer, lane *transport.Lane, id uint64) (total int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	scan := &pb.Scan{Schema: frame.MarshalSchema(schema)}
	for _, f := range schema.Fields() {
		scan.Columns = append(scan.Columns, f.Name)
	}
	stream, err := pb.NewSourceServiceClient(p.conn).Compute(ctx, &pb.ComputeRequest{Scan: scan, Lane: id})
	if err != nil {
		return 0, err
	}
	recv := func() (transport.Message, error) {
		m, err := stream.Recv()
		return transport.Message{Data: m.GetIpc(), End: m.GetEnd()}, err
	}
	_, err = transport.Receive(schema, lane, recv, func(b *column.Batch) error {
		for _, c := range b.Columns {
			total += sum(column.Values[int64](c))
		}
		return nil
	})
	return total, err
}

func readFlight(ctx context.Context, p *producer) (total int64, err error) {
	stream, err := flight.NewClientFromConn(p.conn, nil).DoGet(ctx, new(flight.Ticket))
	if err != nil {
		return 0, err
	}
	records, err := flight.NewRecordReader(stream)
	if err != nil {
		return 0, err
	}
	defer records.Release()
	for records.Next() {
		for _, c := range records.Record().Columns() {
			total += sum(c.(*array.Int64).Int64Values())
		}
	}
	return total, records.Err()
}
