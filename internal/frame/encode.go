// Package frame lays a batch out as flat bytes that can be read in place. Frames
// fill shared memory, spill files and shuffle blocks.
//
// A frame holds no types: both sides know the schema. It is a row count, then
// each vector, parents before children. Numbers are little-endian, every item
// starts at a multiple of 8 bytes, and a buffer of 1 KiB or more at a multiple
// of 64.
//
//	frame      = rows:u64 vector*
//	vector     = flags:u64 [validity] [dictionary] values
//	dictionary = rows:u64 offsets bytes
//	values     = bytes | offsets bytes | offsets vector | vector*
//
// Every length follows from the row count, the type and the last offset.
// Offsets start at zero.
package frame

import (
	"encoding/binary"

	"github.com/headwater/headwater/sdk/column"
)

// The flags of a vector.
const (
	hasNulls      = 1 << iota // a validity bitmap follows
	narrow                    // decimals are int64
	indexed                   // the values are int32 indices into a dictionary
	newDictionary             // which follows; otherwise it is the one last sent
)

// start returns where an item of n bytes goes, when the one before ends at end.
func start(end, n int) int {
	if n >= 1024 {
		return (end + 63) &^ 63
	}
	return (end + 7) &^ 7
}

func bitmapSize(rows int) int { return (rows + 7) / 8 }

// An Encoder makes a sequence of frames for one [Decoder]. It sends a column's
// dictionary only when that is not the one it last sent, so only the first
// frame is sure to stand alone. The zero value is ready to use.
type Encoder struct {
	sent []*column.Vector // by position in the walk over a batch's vectors
}

// Size returns the length of the frame that would encode b next: a multiple of 8.
func (e *Encoder) Size(b *column.Batch) int {
	w := writer{Encoder: e}
	return w.batch(b)
}

// Put encodes b at the start of dst, which has room for [Encoder.Size] bytes.
func (e *Encoder) Put(dst []byte, b *column.Batch) {
	w := writer{Encoder: e, dst: dst}
	w.batch(b)
}

// Append encodes b at the end of dst.
func (e *Encoder) Append(dst []byte, b *column.Batch) []byte {
	at := len(dst)
	dst = column.Resize(dst, at+e.Size(b))
	e.Put(dst[at:], b)
	return dst
}

// A writer is one walk over a batch. Without dst it only measures.
type writer struct {
	*Encoder
	dst       []byte
	end, node int
}

func (w *writer) batch(b *column.Batch) int {
	w.number(b.Len)
	for _, c := range b.Columns {
		w.vector(c, b.Len)
	}
	w.next(0)
	return w.end
}

func (w *writer) vector(v *column.Vector, rows int) {
	if w.node == len(w.sent) {
		w.sent = append(w.sent, nil)
	}
	flags := 0
	if v.HasNulls() {
		flags |= hasNulls
	}
	if v.Narrow {
		flags |= narrow
	}
	if v.Dict != nil {
		flags |= indexed
		if v.Dict != w.sent[w.node] {
			flags |= newDictionary
		}
	}
	w.number(flags)
	if flags&hasNulls != 0 {
		w.bytes(v.Valid, bitmapSize(rows))
	}
	if flags&newDictionary != 0 {
		w.number(v.Dict.Len)
		w.values(v.Dict, v.Dict.Len)
		if w.dst != nil {
			w.sent[w.node] = v.Dict
		}
	}
	w.node++
	w.values(v, rows)
}

func (w *writer) values(v *column.Vector, rows int) {
	switch v.Layout() {
	case column.Fixed:
		w.bytes(v.Data, rows*v.Width())
	case column.Bits:
		w.bytes(v.Data, bitmapSize(rows))
	case column.Variable:
		from, to := w.offsets(v.Offsets[:rows+1])
		w.bytes(v.Data[from:], to-from)
	case column.List:
		from, to := w.offsets(v.Offsets[:rows+1])
		elements := v.Children[0]
		if from > 0 {
			elements = elements.Slice(from, to)
		}
		w.vector(elements, to-from)
	case column.Struct:
		for _, c := range v.Children {
			w.vector(c, rows)
		}
	}
}

// next returns the place for an item of n bytes, or nil when measuring.
func (w *writer) next(n int) []byte {
	before, at := w.end, start(w.end, n)
	w.end = at + n
	if w.dst == nil {
		return nil
	}
	clear(w.dst[before:at])
	return w.dst[at:w.end]
}

func (w *writer) number(n int) {
	if dst := w.next(8); dst != nil {
		binary.LittleEndian.PutUint64(dst, uint64(n))
	}
}

// bytes writes the first n bytes of src, and panics if it has fewer.
func (w *writer) bytes(src []byte, n int) { copy(w.next(n), src[:n:len(src)]) }

// offsets writes offsets moved to start at zero, and returns their old range.
func (w *writer) offsets(src []int32) (from, to int) {
	dst := column.Cast[int32](w.next(4 * len(src)))
	if base := src[0]; base == 0 {
		copy(dst, src)
	} else {
		for i := range dst {
			dst[i] = src[i] - base
		}
	}
	return int(src[0]), int(src[len(src)-1])
}
