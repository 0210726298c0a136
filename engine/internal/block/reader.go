package block

import (
	"errors"

	"github.com/headwater/headwater/sdk/column"
)

// A Reader joins the small pieces of many blocks into batches of a good size.
type Reader struct {
	pending  *column.Batch
	unpacked []column.Vector
	buffers  runBuffers
}

// ErrDamaged says that a block's file is gone, or is not what was written.
var ErrDamaged = errors.New("a spilled block is missing or damaged")

// Read emits buckets [from, to) of b. The rows of one bucket come in the order
// that they were written. Some may be kept back until Flush.
func (r *Reader) Read(b *Block, from, to int, emit Emit) error {
	if r.pending == nil || !r.pending.Schema.Equal(b.Schema) {
		r.pending, r.unpacked = column.NewBatch(b.Schema), make([]column.Vector, b.Schema.NumFields())
	}
	for _, run := range b.runs {
		err := run.read(b.Schema, from, to, &r.buffers, func(batch *column.Batch) error {
			return r.add(&segment{batch: batch, size: batch.Size()}, 0, batch.Len, emit)
		})
		if err != nil {
			return err
		}
	}
	for i, s := range b.segments {
		if i+1 < len(b.segments) {
			b.segments[i+1].prefetch(from)
		}
		first, end := s.rows(from, to)
		if err := r.add(s, first, end, emit); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) add(s *segment, from, to int, emit Emit) error {
	if from == to {
		return nil
	}
	if to-from < BatchRows/4 && (to-from < s.batch.Len || s.size < batchBytes) {
		for i, pending := range r.pending.Columns {
			v, start := s.column(i, from, to, &r.unpacked[i])
			pending.AppendRange(v, start, start+to-from)
		}
		if r.pending.Len += to - from; Full(r.pending) {
			return r.Flush(emit)
		}
		return nil
	}
	err := r.Flush(emit)
	for end := to; from < to && err == nil; from, end = end, to {
		if to-from > 2*BatchRows {
			end = from + BatchRows
		}
		b := &column.Batch{Schema: s.batch.Schema, Len: end - from}
		for i := range s.batch.Columns {
			v, start := s.column(i, from, end, &r.unpacked[i])
			b.Columns = append(b.Columns, v.Slice(start, start+b.Len))
		}
		err = emit(b)
	}
	return err
}

// Flush emits the rows that Read kept back.
func (r *Reader) Flush(emit Emit) error {
	if r.pending == nil || r.pending.Len == 0 {
		return nil
	}
	defer r.pending.Reset()
	return emit(r.pending)
}

// Read emits buckets [from, to) of b.
func (b *Block) Read(from, to int, emit Emit) error {
	var r Reader
	if err := r.Read(b, from, to, emit); err != nil {
		return err
	}
	return r.Flush(emit)
}
