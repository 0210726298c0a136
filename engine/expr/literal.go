package expr

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/engine/internal/decimal"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// written marks a literal as one that is in the text.
func written(e *Expr, offset int) *Expr {
	e.text, e.offset = e.String(), offset
	return e
}

// fromText converts as CAST does.
func fromText(offset int, text string, t arrow.DataType) *Expr {
	call := kernel.Strict(kernel.Cast(str, t), t)
	v := call.Run(1, stringLiteral(text).value)
	if len(call.Failed) > 0 {
		fail(offset, "%.60s is not a valid %s", quote(text), sqltext.TypeName(t))
	}
	return Literal(v)
}

// number gives the smallest of int, bigint and decimal that holds a numeral,
// unless it has an exponent or a suffix.
func number(offset int, text string) *Expr {
	digits := strings.TrimRightFunc(text, func(r rune) bool { return r > '9' })
	var t arrow.DataType
	switch suffix := strings.ToUpper(text[len(digits):]); {
	case suffix == "Y":
		t = arrow.PrimitiveTypes.Int8
	case suffix == "S":
		t = arrow.PrimitiveTypes.Int16
	case suffix == "L":
		t = bigint
	case suffix == "F":
		t = arrow.PrimitiveTypes.Float32
	case suffix == "D", suffix == "" && strings.ContainsAny(digits, "eE"):
		t = double
	case suffix != "" && suffix != "BD", strings.ContainsFunc(digits, func(r rune) bool { return r > '9' }):
		fail(offset, "%.60s is not a number; put a name that starts with a digit in backquotes", text)
	default:
		whole, fraction, _ := strings.Cut(strings.TrimLeft(digits, "-0"), ".")
		t = &decimal.Type{Precision: int32(max(len(whole)+len(fraction), 1)), Scale: int32(len(fraction))}
		if len(whole)+len(fraction) > decimal.MaxPrecision {
			fail(offset, "this number has more than the %d digits of a decimal; end it in D for a double", decimal.MaxPrecision)
		}
		if x, ok := sqltext.ParseInt([]byte(digits)); ok && suffix == "" {
			if t = bigint; x == int64(int32(x)) {
				t = integer
			}
		}
	}
	e := fromText(offset, digits, t)
	if strings.HasSuffix(textOf(e.value, 0), "Infinity") {
		fail(offset, "%.60s is too large for a %s", text, sqltext.TypeName(t))
	}
	e.text, e.offset = text, offset
	return e
}

// typedLiteral reads the rest of DATE '2024-01-01' and its like. It returns nil
// if the keyword is only the name of a column.
func (p *parser) typedLiteral(at int, keyword string) *Expr {
	switch {
	case keyword == "interval":
		return p.interval(at)
	case p.kind != quotedText:
		return nil
	case keyword == "x":
		data, err := hex.DecodeString(p.next().text)
		if err != nil {
			fail(at, "X'...' takes pairs of hexadecimal digits")
		}
		v := column.New(arrow.BinaryTypes.Binary)
		v.AppendBytes(data)
		return written(Literal(v), at)
	case slices.Contains([]string{"date", "time", "timestamp", "timestamp_ltz", "timestamp_ntz"}, keyword):
		return written(fromText(at, p.next().text, typeNamed(keyword)), at)
	}
	return nil
}

// An intervalUnit is a number of months or of microseconds.
type intervalUnit struct {
	name     string
	size     int64
	inMonths bool
}

// intervalUnits lists those that TO can join in order, from the greatest.
var intervalUnits = []intervalUnit{
	{"year", 12, true}, {"month", 1, true}, {"week", 7 * kernel.Day, false}, {"day", kernel.Day, false},
	{"hour", kernel.Hour, false}, {"minute", kernel.Minute, false}, {"second", kernel.Second, false},
	{"millisecond", 1000, false}, {"microsecond", 1, false},
}

// unit moves past the name of a unit and returns its index, or else -1.
func (l *lexer) unit() int {
	return slices.IndexFunc(intervalUnits, func(u intervalUnit) bool { return l.accept(u.name) || l.accept(u.name+"s") })
}

// An intervalSum adds up the amounts of an interval.
type intervalSum struct {
	offset int
	total  decimal128.Num
	units  []intervalUnit
}

func (s *intervalSum) add(amount string, unit intervalUnit) {
	scale := int32(0)
	if unit.name == "second" {
		scale, unit.size = 6, 1
	}
	x, rounded, ok := sqltext.ParseDecimal([]byte(amount), 19, scale)
	if !ok || rounded {
		fail(s.offset, "%.40s is not a whole number of %ss", quote(amount), unit.name)
	}
	if len(s.units) > 0 && s.units[0].inMonths != unit.inMonths {
		fail(s.offset, "an interval cannot mix years or months with shorter units; add two intervals in turn")
	}
	s.total, s.units = s.total.Add(x.Mul(decimal128.FromI64(unit.size))), append(s.units, unit)
}

// amounts reads pairs such as 1 DAY and '2' HOURS, or one range such as '1-6' YEAR TO MONTH.
func (s *intervalSum) amounts(l *lexer) {
	for {
		ahead, sign := *l, ""
		if !ahead.accept("+") && ahead.accept("-") {
			sign = "-"
		}
		if ahead.kind != numeral && ahead.kind != quotedText {
			return
		}
		amount := sign + strings.TrimSpace(ahead.next().text)
		first := ahead.unit()
		if first < 0 {
			return
		}
		if *l = ahead; !l.accept("TO") {
			s.add(strings.TrimPrefix(amount, "--"), intervalUnits[first])
			continue
		}
		amount, negative := strings.CutPrefix(strings.TrimPrefix(amount, "--"), "-")
		parts := strings.FieldsFunc(amount, func(r rune) bool { return r == '-' || r == ' ' || r == ':' })
		if last := l.unit(); len(parts) < 2 || last != first+len(parts)-1 {
			fail(s.offset, "write a range of units as in INTERVAL '1-6' YEAR TO MONTH or INTERVAL '1 12:30:00' DAY TO SECOND")
		}
		for i, part := range parts {
			s.add(part, intervalUnits[first+i])
		}
		if negative {
			s.total = s.total.Negate()
		}
		return
	}
}

func (p *parser) interval(at int) *Expr {
	sum := intervalSum{offset: at}
	if sum.amounts(&p.lexer); len(sum.units) == 0 {
		if p.kind != quotedText && p.kind != numeral {
			return nil
		}
		inside := lexer{source: strings.Map(func(r rune) rune {
			if strings.ContainsRune("'\"`/", r) {
				return '?'
			}
			return r
		}, p.next().text)}
		inside.seek(0)
		if sum.amounts(&inside); len(sum.units) == 0 || inside.kind != endOfText {
			fail(at, "write an interval with its units, as in INTERVAL 90 DAY or INTERVAL '1 day 12 hours'")
		}
	}
	total := int64(sum.total.LowBits())
	if sum.total.HighBits() != total>>63 || sum.units[0].inMonths && (total > math.MaxInt32 || total < math.MinInt32) {
		fail(at, "this interval is too long")
	}
	if sum.units[0].inMonths {
		return written(fixed(months, int32(total)), at)
	}
	e := fixed(duration, total)
	if !slices.ContainsFunc(sum.units, func(u intervalUnit) bool { return u.size < kernel.Day }) {
		e.name = wholeDays
	}
	return written(build(*e), at)
}
