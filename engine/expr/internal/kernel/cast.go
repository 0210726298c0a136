package kernel

import (
	"math"
	"math/big"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/decimal256"
	"github.com/apache/arrow/go/v15/arrow/float16"

	"github.com/headwater/headwater/engine/internal/decimal"
	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

const (
	outOfRange = "value out of range"
	malformed  = "malformed value"
)

var (
	bigint = arrow.PrimitiveTypes.Int64
	double = arrow.PrimitiveTypes.Float64
	text   = arrow.BinaryTypes.String
)

// Cast returns the conversion from one type to another, or nil if ANSI mode has none.
func Cast(from, to arrow.DataType) Func {
	source, target := from.ID(), to.ID()
	switch {
	case arrow.TypeEqual(from, to), source == arrow.NULL, column.KindOf(from) == column.Bytes && column.KindOf(to) == column.Bytes:
		return relabel
	case target == arrow.STRING, source == arrow.FIXED_SIZE_BINARY && target == arrow.BINARY:
		return func(c *Call) { eachText(c, sqltext.Formatter(c.args[0])) }
	case source == arrow.STRING, source == arrow.BINARY && target == arrow.FIXED_SIZE_BINARY:
		return parse(to)
	case arrow.IsNested(source) && source == target:
		return castNested(from.(arrow.NestedType), to.(arrow.NestedType))
	case (IsNumber(from) || source == arrow.BOOL) && (IsNumber(to) || target == arrow.BOOL):
		return castNumbers(from, to)
	}
	return castTimes(from, to)
}

// IsNumber reports whether t is an integer, a float or a decimal.
func IsNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || IsFloat(t) || arrow.IsDecimal(t.ID())
}

// IsFloat reports whether t is a float of any width.
func IsFloat(t arrow.DataType) bool { return arrow.IsFloating(t.ID()) || t.ID() == arrow.FLOAT16 }

func castCall(from, to arrow.DataType) *Call { return Strict(Cast(from, to), to) }

func relabel(c *Call) { c.view = c.args[0] }

// chain feeds the result of one function, of type middle, to another.
func chain(first Func, middle arrow.DataType, second Func) Func {
	step := Strict(first, middle)
	var last *Call
	return func(c *Call) {
		if last == nil {
			last = Strict(second, c.out.Type)
		}
		c.view = c.through(last, c.through(step, c.args...))
	}
}

func via(from, middle, to arrow.DataType) Func {
	return chain(Cast(from, middle), middle, Cast(middle, to))
}

// castNumbers brings every number to bigint, double or a decimal, and converts those.
func castNumbers(from, to arrow.DataType) Func {
	source, target := from.ID(), to.ID()
	unsigned := decimal.Bounded(20, 0)
	switch {
	case target == arrow.BOOL && source != arrow.FLOAT64:
		return via(from, double, to)
	case source == arrow.UINT64:
		return chain(func(c *Call) {
			values := column.Values[uint64](c.args[0])
			eachDecimal(c, outOfRange, func(i int) (decimal128.Num, bool) { return decimal128.FromU64(values[i]), true })
		}, unsigned, Cast(unsigned, to))
	case source == arrow.DECIMAL256 && arrow.IsInteger(target):
		return via(from, decimal.Bounded(38, 18), to)
	case source == arrow.DECIMAL256, target == arrow.DECIMAL256 && source != arrow.BOOL:
		return via(from, text, to)
	case source == arrow.DECIMAL128:
		return fromDecimal(from.(*decimal.Type), to)
	case target == arrow.UINT64:
		return via(from, decimal.Bounded(38, 18), to)
	case source == arrow.FLOAT64:
		return fromDouble(to)
	case source == arrow.INT64:
		return fromBigint(to)
	case IsFloat(from) && target != arrow.FLOAT64:
		return via(from, double, to)
	case !IsFloat(from) && target != arrow.INT64:
		return via(from, bigint, to)
	}
	return widen(column.KindOf(from))
}

type number interface {
	integer | uint8 | uint16 | uint32 | float32 | float64
}

func convert[In, Out number](c *Call) {
	out := output[Out](c)
	for i, x := range column.Values[In](c.args[0])[:len(out)] {
		out[i] = Out(x)
	}
}

// widen converts an integer to bigint, and a float to double.
func widen(from column.Kind) Func {
	switch from {
	case column.Bool:
		return func(c *Call) {
			out := output[int64](c)
			for i := range out {
				out[i] = int64(column.Bitmap(c.args[0].Data).Bit(i))
			}
		}
	case column.Int8:
		return convert[int8, int64]
	case column.Int16:
		return convert[int16, int64]
	case column.Int32:
		return func(c *Call) { simd.Widen(output[int64](c), column.Values[int32](c.args[0])) }
	case column.Uint8:
		return convert[uint8, int64]
	case column.Uint16:
		return convert[uint16, int64]
	case column.Uint32:
		return convert[uint32, int64]
	case column.Float16:
		return func(c *Call) { unary(c, sqltext.Float16) }
	case column.Float32:
		return convert[float32, float64]
	}
	return relabel
}

