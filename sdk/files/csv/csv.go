// Package csv reads and writes delimited text.
//
// Reading finds the delimiters and line endings of a block with a few vector
// instructions for each 64 bytes, then converts the columns that are needed,
// one at a time. A range finds its first row alone, whatever line breaks lie
// within quotes.
package csv

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/lines"
)

// The counters of rows that were dropped.
const (
	EmptyRowsSkipped = "empty_rows_skipped"
	TotalRowsSkipped = "total_rows_skipped"
)

// Decoder is the [files.Decoder] of delimited text.
type Decoder struct {
	lines.Splitter
	// Delimiter is the one to expect, unless a file or an option shows another.
	Delimiter byte
}

// Options implements [sdk.Configurable].
func (Decoder) Options() any { return new(options) }

// findings are what inference learned besides the types. They travel in the
// schema's metadata, so that every partition reads alike.
type findings struct {
	Backslash  bool                      `json:",omitempty"`
	SkipsEmpty bool                      `json:",omitempty"`
	Spellings  map[string]cells.Spelling `json:",omitempty"`
}

const findingsKey = "headwater.csv"

// configure readies a reader for a table, and keeps its buffers.
func (r *reader) configure(d Decoder, given sdk.Options, found findings) error {
	r.options, r.lastHead, r.width = options{}, nil, 0
	if err := given.Decode(&r.options); err != nil {
		return err
	}
	r.usualDelimiter, r.tableEscape, r.skipsEmpty = d.Delimiter, byte(r.Escape), found.SkipsEmpty
	if found.Backslash {
		r.tableEscape = '\\'
	} else if r.Escape == r.Quote {
		r.tableEscape = 0
	}
	return sdk.Permanent(r.check())
}

// A converter turns a reader's rows into the batches of one task.
type converter struct {
	reader
	table   []arrow.Field
	batch   *column.Batch
	wanted  []int // the batch's columns, in table
	parsers []cells.Parser

	matched *head
	places  []int // the table's columns, in the files with that head
}

var converters lines.Pool[converter]

// Decode implements [files.Decoder].
func (d Decoder) Decode(ctx context.Context, file *files.File, span files.Range, task sdk.Task, out *sdk.Emitter) error {
	return converters.With(out, func(c *converter) error { return c.prepare(d, task) }, func(c *converter) error {
		defer func() {
			if c.in.Finish(out); c.skipped > 0 {
				out.Count(EmptyRowsSkipped, c.skipped)
			}
			if c.totals > 0 {
				out.Count(TotalRowsSkipped, c.totals)
			}
		}()
		if err := c.open(ctx, file, span); err != nil {
			return err
		}
		if err := c.match(file); err != nil {
			return err
		}
		return c.read(ctx, file, span, false, func() error {
			if err := c.checkTotal(ctx, file); err != nil {
				return err
			}
			if err := c.convert(); err != nil {
				return err
			}
			return out.Emit(c.batch)
		})
	})
}

func (c *converter) prepare(d Decoder, task sdk.Task) error {
	var found findings
	if text, ok := task.Schema.Metadata().GetValue(findingsKey); ok {
		if err := json.Unmarshal([]byte(text), &found); err != nil {
			return sdk.Permanent(err)
		}
	}
	if err := c.configure(d, task.Options, found); err != nil {
		return err
	}
	c.table, c.wanted, c.parsers, c.matched = task.Schema.Fields(), nil, nil, nil
	if c.Header == no {
		c.width = len(c.table)
	}
	var fields []arrow.Field
	wanted := task.Projection()
	for i, f := range c.table {
		if !wanted.HasField(f.Name) {
			continue
		}
		spelling := found.Spellings[f.Name]
		if spelling.Inferred = c.Given(f.Name) == nil; !spelling.Inferred {
			spelling.Decimal, spelling.Order = c.decimal(), cells.DateOrder(c.DateOrder)
		}
		fields, c.wanted = append(fields, f), append(c.wanted, i)
		c.parsers = append(c.parsers, cells.Parser{Spelling: spelling, BlankIsNull: true})
	}
	c.batch, c.converted = column.NewBatch(arrow.NewSchema(fields, nil)), len(fields)
	return nil
}

func (h *head) fields() []arrow.Field {
	fields := make([]arrow.Field, len(h.names))
	for i, name := range h.names {
		fields[i].Name = name
	}
	return fields
}

// match finds the table's columns in the open file.
func (c *converter) match(file *files.File) error {
	if c.matched == c.head {
		return nil
	}
	c.places = files.MatchFields(c.table, c.head.fields())
	for i := range c.width {
		c.places[i] = i
	}
	for i, at := range files.MatchFields(c.head.fields(), c.table) {
		if name := c.head.names[i]; at < 0 && c.Header != no && c.Inferring() && !lines.IsKey(file, name) {
			return sdk.Permanent(fmt.Errorf("the header has the column %q, which the sampled files lack: add it with the option types or schema, or raise sample_size", name))
		}
	}
	if c.head.names != nil && len(c.places) > 0 && slices.Max(c.places) < 0 {
		return sdk.Permanent(fmt.Errorf("the header %.60q has none of the table's columns: if it is a row, set the option header to false", c.head.line))
	}
	c.matched = c.head
	return nil
}

func (c *converter) convert() error {
	c.batch.Len = len(c.rows)
	for i, v := range c.batch.Columns {
		place := c.places[c.wanted[i]]
		if place < 0 {
			v.Reset()
			v.AppendNulls(len(c.rows))
			continue
		}
		spans := c.cells(place)
		if bad := c.parsers[i].Parse(v, &c.text, spans); bad >= 0 {
			name := c.table[c.wanted[i]].Name
			return c.errorAt(int(c.bounds[int(c.rows[bad])+place]+1), fmt.Errorf("column %s: %w; %s; other spellings take the options null, decimal and date_order",
				name, cells.Misfit(c.text.Cell(spans[bad]), v.Type), c.Mend(name)))
		}
	}
	return nil
}
