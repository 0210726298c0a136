// Package simd holds the innermost loops of the reader and the writer.
//
// Each function hands what it can to AVX-512 assembly where the processor has
// that, and does the rest, or all, in Go.
package simd

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"

	"github.com/headwater/headwater/sdk/column"
)

// Padding is the spare capacity that lets a kernel move whole vectors at the
// end of a slice.
const Padding = 64

// Enabled says that the assembly is in use. Only tests change it.
var Enabled = supported()

// Unpack fills out with values of width bits, and returns the greatest. The
// packed bytes have [Padding].
func Unpack(out []int32, packed []byte, width uint) (greatest uint32) {
	if Enabled && width <= 25 { // a value then lies within 4 bytes
		_ = packed[:(len(out)*int(width)+7)/8+Padding]
		return unpack(out, packed, width)
	}
	bitpack.Unpack(out, packed, width)
	for _, x := range out {
		greatest = max(greatest, uint32(x))
	}
	return greatest
}

// Fill sets every element of out to value.
func Fill(out []int32, value int32) {
	if Enabled {
		fill(out, value)
		return
	}
	for i := range out {
		out[i] = value
	}
}

// whole returns how many of n elements the assembly takes, in blocks of a power of two.
func whole(n, block int) int {
	if !Enabled {
		return 0
	}
	return n &^ (block - 1)
}

// Narrow fills out with the low bytes of values.
func Narrow(out []uint8, values []int32) {
	n := whole(len(out), 16)
	if n > 0 {
		narrow(out[:n], values[:n])
	}
	for i := n; i < len(out); i++ {
		out[i] = uint8(values[i])
	}
}

// Subtract fills out with values less x.
func Subtract(out, values []int32, x int32) {
	n := whole(len(out), 16)
	if n > 0 {
		subtract(out[:n], values[:n], x)
	}
	for i := n; i < len(out); i++ {
		out[i] = values[i] - x
	}
}

// Bounds returns the least and the greatest of one or more values.
func Bounds[T int32 | int64](values []T) (least, greatest T) {
	least, greatest = values[0], values[0]
	var lanes [32]T
	if n := whole(len(values), 16); n > 0 {
		data := column.Cast[byte](values[:n])
		bounds(column.Cast[byte](lanes[:]), data, len(data)/n)
		for _, x := range lanes[:128/(len(data)/n)] {
			least, greatest = min(least, x), max(greatest, x)
		}
		values = values[n:]
	}
	for _, x := range values {
		least, greatest = min(least, x), max(greatest, x)
	}
	return least, greatest
}

// Spread moves some values of width bytes from the front of data to those of n
// rows whose bits are set in valid, which are as many. It zeroes the others.
func Spread(data []byte, width, values int, valid column.Bitmap, n int) {
	head := whole(n, 16)
	switch width {
	case 4:
		values = spreadWords(column.Cast[uint32](data)[:n], head, values, valid)
	case 8:
		values = spreadWords(column.Cast[uint64](data)[:n], head, values, valid)
	default:
		for i := n - 1; i >= 0; i-- {
			if row := data[i*width : (i+1)*width]; valid.Get(i) {
				values--
				copy(row, data[values*width:])
			} else {
				clear(row)
			}
		}
		return
	}
	if head > 0 {
		spread(data[:head*width], valid[:head/8], values, width)
	}
}

func spreadWords[T uint32 | uint64](data []T, from, values int, valid column.Bitmap) int {
	for i := len(data) - 1; i >= from; i-- {
		bit := valid.Bit(i)
		values -= int(bit)
		data[i] = data[values] & -T(bit)
	}
	return values
}

// SpreadOffsets is [Spread] for the n+1 offsets of strings. A null is left empty.
func SpreadOffsets(offsets []int32, values int, valid column.Bitmap, n int) {
	for i := n - 1; i >= 0; i-- {
		offsets[i+1] = offsets[values]
		values -= int(valid.Bit(i))
	}
}

// CopyPrefixed copies length-prefixed values from src, which has [Padding], to
// dst[at:], and notes in ends where each ends there. It stops at one that is
// cut off or leaves dst no Padding, and returns the values copied and the
// bytes read.
func CopyPrefixed(dst []byte, at int, src []byte, ends []int32) (done, read int) {
	if Enabled && len(src) > 0 {
		_ = src[:len(src)+Padding]
		return copyPrefixed(dst, at, src, ends)
	}
	for i := range ends {
		if read+4 > len(src) {
			return i, read
		}
		size := int(binary.LittleEndian.Uint32(src[read:]))
		if read+4+size > len(src) || at+size+Padding > len(dst) {
			return i, read
		}
		copy(dst[at:], src[read+4:read+4+size])
		at, read = at+size, read+4+size
		ends[i] = int32(at)
	}
	return len(ends), read
}

// A LevelTest passes the levels with at least this definition level and at
// most this repetition level.
type LevelTest struct{ Definition, Repetition uint8 }

// passes returns 0 or 1, without a branch.
func (t LevelTest) passes(definition, repetition uint8) int {
	return int(^((uint(definition) - uint(t.Definition)) | (uint(t.Repetition) - uint(repetition))) >> 63)
}

// LevelBits writes a bit to out for each pair of levels that passes row, set if
// it also passes defined, and returns how many. out has a word to spare.
func LevelBits(out []uint64, definitions, repetitions []uint8, row, defined LevelTest) (rows int) {
	n, word := whole(len(definitions), 64), uint64(0)
	if n > 0 {
		rows = levelBits(out[:n/64+1], definitions[:n], repetitions[:n], row, defined)
		word = out[rows>>6]
	}
	for i := n; i < len(definitions); i++ {
		starts := row.passes(definitions[i], repetitions[i])
		word |= uint64(starts&defined.passes(definitions[i], repetitions[i])) << (rows & 63)
		out[rows>>6] = word
		if rows += starts; rows&63 == 0 {
			word = 0
		}
	}
	return rows
}

// LevelOffsets writes to out, for each pair of levels that passes row, start
// plus the number of pairs before it that pass element. It returns that sum for
// the end. out has room for them all, and [Padding].
func LevelOffsets(out []int32, definitions, repetitions []uint8, row, element LevelTest, start int) int {
	n, rows := whole(len(definitions), 16), 0
	if out = out[:cap(out)]; n > 0 {
		rows, start = levelOffsets(out, definitions[:n], repetitions[:n], row, element, start)
	}
	for i := n; i < len(definitions); i++ {
		out[rows] = int32(start)
		rows += row.passes(definitions[i], repetitions[i])
		start += element.passes(definitions[i], repetitions[i])
	}
	return start
}

// patterns has a row for each offset of a Snappy copy, which says where its 64
// bytes come from if it overlaps itself. The last row stands for all that do not.
var patterns = func() (rows [65][64]byte) {
	for offset := 1; offset < len(rows); offset++ {
		for i := range rows[offset] {
			rows[offset][i] = byte(i) % byte(offset)
		}
	}
	return rows
}()

// Snappy decodes elements from src[read:] to dst[written:], and returns the new
// positions. It stops at or before a long literal, an invalid element and the
// last 128 bytes of src. dst has [Padding], and [Enabled] must be true.
func Snappy(dst, src []byte, written, read int) (int, int) {
	_ = dst[:len(dst)+Padding]
	if len(src)-read < 128 {
		return written, read
	}
	return snappy(dst, src, written, read, &patterns)
}
