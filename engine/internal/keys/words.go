// Package keys hashes, groups and orders rows by the values of some columns.
//
// All of it agrees with [column.CompareRows]: null equals null, NaN equals NaN,
// -0.0 equals 0.0, and a value's encoding in a batch makes no difference.
// Each type here keeps scratch space, and serves one goroutine unless it says
// otherwise.
package keys

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/float16"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// narrowDigits is the precision up to which every decimal fits an int64.
const narrowDigits = 18

// WordWidth returns the bytes that hold any value of type t as a signed
// integer, or 0 if eight are too few.
func WordWidth(t arrow.DataType) int {
	switch column.KindOf(t) {
	case column.Bool, column.Int8:
		return 1
	case column.Int16, column.Uint8:
		return 2
	case column.Int32, column.Uint16:
		return 4
	case column.Int64, column.Uint32, column.Uint64, column.Float16, column.Float32, column.Float64:
		return 8
	case column.Decimal128:
		if t.(*arrow.Decimal128Type).Precision <= narrowDigits {
			return 8
		}
	}
	return 0
}

// Words turns columns that have a [WordWidth] into integers.
type Words struct{ scratch []int64 }

// Of returns an integer for each row of v, such that they compare as the rows
// do. They are valid until the next call, and arbitrary for null rows.
func (w *Words) Of(v *column.Vector) []int64 {
	kind := column.KindOf(v.Type)
	if kind == column.Int64 || v.Narrow {
		return column.Values[int64](v)
	}
	w.scratch = column.Resize(w.scratch[:0], v.Len)
	out := w.scratch
	switch kind {
	case column.Bool:
		for i := range out {
			out[i] = int64(column.Bitmap(v.Data).Bit(i))
		}
	case column.Int8:
		convert(out, v, func(x int8) int64 { return int64(x) })
	case column.Int16:
		convert(out, v, func(x int16) int64 { return int64(x) })
	case column.Int32:
		simd.Widen(out, column.Values[int32](v))
	case column.Uint8:
		convert(out, v, func(x uint8) int64 { return int64(x) })
	case column.Uint16:
		convert(out, v, func(x uint16) int64 { return int64(x) })
	case column.Uint32:
		convert(out, v, func(x uint32) int64 { return int64(x) })
	case column.Uint64:
		convert(out, v, func(x uint64) int64 { return int64(x ^ 1<<63) })
	case column.Float16:
		convert(out, v, func(x float16.Num) int64 { return floatWord(float64(x.Float32())) })
	case column.Float32:
		convert(out, v, func(x float32) int64 { return floatWord(float64(x)) })
	case column.Float64:
		convert(out, v, floatWord)
	case column.Decimal128:
		convert(out, v, func(x [2]int64) int64 { return x[0] })
	}
	return out
}

// Leading is [Words.Of] for any type, but rows with the same word may differ if it has no [WordWidth].
func (w *Words) Leading(v *column.Vector) []int64 {
	if WordWidth(v.Type) > 0 {
		return w.Of(v)
	}
	w.scratch = column.Resize(w.scratch[:0], v.Len)
	if column.KindOf(v.Type) != column.Bytes {
		clear(w.scratch)
		return w.scratch
	}
	values, indices := plainValues(v)
	data, offsets, out := values.Data, values.Offsets, w.scratch
	for i := range out {
		row := i
		if indices != nil {
			row = int(indices[i])
		}
		text, n := data[offsets[row]:], uint(offsets[row+1]-offsets[row])
		if len(text) < 8 { // what lies past Data may be unmapped, or another goroutine's
			var tail [8]byte
			copy(tail[:], text)
			text = tail[:]
		}
		out[i] = int64(binary.BigEndian.Uint64(text)&^(math.MaxUint64>>(8*n)) ^ 1<<63)
	}
	return out
}

// plainValues returns the vector that has the bytes of some strings and, if
// that is a dictionary, each row's place in it.
func plainValues(v *column.Vector) (values *column.Vector, indices []int32) {
	if v.Dict != nil {
		return v.Dict, column.Values[int32](v)
	}
	return v, nil
}

func convert[T any](out []int64, v *column.Vector, word func(T) int64) {
	for i, x := range column.Values[T](v)[:len(out)] {
		out[i] = word(x)
	}
}

func floatWord(x float64) int64 {
	if math.IsNaN(x) {
		return math.MaxInt64
	}
	// Sign and magnitude become two's complement, which has one zero.
	word := int64(math.Float64bits(x))
	sign := word >> 63
	return (word&math.MaxInt64 ^ sign) - sign
}
