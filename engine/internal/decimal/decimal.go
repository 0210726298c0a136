// Package decimal is Spark's exact arithmetic on decimals of up to 38 digits:
// the types of results, and their values, rounded once.
package decimal

import (
	"fmt"
	"math/bits"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/holiman/uint256"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/sqltext"
)

// MaxPrecision is the most digits that a result has.
const MaxPrecision = 38

// A Type is a precision and a scale.
type Type = arrow.Decimal128Type

// Bounded returns a type cut to [MaxPrecision].
func Bounded(precision, scale int32) *Type {
	return &Type{Precision: min(precision, MaxPrecision), Scale: min(scale, MaxPrecision)}
}

// Adjusted returns the type of a result that needs the given digits. Past
// [MaxPrecision] it gives up digits after the point, down to six of them.
func Adjusted(precision, scale int32) *Type {
	if precision > MaxPrecision {
		scale = max(MaxPrecision-(precision-scale), min(scale, 6))
	}
	return Bounded(precision, scale)
}

// Fits reports whether x has at most precision digits.
func Fits(x decimal128.Num, precision int32) bool {
	if x.HighBits() < 0 {
		x = x.Negate()
	}
	return x.HighBits() >= 0 && x.Less(decimal128.GetScaleMultiplier(int(precision)))
}

// Add returns a + b, and false if that wraps around 128 bits. A running sum
// needs this at each step, and [Fits] at the end.
func Add(a, b decimal128.Num) (decimal128.Num, bool) {
	low, carry := bits.Add64(a.LowBits(), b.LowBits(), 0)
	high := a.HighBits() + b.HighBits() + int64(carry)
	return decimal128.New(high, low), (a.HighBits()^high)&(b.HighBits()^high) >= 0
}

// SumOverflow returns the permanent error for a sum, spelled as in
// "sum(price)", that its type cannot hold. The type may be an integer.
func SumOverflow(sum string, t arrow.DataType) error {
	return sdk.Permanent(fmt.Errorf("arithmetic overflow in %s: the total cannot be represented as %s; cast the values to a wider type", sum, sqltext.TypeName(t)))
}

// A Rounding says where a value between two others goes.
type Rounding uint8

// The roundings.
const (
	HalfUp Rounding = iota // to the nearer, and from the middle away from zero
	TowardZero
	Floor
	Ceiling
)

// A Value is a decimal with room for the product of any two columns' values.
// Its methods change it in place.
type Value struct {
	size     uint256.Int
	scale    int32
	negative bool
	overflow bool
}

// Set makes v equal to x / 10^scale, and returns it.
func (v *Value) Set(x decimal128.Num, scale int32) *Value {
	v.scale, v.negative, v.overflow = scale, x.HighBits() < 0, false
	if v.negative {
		x = x.Negate()
	}
	v.size = uint256.Int{x.LowBits(), uint64(x.HighBits())}
	return v
}

// Get returns v rounded half up to type t, and whether it fits.
func (v *Value) Get(t *Type) (decimal128.Num, bool) {
	v.Round(t.Scale, HalfUp)
	x := decimal128.New(int64(v.size[1]), v.size[0])
	ok := !v.overflow && v.size[2]|v.size[3]|v.size[1]>>63 == 0 && Fits(x, t.Precision)
	if v.negative {
		x = x.Negate()
	}
	return x, ok
}

var powers = sync.OnceValue(func() *[78]uint256.Int {
	p := &[78]uint256.Int{{1}}
	for i := 1; i < len(p); i++ {
		p[i].Mul(&p[i-1], uint256.NewInt(10))
	}
	return p
})

func power(n int32) *uint256.Int { return &powers()[min(n, 77)] }

// Round gives v another scale, which may be negative.
func (v *Value) Round(scale int32, rounding Rounding) {
	switch {
	case scale == v.scale:
	case scale < v.scale:
		v.divide(power(v.scale-scale), rounding)
	case scale-v.scale <= 19 && v.size.IsUint64():
		v.size[1], v.size[0] = bits.Mul64(v.size[0], power(scale - v.scale)[0])
	default:
		_, overflow := v.size.MulOverflow(&v.size, power(scale-v.scale))
		v.overflow = v.overflow || overflow
	}
	v.scale = scale
}

func (v *Value) divide(by *uint256.Int, rounding Rounding) {
	var quotient, rest uint256.Int
	if v.size[2]|v.size[3] == 0 && by.IsUint64() {
		quotient[1], rest[0] = bits.Div64(0, v.size[1], by[0])
		quotient[0], rest[0] = bits.Div64(rest[0], v.size[0], by[0])
	} else {
		quotient.DivMod(&v.size, by, &rest)
	}
	away := false
	switch rounding {
	case HalfUp:
		away = !rest.Lt(new(uint256.Int).Sub(by, &rest))
	case Floor, Ceiling:
		away = !rest.IsZero() && v.negative == (rounding == Floor)
	}
	if v.size = quotient; away {
		v.size.AddUint64(&quotient, 1)
	}
}

func (v *Value) align(w *Value) {
	scale := max(v.scale, w.scale)
	v.Round(scale, HalfUp)
	w.Round(scale, HalfUp)
	v.overflow = v.overflow || w.overflow
}

// Negate changes the sign of v, and returns it.
func (v *Value) Negate() *Value {
	v.negative = !v.negative
	return v
}

// Add adds w, whose scale it may change.
func (v *Value) Add(w *Value) {
	switch v.align(w); {
	case v.negative == w.negative:
		v.size.Add(&v.size, &w.size)
	case v.size.Lt(&w.size):
		v.Negate().size.Sub(&w.size, &v.size)
	default:
		v.size.Sub(&v.size, &w.size)
	}
}

// Multiply multiplies by w.
func (v *Value) Multiply(w *Value) {
	v.size.Mul(&v.size, &w.size)
	v.scale, v.negative = v.scale+w.scale, v.negative != w.negative
}

// Divide divides by w, which is not zero and whose scale it may change, and
// rounds the quotient to scale.
func (v *Value) Divide(w *Value, scale int32, rounding Rounding) {
	w.Round(max(w.scale, v.scale-scale), HalfUp)
	v.Round(scale+w.scale, HalfUp)
	v.scale, v.negative = scale, v.negative != w.negative
	v.divide(&w.size, rounding)
}

// Remainder leaves what is over after division by w, whose scale it may change.
func (v *Value) Remainder(w *Value) {
	v.align(w)
	v.size.Mod(&v.size, &w.size)
}
