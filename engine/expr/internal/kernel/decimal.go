package kernel

import (
	"math"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/headwater/headwater/engine/internal/decimal"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// narrowDigits is how many digits always fit 64 bits.
const narrowDigits = 18

func power10(n int32) int64 { return int64(math.Pow10(int(n))) }

// scaleOf takes an integer for a decimal of scale 0.
func scaleOf(t arrow.DataType) int32 {
	if d, ok := t.(arrow.DecimalType); ok {
		return d.GetScale()
	}
	return 0
}

// A narrower gives decimals as 64-bit integers, where they fit.
type narrower struct{ halves, scaled []int64 }

// at returns the values of v at a scale that is no less than their own.
func (w *narrower) at(v *column.Vector, scale int32) ([]int64, bool) {
	values := column.Values[int64](v)
	if !v.Narrow {
		w.halves = column.Resize(w.halves[:0], v.Len)
		var lost int64
		for i, x := range column.Values[[2]int64](v)[:v.Len] {
			w.halves[i], lost = x[0], lost|(x[1]^x[0]>>63)
		}
		if values = w.halves; lost != 0 {
			return nil, false
		}
	}
	zeros := scale - scaleOf(v.Type)
	if zeros <= 0 || zeros > narrowDigits {
		return values[:v.Len], zeros == 0
	}
	w.scaled = column.Resize(w.scaled[:0], v.Len)
	return w.scaled, bulk(Multiply, w.scaled, values[:v.Len], []int64{power10(zeros)})
}

// eachDecimal makes a result from the rows that are not null, narrow if they all fit.
func eachDecimal(c *Call, reason string, f func(i int) (decimal128.Num, bool)) {
	out := output[decimal128.Num](c)
	var lost int64
	for i := range out {
		x, ok := decimal128.Num{}, true
		if !c.isNull(i) {
			x, ok = f(i)
		}
		if !ok {
			c.fail(i, reason)
			x = decimal128.Num{}
		}
		out[i], lost = x, lost|(x.HighBits()^int64(x.LowBits())>>63)
	}
	if c.out.Narrow = lost == 0; c.out.Narrow {
		narrow := output[int64](c)
		for i := range narrow {
			narrow[i] = int64(out[i].LowBits())
		}
	}
}

// DecimalQuotient divides decimals and drops the fraction.
func DecimalQuotient() Func {
	whole := Strict(decimalArithmetic(Divide, true), decimal.Bounded(decimal.MaxPrecision, 0))
	integer := castCall(whole.out.Type, arrow.PrimitiveTypes.Int64)
	return func(c *Call) { c.view = c.through(integer, c.through(whole, c.args...)) }
}

func decimalArithmetic(op Operator, truncate bool) Func {
	var left, right narrower
	rounding := decimal.HalfUp
	if truncate {
		rounding = decimal.TowardZero
	}
	return func(c *Call) {
		a, b, t := c.args[0], c.args[1], c.out.Type.(*decimal.Type)
		scaleA, scaleB, exact := t.Scale, t.Scale, op < Multiply
		if op == Multiply {
			scaleA, scaleB = scaleOf(a.Type), scaleOf(b.Type)
			exact = scaleA+scaleB == t.Scale
		}
		if exact {
			// No result here can exceed its type, which either has room for
			// any result of these operands or has 38 digits.
			x, fitsA := left.at(a, scaleA)
			y, fitsB := right.at(b, scaleB)
			if fitsA && fitsB {
				if c.out.Narrow = bulk(op, output[int64](c), x, y); !c.out.Narrow {
					widening(c, op, operand[int64]{x, spread(len(x))}, operand[int64]{y, spread(len(y))})
				}
				return
			}
		}
		if op == Divide && !truncate && t.Precision > narrowDigits {
			x, fitsA := left.at(a, t.Scale+scaleOf(b.Type))
			if y, fitsB := right.at(b, scaleOf(b.Type)); fitsA && fitsB && divideNarrow(c, x, y) {
				return
			}
		}
		decimalsOneByOne(c, op, rounding)
	}
}

// divideNarrow divides 64-bit operands and rounds half up, unless one is too large for that.
func divideNarrow(c *Call, a, b []int64) bool {
	out, maskA, maskB := output[int64](c), spread(len(a)), spread(len(b))
	var sizes int64
	for i := range out {
		x, y := a[i&maskA], b[i&maskB]
		if y == 0 {
			c.fail(i, divisionByZero)
			continue
		}
		sign := (x ^ y) >> 63
		x, y = max(x, -x), max(y, -y)
		sizes |= x | y
		out[i] = int64(uint64(x+y>>1)/uint64(y)) ^ sign - sign
	}
	c.out.Narrow = sizes>>62 == 0
	return c.out.Narrow
}

// widening adds, subtracts or multiplies 64-bit operands into 128 bits.
func widening(c *Call, op Operator, a, b operand[int64]) {
	eachDecimal(c, overflow, func(i int) (decimal128.Num, bool) {
		x, y := a.at(i), b.at(i)
		switch op {
		case Add:
			return decimal128.FromI64(x).Add(decimal128.FromI64(y)), true
		case Subtract:
			return decimal128.FromI64(x).Sub(decimal128.FromI64(y)), true
		}
		high, low := multiply128(x, y)
		return decimal128.New(high, uint64(low)), true
	})
}

func decimalsOneByOne(c *Call, op Operator, rounding decimal.Rounding) {
	a, b, t := c.args[0], c.args[1], c.out.Type.(*decimal.Type)
	scaleA, scaleB, maskA, maskB := scaleOf(a.Type), scaleOf(b.Type), spread(a.Len), spread(b.Len)
	var x, y decimal.Value
	eachDecimal(c, overflow, func(i int) (decimal128.Num, bool) {
		second := b.Decimal(i & maskB)
		x.Set(a.Decimal(i&maskA), scaleA)
		y.Set(second, scaleB)
		switch {
		case op == Add:
			x.Add(&y)
		case op == Subtract:
			x.Add(y.Negate())
		case op == Multiply:
			x.Multiply(&y)
		case second == decimal128.Num{}:
			c.fail(i, divisionByZero)
		case op == Divide:
			x.Divide(&y, t.Scale, rounding)
		default:
			x.Remainder(&y)
		}
		return x.Get(t)
	})
}

func negateDecimals(onlyNegative bool) Func {
	return func(c *Call) {
		eachDecimal(c, overflow, func(i int) (decimal128.Num, bool) {
			x := c.args[0].Decimal(i)
			if onlyNegative {
				return x.Abs(), true
			}
			return x.Negate(), true
		})
	}
}

// RoundDecimals rounds to a number of places, which may be negative, and gives
// the values the type of the result.
func RoundDecimals(places int32, rounding decimal.Rounding) Func {
	var (
		narrow narrower
		x      decimal.Value
		same   = column.Vector{Narrow: true}
	)
	return func(c *Call) {
		v, t := c.args[0], c.out.Type.(*decimal.Type)
		scale := scaleOf(v.Type)
		if places >= scale {
			if values, ok := narrow.at(v, t.Scale); ok && (v.Type.(*decimal.Type).Precision-scale <= t.Precision-t.Scale || fit(values, t)) {
				same.Data = column.Cast[byte](values)
				c.view = &same
				return
			}
		}
		if v.Narrow && rounding == decimal.HalfUp && places == t.Scale && places < scale && scale-places <= narrowDigits &&
			divideNarrow(c, column.Values[int64](v)[:c.n], []int64{power10(scale - places)}) && fit(column.Values[int64](c.out), t) {
			return
		}
		eachDecimal(c, outOfRange, func(i int) (decimal128.Num, bool) {
			x.Set(v.Decimal(i), scale).Round(min(places, scale), rounding)
			return x.Get(t)
		})
	}
}

// fit reports whether values at the scale of a type fit its precision.
func fit(values []int64, to *decimal.Type) bool {
	if to.Precision > narrowDigits {
		return true
	}
	limit := power10(to.Precision)
	for _, x := range values {
		if x >= limit || x <= -limit {
			return false
		}
	}
	return true
}

// clearlyNearest rounds x, unless an error in its last bits could change the result.
func clearlyNearest(x float64) (int64, bool) {
	nearest := math.RoundToEven(x)
	return int64(nearest), math.Abs(x) < 1e13 && math.Abs(x-nearest) < 0.49
}

// floatToDecimal rounds the shortest decimal text of x, as Spark does: 2.675
// goes up to 2.68, although the double is a little less than 2.675.
func floatToDecimal(x float64, precision, scale int32) (decimal128.Num, bool) {
	if nearest, ok := clearlyNearest(x * math.Pow10(int(scale))); ok {
		n := decimal128.FromI64(nearest)
		return n, decimal.Fits(n, precision)
	}
	var buffer [32]byte
	n, _, ok := sqltext.ParseDecimal(strconv.AppendFloat(buffer[:0], x, 'e', -1, 64), precision, scale)
	return n, ok
}

func decimalToFloat(x decimal128.Num, scale int32) float64 {
	if low := int64(x.LowBits()); x.HighBits() == low>>63 && low>>53 == low>>63 && scale >= 0 && scale <= 22 {
		return float64(low) / math.Pow10(int(scale))
	}
	var buffer [96]byte
	f, _ := sqltext.ParseFloat(sqltext.AppendDecimal(buffer[:0], x, scale), 64)
	return f
}

// RoundFloats rounds doubles half up to a number of places, which may be negative.
func RoundFloats(places int32) Func {
	return func(c *Call) {
		factor := math.Pow10(int(places))
		unary(c, func(x float64) float64 {
			if n, ok := clearlyNearest(x * factor); ok && places >= 0 && places <= 22 {
				return float64(n) / factor
			}
			if n, ok := floatToDecimal(x, decimal.MaxPrecision, places); ok {
				return decimalToFloat(n, places)
			}
			return x
		})
	}
}
