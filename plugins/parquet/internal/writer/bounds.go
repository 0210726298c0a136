package writer

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/parquet/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// maxBoundSize is the length to which the bounds of strings are cut.
const maxBoundSize = 64

// appendBounds adds to dst the least and the greatest value of a plain vector
// that has rows and no nulls. The greatest is NaN if any is.
func appendBounds(dst, v *column.Vector) {
	switch column.KindOf(v.Type) {
	case column.Int32:
		integerBounds[int32](dst, v)
	case column.Int64:
		integerBounds[int64](dst, v)
	case column.Float32:
		floatBounds[float32](dst, v)
	case column.Float64:
		floatBounds[float64](dst, v)
	case column.Bytes:
		dst.AppendRows(v, stringBounds(v))
	case column.Bool:
		set := column.Bitmap(v.Data).Count(v.Len)
		dst.AppendBool(set == v.Len)
		dst.AppendBool(set > 0)
	default:
		least, greatest := 0, 0
		for i := range v.Len {
			if column.CompareRows(v, i, v, greatest) > 0 {
				greatest = i
			} else if column.CompareRows(v, i, v, least) < 0 {
				least = i
			}
		}
		dst.AppendRows(v, []int32{int32(least), int32(greatest)})
	}
}

func integerBounds[T int32 | int64](dst, v *column.Vector) {
	least, greatest := simd.Bounds(column.Values[T](v))
	copy(column.Extend[T](dst, 2), []T{least, greatest})
}

func floatBounds[T float32 | float64](dst, v *column.Vector) {
	least, greatest := T(math.Inf(1)), T(math.Inf(-1))
	for _, x := range column.Values[T](v) {
		if x < least {
			least = x
		}
		if x > greatest || math.IsNaN(float64(x)) {
			if greatest = x; math.IsNaN(float64(x)) {
				break
			}
		}
	}
	copy(column.Extend[T](dst, 2), []T{least, greatest})
}

func stringBounds(v *column.Vector) []int32 {
	least, greatest := 0, 0
	low, high := uint64(math.MaxUint64), uint64(0)
	for i := range v.Len {
		from, size := int(v.Offsets[i]), int(v.Offsets[i+1]-v.Offsets[i])
		var head uint64 // the first 8 bytes settle most comparisons
		if from+8 <= len(v.Data) {
			head = binary.BigEndian.Uint64(v.Data[from:]) &^ (math.MaxUint64 >> (8 * min(size, 8)))
		} else {
			var padded [8]byte
			copy(padded[:], v.Bytes(i))
			head = binary.BigEndian.Uint64(padded[:])
		}
		if head < low || head == low && bytes.Compare(v.Bytes(i), v.Bytes(least)) < 0 {
			least, low = i, head
		}
		if head > high || head == high && bytes.Compare(v.Bytes(i), v.Bytes(greatest)) > 0 {
			greatest, high = i, head
		}
	}
	return []int32{int32(least), int32(greatest)}
}

// encodeBounds returns rows i and i+1 of bounds as statistics hold them, or
// nils if there are none that every reader may rely on.
func encodeBounds(bounds *column.Vector, i int) (least, greatest []byte) {
	if column.KindOf(bounds.Type) == column.Bytes {
		least, greatest = bounds.Bytes(i), roundUp(bounds.Bytes(i+1), bounds.Type.ID() == arrow.STRING)
		if greatest == nil {
			return nil, nil
		}
		return append([]byte{}, shorten(least)...), greatest
	}
	least, greatest = appendPlain(nil, bounds.Slice(i, i+1)), appendPlain(nil, bounds.Slice(i+1, i+2))
	switch last := len(least) - 1; {
	case bounds.Type.ID() == arrow.BOOL:
		least[0], greatest[0] = least[0]&1, greatest[0]&1
	case last >= maxBoundSize:
		return nil, nil
	case arrow.IsFloating(bounds.Type.ID()):
		// Readers differ on where NaN sorts, and on the sign of zero.
		special := column.Vector{Type: bounds.Type, Len: 2, Data: make([]byte, 2*len(least))}
		copy(special.Raw(1), bytes.Repeat([]byte{0xff}, len(least)))
		if column.CompareRows(bounds, i+1, &special, 1) == 0 {
			return nil, nil
		}
		if column.CompareRows(bounds, i, &special, 0) == 0 {
			least[last] |= 0x80
		}
		if column.CompareRows(bounds, i+1, &special, 0) == 0 {
			greatest[last] &^= 0x80
		}
	}
	return least, greatest
}

// shorten returns a prefix of s that ends between characters.
func shorten(s []byte) []byte {
	n := min(len(s), maxBoundSize)
	for n < len(s) && n > maxBoundSize-utf8.UTFMax && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// roundUp returns a short string that is no less than s, or nil if there is none.
func roundUp(s []byte, text bool) []byte {
	if len(s) <= maxBoundSize {
		return append([]byte{}, s...)
	}
	for s = shorten(s); len(s) > 0; {
		r, size := utf8.DecodeLastRune(s)
		rest := slices.Clone(s[:len(s)-size])
		switch valid := text && (r != utf8.RuneError || size > 1); {
		case valid && utf8.ValidRune(r+1):
			return utf8.AppendRune(rest, r+1)
		case !valid && s[len(s)-1] < 0xff:
			return append(slices.Clone(s[:len(s)-1]), s[len(s)-1]+1)
		}
		s = rest
	}
	return nil
}
