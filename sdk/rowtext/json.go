package rowtext

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// NewJSONLWriter returns a Writer of one JSON object a line, nulls included.
// Decimals are numbers with all their digits, and maps are objects. Times,
// binary values (as base64), NaN and the infinities are strings.
func NewJSONLWriter(w io.Writer, schema *arrow.Schema) *Writer {
	before, end := objectParts(schema.Fields())
	return &Writer{w: w, before: before, null: "null", end: end + "\n", cellOf: jsonCell}
}

// objectParts returns the text before each value of an object, and after the last.
func objectParts(fields []arrow.Field) (before []string, end string) {
	if len(fields) == 0 {
		return nil, "{}"
	}
	lead := byte('{')
	for _, f := range fields {
		before = append(before, string(appendString([]byte{lead}, []byte(f.Name)))+":")
		lead = ','
	}
	return before, "}"
}

func jsonCell(v *column.Vector) cell {
	switch id := v.Type.ID(); {
	case id == arrow.STRING:
		return func(dst []byte, row int) []byte { return appendString(dst, v.Bytes(row)) }
	case id == arrow.STRUCT:
		return objectCell(v)
	case id == arrow.LIST:
		return sequenceCell(v, '[', nullableCell(v.Children[0]), ']')
	case id == arrow.MAP:
		return sequenceCell(v, '{', entryCell(v.Children[0]), '}')
	case arrow.IsFloating(id) || id == arrow.FLOAT16:
		number := plainCell(v)
		return func(dst []byte, row int) []byte {
			if out := number(dst, row); out[len(out)-1] <= '9' {
				return out
			}
			return append(number(append(dst, '"'), row), '"')
		}
	case isLiteral(v.Type):
		return plainCell(v)
	}
	value := plainCell(v)
	return func(dst []byte, row int) []byte { return append(value(append(dst, '"'), row), '"') }
}

func nullableCell(v *column.Vector) cell { return orNull(v, "null", jsonCell(v)) }

func objectCell(v *column.Vector) cell {
	before, end := objectParts(v.Type.(*arrow.StructType).Fields())
	fields := make([]cell, len(v.Children))
	for i, c := range v.Children {
		fields[i] = nullableCell(c)
	}
	return func(dst []byte, row int) []byte {
		for i, field := range fields {
			dst = field(append(dst, before[i]...), row)
		}
		return append(dst, end...)
	}
}

func sequenceCell(v *column.Vector, open byte, element cell, end byte) cell {
	return func(dst []byte, row int) []byte {
		dst = append(dst, open)
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			if i > v.Offsets[row] {
				dst = append(dst, ',')
			}
			dst = element(dst, int(i))
		}
		return append(dst, end)
	}
}

func entryCell(entries *column.Vector) cell {
	key, value := nullableCell(entries.Children[0]), nullableCell(entries.Children[1])
	var scratch []byte
	return func(dst []byte, row int) []byte {
		if scratch = key(scratch[:0], row); scratch[0] == '"' {
			dst = append(dst, scratch...)
		} else {
			dst = appendString(dst, scratch)
		}
		return value(append(dst, ':'), row)
	}
}

// isVerbatim reports whether s has no quote, backslash or control character.
func isVerbatim(s []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; len(s) >= 8; s = s[8:] {
		w := binary.LittleEndian.Uint64(s)
		if ((w-' '*ones)|(w^'"'*ones-ones)|(w^'\\'*ones-ones))&^w&highs != 0 {
			return false
		}
	}
	for _, c := range s {
		if c < ' ' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// appendString appends s in quotes.
func appendString(dst, s []byte) []byte {
	const hex = "0123456789abcdef"
	if dst = append(dst, '"'); isVerbatim(s) {
		return append(append(dst, s...), '"')
	}
	for _, c := range s {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ':
			dst = append(dst, c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(dst, '"')
}
