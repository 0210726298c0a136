package cells

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// tens holds the powers of ten that are exact as doubles.
var tens = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

const ones = 0x0101010101010101

// loadDigits returns a cell of up to 8 bytes as digit values, behind zeros.
func loadDigits(data []byte, s Span) (uint64, bool) {
	n := uint32(s.To - s.From)
	if n-1 >= 8 || int(s.From)+8 > len(data) {
		return 0, false
	}
	return (binary.LittleEndian.Uint64(data[s.From:]) ^ '0'*ones) << ((64 - 8*n) & 63), true
}

// nonDigits has the high bit of each byte of w that is above 9, and perhaps of later ones.
func nonDigits(w uint64) uint64 { return (w + 0x76*ones | w) & (0x80 * ones) }

func eightDigits(w uint64) uint64 {
	w = (w * (10<<8 + 1)) >> 8 & 0x00ff00ff00ff00ff
	w = (w * (100<<16 + 1)) >> 16 & 0x0000ffff0000ffff
	return (w * (10000<<32 + 1)) >> 32
}

// plainNumber reads a number as nearly all are written: perhaps a minus, no
// leading zero, 18 digits at most, and perhaps a point. Its value is x / 10^scale.
func plainNumber(data []byte, s Span) (x int64, scale int, ok bool) {
	if s.To <= s.From || int(s.To) > len(data) {
		return 0, 0, false
	}
	var sign int64
	if data[s.From] == '-' {
		sign, s.From = -1, s.From+1
	}
	cell := data[s.From:s.To]
	if len(cell) == 0 || len(cell) > len(tens) || cell[0] < '0' || len(cell) > 1 && cell[0] == '0' && cell[1] != '.' {
		return 0, 0, false
	}
	for i := 0; i < len(cell); i++ {
		if i+8 <= len(cell) && x < 1e10 {
			if w := binary.LittleEndian.Uint64(cell[i:]) ^ '0'*ones; nonDigits(w) == 0 {
				x, i = x*1e8+int64(eightDigits(w)), i+7
				continue
			}
		}
		switch c := cell[i]; {
		case c-'0' <= 9 && x < 1e17:
			x = x*10 + int64(c-'0')
		case c == '.' && scale == 0 && i < len(cell)-1:
			scale = len(cell) - 1 - i
		default:
			return 0, 0, false
		}
	}
	return x ^ sign - sign, scale, x != 0 || sign == 0 // an integer has no -0
}

// notPlain is the scale of a cell that [plainNumber] does not take.
const notPlain = 255

// plainNumbers is [plainNumber] for a column. It returns the scales.
func (p *Parser) plainNumbers(out []int64, data []byte, spans []Span) []uint8 {
	p.scales = column.Resize(p.scales[:0], len(spans))
	scales, out := p.scales[:len(spans)], out[:len(spans)]
	if p.Decimal == ',' {
		for i := range scales {
			scales[i] = notPlain
		}
		return scales
	}
	for i := 0; i < len(spans); i++ {
		if i += shortNumbers(out[i:], scales[i:], data, spans[i:]); i < len(spans) {
			x, scale, ok := plainNumber(data, spans[i])
			if out[i], scales[i] = x, uint8(scale); !ok {
				scales[i] = notPlain
			}
		}
	}
	return scales
}

// shortNumbers reads plain numbers of up to 8 bytes after any minus, and
// returns how many came before a cell of another sort.
func shortNumbers(out []int64, scales []uint8, data []byte, spans []Span) int {
	out, scales = out[:len(spans)], scales[:len(spans)]
	for i, s := range spans {
		from := int(s.From)
		if from+9 > len(data) {
			return i
		}
		negative := 0
		if data[from] == '-' {
			negative = 1
		}
		n := uint(int(s.To) - from - negative)
		w := binary.LittleEndian.Uint64(data[from+negative:]) ^ '0'*ones
		// The second byte of a number that starts with a zero is its point.
		if n-1 >= 8 || w&0x10ff == 0 && n > 1 {
			return i
		}
		w <<= (64 - 8*n) & 63
		scale := uint(0)
		if other := nonDigits(w); other != 0 {
			at := uint(bits.TrailingZeros64(other)) & 56
			if other&(other-1) != 0 || byte(w>>at) != '.'^'0' || at == 56 {
				return i
			}
			below := uint64(1)<<at - 1
			w, scale = w&^(below<<8|0xff)|w&below<<8, 7-at/8
		}
		if w == 0 && negative == 1 {
			return i
		}
		out[i], scales[i] = int64(eightDigits(w))^-int64(negative)+int64(negative), uint8(scale)
	}
	return len(spans)
}

// longDouble returns the double nearest x / 10^scale, if it can tell which that
// is and it gives back every digit of x.
func longDouble(x int64, scale int) (float64, bool) {
	high, unit := float64(x), tens[scale]
	low := float64(x - int64(high))
	f := high / unit
	f += (math.FMA(-f, unit, high) + low) / unit
	miss := math.Abs(math.FMA(-f, unit, high) + low)
	size := math.Abs(f)
	gap := size - math.Float64frombits(math.Float64bits(size)-1)
	return f, miss < 0.499 && miss < 0.499*gap*unit
}

