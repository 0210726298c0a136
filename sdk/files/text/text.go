// Package text reads and writes files of lines, as a table with one column.
package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/files/internal/scan"
)

// Column is the name of the one column.
const Column = "line"

// Decoder is the [files.Decoder] of text.
type Decoder struct{ lines.Splitter }

// Options implements [sdk.Configurable].
func (Decoder) Options() any { return new(lines.Options) }

// Schema implements [files.Decoder].
func (Decoder) Schema(context.Context, []*files.File, sdk.Options) (*arrow.Schema, error) {
	return schema(), nil
}

var schema = sync.OnceValue(func() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{column.Field(Column, arrow.BinaryTypes.String)}, nil)
})

// A splitter holds the buffers for cutting blocks into lines.
type splitter struct {
	options lines.Options
	mask    []uint64
	ends    []int32
	batch   *column.Batch
}

var splitters lines.Pool[splitter]

// Decode implements [files.Decoder].
func (Decoder) Decode(ctx context.Context, file *files.File, r files.Range, task sdk.Task, out *sdk.Emitter) error {
	return splitters.With(out, func(s *splitter) error {
		if s.batch == nil {
			s.batch = column.NewBatch(schema())
		}
		return task.Options.Decode(&s.options)
	}, func(s *splitter) error {
		reader, wanted := lines.Open(ctx, file, r, &s.options), slices.Contains(task.Columns, Column)
		defer reader.Finish(out)
		for {
			block, err := reader.Next()
			if block == nil {
				return err
			}
			if err := out.Emit(s.split(block, wanted)); err != nil {
				return err
			}
		}
	})
}

// split returns the lines of a block or, unless they are wanted, as many empty ones.
func (s *splitter) split(block []byte, wanted bool) *column.Batch {
	const short = 64
	s.mask = scan.Mask(s.mask, block, '\n', '\r')
	s.ends = scan.Positions(s.ends[:0], s.mask)
	v := s.batch.Columns[0]
	data, offsets := column.Resize(v.Data[:0], len(block)+short), column.Resize(v.Offsets, len(s.ends)+1)
	from, at, n := 0, 0, 0
	for _, e := range s.ends {
		end := int(e)
		switch {
		case end == from && end > 0 && block[end] == '\n' && block[end-1] == '\r':
			from++
			continue
		case !wanted:
		case end-from <= short && from+short <= len(block):
			*(*[short]byte)(data[at:]) = *(*[short]byte)(block[from:])
			at += end - from
		default:
			at += copy(data[at:], block[from:end])
		}
		n, from = n+1, end+1
		offsets[n] = int32(at)
	}
	v.Data, v.Offsets, v.Len, s.batch.Len = data[:at], offsets[:n+1], n, n
	return s.batch
}

// Encoder is the [files.Encoder] of text. It refuses a null and a value with a
// line break, since neither would read back as it was.
type Encoder struct{}

// Options implements [sdk.Configurable].
func (Encoder) Options() any { return new(lines.WriteOptions) }

// Suffix implements [files.Encoder].
func (Encoder) Suffix(schema *arrow.Schema, options sdk.Options) (string, error) {
	if schema.NumFields() != 1 || schema.Field(0).Type.ID() != arrow.STRING {
		return "", errors.New("text takes exactly one column, a string: select one, or write csv or jsonl")
	}
	var o lines.WriteOptions
	err := options.Decode(&o)
	return o.Suffix(".txt"), err
}

// CheckAppend implements [files.Appender]: any lines can follow any others.
func (Encoder) CheckAppend(_, _ *arrow.Schema) error { return nil }

// NewWriter implements [files.Encoder].
func (Encoder) NewWriter(w io.Writer, _ *arrow.Schema, options sdk.Options, _ int64) (files.Writer, error) {
	var o lines.WriteOptions
	if err := options.Decode(&o); err != nil {
		return nil, err
	}
	return o.NewWriter(w, func(w io.Writer) files.Writer { return &writer{w: w} })
}

type writer struct {
	w       io.Writer
	buf     []byte
	started bool
}

func (w *writer) Write(b *column.Batch) error {
	const byteOrderMark = "\ufeff"
	v, name := b.Columns[0], b.Schema.Field(0).Name
	for i := range v.Len {
		if v.IsNull(i) {
			return sdk.Permanent(fmt.Errorf("text cannot hold the null in column %s: filter it out, use coalesce, or write csv or jsonl", name))
		}
		line := v.Bytes(i)
		if bytes.IndexByte(line, '\n') >= 0 || bytes.IndexByte(line, '\r') >= 0 {
			return sdk.Permanent(fmt.Errorf("text cannot hold the line break in %.60q, in column %s: replace it, or write csv or jsonl", line, name))
		}
		if !w.started && bytes.HasPrefix(line, []byte(byteOrderMark)) {
			w.buf = append(w.buf, byteOrderMark...) // readers drop the first
		}
		if w.buf, w.started = append(append(w.buf, line...), '\n'), true; len(w.buf) >= lines.BlockSize {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) Close() error { return w.flush() }

func (w *writer) flush() error {
	_, err := w.w.Write(w.buf)
	w.buf = w.buf[:0]
	return err
}
