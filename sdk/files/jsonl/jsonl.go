// Package jsonl reads and writes JSON Lines: one object on each line.
//
// Reading makes one pass over a block to note where the needed values lie,
// then converts them a column at a time.
package jsonl

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/rowtext"
)

// Decoder is the [files.Decoder] of JSON Lines.
type Decoder struct{ lines.Splitter }

type options struct {
	lines.Options
	lines.TypeOptions
}

// Options implements [sdk.Configurable].
func (Decoder) Options() any { return new(options) }

// A converter turns blocks into the batches of one task.
type converter struct {
	builder
	root  *node
	batch *column.Batch
	width int // the vectors of the batch, at any depth
}

var converters lines.Pool[converter]

// Decode implements [files.Decoder].
func (Decoder) Decode(ctx context.Context, file *files.File, r files.Range, task sdk.Task, out *sdk.Emitter) error {
	return converters.With(out, func(c *converter) error { return c.prepare(task) }, func(c *converter) error {
		in := lines.Open(ctx, file, r, &c.options.Options)
		defer in.Finish(out)
		in.SetWidth(c.width)
		c.isKey = func(name string) bool { return lines.IsKey(file, name) }
		for {
			block, err := in.Next()
			if block == nil {
				return err
			}
			if err := c.convert(in, block); err != nil {
				return err
			}
			if err := out.Emit(c.batch); err != nil {
				return err
			}
		}
	})
}

func (c *converter) prepare(task sdk.Task) error {
	c.options = new(options)
	if err := task.Options.Decode(c.options); err != nil {
		return err
	}
	c.replace = c.options.InvalidBytes == "replace"
	c.root, c.batch = &node{inferred: c.options.Inferring()}, &column.Batch{}
	var fields []arrow.Field
	wanted := task.Projection()
	for _, f := range task.Schema.Fields() {
		n := &node{path: f.Name}
		if wanted.HasField(f.Name) {
			n = newNode(f.Name, f.Name, column.New(f.Type), cells.Spelling{Inferred: c.options.Given(f.Name) == nil, Order: cells.DateOrder(c.options.DateOrder)})
			fields, c.batch.Columns = append(fields, f), append(c.batch.Columns, n.vector)
		}
		c.root.addField(f.Name, n)
	}
	c.batch.Schema, c.width = arrow.NewSchema(fields, nil), c.root.vectors()
	return nil
}

func (c *converter) convert(in *lines.Reader, block []byte) error {
	c.root.reset()
	c.batch.Len = 0
	err := c.eachObject(in, block, func(at int) int {
		c.batch.Len++
		return c.object(c.root, at, c.batch.Len-1)
	})
	for _, n := range c.root.children {
		if err == nil {
			err = c.finish(in, n, c.batch.Len)
		}
	}
	return err
}

// Encoder is the [files.Encoder] of JSON Lines.
type Encoder struct{}

// Options implements [sdk.Configurable].
func (Encoder) Options() any { return new(lines.WriteOptions) }

// Suffix implements [files.Encoder].
func (Encoder) Suffix(_ *arrow.Schema, given sdk.Options) (string, error) {
	var o lines.WriteOptions
	err := given.Decode(&o)
	return o.Suffix(".jsonl"), err
}

// CheckAppend implements [files.Appender]: the keys that the files have must be
// columns. Other writers leave out a key whose values are null.
func (Encoder) CheckAppend(existing, added *arrow.Schema) error {
	places := files.MatchFields(existing.Fields(), added.Fields())
	if !slices.Contains(places, -1) {
		return nil
	}
	return files.SameColumns(existing, added)
}

// NewWriter implements [files.Encoder].
func (Encoder) NewWriter(w io.Writer, schema *arrow.Schema, given sdk.Options, _ int64) (files.Writer, error) {
	var o lines.WriteOptions
	if err := given.Decode(&o); err != nil {
		return nil, err
	}
	return o.NewWriter(w, func(w io.Writer) files.Writer { return rowtext.NewJSONLWriter(w, schema) })
}
