package engine

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/term"

	"github.com/headwater/headwater/engine/internal/table"
	"github.com/headwater/headwater/internal/suggest"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rowtext"
)

// PrintFormats lists what [Dataset.Print] can write. The last is an Arrow IPC stream.
var PrintFormats = []string{"table", "csv", "jsonl", "arrow"}

type printer interface {
	Write(*column.Batch) error
	Close() error
}

// Print writes every row to w, in partition order, in one of [PrintFormats].
// On a terminal, a table's text is cut to fit.
func (d dataset) Print(ctx context.Context, w io.Writer, format string) error {
	if err := d.Err(); err != nil {
		return err
	}
	var p printer
	switch schema := d.node.Schema; format {
	case "table":
		var width int
		if f, ok := w.(interface{ Fd() uintptr }); ok {
			width, _, _ = term.GetSize(int(f.Fd()))
		}
		p = table.NewWriter(w, schema, width)
	case "csv":
		p = newLinePrinter(w, schema, d.engine.worker.Cores, func(w io.Writer, first bool) *rowtext.Writer {
			return rowtext.NewCSVWriter(w, schema, rowtext.CSVOptions{NoHeader: !first})
		})
	case "jsonl":
		p = newLinePrinter(w, schema, d.engine.worker.Cores, func(w io.Writer, _ bool) *rowtext.Writer { return rowtext.NewJSONLWriter(w, schema) })
	case "arrow":
		p = newArrowPrinter(w, schema)
	default:
		return &RequestError{Message: fmt.Sprintf("unknown output %s; %s", format, suggest.Hint(format, PrintFormats))}
	}
	if err := d.batches(ctx, "print", func(_ int, b *column.Batch) error { return p.Write(b) }); err != nil {
		if lines, ok := p.(*linePrinter); ok {
			_ = lines.written() // so that nothing is written after the return
		}
		return err
	}
	return p.Close()
}

// Harmless returns text with escapes for its control characters, as a printed
// table shows it, so that a terminal does not obey them.
func Harmless(text string) string { return table.Harmless(text) }
