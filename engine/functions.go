package engine

import (
	"cmp"
	"context"
	"iter"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/pace"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

// Map returns f of each row. Like every function here, f is called from many
// goroutines, and again for a partition that is recomputed, when it should give
// the same results. A panic in it fails the job.
func Map[T, U any](d Dataset[T], f func(T) U) Dataset[U] {
	return transform(d, lineage.Application{Label: "Map", Growth: 1}, func(t *Task, in chunks[T], out *buffer[U]) error {
		return in(func(chunk []T) (err error) {
			if out.rows, err = mapRows(t.Context, out.rows, chunk, f); err != nil {
				return err
			}
			return out.flush()
		})
	})
}

// mapRows returns f of each row, in the memory of out.
func mapRows[T, U any](ctx context.Context, out []U, rows []T, f func(T) U) ([]U, error) {
	out = column.Resize(out, len(rows))
	return out, pace.Runs(ctx, len(rows), func(from, to int) error {
		out := out[from:to]
		for i, row := range rows[from:to] {
			out[i] = f(row)
		}
		return nil
	})
}

// TryMap is [Map] for a function that can fail, or needs its [Task]. An error
// fails the attempt, which is made 4 times unless the error is [sdk.Permanent].
func TryMap[T, U any](d Dataset[T], f func(*Task, T) (U, error)) Dataset[U] {
	return transform(d, lineage.Application{Label: "TryMap", Growth: 1}, func(t *Task, in chunks[T], out *buffer[U]) error {
		return in(func(chunk []T) (err error) {
			out.rows = column.Resize(out.rows, len(chunk))
			for i, row := range chunk {
				if err := t.Err(); err != nil { // f is likely to be slow
					return err
				}
				if out.rows[i], err = f(t, row); err != nil {
					return err
				}
			}
			return out.flush()
		})
	})
}

// FlatMap returns all that f yields for each row.
func FlatMap[T, U any](d Dataset[T], f func(T) iter.Seq[U]) Dataset[U] {
	return transform(d, lineage.Application{Label: "FlatMap", Growth: 8}, func(t *Task, in chunks[T], out *buffer[U]) error {
		yield := out.yield
		return in(func(chunk []T) error {
			out.err = pace.Runs(t.Context, len(chunk), func(from, to int) error {
				for _, row := range chunk[from:to] {
					if f(row)(yield); out.err != nil {
						break
					}
				}
				return out.err
			})
			return out.flush()
		})
	})
}

// Filter keeps the rows for which keep is true. Unlike [Dataset.Where], it
// cannot be pushed down to a source.
func (d Dataset[T]) Filter(keep func(T) bool) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) {
		return apply(d.node, d.node.Schema, lineage.Application{Label: "Filter", Op: rowFilter[T](keep), Keeps: true, Growth: 0.5}), nil
	}, d.dataset)
}

type rowFilter[T any] func(T) bool

func (keep rowFilter[T]) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	var (
		chunk []T
		kept  []int32
	)
	decode, out := decoderFor[T](), column.NewBatch(n.Schema)
	return c.Read(n.Inputs[0], partition, func(b *column.Batch) (err error) {
		if chunk, err = decode(chunk, &column.Batch{Schema: n.Schema, Len: b.Len, Columns: b.Columns}); err != nil {
			return err
		}
		if kept, err = keep.rows(c, kept, chunk); len(kept) == 0 {
			return err
		}
		return emit(out.Take(b, kept))
	})
}

