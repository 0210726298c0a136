package engine

import (
	"cmp"
	"context"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk/column"
)

// MapBatches returns the records that f makes of those of d. Each has the given
// schema, or is nil for no rows. F may keep its argument, and the engine
// releases its result.
func (d dataset) MapBatches(schema *arrow.Schema, f func(t *Task, in arrow.Record) (arrow.Record, error)) Dataset[Row] {
	return derive[Row](func() (*lineage.Node, error) {
		logical, err := column.LogicalSchema(schema)
		if err != nil {
			return nil, err
		}
		return apply(d.node, logical, lineage.Application{Label: "MapBatches", Op: batchMapper(f), Ordered: true, Growth: 1}), nil
	}, d)
}

type batchMapper func(*Task, arrow.Record) (arrow.Record, error)

func (f batchMapper) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	t := newTask(c, partition)
	return c.Read(n.Inputs[0], partition, func(b *column.Batch) error {
		in := recordOf(n.Inputs[0].Schema, b)
		out, err := f(t, in)
		if err != nil || out == nil {
			return err
		}
		if out != in {
			defer out.Release()
		}
		if b, err = batchOf(out, n.Schema); err != nil || b.Len == 0 {
			return err
		}
		return emit(b)
	})
}

// recordOf returns a record in memory of its own.
func recordOf(schema *arrow.Schema, b *column.Batch) arrow.Record {
	own := column.NewBatch(schema)
	own.Append(b)
	return own.Record()
}

// Records returns a reader of the rows as Arrow records, in partition order,
// which may be kept. The job runs a little ahead of it, and stops when it is released.
func (d dataset) Records(ctx context.Context) (array.RecordReader, error) {
	if err := cmp.Or(d.Err(), refuseNested(ctx)); err != nil { // the job will have a goroutine of its own
		return nil, err
	}
	r := &recordReader{schema: d.node.Schema}
	r.references.Store(1)
	r.next, r.stop = iter.Pull(task.Batches(func(emit task.Emit) error {
		return d.batches(ctx, "read records", func(_ int, b *column.Batch) error { return emit(b) })
	}, &r.err))
	return r, nil
}

type recordReader struct {
	schema     *arrow.Schema
	next       func() (*column.Batch, bool)
	stop       func()
	record     arrow.Record
	err        error
	references atomic.Int64
}

func (r *recordReader) Schema() *arrow.Schema { return r.schema }
func (r *recordReader) Record() arrow.Record  { return r.record }
func (r *recordReader) Err() error            { return r.err }
func (r *recordReader) Retain()               { r.references.Add(1) }

func (r *recordReader) Release() {
	if r.references.Add(-1) == 0 {
		r.stop()
	}
}

func (r *recordReader) Next() bool {
	b, ok := r.next()
	if r.record = nil; ok {
		r.record = recordOf(r.schema, b)
	}
	return ok
}
