// Package cells turns pieces of text into typed columns, and infers their types.
// It changes no value to fit: text that a type cannot hold is an error.
package cells

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A Span is the place of a cell in a [Text].
type Span struct{ From, To int32 }

// Null is the span of a cell without a value.
var Null = Span{0, -1}

// IsNull reports whether s is [Null].
func (s Span) IsNull() bool { return s.To < 0 }

// A Text is a block of input. Cells that had to be unescaped lie in Extra,
// whose positions follow on from those of Data.
type Text struct{ Data, Extra []byte }

// Cell returns the text at a span that is not null.
func (t *Text) Cell(s Span) []byte {
	if n := int32(len(t.Data)); s.To > n {
		return t.Extra[s.From-n : s.To-n]
	}
	return t.Data[s.From:s.To]
}

// End returns the position that the next byte of Extra will have.
func (t *Text) End() int32 { return int32(len(t.Data) + len(t.Extra)) }

// A Spelling is the way in which one column writes its values.
type Spelling struct {
	// Inferred says that no user chose the type, so that even a leading zero
	// or a digit too many for a double contradicts it.
	Inferred bool `json:",omitempty"`
	// Decimal is the decimal mark of numbers whose digits may be grouped, or
	// 0 for numbers as programs write them.
	Decimal byte      `json:",omitempty"`
	Order   DateOrder `json:",omitempty"`
}

// A Parser converts the cells of one column. It serves one goroutine.
type Parser struct {
	Spelling
	// BlankIsNull makes a null of blank text, in columns other than strings.
	BlankIsNull bool

	scratch []byte
	scales  []uint8
	months  *[512]month
}

// IsText reports whether values of type t can be read back from their text.
func IsText(t arrow.DataType) bool {
	switch id := t.ID(); id {
	case arrow.STRING, arrow.BOOL, arrow.FLOAT32, arrow.FLOAT64, arrow.DECIMAL128, arrow.DATE32, arrow.TIMESTAMP, arrow.TIME32, arrow.TIME64:
		return true
	default:
		return arrow.IsInteger(id)
	}
}

// CanParse reports whether a [Parser] takes type t. Binary values are base64.
func CanParse(t arrow.DataType) bool { return IsText(t) || t.ID() == arrow.BINARY }

// AppendText adds one value to v.
func AppendText(v *column.Vector, text string) error {
	one := column.New(v.Type)
	p := Parser{BlankIsNull: true}
	if !IsText(v.Type) || p.Parse(one, &Text{Data: []byte(text)}, []Span{{0, int32(len(text))}}) >= 0 {
		return Misfit([]byte(text), v.Type)
	}
	v.Append(one)
	return nil
}

// Misfit says that a cell is no value of type t.
func Misfit(cell []byte, t arrow.DataType) error {
	return fmt.Errorf("%.60q does not fit the type %s", cell, sqltext.TypeName(t))
}

// Parse replaces the rows of v with the cells. It returns the index of the
// first that does not fit v's type, or -1.
func (p *Parser) Parse(v *column.Vector, text *Text, spans []Span) int {
	v.Reset()
	switch t := v.Type.(type) {
	case *arrow.StringType:
		gatherStrings(v, text, spans)
		return -1
	case *arrow.BinaryType:
		return decodeBinary(v, text, spans)
	case *arrow.BooleanType:
		return p.booleans(v, text, spans)
	case *arrow.Int8Type:
		return integers[int8](p, v, text, spans)
	case *arrow.Int16Type:
		return integers[int16](p, v, text, spans)
	case *arrow.Int32Type:
		return integers[int32](p, v, text, spans)
	case *arrow.Int64Type:
		return integers[int64](p, v, text, spans)
	case *arrow.Uint8Type:
		return integers[uint8](p, v, text, spans)
	case *arrow.Uint16Type:
		return integers[uint16](p, v, text, spans)
	case *arrow.Uint32Type:
		return integers[uint32](p, v, text, spans)
	case *arrow.Uint64Type:
		return integers[uint64](p, v, text, spans)
	case *arrow.Float32Type:
		return each(p, v, text, spans, func(cell []byte) (float32, bool) {
			f, ok := p.float(cell, 32)
			return float32(f), ok
		})
	case *arrow.Float64Type:
		return p.doubles(v, text, spans)
	case *arrow.Decimal128Type:
		if v.Narrow = t.Precision <= 18; v.Narrow {
			return p.narrowDecimals(v, t, text, spans)
		}
		return each(p, v, text, spans, func(cell []byte) (decimal128.Num, bool) { return p.decimal(cell, t) })
	case *arrow.Date32Type:
		return p.dates(v, text, spans)
	case *arrow.TimestampType:
		return each(p, v, text, spans, func(cell []byte) (int64, bool) { return p.timestamp(cell, t) })
	case *arrow.Time32Type:
		return each(p, v, text, spans, func(cell []byte) (int32, bool) {
			x, ok := timeOfDay(cell, t.Unit)
			return int32(x), ok
		})
	case *arrow.Time64Type:
		return each(p, v, text, spans, func(cell []byte) (int64, bool) { return timeOfDay(cell, t.Unit) })
	}
	panic("cells: cannot parse " + v.Type.String())
}

