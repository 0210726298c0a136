package operator

import (
	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk/column"
)

// A Router picks the bucket of each row of a shuffle. It travels as an operator does.
type Router interface {
	// Start returns, for one map task, the function that sets out[i] to the
	// bucket of row i of a batch of n.
	Start(c *task.Context, n *task.Node, partition, buckets int) (func(b *column.Batch, out []int32) error, error)
}

// Hash routes rows by the hash of some columns.
type Hash struct {
	Columns []string
}

// Start implements [Router].
func (h *Hash) Start(_ *task.Context, n *task.Node, _, buckets int) (func(*column.Batch, []int32) error, error) {
	var (
		hasher    keys.Hasher
		columns   []*column.Vector
		positions = n.Positions(h.Columns)
	)
	return func(b *column.Batch, out []int32) error {
		columns = b.Pick(columns, positions)
		hasher.Buckets(out, columns, buckets)
		return nil
	}, nil
}

// Range routes rows so that buckets are in order.
type Range struct {
	Ordering
	// Bounds has the greatest encoded key of each bucket but the last.
	Bounds [][]byte
}

// Start implements [Router].
func (r *Range) Start(_ *task.Context, n *task.Node, _, _ int) (func(*column.Batch, []int32) error, error) {
	maker, ranges := r.keyMaker(n), keys.NewRanges(r.Bounds)
	return func(b *column.Batch, out []int32) error {
		ranges.Locate(out, maker.of(b))
		return nil
	}, nil
}

// RoundRobin deals rows out in turn.
type RoundRobin byte

// Start implements [Router].
func (RoundRobin) Start(_ *task.Context, _ *task.Node, partition, buckets int) (func(*column.Batch, []int32) error, error) {
	next := int32(partition % buckets)
	return func(_ *column.Batch, out []int32) error {
		for i := range out {
			out[i] = next
			if next++; int(next) == buckets {
				next = 0
			}
		}
		return nil
	}, nil
}
