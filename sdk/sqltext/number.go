package sqltext

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/float16"
)

// AppendFloat appends the shortest text that reads back as x, a float of 32 or
// 64 bits: 0.5, 100.0, 1.0E7, NaN, -Infinity.
func AppendFloat(dst []byte, x float64, bitSize int) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, "NaN"...)
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		if bitSize == 64 {
			if short, ok := appendShort(dst, x); ok {
				return short
			}
		}
		dst = strconv.AppendFloat(dst, x, 'f', -1, bitSize)
		if x == math.Trunc(x) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	var buffer [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], x, 'E', -1, bitSize), []byte("E"))
	dst = append(dst, mantissa...)
	if len(mantissa) <= len("-1") {
		dst = append(dst, ".0"...)
	}
	power, _ := ParseInt(exponent)
	return strconv.AppendInt(append(dst, 'E'), power, 10)
}

// Float16 returns the value of a half-precision float. Arrow's own conversion
// is wrong for subnormal numbers.
func Float16(x float16.Num) float64 {
	if raw := x.Uint16(); raw&0x7c00 == 0 {
		return math.Copysign(float64(raw&0x3ff)/(1<<24), float64(int16(raw)))
	}
	return float64(x.Float32())
}

// AppendDecimal64 appends x / 10^scale, with scale digits after the point.
func AppendDecimal64(dst []byte, x int64, scale int32) []byte {
	if scale <= 0 || scale > 8 {
		return placePoint(appendInt(dst, x), len(dst), scale)
	}
	size := uint64(x)
	if x < 0 {
		dst, size = append(dst, '-'), -size
	}
	// Writing the fraction twice saves a division by a variable.
	dst = AppendPadded(dst, size, int(scale)+1)
	dst = append(dst[:len(dst)-int(scale)], '.')
	return appendFirst(dst, (digitsOf(size%eightDigits)|zeros)>>((64-8*scale)&63), int(scale))
}

// AppendDecimal is [AppendDecimal64] for 128 bits.
func AppendDecimal(dst []byte, x decimal128.Num, scale int32) []byte {
	if low := int64(x.LowBits()); x.HighBits() == low>>63 {
		return AppendDecimal64(dst, low, scale)
	}
	start := len(dst)
	if x.Sign() < 0 {
		dst, x = append(dst, '-'), x.Negate()
	}
	high, low := bits.Div64(uint64(x.HighBits()), x.LowBits(), 1e19)
	if high == 0 {
		return placePoint(strconv.AppendUint(dst, low, 10), start, scale)
	}
	return placePoint(AppendPadded(strconv.AppendUint(dst, high, 10), low, 19), start, scale)
}

// placePoint divides the integer at text[start:] by 10^scale.
func placePoint(text []byte, start int, scale int32) []byte {
	if text[start] == '-' {
		start++
	}
	for ; scale < 0 && text[start] != '0'; scale++ {
		text = append(text, '0')
	}
	if scale <= 0 {
		return text
	}
	for len(text)-start <= int(scale) {
		text = slices.Insert(text, start, '0')
	}
	text = append(text, 0)
	point := len(text) - 1 - int(scale)
	for i := len(text) - 1; i > point; i-- {
		text[i] = text[i-1]
	}
	text[point] = '.'
	return text
}

// trim drops spaces and control characters from both ends.
func trim(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// ParseInt reads a whole number that fits 64 bits.
func ParseInt(text []byte) (int64, bool) {
	text, negative := cutSign(trim(text))
	x, ok := magnitude(text)
	if negative {
		return -int64(x), ok && x <= 1<<63
	}
	return int64(x), ok && x < 1<<63
}

// ParseUint reads a whole number that is not negative and fits 64 bits.
func ParseUint(text []byte) (uint64, bool) {
	text, negative := cutSign(trim(text))
	x, ok := magnitude(text)
	return x, ok && (!negative || x == 0)
}

func magnitude(text []byte) (x uint64, ok bool) {
	if len(text) > 19 {
		x, err := strconv.ParseUint(view(text), 10, 64)
		return x, err == nil
	}
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		x = x*10 + uint64(c)
	}
	return x, len(text) > 0
}

