// Package table prints batches as aligned text for people.
package table

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/mattn/go-runewidth"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

const (
	// measuredRows are held back to choose the widths. Later rows may stick out.
	measuredRows = 1000
	// widestPadding keeps one long value from pushing every row apart.
	widestPadding = 80
	narrowest     = 6
	gap           = "  "
)

// A Writer prints a table.
type Writer struct {
	out     *bufio.Writer
	fit     int
	numeric []bool
	widths  []int
	held    [][]string // the header, and the rows before the widths are chosen
}

// NewWriter returns a Writer whose lines are cut to fit columns, unless that is 0.
func NewWriter(w io.Writer, schema *arrow.Schema, fit int) *Writer {
	t := &Writer{out: bufio.NewWriterSize(w, 1<<16), fit: fit, held: [][]string{nil}}
	for _, f := range schema.Fields() {
		id := f.Type.ID()
		t.held[0], t.numeric = append(t.held[0], Harmless(f.Name)), append(t.numeric, arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id))
	}
	return t
}

// Harmless returns s with escapes for control characters and invalid bytes, so
// that a terminal shows them and does not obey them.
func Harmless(s string) string {
	harmful := func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	}
	if !strings.ContainsFunc(s, harmful) {
		return s
	}
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if text := s[:size]; harmful(r) {
			out.WriteString(strings.Trim(strconv.Quote(text), `"`))
		} else {
			out.WriteString(text)
		}
		s = s[size:]
	}
	return out.String()
}

// Write adds the rows of b.
func (t *Writer) Write(b *column.Batch) error {
	formats := make([]func([]byte, int) []byte, len(b.Columns))
	for i, v := range b.Columns {
		formats[i] = sqltext.Formatter(v)
	}
	var text []byte
	cells := make([]string, len(b.Columns))
	for row := range b.Len {
		for i, v := range b.Columns {
			if cells[i] = "NULL"; !v.IsNull(row) {
				text = formats[i](text[:0], row)
				cells[i] = Harmless(string(text))
			}
		}
		if t.held == nil {
			t.line(cells)
		} else if t.held = append(t.held, append([]string(nil), cells...)); len(t.held) > measuredRows {
			t.release()
		}
	}
	return t.out.Flush()
}

// Close prints the rows that were held back.
func (t *Writer) Close() error {
	if t.held != nil {
		t.release()
	}
	return t.out.Flush()
}

func (t *Writer) release() {
	t.widths = make([]int, len(t.numeric))
	for _, cells := range t.held {
		for i, cell := range cells {
			t.widths[i] = max(t.widths[i], runewidth.StringWidth(cell))
		}
	}
	t.narrow()
	rule := make([]string, len(t.widths))
	for i, width := range t.widths {
		rule[i] = strings.Repeat("-", width)
	}
	t.line(t.held[0])
	t.line(rule)
	for _, cells := range t.held[1:] {
		t.line(cells)
	}
	t.held = nil
}

// narrow shrinks the widest columns of text until the table fits. Numbers are never cut.
func (t *Writer) narrow() {
	total := len(gap) * (len(t.widths) - 1)
	for i := range t.widths {
		t.widths[i] = min(t.widths[i], max(widestPadding, t.fit))
		total += t.widths[i]
	}
	for ; t.fit > 0 && total > t.fit; total-- {
		widest := -1
		for i, width := range t.widths {
			if !t.numeric[i] && width > narrowest && (widest < 0 || width > t.widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		t.widths[widest]--
	}
}

// line leaves errors for Flush to return.
func (t *Writer) line(cells []string) {
	for i, cell := range cells {
		if t.fit > 0 && !t.numeric[i] {
			cell = runewidth.Truncate(cell, t.widths[i], "…")
		}
		switch {
		case t.numeric[i]:
			cell = runewidth.FillLeft(cell, t.widths[i])
		case i < len(cells)-1:
			cell = runewidth.FillRight(cell, t.widths[i])
		}
		if i > 0 {
			_, _ = t.out.WriteString(gap)
		}
		_, _ = t.out.WriteString(cell)
	}
	_ = t.out.WriteByte('\n')
}
