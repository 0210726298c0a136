package join

import (
	"math"
	"math/bits"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// A denseSet numbers integers by their rank in a bitmap. It is far smaller
// than a hash table, and keeps keys that are close together close in memory.
type denseSet struct {
	least int64
	cells []simd.Cell
}

// The most integers that a denseSet covers for each row.
const (
	maxSparseness    = 128
	sharedSparseness = 512
	maxSharedSpan    = 1 << 25
)

func (d *denseSet) build(ids []int32, words []int64, v *column.Vector, shared bool) (count int, ok bool) {
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	for row, word := range words {
		if !v.IsNull(row) {
			least, greatest = min(least, word), max(greatest, word)
		}
	}
	span, limit := uint64(greatest-least), maxSparseness*len(words)
	if shared {
		limit = max(limit, min(sharedSparseness*len(words), maxSharedSpan))
	}
	if least > greatest || span >= uint64(limit) {
		return 0, false
	}
	d.least, d.cells = least, column.Resize(d.cells[:0], int(span/32)+1)
	clear(d.cells)
	for row, word := range words {
		if at := uint64(word - least); !v.IsNull(row) {
			d.cells[at/32].Present |= 1 << (at % 32)
		}
	}
	for i := range d.cells {
		d.cells[i].Before = int32(count)
		count += bits.OnesCount32(d.cells[i].Present)
	}
	simd.Ranks(ids, words, d.cells, least)
	return count, true
}
