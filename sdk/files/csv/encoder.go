package csv

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/rowtext"
)

// Encoder is the [files.Encoder] of delimited text.
type Encoder struct {
	// Delimiter is the default of the option.
	Delimiter byte
}

type writeOptions struct {
	lines.WriteOptions
	Delimiter character `option:"delimiter" help:"the character between fields"`
	Header    bool      `option:"header" default:"true" help:"whether each file starts with the names of its columns"`
	Null      string    `option:"null" help:"the text of a null"`
	Dialect   string    `option:"dialect" default:"exact" oneof:"exact,spreadsheet" help:"spreadsheet writes for Excel and its kin, and keeps formulas from running"`
}

// Options implements [sdk.Configurable].
func (Encoder) Options() any { return new(writeOptions) }

func (e Encoder) options(given sdk.Options) (o writeOptions, err error) {
	if err := given.Decode(&o); err != nil {
		return o, err
	}
	switch o.Delimiter = cmp.Or(o.Delimiter, character(e.Delimiter)); {
	case o.Delimiter == '"':
		return o, errors.New("option delimiter: the quote cannot be one")
	case strings.ContainsAny(o.Null, "\"\r\n"+string(rune(o.Delimiter))):
		return o, errors.New("option null: it cannot hold a quote, a line break or the delimiter")
	}
	return o, nil
}

// Suffix implements [files.Encoder].
func (e Encoder) Suffix(_ *arrow.Schema, given sdk.Options) (string, error) {
	o, err := e.options(given)
	if e.Delimiter == '\t' {
		return o.Suffix(".tsv"), err
	}
	return o.Suffix(".csv"), err
}

// CheckAppend implements [files.Appender]: the names must agree or, without a
// header, their number.
func (Encoder) CheckAppend(existing, added *arrow.Schema) error {
	if n := existing.NumFields(); n == added.NumFields() && existing.Field(n-1).Name == fmt.Sprintf("_c%d", n-1) {
		return nil
	}
	return files.SameColumns(existing, added)
}

// NewWriter implements [files.Encoder].
func (e Encoder) NewWriter(w io.Writer, schema *arrow.Schema, given sdk.Options, _ int64) (files.Writer, error) {
	o, err := e.options(given)
	if err != nil {
		return nil, err
	}
	return o.NewWriter(w, func(w io.Writer) files.Writer {
		return rowtext.NewCSVWriter(w, schema, rowtext.CSVOptions{
			Delimiter: byte(o.Delimiter), NoHeader: !o.Header, Null: o.Null, Spreadsheet: o.Dialect == "spreadsheet",
		})
	})
}