// A shape is what the text of a number shows.
type shape struct {
	whole, fraction int // digits
	exponent        bool
	// coded says that it looks like a code or a telephone number: it starts
	// with a zero, or is a long integer behind a plus.
	coded bool
}

func countDigits(text []byte) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

func cutSign(text []byte) (rest []byte, plus bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '+'
	}
	return text, false
}

func shapeOf(text []byte) (s shape, ok bool) {
	text, plus := cutSign(text)
	s.whole = countDigits(text)
	s.coded = s.whole > 1 && text[0] == '0' || plus && s.whole == len(text) && s.whole >= 7
	if text = text[s.whole:]; len(text) > 0 && text[0] == '.' {
		s.fraction = countDigits(text[1:])
		text = text[1+s.fraction:]
	}
	if len(text) > 0 && text[0]|0x20 == 'e' {
		power, _ := cutSign(text[1:])
		if s.exponent = len(power) > 0 && countDigits(power) == len(power); s.exponent {
			text = nil
		}
	}
	return s, len(text) == 0 && s.whole+s.fraction > 0
}

func isNonFinite(text []byte) bool {
	switch text, _ = cutSign(text); string(text) {
	case "NaN", "nan", "Infinity", "Inf", "inf":
		return true
	}
	return false
}

// respellNumber appends a number that has the given decimal mark, and perhaps
// groups of three digits, as programs write it.
func respellNumber(dst, text []byte, mark byte) ([]byte, bool) {
	if rest, ok := bytes.CutPrefix(text, []byte("−")); ok {
		dst, text = append(dst, '-'), rest
	} else if n := len(text); n > 2 && text[0] == '(' && text[n-1] == ')' { // as accountants write
		dst, text = append(dst, '-'), text[1:n-1]
	} else if n > 1 && text[n-1] == '-' {
		dst, text = append(dst, '-'), text[:n-1]
	} else if rest, _ := cutSign(text); len(rest) < len(text) {
		dst, text = append(dst, text[0]), rest
	}
	n := countDigits(text)
	groupable := n >= 1 && n <= 3 && text[0] != '0'
	dst, text = append(dst, text[:n]...), text[n:]
	for _, separator := range [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "’"} {
		for k := len(separator); groupable && separator[0] != mark && bytes.HasPrefix(text, []byte(separator)) && countDigits(text[k:]) == 3; {
			dst, text = append(dst, text[k:k+3]...), text[k+3:]
			groupable = bytes.HasPrefix(text, []byte(separator))
		}
	}
	if len(text) > 0 && text[0] == mark {
		dst, text = append(dst, '.'), text[1:]
		if countDigits(text) == 0 {
			return dst, false
		}
	}
	return append(dst, text...), bytes.IndexByte(text, '.') < 0
}

// number returns a cell as programs write it, if it is a finite number.
func (p *Parser) number(cell []byte) ([]byte, shape, bool) {
	spelt := true
	if p.Decimal != 0 {
		p.scratch, spelt = respellNumber(p.scratch[:0], cell, p.Decimal)
		cell = p.scratch
	}
	s, ok := shapeOf(cell)
	return cell, s, spelt && ok && (!p.Inferred || !s.coded)
}

func (p *Parser) decimal(cell []byte, t *arrow.Decimal128Type) (decimal128.Num, bool) {
	cell, _, isNumber := p.number(cell)
	x, rounded, ok := sqltext.ParseDecimal(cell, t.Precision, t.Scale)
	return x, isNumber && ok && !rounded
}

func (p *Parser) float(cell []byte, bitSize int) (float64, bool) {
	if isNonFinite(cell) {
		return sqltext.ParseFloat(cell, bitSize)
	}
	cell, s, isNumber := p.number(cell)
	f, ok := sqltext.ParseFloat(cell, bitSize)
	return f, isNumber && ok && !math.IsInf(f, 0) && (!p.Inferred || keepsDigits(f, cell, s))
}

// keepsDigits reports whether the double f gives back every digit of its text.
func keepsDigits(f float64, text []byte, s shape) bool {
	if s.whole+s.fraction <= 15 && !s.exponent {
		return true
	}
	var written, printed [64]byte
	want := significand(written[:0], text)
	if len(want) == 0 || f == 0 || math.IsInf(f, 0) {
		return len(want) == 0
	}
	precision := len(want) - 1
	if s.fraction == 0 && !s.exponent {
		precision = s.whole - 1 // the last zeros of an integer count too
	}
	for _, precision := range [...]int{precision, -1} {
		if text := strconv.AppendFloat(printed[:0], f, 'e', precision, 64); bytes.Equal(significand(text[:0], text), want) {
			return precision >= 0 || s.fraction > 0 || s.exponent
		}
	}
	return false
}

// significand appends the digits of a number, less the zeros at both ends.
func significand(dst, text []byte) []byte {
	for _, c := range text {
		if c|0x20 == 'e' {
			break
		}
		if c-'0' <= 9 && (c != '0' || len(dst) > 0) {
			dst = append(dst, c)
		}
	}
	return bytes.TrimRight(dst, "0")
}