// present returns the cell of row i without blanks at its ends, or else makes the row null.
func (p *Parser) present(v *column.Vector, i int, text *Text, s Span) ([]byte, bool) {
	if !s.IsNull() {
		if cell := Trim(text.Cell(s)); len(cell) > 0 || !p.BlankIsNull {
			return cell, true
		}
	}
	v.SetNull(i)
	return nil, false
}

// Trim removes blanks from both ends of a cell.
func Trim(cell []byte) []byte {
	if n := len(cell); n > 0 && cell[0]-'!' < '~'-' ' && cell[n-1]-'!' < '~'-' ' {
		return cell
	}
	return bytes.TrimSpace(cell)
}

func each[T any](p *Parser, v *column.Vector, text *Text, spans []Span, parse func([]byte) (T, bool)) int {
	out := column.Extend[T](v, len(spans))
	for i, s := range spans {
		if !slowly(p, v, i, text, s, &out[i], parse) {
			return i
		}
	}
	return -1
}

// slowly converts a cell of any spelling.
func slowly[T any](p *Parser, v *column.Vector, i int, text *Text, s Span, out *T, parse func([]byte) (T, bool)) (ok bool) {
	cell, present := p.present(v, i, text, s)
	if !present {
		var zero T
		*out = zero
		return true
	}
	*out, ok = parse(cell)
	return ok
}

func gatherStrings(v *column.Vector, text *Text, spans []Span) {
	const short = 32
	v.Offsets = column.Resize(v.Offsets, len(spans)+1)
	v.Len = len(spans)
	data, offsets, at := text.Data, v.Offsets[1:], 0
	dst := v.Data[:cap(v.Data)]
	for i, s := range spans {
		from, n := int(s.From), int(s.To-s.From)
		if at+n+short >= len(dst) {
			dst = column.Resize(dst, 2*(at+n+short+1))
		}
		switch {
		case uint(n) <= short && from+short <= len(data):
			*(*[short]byte)(dst[at:]) = *(*[short]byte)(data[from:])
			at += n
		case n < 0:
			v.SetNull(i)
		default:
			at += copy(dst[at:], text.Cell(s))
		}
		offsets[i] = int32(at)
	}
	v.Data = dst[:at]
}

func decodeBinary(v *column.Vector, text *Text, spans []Span) int {
	for i, s := range spans {
		if s.IsNull() {
			v.AppendNulls(1)
			continue
		}
		var err error
		if v.Data, err = base64.StdEncoding.AppendDecode(v.Data, text.Cell(s)); err != nil {
			return i
		}
		v.EndRow()
	}
	return -1
}

func (p *Parser) booleans(v *column.Vector, text *Text, spans []Span) int {
	v.Data, v.Len = column.Bitmap(v.Data).Resize(len(spans)), len(spans)
	for i, s := range spans {
		cell, present := p.present(v, i, text, s)
		value, ok := trueOrFalse(cell)
		if present && !ok && !p.Inferred {
			value, ok = sqltext.ParseBool(cell)
		}
		if present && !ok {
			return i
		}
		column.Bitmap(v.Data).Set(i, value)
	}
	return -1
}

