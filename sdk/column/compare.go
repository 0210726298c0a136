package column

import (
	"bytes"
	"math"
)

// A Comparison is the set of outcomes that pass a test.
type Comparison uint8

// The comparisons.
const (
	Less Comparison = 1 << iota
	Equal
	Greater

	LessOrEqual    = Less | Equal
	GreaterOrEqual = Greater | Equal
	NotEqual       = Less | Greater
)

// Flip returns the comparison that gives the same result with its sides swapped.
func (c Comparison) Flip() Comparison { return c&Equal | c&Less<<2 | c&Greater>>2 }

// passes takes an order of -1, 0 or 1.
func (c Comparison) passes(order int) byte { return byte(c) >> uint(order+1) & 1 }

// Compare sets a bit in out for each row where "a op b" holds, and returns it.
// The vectors have one type, and b has one row or as many as a. The order is
// that of [CompareRows]. The bit of a null row is arbitrary.
func Compare(out Bitmap, a *Vector, op Comparison, b *Vector) Bitmap {
	out = out.Resize(a.Len)
	if a.Len == 0 {
		return out
	}
	switch k := KindOf(a.Type); {
	case b.Len > 1 && k == Int32:
		compare32(out, Values[int32](a), op, Values[int32](b))
	case b.Len > 1 && (k == Int64 || a.Narrow && b.Narrow):
		compare64(out, Values[int64](a), op, Values[int64](b))
	case k == Int32:
		compareIntegers(out, Values[int32](a), op, Values[int32](b)[0], math.MinInt32, math.MaxInt32, between32)
	case k == Int64, a.Narrow && b.Narrow:
		compareIntegers(out, Values[int64](a), op, Values[int64](b)[0], math.MinInt64, math.MaxInt64, between64)
	case a.Narrow && b.Len == 1 && b.Decimal(0).HighBits() == int64(b.Decimal(0).LowBits())>>63:
		return Compare(out, a, op, &Vector{Type: b.Type, Len: 1, Data: b.Data[:8], Narrow: true})
	case k == Int8:
		compareNumbers(out, Values[int8](a), op, Values[int8](b))
	case k == Int16:
		compareNumbers(out, Values[int16](a), op, Values[int16](b))
	case k == Float32:
		compareNumbers(out, Values[float32](a), op, Values[float32](b))
	case k == Float64 && b.Len == 1 && math.Abs(Values[float64](b)[0]) <= math.MaxFloat64:
		compareFloats(out, Values[float64](a), op, Values[float64](b)[0])
	case k == Float64:
		compareNumbers(out, Values[float64](a), op, Values[float64](b))
	case k == Bytes && b.Len == 1 && (op == Equal || op == NotEqual):
		value, flip := b.Bytes(0), bit(op == NotEqual)
		out.build(a.Len, func(i int) byte { return bit(bytes.Equal(a.Bytes(i), value)) ^ flip })
	default:
		order, step := orderOf(a.Type), int(bit(b.Len > 1))
		out.build(a.Len, func(i int) byte { return op.passes(order(a, i, b, i*step)) })
	}
	return out
}

// compareIntegers turns a comparison with one value into a test of a range.
func compareIntegers[T int32 | int64](out Bitmap, a []T, op Comparison, b, least, greatest T, between func(Bitmap, []T, T, T)) {
	invert := op&Equal == 0
	if invert {
		op = ^op
	}
	low, high := b, b
	if op&Less != 0 {
		low = least
	}
	if op&Greater != 0 {
		high = greatest
	}
	between(out, a, low, high)
	if invert {
		out.Not()
	}
}

// compareFloats does the same for a finite value. NaN is in no range, so the
// comparisons that it passes are the inverted ones.
func compareFloats(out Bitmap, a []float64, op Comparison, b float64) {
	invert := op&Greater != 0
	if invert {
		op = ^op
	}
	low, high := b, b
	if op&Less != 0 {
		low = math.Inf(-1)
	}
	if op&Equal == 0 {
		high = math.Nextafter(b, math.Inf(-1))
	}
	betweenFloat64(out, a, low, high)
	if invert {
		out.Not()
	}
}

func betweenFloats(out Bitmap, values []float64, low, high float64) {
	out.build(len(values), func(i int) byte { return bit(values[i] >= low) & bit(values[i] <= high) })
}

// between is the portable twin of between32 and between64.
func between[T int32 | int64](out Bitmap, values []T, low, high T) {
	span := uint64(high) - uint64(low)
	out.build(len(values), func(i int) byte { return bit(uint64(values[i])-uint64(low) <= span) })
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func compareNumbers[T number](out Bitmap, a []T, op Comparison, b []T) {
	step := int(bit(len(b) > 1))
	out.build(len(a), func(i int) byte { return op.passes(orderNumbers(a[i], b[i*step])) })
}

func orderNumbers[T number](a, b T) int {
	//nolint:gocritic // x != x is the test for NaN, and folds away for integers
	return int(bit(a > b)|bit(a != a)) - int(bit(a < b)|bit(b != b))
}

// build sets the first n bits from test, which is inlined with it.
func (b Bitmap) build(n int, test func(i int) byte) {
	var word byte
	for i := range n {
		word = word>>1 | test(i)<<7
		b[i>>3] = word >> (^i & 7)
	}
}
