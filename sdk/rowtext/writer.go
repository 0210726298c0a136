// Package rowtext writes batches as CSV or JSON Lines, keeping every value.
package rowtext

import (
	"encoding/base64"
	"io"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// flushSize is how much text is gathered for one write.
const flushSize = 256 << 10

// A cell appends the text of one row of a column.
type cell = func(dst []byte, row int) []byte

// A Writer writes a line for each row. It serves one goroutine.
type Writer struct {
	w   io.Writer
	buf []byte

	before []string // the text in front of each column
	null   string
	end    string
	cellOf func(v *column.Vector) cell
	fields []field
}

// Write writes the rows of b, which has the writer's schema.
func (w *Writer) Write(b *column.Batch) error {
	if b.Len == 0 {
		return w.flush(w.buf)
	}
	w.fields = column.Resize(w.fields, len(b.Columns))
	for i, v := range b.Columns {
		w.fields[i].start(w.before[i], orNull(v, w.null, w.cellOf(v)), len(b.Columns) <= slottedColumns)
	}
	buf := w.buf
	for first := 0; first < b.Len; first += blockRows {
		rows := min(blockRows, b.Len-first)
		for i := range w.fields {
			w.fields[i].spell(first, rows)
		}
		for row := range rows {
			if buf = append(appendFields(buf, w.fields, first, row), w.end...); len(buf) >= flushSize {
				if err := w.flush(buf); err != nil {
					return err
				}
				buf = w.buf
			}
		}
	}
	return w.flush(buf)
}

// Close writes the header if no batch came. It does not close the underlying writer.
func (w *Writer) Close() error { return w.flush(w.buf) }

func (w *Writer) flush(buf []byte) error {
	if w.buf = buf[:0]; len(buf) == 0 {
		return nil
	}
	_, err := w.w.Write(buf)
	return err
}

func orNull(v *column.Vector, null string, value cell) cell {
	if !v.HasNulls() {
		return value
	}
	return func(dst []byte, row int) []byte {
		if !v.Valid.Get(row) {
			return append(dst, null...)
		}
		return value(dst, row)
	}
}

// plainCell spells a flat value without quotes. Bytes become base64.
func plainCell(v *column.Vector) cell {
	switch v.Type.ID() {
	case arrow.BINARY:
		return func(dst []byte, row int) []byte { return base64.StdEncoding.AppendEncode(dst, v.Bytes(row)) }
	case arrow.FIXED_SIZE_BINARY:
		return func(dst []byte, row int) []byte { return base64.StdEncoding.AppendEncode(dst, v.Raw(row)) }
	}
	return sqltext.Formatter(v)
}

// isLiteral reports whether values of type t are numbers or booleans.
func isLiteral(t arrow.DataType) bool {
	id := t.ID()
	return id == arrow.BOOL || arrow.IsInteger(id) || arrow.IsFloating(id) || id == arrow.FLOAT16 || arrow.IsDecimal(id)
}