func narrowIntegers[T number](c *Call) {
	out := output[T](c)
	for i, x := range column.Values[int64](c.args[0])[:len(out)] {
		if out[i] = T(x); int64(T(x)) != x {
			c.fail(i, outOfRange)
		}
	}
}

func fromBigint(to arrow.DataType) Func {
	switch column.KindOf(to) {
	case column.Int8:
		return narrowIntegers[int8]
	case column.Int16:
		return narrowIntegers[int16]
	case column.Int32:
		return narrowIntegers[int32]
	case column.Uint8:
		return narrowIntegers[uint8]
	case column.Uint16:
		return narrowIntegers[uint16]
	case column.Uint32:
		return narrowIntegers[uint32]
	case column.Float16:
		return via(bigint, double, to)
	case column.Float32:
		return convert[int64, float32]
	case column.Float64:
		return convert[int64, float64]
	case column.Decimal128:
		whole, view := decimal.Bounded(19, 0), column.Vector{Narrow: true}
		return chain(func(c *Call) { view.Data, c.view = c.args[0].Data, &view }, whole, Cast(whole, to))
	}
	return relabel
}

func fromDouble(to arrow.DataType) Func {
	switch to.ID() {
	case arrow.BOOL:
		return func(c *Call) {
			values := column.Values[float64](c.args[0])
			eachBool(c, func(i int) bool { return values[i] != 0 })
		}
	case arrow.FLOAT16:
		return func(c *Call) { unary(c, toFloat16) }
	case arrow.FLOAT32:
		return convert[float64, float32]
	case arrow.INT64:
		return func(c *Call) {
			checked(c, outOfRange, func(x float64) (int64, bool) {
				if x == 1<<63 { // which is what the greatest bigint becomes as a double
					return math.MaxInt64, true
				}
				return int64(x), math.Abs(x) <= 1<<63
			})
		}
	case arrow.DECIMAL128:
		t := to.(*decimal.Type)
		return func(c *Call) {
			values := column.Values[float64](c.args[0])
			eachDecimal(c, outOfRange, func(i int) (decimal128.Num, bool) {
				if math.IsNaN(values[i]) || math.IsInf(values[i], 0) {
					c.setNull(i)
				}
				return floatToDecimal(values[i], t.Precision, t.Scale)
			})
		}
	}
	return via(double, bigint, to)
}

// toFloat16 rounds to the nearest. Arrow's own conversion truncates, and drops subnormal numbers.
func toFloat16(x float64) uint16 {
	if math.IsNaN(x) || math.IsInf(x, 0) || x == 0 {
		return float16.New(float32(x)).Uint16()
	}
	exponent := max(math.Ilogb(x), -14)
	size := (exponent+14)<<10 + int(math.RoundToEven(math.Ldexp(math.Abs(x), 10-exponent)))
	return uint16(min(size, 0x7c00)) | uint16(bit(x < 0))<<15
}

func fromDecimal(from *decimal.Type, to arrow.DataType) Func {
	whole := decimal.Bounded(decimal.MaxPrecision, 0)
	switch id := to.ID(); {
	case id == arrow.DECIMAL128:
		return RoundDecimals(scaleOf(to), decimal.HalfUp)
	case id == arrow.FLOAT64:
		return func(c *Call) {
			v, out := c.args[0], output[float64](c)
			if v.Narrow && from.Precision <= 15 && from.Scale >= 0 {
				by := math.Pow10(int(from.Scale))
				for i, x := range column.Values[int64](v)[:len(out)] {
					out[i] = float64(x) / by
				}
				return
			}
			eachValue(c, outOfRange, func(i int) (float64, bool) { return decimalToFloat(v.Decimal(i), from.Scale), true })
		}
	case IsFloat(to):
		return via(from, double, to)
	case id == arrow.INT64 || id == arrow.UINT64:
		return chain(RoundDecimals(0, decimal.TowardZero), whole, func(c *Call) {
			eachValue(c, outOfRange, func(i int) (uint64, bool) {
				x := c.args[0].Decimal(i)
				if id == arrow.UINT64 {
					return x.LowBits(), x.HighBits() == 0
				}
				return x.LowBits(), x.HighBits() == int64(x.LowBits())>>63
			})
		})
	}
	return via(from, bigint, to)
}

func parsed[T any](read func([]byte) (T, bool)) Func {
	return func(c *Call) {
		in := textsOf(c.args[0])
		eachValue(c, malformed, func(i int) (T, bool) { return read(in.at(i)) })
	}
}

