package kernel

import (
	"math"
	"math/bits"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// An Operator is one of the operations of arithmetic.
type Operator uint8

// The operators.
const (
	Add Operator = iota
	Subtract
	Multiply
	Divide // of integers, and of decimals into an integer, drops the fraction
	Remainder
)

const (
	overflow       = "arithmetic overflow"
	divisionByZero = "division by zero"
)

// Arithmetic returns "a op b". Both arguments have the machine type of the
// result; decimals may differ from it in precision and scale.
func Arithmetic(op Operator, result arrow.DataType) Func {
	switch column.KindOf(result) {
	case column.Int8:
		return shortIntegers[int8](op)
	case column.Int16:
		return shortIntegers[int16](op)
	case column.Int32:
		return shortIntegers[int32](op)
	case column.Float32:
		return floats[float32](op)
	case column.Float64:
		return floats[float64](op)
	case column.Decimal128:
		return decimalArithmetic(op, false)
	}
	return func(c *Call) {
		a, b := operandOf[int64](c.args[0]), operandOf[int64](c.args[1])
		if op > Multiply || !bulk(op, output[int64](c), a.values, b.values) {
			integersOneByOne(c, op, a, b)
		}
	}
}

type integer interface{ int8 | int16 | int32 | int64 }

func shortIntegers[T int8 | int16 | int32](op Operator) Func {
	return func(c *Call) {
		a, b, out := operandOf[T](c.args[0]), operandOf[T](c.args[1]), output[T](c)
		exact := false
		switch {
		case op > Multiply:
		case b.mask == 0:
			exact = linear(out, a.values, op, int64(b.at(0)), 1)
		case a.mask == 0:
			exact = linear(out, b.values, op, int64(a.at(0)), -1)
		default:
			exact = pairwise(out, a.values, op, b.values)
		}
		if !exact {
			integersOneByOne(c, op, a, b)
		}
	}
}

// linear computes "value op constant", or with side -1 "constant op value", and
// reports whether every result surely fits.
func linear[T integer](out, values []T, op Operator, constant, side int64) bool {
	factor, term, lost := int64(1), constant, int64(0)
	switch op {
	case Subtract:
		factor, term = side, -side*constant
	case Multiply:
		factor, term = constant, 0
	}
	if out, ok := any(out).([]int32); ok && simd.Enabled {
		x := column.Cast[int32](values)
		size, _ := simd.Affine(out, x, x, int32(factor), 0, int32(term))
		return (int64(size)+1)*max(factor, -factor)+max(term, -term) <= math.MaxInt32
	}
	for i, x := range values[:len(out)] {
		r := int64(x)*factor + term
		out[i], lost = T(r), lost|(r^int64(T(r)))
	}
	return lost == 0
}

// pairwise is [linear] for two columns.
func pairwise[T integer](out, a []T, op Operator, b []T) bool {
	a, b = a[:len(out)], b[:len(out)]
	sign, lost := 1-2*int64(bit(op == Subtract)), int64(0)
	if out, ok := any(out).([]int32); ok && simd.Enabled && op != Multiply {
		sizeA, sizeB := simd.Affine(out, column.Cast[int32](a), column.Cast[int32](b), 1, int32(sign), 0)
		return sizeA|sizeB < 1<<30
	}
	for i := range out {
		r := int64(a[i]) + sign*int64(b[i])
		if op == Multiply {
			r = int64(a[i]) * int64(b[i])
		}
		out[i], lost = T(r), lost|(r^int64(T(r)))
	}
	return lost == 0
}

func integersOneByOne[T integer](c *Call, op Operator, a, b operand[T]) {
	out := output[T](c)
	for i := range out {
		x, y := int64(a.at(i)), int64(b.at(i))
		r, ok := int64(0), true
		switch {
		case op == Add:
			r = x + y
			ok = (x^r)&(y^r) >= 0
		case op == Subtract:
			r = x - y
			ok = (x^y)&(x^r) >= 0
		case op == Multiply:
			r, ok = product(x, y)
		case y == 0:
			c.fail(i, divisionByZero)
		case op == Divide:
			r, ok = x/y, x != math.MinInt64 || y != -1
		default:
			r = x % y
		}
		if out[i] = T(r); !ok || r != int64(T(r)) {
			c.fail(i, overflow)
		}
	}
}

func multiply128(x, y int64) (high, low int64) {
	h, l := bits.Mul64(uint64(x), uint64(y))
	return int64(h) - x>>63&y - y>>63&x, int64(l)
}

func product(x, y int64) (int64, bool) {
	high, low := multiply128(x, y)
	return low, high == low>>63
}

// bulk adds, subtracts or multiplies, and reports whether the operands are so
// small that no row can have overflowed. Either may be a scalar.
func bulk(op Operator, out, a, b []int64) bool {
	sizeA, sizeB := wrapping(op, out, a, b)
	if op == Multiply {
		return bits.Len64(sizeA)+bits.Len64(sizeB) < 63
	}
	return bits.Len64(sizeA|sizeB) < 63
}

// wrappingGo is the portable twin of wrapping. For each operand it returns the
// OR of its values, with the negative ones inverted.
func wrappingGo(op Operator, out, a, b []int64) (sizeA, sizeB uint64) {
	maskA, maskB, flip := spread(len(a)), spread(len(b)), -int64(bit(op == Subtract))
	for i := range out {
		x, y := a[i&maskA], b[i&maskB]
		sizeA, sizeB = sizeA|uint64(x^x>>63), sizeB|uint64(y^y>>63)
		if op == Multiply {
			out[i] = x * y
		} else {
			out[i] = x + (y ^ flip - flip)
		}
	}
	return sizeA, sizeB
}

func floats[T float32 | float64](op Operator) Func {
	return func(c *Call) {
		a, b, out := operandOf[T](c.args[0]), operandOf[T](c.args[1]), output[T](c)
		if wide, ok := any(out).([]float64); ok && op <= Divide {
			floating(op, wide, column.Cast[float64](a.values), column.Cast[float64](b.values))
		} else {
			floatingGo(op, out, a.values, b.values)
		}
		if op >= Divide {
			for i := 0; i < c.n && (b.mask != 0 || b.at(0) == 0); i++ {
				if b.at(i) == 0 {
					c.fail(i, divisionByZero)
				}
			}
		}
	}
}

// floatingGo is the portable twin of floating.
func floatingGo[T float32 | float64](op Operator, out, a, b []T) {
	maskA, maskB := spread(len(a)), spread(len(b))
	switch op {
	case Add:
		for i := range out {
			out[i] = a[i&maskA] + b[i&maskB]
		}
	case Subtract:
		for i := range out {
			out[i] = a[i&maskA] - b[i&maskB]
		}
	case Multiply:
		for i := range out {
			out[i] = a[i&maskA] * b[i&maskB]
		}
	case Divide:
		for i := range out {
			out[i] = a[i&maskA] / b[i&maskB]
		}
	case Remainder:
		for i := range out {
			out[i] = T(math.Mod(float64(a[i&maskA]), float64(b[i&maskB])))
		}
	}
}

// Negate returns -x, or with onlyNegative the absolute value of x.
func Negate(t arrow.DataType, onlyNegative bool) Func {
	switch column.KindOf(t) {
	case column.Int8:
		return negateIntegers[int8](onlyNegative)
	case column.Int16:
		return negateIntegers[int16](onlyNegative)
	case column.Int32:
		return negateIntegers[int32](onlyNegative)
	case column.Float32:
		return changeSign[uint32](1<<31, onlyNegative)
	case column.Float64:
		return changeSign[uint64](1<<63, onlyNegative)
	case column.Decimal128:
		return negateDecimals(onlyNegative)
	}
	return negateIntegers[int64](onlyNegative)
}

func negateIntegers[T integer](onlyNegative bool) Func {
	return func(c *Call) {
		out := output[T](c)
		for i, x := range column.Values[T](c.args[0])[:len(out)] {
			if out[i] = -x; onlyNegative {
				out[i] = max(x, -x)
			}
			if x&-x < 0 {
				c.fail(i, overflow)
			}
		}
	}
}

func changeSign[T uint32 | uint64](sign T, onlyNegative bool) Func {
	if onlyNegative {
		return func(c *Call) { unary(c, func(x T) T { return x &^ sign }) }
	}
	return func(c *Call) { unary(c, func(x T) T { return x ^ sign }) }
}

// Math applies a function to doubles. The result is null where x is at or below least.
func Math(f func(float64) float64, least float64) Func {
	return func(c *Call) {
		out := output[float64](c)
		for i, x := range column.Values[float64](c.args[0])[:len(out)] {
			if out[i] = f(x); x <= least {
				c.setNull(i)
			}
		}
	}
}

// Power raises doubles to a power.
func Power(c *Call) {
	a, b, out := operandOf[float64](c.args[0]), operandOf[float64](c.args[1]), output[float64](c)
	for i := range out {
		out[i] = math.Pow(a.at(i), b.at(i))
	}
}

// IsNaN tests doubles. A null is not NaN.
func IsNaN(c *Call) {
	v := c.args[0]
	values := column.Values[float64](v)
	eachBool(c, func(i int) bool { return math.IsNaN(values[i]) && !v.IsNull(i) })
}

// Log10 is exact at powers of ten, as [math.Log10] is not.
func Log10(x float64) float64 {
	if power := math.Round(math.Log10(x)); math.Abs(power) < 309 && math.Pow10(int(power)) == x {
		return power
	}
	return math.Log10(x)
}

// Whole rounds doubles to bigints. NaN gives 0.
func Whole(round func(float64) float64) Func {
	return chain(func(c *Call) {
		unary(c, func(x float64) float64 {
			if math.IsNaN(x) {
				return 0
			}
			return round(x)
		})
	}, double, Cast(double, bigint))
}
