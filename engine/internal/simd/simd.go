// Package simd holds the engine's innermost loops.
//
// Each function hands whole blocks of rows to AVX-512 assembly where the
// processor has that, and does the rest, or all, in Go.
package simd

import (
	"math/bits"

	"github.com/headwater/headwater/sdk/column"
)

// Enabled says that the assembly is in use. Only tests change it.
var Enabled = supported()

const block = 32

// whole returns how many of n rows the assembly takes.
func whole(n int) int {
	if !Enabled {
		return 0
	}
	return n &^ (block - 1)
}

// Widen fills out with values.
func Widen(out []int64, values []int32) {
	n := whole(len(out))
	if values = values[:len(out)]; n > 0 {
		widen(out[:n], values)
	}
	for i := n; i < len(out); i++ {
		out[i] = int64(values[i])
	}
}

// Between returns which values lie in [low, high], in the memory of out if it has room.
func Between(out column.Bitmap, values []int32, low, high int32) column.Bitmap {
	out = out.Resize(len(values))
	n, span := whole(len(values)), uint32(high-low)
	if n > 0 {
		between(out, values[:n], low, span)
	}
	testEach(out, n, len(values), func(i int) bool { return uint32(values[i]-low) <= span })
	return out
}

// Below returns which words, once XORed with flip, are less than limit.
func Below(out column.Bitmap, words []int64, flip, limit int64) column.Bitmap {
	out = out.Resize(len(words))
	n := whole(len(words))
	if n > 0 {
		below(out, words[:n], flip, limit)
	}
	testEach(out, n, len(words), func(i int) bool { return words[i]^flip < limit })
	return out
}

// testEach sets the bits [from, to), of which the first starts a byte.
func testEach(out column.Bitmap, from, to int, test func(i int) bool) {
	for ; from < to; from += 8 {
		var passed byte
		for i := min(from+8, to) - 1; i >= from; i-- {
			var bit byte
			if test(i) {
				bit = 1
			}
			passed = passed<<1 | bit
		}
		out[from/8] = passed
	}
}

// Sum adds the values whose bits are set. Integers wrap.
func Sum[T int64 | float64](values []T, chosen column.Bitmap) (sum T) {
	var lanes [8]T
	n := whole(len(values))
	if _, floats := any(sum).(float64); n > 0 {
		sumChosen(column.Cast[byte](lanes[:]), column.Cast[int64](values[:n]), chosen[:n/8], floats)
	}
	for _, x := range lanes {
		sum += x
	}
	for i := n; i < len(values); i++ {
		if chosen.Get(i) {
			sum += values[i]
		}
	}
	return sum
}

// Index sets each id to one less than index[word-least], or to -1 if that is
// out of range. It reports whether none is negative.
func Index(ids []int32, words []int64, index []int32, least int64) bool {
	n, all := whole(len(ids)), int32(0)
	if words = words[:len(ids)]; n > 0 && lookUp(ids[:n], words, index, least) {
		all = -1
	}
	for i := n; i < len(ids); i++ {
		id := int32(-1)
		if at := uint64(words[i] - least); at < uint64(len(index)) {
			id = index[at] - 1
		}
		ids[i], all = id, all|id
	}
	return all >= 0
}

// A Cell is 32 integers of a set, and how many members come before them.
type Cell struct {
	Present uint32
	Before  int32
}

// Ranks sets each id to the rank of word-least in a set, or to -1 if it is no member.
func Ranks(ids []int32, words []int64, set []Cell, least int64) {
	n := whole(len(ids))
	if words = words[:len(ids)]; n > 0 {
		ranks(ids[:n], words, set, least)
	}
	for i := n; i < len(ids); i++ {
		id := int32(-1)
		if at := uint64(words[i] - least); at/32 < uint64(len(set)) {
			upTo := set[at/32].Present << (31 - at%32)
			id = (set[at/32].Before + int32(bits.OnesCount32(upTo<<1))) | int32(^upTo)>>31
		}
		ids[i] = id
	}
}

// Affine sets out to a*x + b*y + c, wrapping, and returns the OR of the values
// of x and of y, with the negative ones inverted.
func Affine(out, x, y []int32, a, b, c int32) (sizeX, sizeY uint32) {
	n := whole(len(out))
	if x, y = x[:len(out)], y[:len(out)]; n > 0 {
		var lanes [2][16]uint32
		affine(out[:n], x, y, a, b, c, &lanes)
		for i := range lanes[0] {
			sizeX, sizeY = sizeX|lanes[0][i], sizeY|lanes[1][i]
		}
	}
	for i := n; i < len(out); i++ {
		sizeX, sizeY = sizeX|uint32(x[i]^x[i]>>31), sizeY|uint32(y[i]^y[i]>>31)
		out[i] = a*x[i] + b*y[i] + c
	}
	return sizeX, sizeY
}
