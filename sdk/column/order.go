package column

import (
	"bytes"
	"cmp"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/float16"
)

// CompareRows orders row i of a and row j of b, which have one type, as Spark
// does: null is least, NaN equals NaN and is greater than every number, -0.0
// equals 0.0, strings compare byte by byte, and nested values part by part.
func CompareRows(a *Vector, i int, b *Vector, j int) int {
	if a.IsNull(i) || b.IsNull(j) {
		return int(bit(b.IsNull(j))) - int(bit(a.IsNull(i)))
	}
	return orderOf(a.Type)(a, i, b, j)
}

func orderOf(t arrow.DataType) func(a *Vector, i int, b *Vector, j int) int {
	switch KindOf(t) {
	case Int8:
		return orderValues[int8]
	case Int16:
		return orderValues[int16]
	case Int32:
		return orderValues[int32]
	case Int64:
		return orderValues[int64]
	case Uint8:
		return orderValues[uint8]
	case Uint16:
		return orderValues[uint16]
	case Uint32:
		return orderValues[uint32]
	case Uint64:
		return orderValues[uint64]
	case Float32:
		return orderValues[float32]
	case Float64:
		return orderValues[float64]
	case Float16:
		return func(a *Vector, i int, b *Vector, j int) int {
			return orderNumbers(Values[float16.Num](a)[i].Float32(), Values[float16.Num](b)[j].Float32())
		}
	case Bool:
		return func(a *Vector, i int, b *Vector, j int) int { return int(bit(a.Bool(i))) - int(bit(b.Bool(j))) }
	case Decimal128:
		return func(a *Vector, i int, b *Vector, j int) int { return a.Decimal(i).Cmp(b.Decimal(j)) }
	case Decimal256:
		return orderWideDecimals
	case Bytes:
		return func(a *Vector, i int, b *Vector, j int) int { return bytes.Compare(a.Bytes(i), b.Bytes(j)) }
	case Nested:
		return orderNested
	default:
		return func(a *Vector, i int, b *Vector, j int) int { return bytes.Compare(a.Raw(i), b.Raw(j)) }
	}
}

func orderValues[T number](a *Vector, i int, b *Vector, j int) int {
	return orderNumbers(Values[T](a)[i], Values[T](b)[j])
}

func orderWideDecimals(a *Vector, i int, b *Vector, j int) int {
	x, y := Values[[4]uint64](a)[i], Values[[4]uint64](b)[j]
	return cmp.Or(cmp.Compare(int64(x[3]), int64(y[3])), cmp.Compare(x[2], y[2]), cmp.Compare(x[1], y[1]), cmp.Compare(x[0], y[0]))
}

func orderNested(a *Vector, i int, b *Vector, j int) int {
	if a.Layout() == Struct {
		for f := range a.Children {
			if order := CompareRows(a.Children[f], i, b.Children[f], j); order != 0 {
				return order
			}
		}
		return 0
	}
	x, xEnd, y, yEnd := int(a.Offsets[i]), int(a.Offsets[i+1]), int(b.Offsets[j]), int(b.Offsets[j+1])
	for ; x < xEnd && y < yEnd; x, y = x+1, y+1 {
		if order := CompareRows(a.Children[0], x, b.Children[0], y); order != 0 {
			return order
		}
	}
	return cmp.Compare(xEnd-x, yEnd-y)
}
