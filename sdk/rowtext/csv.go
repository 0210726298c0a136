package rowtext

import (
	"bytes"
	"cmp"
	"io"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// CSVOptions shape CSV. The zero value gives a header, commas and the quoting
// of RFC 4180.
type CSVOptions struct {
	// Delimiter is an ASCII character other than a quote or a line break.
	Delimiter byte
	NoHeader  bool
	// Null is the text of a null. A string that equals it is quoted.
	Null string
	// Spreadsheet adds a byte order mark, ends lines with CRLF, and puts an
	// apostrophe before text that a spreadsheet would run as a formula.
	Spreadsheet bool
}

const byteOrderMark = "\ufeff"

// NewCSVWriter returns a Writer of CSV. Binary values are written as base64,
// and nested ones as JSON.
func NewCSVWriter(w io.Writer, schema *arrow.Schema, o CSVOptions) *Writer {
	o.Delimiter = cmp.Or(o.Delimiter, ',')
	q := &quoter{CSVOptions: o}
	special := "\"\r\n" + string(o.Delimiter)
	if schema.NumFields() == 1 || o.Spreadsheet {
		special += ",;\t|" // which a reader might take for the delimiter
	}
	q.specials = []byte(special)
	for _, c := range q.specials {
		q.special[c] = 1
	}
	out := &Writer{w: w, null: o.Null, end: "\n", cellOf: q.cell, before: make([]string, schema.NumFields())}
	for i := 1; i < len(out.before); i++ {
		out.before[i] = string(o.Delimiter)
	}
	if o.Spreadsheet {
		out.buf, out.end = []byte(byteOrderMark), "\r\n"
	}
	if !o.NoHeader {
		for i, f := range schema.Fields() {
			out.buf = q.text(append(out.buf, out.before[i]...), []byte(f.Name))
		}
		out.buf = append(out.buf, out.end...)
	}
	return out
}

type quoter struct {
	CSVOptions
	specials []byte    // the bytes that need quotes
	special  [256]byte // 1 for each of them
}

func (q *quoter) cell(v *column.Vector) cell {
	var value cell
	switch {
	case v.Type.ID() == arrow.STRING && !q.Spreadsheet && q.isClean(v):
		return func(dst []byte, row int) []byte {
			s := v.Bytes(row)
			if q.standsBare(s) {
				return append(dst, s...)
			}
			return q.field(dst, s)
		}
	case v.Type.ID() == arrow.STRING:
		return func(dst []byte, row int) []byte { return q.text(dst, v.Bytes(row)) }
	case column.KindOf(v.Type) == column.Nested:
		value = jsonCell(v)
	default:
		value = plainCell(v)
		binary := v.Type.ID() == arrow.BINARY || v.Type.ID() == arrow.FIXED_SIZE_BINARY
		if !binary && q.Null == "" && strings.IndexByte(",;\t|", q.Delimiter) >= 0 {
			return value
		}
	}
	quote := q.text
	if isLiteral(v.Type) {
		quote = q.field
	}
	var scratch []byte
	return func(dst []byte, row int) []byte {
		scratch = value(scratch[:0], row)
		return quote(dst, scratch)
	}
}

func (q *quoter) text(dst, s []byte) []byte {
	if q.Spreadsheet && isFormula(s) {
		s = append([]byte{'\''}, s...)
	}
	return q.field(dst, s)
}

func isFormula(s []byte) bool {
	return len(s) > 0 && (s[0] == '\t' || s[0] == '\r') ||
		bytes.IndexAny(bytes.TrimSpace(s), "=+-@＝＋－＠") == 0
}

// isClean reports whether no string of v holds a special byte, which is far
// quicker to learn for all at once.
func (q *quoter) isClean(v *column.Vector) bool {
	if v.Dict != nil {
		if v.Dict.Len > v.Len {
			return false
		}
		v = v.Dict
	}
	data := v.Data[v.Offsets[0]:v.Offsets[v.Len]]
	for _, c := range q.specials {
		if bytes.IndexByte(data, c) >= 0 {
			return false
		}
	}
	return true
}

// standsBare reports whether text without special bytes reads back unquoted.
// Readers drop blanks at its ends, and a byte order mark.
func (q *quoter) standsBare(s []byte) bool {
	return len(s) > 0 && s[0] != ' ' && s[len(s)-1] != ' ' && string(s) != q.Null && string(s[:min(len(s), len(byteOrderMark))]) != byteOrderMark
}

func (q *quoter) field(dst, s []byte) []byte {
	var special byte
	for _, c := range s {
		special |= q.special[c]
	}
	if special == 0 && q.standsBare(s) {
		return append(dst, s...)
	}
	dst = append(dst, '"')
	for {
		at := bytes.IndexByte(s, '"')
		if at < 0 {
			return append(append(dst, s...), '"')
		}
		dst, s = append(append(dst, s[:at+1]...), '"'), s[at+1:]
	}
}