// rows returns the positions of those that pass, in the memory of kept. Noting
// each answer first leaves no branch or address that waits for one.
func (keep rowFilter[T]) rows(c *task.Context, kept []int32, chunk []T) ([]int32, error) {
	kept = column.Resize(kept[:0], len(chunk))
	err := pace.Runs(c.Context, len(chunk), func(from, to int) error {
		kept, chunk := kept[from:to], chunk[from:to]
		for i := range kept {
			var passes int32
			if keep(chunk[i]) {
				passes = 1
			}
			kept[i] = passes
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var count int32
	for i, passes := range kept {
		kept[count] = int32(i)
		count += passes
	}
	return kept[:count], nil
}

// chunks is Compute for a reader that wants Go values too.
func (keep rowFilter[T]) chunks(c *task.Context, in chunks[T], emit func([]T) error) error {
	var kept []int32
	return in(func(chunk []T) (err error) {
		if kept, err = keep.rows(c, kept, chunk); err != nil {
			return err
		}
		for i, row := range kept {
			chunk[i] = chunk[row]
		}
		return emit(chunk[:len(kept)])
	})
}

// A PartitionsOption adjusts [MapPartitions].
type PartitionsOption byte

// KeepsPartitioner promises that each row's key columns, if it has them, are
// those of some row of the same input partition.
const KeepsPartitioner PartitionsOption = 1

// MapPartitions calls f once for each partition, with its rows, and returns
// those that f yields. Yield reports false when no more are wanted. The rows can
// be ranged over once.
func MapPartitions[T, U any](d Dataset[T], f func(t *Task, rows iter.Seq[T], yield func(U) bool) error, options ...PartitionsOption) Dataset[U] {
	a := lineage.Application{Label: "MapPartitions", Keeps: len(options) > 0, Ordered: true, Growth: 1}
	return transform(d, a, func(t *Task, in chunks[T], out *buffer[U]) error {
		if err := overRows(t.running, in, func(rows iter.Seq[T]) error { return f(t, rows, out.yield) }); err != nil && out.err == nil {
			return err
		}
		return out.flush()
	})
}

// overRows gives f the rows of in. If they were cut short, it returns why, whatever f does.
func overRows[T any](c *task.Context, in chunks[T], f func(iter.Seq[T]) error) error {
	var (
		failed error
		used   bool
	)
	err := f(func(yield func(T) bool) {
		if used {
			failed = sdk.Permanent(&Error{task.Caller(), ErrUsedTwice})
			return
		}
		used = true
		stop := new(task.Stop)
		err := stop.Clear(in(func(chunk []T) error {
			return pace.Runs(c.Context, len(chunk), func(from, to int) error {
				for _, row := range chunk[from:to] {
					if !yield(row) {
						return stop
					}
				}
				return nil
			})
		}))
		failed = cmp.Or(failed, err)
	})
	return cmp.Or(failed, err)
}

// chunks emits the rows of a partition as Go values, in slices that are borrowed for the call.
type chunks[T any] func(emit func([]T) error) error

// A buffer gathers the rows that a function yields.
type buffer[U any] struct {
	running *task.Context
	rows    []U
	emit    func([]U) error
	err     error
	// due is the count of rows at which to look whether the task goes on.
	due  int
	pace pace.Pace
}

// chunkRows keeps a chunk of Go values, which are wider than columns, in the cache.
const chunkRows = block.BatchRows / 2

func (b *buffer[U]) yield(row U) bool {
	b.rows = append(b.rows, row)
	return len(b.rows) < b.due || b.goesOn()
}

func (b *buffer[U]) goesOn() bool {
	if len(b.rows) >= chunkRows || b.err != nil || b.running.Err() != nil {
		return b.flush() == nil
	}
	b.due = min(len(b.rows)+b.pace.Next(), chunkRows)
	return true
}

func (b *buffer[U]) flush() error {
	if b.err = cmp.Or(b.err, b.running.Err()); len(b.rows) > 0 && b.err == nil {
		b.err = b.emit(b.rows)
	}
	b.rows, b.due, b.pace = b.rows[:0], 0, pace.Pace{}
	return b.err
}

// A transformer is an operator that makes Go values. A chain of them passes
// slices along, and only the last makes batches.
type transformer[U any] func(c *task.Context, n *task.Node, partition int, emit func([]U) error) error

func transform[T, U any](d Dataset[T], a lineage.Application, run func(*Task, chunks[T], *buffer[U]) error) Dataset[U] {
	return derive[U](func() (*lineage.Node, error) {
		codec, err := rows.For[U]()
		if err != nil {
			return nil, err
		}
		a.Op = transformer[U](func(c *task.Context, n *task.Node, partition int, emit func([]U) error) error {
			return run(newTask(c, partition), readChunks[T](c, n.Inputs[0], partition), &buffer[U]{running: c, emit: emit})
		})
		return apply(d.node, codec.Schema, a), nil
	}, d.dataset)
}

func (f transformer[U]) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	codec, _ := rows.For[U]() // transform has checked it
	b := column.NewBatch(n.Schema)
	return f(c, n, partition, func(chunk []U) error {
		b.Reset()
		codec.Append(b, chunk)
		return emit(b)
	})
}

func readChunks[T any](c *task.Context, n *task.Node, partition int) chunks[T] {
	return func(emit func([]T) error) error {
		if f, ok := n.Op.(*function); ok {
			code, err := f.code()
			if direct, ok := code.(transformer[T]); err == nil && ok && c.Bypass(n) {
				return direct(c, n, partition, emit)
			}
			if keep, ok := code.(rowFilter[T]); err == nil && ok && c.Bypass(n) {
				return keep.chunks(c, readChunks[T](c, n.Inputs[0], partition), emit)
			}
		}
		var chunk []T
		decode := decoderFor[T]()
		return c.Read(n, partition, func(b *column.Batch) (err error) {
			if chunk, err = decode(chunk, &column.Batch{Schema: n.Schema, Len: b.Len, Columns: b.Columns}); err != nil {
				return err
			}
			return emit(chunk)
		})
	}
}
