package keys

import (
	"math"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// A direct numbers integers that lie close together by indexing an array, which
// is an eighth of the size of a hash table and keeps their order in memory.
type direct struct {
	least int64
	index []int32 // by distance from least: one more than the key's number, or 0
	words []int64 // by number
	null  int32   // one more than the number of null, or 0

	unknown column.Bitmap
}

const (
	maxDirect = 1 << 21
	// directPerRow keeps a few rows far apart from paying for a large array.
	directPerRow = 256
)

func (d *direct) reset() {
	if len(d.words) > len(d.index)/16 {
		clear(d.index)
	} else {
		d.each(func(word int64, _ int32) { d.index[word-d.least] = 0 })
	}
	d.index, d.words, d.null = d.index[:0], d.words[:0], 0
}

func (d *direct) each(f func(word int64, id int32)) {
	for id, word := range d.words {
		if int32(id)+1 != d.null {
			f(word, int32(id))
		}
	}
}

// insert numbers the rows of v, and reports false, having changed nothing that
// matters, if their words are too far apart.
func (d *direct) insert(ids []int32, words []int64, v *column.Vector, fresh *[]int32) bool {
	if d.find(ids, words, v) {
		return true
	}
	had, null := len(d.words), d.null
	d.unknown = simd.Between(d.unknown, ids, -1, -1)
	unknown := d.unknown.Rows(*fresh, len(ids))
	*fresh, d.words = unknown[:0], column.Resize(d.words, had+len(unknown))[:had]
	for _, row := range unknown {
		word, number := words[row], &d.null
		if !v.IsNull(int(row)) {
			if uint64(word-d.least) >= uint64(len(d.index)) && !d.widen(words, v) {
				d.words, d.null, *fresh = d.words[:had], null, unknown[:0]
				return false
			}
			number = &d.index[word-d.least]
		}
		if *number == 0 {
			d.words, *fresh = append(d.words, word), append(*fresh, row)
			*number = int32(len(d.words))
		}
		ids[row] = *number - 1
	}
	return true
}

// find sets the number of each row's key, or -1, and reports whether it knew them all.
func (d *direct) find(ids []int32, words []int64, v *column.Vector) bool {
	all := simd.Index(ids, words, d.index, d.least)
	if !v.HasNulls() {
		return all
	}
	v.EachNull(func(row int) { ids[row] = d.null - 1 })
	var signs int32
	for _, id := range ids {
		signs |= id
	}
	return signs >= 0
}

// widen makes the index cover a batch too, with room to grow upward.
func (d *direct) widen(words []int64, v *column.Vector) bool {
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	cover := func(word int64, _ int32) { least, greatest = min(least, word), max(greatest, word) }
	d.each(cover)
	for row, word := range words {
		if !v.IsNull(row) {
			cover(word, 0)
		}
	}
	span, limit := uint64(greatest-least), uint64(min(maxDirect, directPerRow*(len(words)+len(d.words))))
	if span >= limit {
		return false
	}
	d.each(func(word int64, _ int32) { d.index[word-d.least] = 0 })
	size := max(span+span/4+1, min(2*uint64(len(d.index)), limit))
	if size > uint64(cap(d.index)) {
		d.index = column.Zeros[int32](int(size))
	}
	// The arithmetic may wrap, as every distance from least does too.
	d.least, d.index = least-int64(size-span-1)/8, d.index[:size]
	d.each(func(word int64, id int32) { d.index[word-d.least] = id + 1 })
	return true
}

// moveTo puts the keys into an empty hash table, under the same numbers.
func (d *direct) moveTo(t *slots) {
	var (
		prints fingerprints
		fresh  []int32
	)
	prints.resize(len(d.words))
	copy(prints.low, column.Cast[uint64](d.words))
	if clear(prints.high); d.null > 0 {
		prints.low[d.null-1], prints.high[d.null-1] = 0, 1
	}
	t.lookUp(make([]int32, len(d.words)), &prints, &fresh)
	*d = direct{}
}