func trueOrFalse(cell []byte) (value, ok bool) {
	switch string(cell) {
	case "true", "True", "TRUE":
		return true, true
	case "false", "False", "FALSE":
		return false, true
	}
	return false, false
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func integers[T integer](p *Parser, v *column.Vector, text *Text, spans []Span) int {
	parse := func(cell []byte) (T, bool) {
		x, ok := p.decimal(cell, wholeNumber)
		n := T(x.LowBits())
		return n, ok && uint64(n) == x.LowBits() && (n < 0 && x.HighBits() == -1 || n >= 0 && x.HighBits() == 0)
	}
	out, data := column.Extend[T](v, len(spans)), text.Data
	for i, s := range spans {
		if w, ok := loadDigits(data, s); ok && nonDigits(w) == 0 && (data[s.From] != '0' || s.To-s.From == 1) {
			x := eightDigits(w)
			if out[i] = T(x); uint64(out[i]) == x {
				continue
			}
		} else if x, scale, ok := plainNumber(data, s); ok && scale == 0 {
			if out[i] = T(x); int64(out[i]) == x && (out[i] < 0) == (x < 0) {
				continue
			}
		}
		if !slowly(p, v, i, text, s, &out[i], parse) {
			return i
		}
	}
	return -1
}

var wholeNumber = &arrow.Decimal128Type{Precision: 38}

func (p *Parser) doubles(v *column.Vector, text *Text, spans []Span) int {
	parse := func(cell []byte) (float64, bool) { return p.float(cell, 64) }
	out := column.Extend[float64](v, len(spans))
	numbers := column.Cast[int64](out)
	for i, scale := range p.plainNumbers(numbers, text.Data, spans) {
		x, ok := numbers[i], scale != notPlain
		if ok && uint64(x+1e15) < 2e15 {
			// Both operands are exact, so the quotient is correctly rounded.
			out[i] = float64(x) / tens[scale]
			continue
		} else if ok {
			out[i], ok = longDouble(x, int(scale))
		}
		if !ok && !slowly(p, v, i, text, spans[i], &out[i], parse) {
			return i
		}
	}
	return -1
}

func (p *Parser) narrowDecimals(v *column.Vector, t *arrow.Decimal128Type, text *Text, spans []Span) int {
	parse := func(cell []byte) (int64, bool) {
		x, ok := p.decimal(cell, t)
		return int64(x.LowBits()), ok
	}
	out := column.Extend[int64](v, len(spans))
	for i, scale := range p.plainNumbers(out, text.Data, spans) {
		x, zeros := out[i], t.Scale-int32(scale)
		if zeros >= 0 && zeros <= t.Precision && max(x, -x) < int64(tens[t.Precision-zeros]) {
			out[i] = x * int64(tens[zeros])
		} else if !slowly(p, v, i, text, spans[i], &out[i], parse) {
			return i
		}
	}
	return -1
}

// A month is one that a column has held: dates fall in few of them.
type month struct {
	text        uint64 // such as "2024-02-"
	first, days int32
}

func (p *Parser) dates(v *column.Vector, text *Text, spans []Span) int {
	if p.months == nil {
		p.months = new([512]month)
	}
	out, data, months := column.Extend[int32](v, len(spans)), text.Data, p.months
	for i, s := range spans {
		if s.To-s.From == isoDateLength && int(s.To) <= len(data) {
			cell := (*[isoDateLength]byte)(data[s.From:])
			w, tensOfDays, days := binary.LittleEndian.Uint64(cell[:]), cell[8]-'0', cell[9]-'0'
			// The last two digits of the year and the month, as a count of months.
			m := &months[((w>>16&15*10+w>>24&15)*12+w>>40&15*10+w>>48&15)%512]
			day := int32(tensOfDays)*10 + int32(days) - 1
			if m.text == w && days <= 9 && uint32(day) < uint32(m.days) {
				out[i] = m.first + day
				continue
			}
			if date, ok := isoDate(cell[:]); ok {
				year, number, _ := sqltext.Civil(date)
				out[i], *m = date, month{text: w, first: date - day, days: int32(sqltext.DaysIn(year, number))}
				continue
			}
		}
		if !slowly(p, v, i, text, s, &out[i], p.date) {
			return i
		}
	}
	return -1
}
