package engine

import (
	"bytes"
	"cmp"
	"io"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rowtext"
)

// A linePrinter turns batches into text on several cores, and writes them in order.
type linePrinter struct {
	w     io.Writer
	turns []*lineTurn
	next  int
	// written yields the error of the writes so far, once they are done.
	written func() error
}

// A lineTurn is the means to print one batch.
type lineTurn struct {
	rows    *column.Batch
	text    bytes.Buffer
	format  *rowtext.Writer
	written func() error
}

// newLinePrinter takes the format, of which only the first is to write a header.
func newLinePrinter(w io.Writer, schema *arrow.Schema, cores int, format func(w io.Writer, first bool) *rowtext.Writer) *linePrinter {
	nothing := func() error { return nil }
	p := &linePrinter{w: w, written: nothing}
	for i := range 2 * cores {
		t := &lineTurn{rows: column.NewBatch(schema), written: nothing}
		t.format, p.turns = format(&t.text, i == 0), append(p.turns, t)
	}
	return p
}

func (p *linePrinter) Write(b *column.Batch) error {
	t, earlier := p.turns[p.next%len(p.turns)], p.written
	if err := t.written(); err != nil {
		return err
	}
	t.rows.Reset()
	t.rows.Append(b)
	done := make(chan error, 1)
	go func() { done <- t.print(p.w, earlier) }()
	t.written = sync.OnceValue(func() error { return <-done })
	p.written, p.next = t.written, p.next+1
	return nil
}

func (t *lineTurn) print(w io.Writer, earlier func() error) error {
	t.text.Reset()
	err := t.format.Write(t.rows)
	if err = cmp.Or(earlier(), err); err == nil {
		_, err = w.Write(t.text.Bytes())
	}
	return err
}

func (p *linePrinter) Close() error {
	if p.next == 0 { // the header is still due
		return p.turns[0].print(p.w, p.written)
	}
	return p.written()
}
