package keys

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// fingerprint fills c.prints. Whether a row is long depends on its values and
// the table alone, so equal keys get equal fingerprints in every batch.
func (c *Cursor) fingerprint(columns []*column.Vector, insert bool) {
	first, f := columns[0], &c.prints
	f.resize(first.Len)
	switch {
	case len(columns) == 1 && WordWidth(first.Type) > 0:
		copy(f.low, column.Cast[uint64](c.words.Of(first)))
		clear(f.high)
		first.EachNull(func(i int) { f.low[i], f.high[i] = 0, 1 })
	case len(columns) == 1 && column.KindOf(first.Type) == column.Bytes:
		f.ofStrings(first)
		first.EachNull(func(i int) { f.low[i], f.high[i] = 0, (inlineBytes+1)<<24 })
	case !c.pack(columns, insert):
		f.ofStrings(c.encoder.Encode(columns, nil))
	}
}

// inlineBytes is the longest string that is its own fingerprint, with its length.
const inlineBytes = 11

// inlineMasks keep the first n bytes of a fingerprint.
var inlineMasks = func() (masks [16]simd.Slot) {
	for n := range inlineBytes + 1 {
		masks[n] = simd.Slot{Low: 1<<(8*min(n, 8)) - 1, High: 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (f *fingerprints) ofStrings(v *column.Vector) {
	values, indices := plainValues(v)
	data, offsets, highs := values.Data, values.Offsets, f.high[:len(f.low)]
	for i := range f.low {
		row := i
		if indices != nil {
			row = int(indices[i])
		}
		from := int(offsets[row])
		n := int(offsets[row+1]) - from
		var text *[12]byte
		switch {
		case n > inlineBytes:
			f.low[i], highs[i], f.long = xxh3.Hash(data[from:from+n]), isLong, v
			continue
		case from+len(text) <= len(data):
			text = (*[12]byte)(data[from:])
		default:
			var tail [12]byte
			copy(tail[:], data[from:])
			text = &tail
		}
		mask := &inlineMasks[n&15]
		f.low[i] = binary.LittleEndian.Uint64(text[:]) & mask.Low
		highs[i] = binary.LittleEndian.Uint32(text[8:])&mask.High | uint32(n)<<24
	}
}
