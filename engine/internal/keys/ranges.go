package keys

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/headwater/headwater/sdk/column"
)

// Ranges cuts the space of encoded keys at some bounds. It may be shared.
type Ranges struct {
	bounds [][]byte
	shared []byte   // the prefix of every bound
	words  []uint64 // the next eight bytes of each bound, and then the greatest word

	// The words' span is cut into equal cells, most of which hold no bound.
	before []int32 // how many words lie before each cell
	shift  uint
}

const cellsPerBound = 16

// NewRanges returns the len(bounds)+1 ranges that sorted bounds make. A bound
// is the greatest key of its range.
func NewRanges(bounds [][]byte) *Ranges {
	r := &Ranges{bounds: bounds, words: slices.Repeat([]uint64{math.MaxUint64}, len(bounds)+1), before: []int32{0, 0}}
	if len(bounds) == 0 {
		return r
	}
	for r.shared = bounds[0]; !bytes.HasPrefix(bounds[len(bounds)-1], r.shared); {
		r.shared = r.shared[:len(r.shared)-1]
	}
	r.shared = r.shared[:min(len(r.shared), 8)]
	for i, bound := range bounds {
		var word [8]byte
		copy(word[:], bound[len(r.shared):])
		r.words[i] = binary.BigEndian.Uint64(word[:])
	}
	span := r.words[len(bounds)-1] - r.words[0]
	r.shift = uint(max(bits.Len64(span)-bits.Len(cellsPerBound*uint(len(bounds))), 0))
	r.before = make([]int32, span>>r.shift+2)
	for _, word := range r.words[:len(bounds)] {
		r.before[(word-r.words[0])>>r.shift+1]++
	}
	for cell := 1; cell < len(r.before); cell++ {
		r.before[cell] += r.before[cell-1]
	}
	return r
}

// Locate sets out[i] to the range of key i.
func (r *Ranges) Locate(out []int32, keys *column.Vector) {
	var padded [8]byte
	depth, words, before := copy(padded[:], r.shared), r.words, r.before
	shared, unshared := binary.BigEndian.Uint64(padded[:]), uint64(math.MaxUint64)>>(8*uint(depth))
	least, lastCell := words[0], uint64(len(before)-2)
	for i := range out {
		word := wordAt(keys, int32(i), depth)
		cell := min((max(word, least)-least)>>(r.shift&63), lastCell)
		at, end := int(before[cell]), int(before[cell+1])
		if at < end {
			passed, _ := slices.BinarySearch(words[at:end], word)
			at += passed
		}
		if words[at] == word || wordAt(keys, int32(i), 0)&^unshared != shared {
			at, _ = slices.BinarySearchFunc(r.bounds, keys.Bytes(i), bytes.Compare)
		}
		out[i] = int32(at)
	}
}
