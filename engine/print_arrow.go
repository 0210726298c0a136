package engine

import (
	"bufio"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/headwater/headwater/sdk/column"
)

// continuation starts every message of an IPC stream, and its end.
const continuation = "\xff\xff\xff\xff"

// An arrowPrinter writes an IPC stream. Readers take one that stops between two
// messages for a whole one, so each batch is sent with the start of what follows
// it: the output of a job that fails, or is killed, stops inside a message.
type arrowPrinter struct {
	stream *ipc.Writer
	out    *aheadWriter
}

func newArrowPrinter(w io.Writer, schema *arrow.Schema) arrowPrinter {
	out := &aheadWriter{buffered: bufio.NewWriterSize(w, 1<<16)}
	return arrowPrinter{ipc.NewWriter(out, ipc.WithSchema(schema)), out}
}

func (p arrowPrinter) Write(b *column.Batch) error {
	if err := p.stream.Write(b.Record()); err != nil {
		return err
	}
	p.out.ahead, _ = p.out.buffered.WriteString(continuation) // Flush repeats any error
	return p.out.buffered.Flush()
}

func (p arrowPrinter) Close() error {
	if err := p.stream.Close(); err != nil {
		return err
	}
	return p.out.buffered.Flush()
}

// An aheadWriter skips the bytes that were written before their turn.
type aheadWriter struct {
	buffered *bufio.Writer
	ahead    int
}

func (w *aheadWriter) Write(p []byte) (int, error) {
	skipped := min(w.ahead, len(p))
	w.ahead -= skipped
	n, err := w.buffered.Write(p[skipped:])
	return skipped + n, err
}
