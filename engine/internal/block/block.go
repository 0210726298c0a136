// Package block stores the partitions that outlive a task: shuffle output,
// cached partitions, results and spills. A block stays in memory until the
// budget says otherwise.
package block

import (
	"errors"
	"os"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// BatchRows is the size of batch that operators aim for: large enough to make
// a call's cost vanish, small enough to stay in a core's cache.
const BatchRows = 8192

// batchBytes cuts a batch of wide rows short.
const batchBytes = 1 << 20

// Full reports whether b is large enough to pass on.
func Full(b *column.Batch) bool { return b.Len >= BatchRows || b.Size() >= batchBytes }

// Step returns how many of b's rows make a batch.
func Step(b *column.Batch) int {
	return max(min(BatchRows, b.Len*batchBytes/max(b.Size(), 1)), 1)
}

// An Emit takes a batch, which is borrowed for the call.
type Emit = func(*column.Batch) error

// A Block is some rows, each in one of a fixed number of buckets. It never
// changes, and may be read concurrently.
type Block struct {
	Schema  *arrow.Schema
	Buckets int
	Rows    int64

	runs     []*run    // the older rows, encoded
	segments []segment // the newer rows
	held     int64     // bytes in memory
}

// A segment is a batch ordered by bucket: bucket first+i is rows
// [bounds[i], bounds[i+1]).
type segment struct {
	batch  *column.Batch
	first  int
	bounds []int32
}

func (s segment) rows(from, to int) (int, int) {
	last := len(s.bounds) - 1
	return int(s.bounds[min(max(from-s.first, 0), last)]), int(s.bounds[min(max(to-s.first, 0), last)])
}

// Held returns the bytes of memory that the block takes.
func (b *Block) Held() int64 { return b.held }

// OnDisk returns the bytes of disk that the block takes.
func (b *Block) OnDisk() (size int64) {
	for _, r := range b.runs {
		if r.path != "" {
			size += r.offsets[len(r.offsets)-1]
		}
	}
	return size
}

func (b *Block) removeFiles() {
	for _, r := range b.runs {
		if r.path != "" {
			_ = os.Remove(r.path) // the store's folder goes in the end anyway
		}
	}
}

// A Reader joins the small pieces of many blocks into batches of a good size.
type Reader struct {
	pending *column.Batch
	buffers runBuffers
}

// ErrDamaged says that a block's file is gone, or is not what was written.
var ErrDamaged = errors.New("a spilled block is missing or damaged")

// Read emits buckets [from, to) of b. The rows of one bucket come in the order
// that they were written. Some may be kept back until Flush.
func (r *Reader) Read(b *Block, from, to int, emit Emit) error {
	if r.pending == nil || !r.pending.Schema.Equal(b.Schema) {
		r.pending = column.NewBatch(b.Schema)
	}
	for _, run := range b.runs {
		err := run.read(b.Schema, from, to, &r.buffers, func(batch *column.Batch) error { return r.add(batch, 0, batch.Len, emit) })
		if err != nil {
			return err
		}
	}
	for _, s := range b.segments {
		first, end := s.rows(from, to)
		if err := r.add(s.batch, first, end, emit); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) add(b *column.Batch, from, to int, emit Emit) error {
	if from == to {
		return nil
	}
	if to-from < BatchRows/4 && to-from < b.Len || b.Len < BatchRows/4 && !Full(b) {
		if r.pending.AppendRange(b, from, to); Full(r.pending) {
			return r.Flush(emit)
		}
		return nil
	}
	if err := r.Flush(emit); err != nil {
		return err
	}
	for ; to-from > 2*BatchRows; from += BatchRows {
		if err := emit(b.Slice(from, from+BatchRows)); err != nil {
			return err
		}
	}
	return emit(b.Slice(from, to))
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
