package operator

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"sort"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk/column"
)

// An Ordering is the columns that rows are sorted by.
type Ordering struct {
	Columns []string
	Orders  []keys.Order
}

// A keyMaker encodes the sort keys of a node's batches.
type keyMaker struct {
	orders    []keys.Order
	positions []int
	columns   []*column.Vector
	encoder   keys.Encoder
}

func (o Ordering) keyMaker(n *task.Node) *keyMaker {
	return &keyMaker{orders: o.Orders, positions: n.Positions(o.Columns)}
}

func (k *keyMaker) of(b *column.Batch) *column.Vector {
	k.columns = b.Pick(k.columns, k.positions)
	return k.encoder.Encode(k.columns, k.orders)
}

// A sortBuffer sorts the rows appended to it, and keeps equal rows in order.
type sortBuffer struct {
	*column.Batch
	keys   *keyMaker
	sorter keys.Sorter
	out    *column.Batch
}

func (o Ordering) buffer(n *task.Node) *sortBuffer {
	return &sortBuffer{Batch: column.NewBatch(n.Schema), keys: o.keyMaker(n), out: column.NewBatch(n.Schema)}
}

// needs returns the bytes that sorting the rows will take.
func (s *sortBuffer) needs() int {
	size := s.Size() + s.Len*(keys.SortOverhead+8+2*len(s.keys.positions))
	for _, at := range s.keys.positions {
		size += s.Columns[at].Size()
	}
	return size
}

func (s *sortBuffer) order() []int32 { return s.sorter.Sort(s.keys.of(s.Batch)) }

// drain emits the first rows in order, at most limit of them, and empties the buffer.
func (s *sortBuffer) drain(limit int, emit task.Emit) error {
	defer s.Reset()
	for rows := range slices.Chunk(s.order()[:min(limit, s.Len)], block.Step(s.Batch)) {
		if err := emit(s.out.Take(s.Batch, rows)); err != nil {
			return err
		}
	}
	return nil
}

// Sort orders each piece of its input, and keeps equal rows in the order that they came.
type Sort struct {
	Ordering
}

// maxRun keeps a run within the 32-bit offsets of a column.
const maxRun = 1 << 30

// Compute implements [task.Operator].
func (s *Sort) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	buffer, held := s.buffer(n), c.Memory.Reserve()
	defer held.Release()
	for _, piece := range c.Pieces(n.Inputs[0], partition) {
		var runs []*task.Spool
		cut := func() error {
			run := c.NewSpool(n.Schema, 1)
			runs = append(runs, run)
			if err := buffer.drain(buffer.Len, run.Append); err != nil {
				return err
			}
			return run.Close()
		}
		err := piece(func(b *column.Batch) error {
			if buffer.Append(b); !held.Resize(buffer.needs()) || buffer.needs() > maxRun {
				return cut()
			}
			return nil
		})
		if err == nil && len(runs) == 0 {
			err = buffer.drain(buffer.Len, emit)
		} else if err == nil {
			if err = cut(); err == nil {
				err = s.merge(n, runs, buffer, emit)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A runCursor is the rows of a sorted run's current batch that are not yet merged.
type runCursor struct {
	next  func() (*column.Batch, bool)
	err   error
	maker *keyMaker
	batch *column.Batch
	keys  *column.Vector
	at    int
}

// refill reports whether the run has rows left.
func (r *runCursor) refill() bool {
	if r.batch != nil && r.at < r.batch.Len {
		return true
	}
	var ok bool
	if r.batch, ok = r.next(); ok {
		r.keys, r.at = r.maker.of(r.batch), 0
	}
	return ok
}

func (r *runCursor) last() []byte { return r.keys.Bytes(r.keys.Len - 1) }

// merge works a batch at a time: it finds the run whose batch ends first, and
// sorts the rows of every run up to that point.
func (s *Sort) merge(n *task.Node, runs []*task.Spool, buffer *sortBuffer, emit task.Emit) error {
	var cursors []*runCursor
	for _, run := range runs {
		cursor := &runCursor{maker: s.keyMaker(n)}
		next, stop := iter.Pull(task.Batches(run.Bucket(0), &cursor.err))
		defer run.Drop()
		defer stop()
		cursor.next, cursors = next, append(cursors, cursor)
	}
	for {
		var err error
		cursors = slices.DeleteFunc(cursors, func(r *runCursor) bool {
			more := r.refill()
			err = errors.Join(err, r.err)
			return !more
		})
		if err != nil || len(cursors) == 0 {
			return err
		}
		first := slices.MinFunc(cursors, func(a, b *runCursor) int { return bytes.Compare(a.last(), b.last()) })
		// Runs after the first hold back their ties with its last key: its next batch may have more.
		bound, beyond := first.last(), 1
		for _, r := range cursors {
			end := r.at + sort.Search(r.batch.Len-r.at, func(i int) bool { return bytes.Compare(r.keys.Bytes(r.at+i), bound) >= beyond })
			buffer.AppendRange(r.batch, r.at, end)
			if r.at = end; r == first {
				beyond = 0
			}
		}
		if err := buffer.drain(buffer.Len, emit); err != nil {
			return err
		}
	}
}

// TopK emits the first rows that sorting a partition would give.
type TopK struct {
	Ordering
	Rows int
}

// Compute implements [task.Operator].
func (t *TopK) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	buffer, kept, held := t.buffer(n), column.NewBatch(n.Schema), c.Memory.Reserve()
	defer held.Release()
	var (
		worst  *column.Vector // the first key of the last row kept
		passes column.Bitmap
		rows   []int32
	)
	leading, within := buffer.keys.positions[0], column.LessOrEqual
	if t.Orders[0].Descending {
		within = column.GreaterOrEqual
	}
	err := c.Read(n.Inputs[0], partition, func(b *column.Batch) error {
		if v := b.Columns[leading]; worst == nil || worst.IsNull(0) {
			buffer.Append(b)
		} else {
			if passes = column.Compare(passes, v, within, worst); v.HasNulls() { // let the sort place the nulls
				passes.Not()
				passes.And(v.Valid)
				passes.Not()
			}
			rows = passes.Rows(rows, b.Len)
			buffer.AppendRows(b, rows)
		}
		if buffer.Len >= 2*t.Rows+block.BatchRows/8 {
			held.Resize(buffer.needs())
			buffer.Batch, kept = kept.Take(buffer.Batch, buffer.order()[:t.Rows]), buffer.Batch
			worst = buffer.Columns[leading].Slice(t.Rows-1, t.Rows).Clone()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return buffer.drain(t.Rows, emit)
}