// view is for calls that keep no reference to their argument.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// plainDigits reads up to 19 bytes of digits with at most one point, which is
// nearly every number in a file, and returns how many follow the point.
func plainDigits(text []byte) (x uint64, scale int, ok bool) {
	if len(text) > 19 {
		return 0, 0, false
	}
	point := -1
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			x = x*10 + uint64(c-'0')
		case c == '.' && point < 0:
			point = i
		default:
			return 0, 0, false
		}
	}
	if point < 0 {
		return x, 0, len(text) > 0
	}
	return x, len(text) - 1 - point, len(text) > 1
}

var powers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// ParseFloat reads a float of 32 or 64 bits, NaN, Inf or Infinity. A number
// too large for the type is infinite.
func ParseFloat(text []byte, bitSize int) (float64, bool) {
	text = trim(text)
	digits, negative := cutSign(text)
	x, scale, plain := plainDigits(digits)
	if plain && x < 1<<53 && bitSize == 64 {
		// Both operands are exact, so the quotient is correctly rounded.
		f := float64(int64(x)) / float64(int64(powers[scale]))
		if negative {
			f = -f
		}
		return f, true
	}
	// Turn away early what strconv would allocate an error for, or accept as Go syntax.
	if len(digits) == 0 || digits[0] > '9' && digits[0]|0x20 != 'n' && digits[0]|0x20 != 'i' || bytes.IndexByte(digits, '_') >= 0 {
		return 0, false
	}
	f, err := strconv.ParseFloat(view(text), bitSize)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// ParseDecimal reads a number, with or without an exponent, and returns it
// times 10^scale, rounded half away from zero. It fails if that has more than
// precision digits, which is 38 at most.
func ParseDecimal(text []byte, precision, scale int32) (x decimal128.Num, rounded, ok bool) {
	text, negative := cutSign(trim(text))
	small, have, plain := plainDigits(text)
	if zeros := int(scale) - have; plain && zeros >= 0 && len(text)+zeros <= 19 {
		small *= powers[zeros]
		x, ok = decimal128.FromU64(small), small < powers[min(precision, 19)]
	} else {
		x, rounded, ok = longDecimal(text, precision, scale)
	}
	if negative {
		x = x.Negate()
	}
	return x, rounded, ok
}

func longDecimal(text []byte, precision, scale int32) (x decimal128.Num, rounded, ok bool) {
	var exponent int64
	if e := bytes.IndexAny(text, "eE"); e >= 0 {
		digits, _ := cutSign(text[e+1:])
		if _, ok = magnitude(digits); !ok {
			return x, false, false
		}
		if exponent, ok = ParseInt(text[e+1:]); !ok || exponent != int64(int32(exponent)) {
			return x, false, false
		}
		text = text[:e]
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	var (
		high, low uint64
		count     int32 // of significant digits
		up        bool
		keep      = int64(len(whole)) + exponent + int64(scale)
	)
	push := func(digit byte) {
		carry, product := bits.Mul64(low, 10)
		sum, more := bits.Add64(product, uint64(digit), 0)
		if high, low = high*10+carry+more, sum; count > 0 || digit > 0 {
			count++
		}
	}
	for _, part := range [...][]byte{whole, fraction} {
		for _, c := range part {
			switch c -= '0'; {
			case c > 9:
				return x, false, false
			case keep > 0:
				push(c)
			default:
				up, rounded = up || keep == 0 && c >= 5, rounded || c > 0
			}
			keep--
		}
	}
	for ; keep > 0 && count > 0 && count <= precision; keep-- {
		push(0)
	}
	if x = decimal128.New(int64(high), low); up {
		x = x.Add(decimal128.FromU64(1))
	}
	return x, rounded, len(whole)+len(fraction) > 0 && count <= precision && x.FitsInPrecision(precision)
}

// ParseBool reads true, t, yes, y or 1, and false, f, no, n or 0, in any letter case.
func ParseBool(text []byte) (value, ok bool) {
	var lower [len("false")]byte
	if text = trim(text); len(text) > len(lower) {
		return false, false
	}
	for i, c := range text {
		if lower[i] = c; c >= 'A' {
			lower[i] |= 0x20
		}
	}
	switch string(lower[:len(text)]) {
	case "true", "t", "yes", "y", "1":
		return true, true
	case "false", "f", "no", "n", "0":
		return false, true
	}
	return false, false
}