// parse returns the conversion from a string.
func parse(to arrow.DataType) Func {
	switch t := to.(type) {
	case *arrow.BooleanType:
		return func(c *Call) {
			in := textsOf(c.args[0])
			eachBool(c, func(i int) bool {
				value, ok := sqltext.ParseBool(in.at(i))
				if !ok {
					c.fail(i, malformed)
				}
				return value
			})
		}
	case *arrow.Int64Type:
		return parsed(sqltext.ParseInt)
	case *arrow.Uint64Type:
		return parsed(sqltext.ParseUint)
	case *arrow.Float64Type:
		return parsed(func(s []byte) (float64, bool) { return parseJavaFloat(s, 64) })
	case *arrow.Float32Type:
		return parsed(func(s []byte) (float32, bool) {
			x, ok := parseJavaFloat(s, 32)
			return float32(x), ok
		})
	case *arrow.Float16Type:
		return via(text, double, to)
	case *arrow.Decimal128Type:
		return func(c *Call) {
			in := textsOf(c.args[0])
			eachDecimal(c, malformed+", or one out of range,", func(i int) (decimal128.Num, bool) {
				x, _, ok := sqltext.ParseDecimal(in.at(i), t.Precision, t.Scale)
				return x, ok
			})
		}
	case *arrow.Decimal256Type:
		return parsed(func(s []byte) (decimal256.Num, bool) { return parseWideDecimal(s, t) })
	case *arrow.FixedSizeBinaryType:
		return func(c *Call) {
			in := textsOf(c.args[0])
			c.out.Data = column.Resize(c.out.Data, c.n*t.ByteWidth)
			for i := range c.n {
				if copy(c.out.Raw(i), in.at(i)); len(in.at(i)) != t.ByteWidth {
					c.fail(i, "value of the wrong length")
				}
			}
		}
	}
	if arrow.IsInteger(to.ID()) {
		return via(text, bigint, to)
	}
	return parseTimes(to)
}

// parseJavaFloat also takes the suffix of 1.5d and 1.5f, as Spark's CAST does.
func parseJavaFloat(s []byte, bitSize int) (float64, bool) {
	if n := len(s); n > 1 && s[n-2]-'0' <= 9 && (s[n-1]|0x20 == 'd' || s[n-1]|0x20 == 'f') {
		s = s[:n-1]
	}
	return sqltext.ParseFloat(s, bitSize)
}

func parseWideDecimal(s []byte, t *arrow.Decimal256Type) (decimal256.Num, bool) {
	// Reading it as a double first keeps huge exponents away from math/big.
	rough, ok := sqltext.ParseFloat(s, 64)
	if !ok || rough == 0 || !(math.Abs(rough) < 1e120) || t.Scale < 0 {
		return decimal256.Num{}, ok && rough == 0
	}
	exact, ok := new(big.Rat).SetString(string(trimmed(s, []byte(" \t\r\n"), true, true)))
	if !ok {
		return decimal256.Num{}, false
	}
	exact.Mul(exact, new(big.Rat).SetInt(decimal256.GetScaleMultiplier(int(t.Scale)).BigInt()))
	whole, _ := new(big.Int).SetString(exact.FloatString(0), 10)
	if whole.CmpAbs(decimal256.GetScaleMultiplier(int(t.Precision)).BigInt()) >= 0 {
		return decimal256.Num{}, false
	}
	return decimal256.FromBigInt(whole), true
}

// castNested converts part by part. A row fails if any of its parts does.
func castNested(from, to arrow.NestedType) Func {
	if from.NumFields() != to.NumFields() {
		return nil
	}
	parts := make([]*Call, to.NumFields())
	for i, f := range to.Fields() {
		run := Cast(from.Fields()[i].Type, f.Type)
		if run == nil {
			return nil
		}
		parts[i] = Strict(run, f.Type)
	}
	view := column.Vector{Children: make([]*column.Vector, len(parts))}
	return func(c *Call) {
		v := c.args[0]
		if c.view = &view; v.Layout() == column.Struct {
			for i, part := range parts {
				view.Children[i] = c.through(part, v.Children[i])
			}
			return
		}
		elements, part := v.Elements(), parts[0]
		view.Offsets, view.Children[0] = rebased(view.Offsets, v), part.Run(elements.Len, elements)
		for i := 0; len(part.Failed) > 0 && i < c.n; i++ {
			for e := view.Offsets[i]; e < view.Offsets[i+1]; e++ {
				if part.Failed.Get(int(e)) {
					c.fail(i, part.Reason)
				}
			}
		}
	}
}

// rebased returns the offsets of v, counted from its first.
func rebased(dst []int32, v *column.Vector) []int32 {
	dst = column.Resize(dst[:0], v.Len+1)
	base := v.Offsets[0]
	for i, offset := range v.Offsets[:len(dst)] {
		dst[i] = offset - base
	}
	return dst
}
