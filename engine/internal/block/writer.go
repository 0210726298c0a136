package block

import (
	"bytes"
	"errors"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/sdk/column"
)

// A Level says where a block may be kept.
type Level struct {
	Memory, Disk bool
	Compressed   bool
}

// Spillable is the level of every block that is not a user's cache.
var Spillable = Level{Memory: true, Disk: true}

// ErrNoRoom is a Writer's error when its block may not go to disk and does not
// fit in memory. The writer has taken the batch, and can still be finished.
var ErrNoRoom = errors.New("the block does not fit in memory")

// A Writer makes one block.
type Writer struct {
	store *Store
	owner int64
	level Level
	block *Block

	// Rows wait here until there are enough for each bucket to get a fair run.
	pending *column.Batch
	buckets []int32
	order   []int32
	scratch column.Vector

	dictionaries map[*column.Vector]bool // those already counted
	// Sizes has about how many bytes went into each bucket.
	Sizes []int64
}

// NewWriter starts a block. To make room for it, blocks of other owners may be
// evicted. It must end with Finish or Discard.
func (s *Store) NewWriter(owner int64, schema *arrow.Schema, buckets int, level Level) *Writer {
	return &Writer{
		store: s, owner: owner, level: level, block: &Block{Schema: schema, Buckets: buckets},
		pending: column.NewBatch(schema), dictionaries: map[*column.Vector]bool{}, Sizes: make([]int64, buckets),
	}
}

// Rows returns how many rows have been added.
func (w *Writer) Rows() int64 { return w.block.Rows + int64(w.pending.Len) }

// Append adds rows to a block of one bucket.
func (w *Writer) Append(b *column.Batch) error {
	if w.pending.Len == 0 && b.Len >= BatchRows/4 {
		return w.AppendTo(0, b)
	}
	if w.pending.Append(b); Full(w.pending) {
		return w.cut()
	}
	return nil
}

// AppendTo adds rows to one bucket. It does not mix with the other ways to add.
func (w *Writer) AppendTo(bucket int, b *column.Batch) error {
	s := newSegment(b, nil, nil)
	s.first, s.bounds = bucket, []int32{0, int32(b.Len)}
	return w.add(s)
}

const (
	runRows      = 256 // the rows that a segment should have in each bucket
	segmentBytes = 2 << 20
)

// Scatter adds each row to the bucket given for it.
func (w *Writer) Scatter(b *column.Batch, buckets []int32) error {
	enough := runRows * w.block.Buckets
	if w.pending.Len == 0 && b.Len >= enough {
		return w.add(w.arrange(b, buckets))
	}
	w.pending.Append(b)
	w.buckets = append(w.buckets, buckets...)
	if w.pending.Len >= enough || w.pending.Size() >= segmentBytes {
		return w.cut()
	}
	return nil
}

func (w *Writer) cut() error {
	if w.pending.Len == 0 {
		return nil
	}
	defer w.pending.Reset()
	if len(w.buckets) == 0 {
		return w.AppendTo(0, w.pending)
	}
	s := w.arrange(w.pending, w.buckets)
	w.buckets = w.buckets[:0]
	return w.add(s)
}

// arrange copies b in order of bucket.
func (w *Writer) arrange(b *column.Batch, buckets []int32) *segment {
	var bounds []int32
	bounds, w.order = keys.Arrange(nil, w.order, buckets, w.block.Buckets)
	s := newSegment(b, w.order, &w.scratch)
	s.bounds = bounds
	return s
}

// vectorOverhead is about what an empty vector takes.
const vectorOverhead = 200

func (w *Writer) add(s *segment) error {
	if s.batch.Len == 0 {
		return nil
	}
	size := int64(s.held())
	for i, end := range s.bounds[1:] {
		rows := int64(end - s.bounds[i])
		w.Sizes[s.first+i] += max(rows*int64(s.size)/int64(s.batch.Len), min(rows, 1))
	}
	w.block.Rows += int64(s.batch.Len)
	if w.level.Compressed {
		var data bytes.Buffer
		r := &run{compressed: true}
		if err := r.encode(&data, &Block{Schema: w.block.Schema, Buckets: w.block.Buckets, segments: []*segment{s}}); err != nil {
			return err
		}
		r.data = bytes.Clone(data.Bytes())
		w.block.runs, size = append(w.block.runs, r), int64(len(r.data))
	} else {
		w.block.segments = append(w.block.segments, s)
		size += int64(4*len(s.bounds)+vectorOverhead*len(s.batch.Columns)) + w.newDictionaries(s.batch.Columns)
	}
	w.block.held += size
	return w.makeRoom(size)
}

func (w *Writer) newDictionaries(vectors []*column.Vector) (size int64) {
	for _, v := range vectors {
		if v.Dict != nil && !w.dictionaries[v.Dict] {
			w.dictionaries[v.Dict] = true
			size += int64(v.Dict.Size())
		}
		size += w.newDictionaries(v.Children)
	}
	return size
}

func (w *Writer) makeRoom(size int64) error {
	budget := w.store.budget
	fits := budget.Take(size, w.owner)
	// Spilling less than this at a time would only make many tiny files.
	least := min(budget.Limit()/64, 16<<20)
	switch {
	case fits && w.level.Memory:
		return nil
	case !w.level.Disk:
		return ErrNoRoom
	case w.block.held < least:
		return nil
	}
	return w.Spill()
}

// Spill moves the rows that are in memory to disk.
func (w *Writer) Spill() error {
	spilled, err := w.store.spill(w.block, w.level)
	if err != nil {
		return err
	}
	w.store.budget.Return(w.block.held)
	w.block = spilled
	clear(w.dictionaries)
	return nil
}

// Finish returns the block, for [Store.Put] or [Store.Free]. With [ErrNoRoom]
// it returns the block too.
func (w *Writer) Finish() (*Block, error) {
	err := w.cut()
	if err == nil && !w.level.Memory {
		err = w.Spill()
	}
	if err != nil && !errors.Is(err, ErrNoRoom) {
		return nil, err
	}
	b := w.block
	w.block = nil
	return b, err
}

// Discard frees the rows, unless Finish has returned them.
func (w *Writer) Discard() {
	if w.block != nil {
		w.store.Free(w.block)
		w.block = nil
	}
}
