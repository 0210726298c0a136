package csv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A sampler gathers what windows on a table's files show.
type sampler struct {
	reader
	table   []arrow.Field
	columns []*sampled
	first   *files.File
	unseen  int // files
	rowsIn  int // rows that are not empty
}

// A sampled is what has been seen of one column.
type sampled struct {
	cells.Guess
	values int // that are not null
}

// Schema implements [files.Decoder].
func (d Decoder) Schema(ctx context.Context, all []*files.File, given sdk.Options) (*arrow.Schema, error) {
	var found findings
	s, err := d.sample(ctx, all, given, found)
	if _, chosen := given["escape"]; errors.Is(err, errAfterQuote) && !chosen {
		// Spark writes a backslash before a quote.
		if again, err := d.sample(ctx, all, given, findings{Backslash: true}); err == nil {
			return again.schema(findings{Backslash: true})
		}
	}
	if err != nil {
		return nil, err
	}
	return s.schema(found)
}

func (d Decoder) sample(ctx context.Context, all []*files.File, given sdk.Options, found findings) (*sampler, error) {
	s := &sampler{}
	found.SkipsEmpty = true
	if err := s.configure(d, given, found); err != nil {
		return nil, err
	}
	for _, f := range slices.Concat(s.Schema.Fields, s.Types.Fields) {
		if !cells.CanParse(f.Type) {
			return nil, sdk.Permanent(fmt.Errorf("column %s: CSV cannot be read as %s: read it as a string", f.Name, sqltext.TypeName(f.Type)))
		}
	}
	if !s.Inferring() {
		s.SampleSize = min(s.SampleSize, lines.BlockSize)
	}
	s.unseen = len(all)
	windows := s.Sample(all, &s.Options)
	for i, w := range windows {
		if i == 0 || w.File != windows[i-1].File {
			s.unseen--
		}
		if err := s.observe(ctx, w); err != nil {
			return nil, fmt.Errorf("%s: %w", w.File.URL, err)
		}
	}
	return s, nil
}

var errEnough = errors.New("the window has been read")

func (s *sampler) observe(ctx context.Context, w lines.Window) error {
	defer w.File.Close()
	defer func() { s.in.Close() }()
	if err := s.open(ctx, w.File, w.Range); err != nil || s.head.names == nil {
		return err
	}
	if s.Header == no && !s.Inferring() {
		s.width = len(slices.DeleteFunc(slices.Clone(s.Schema.Fields), func(f arrow.Field) bool { return lines.IsKey(w.File, f.Name) }))
	}
	places := files.MatchFields(s.head.fields(), s.table)
	if s.first == nil {
		s.first = w.File
	} else if slices.Max(places) < 0 && s.Header == auto {
		return sdk.Permanent(fmt.Errorf("its first row shares no name with that of %s: set the option header to false if they are rows, or to true", s.first.URL))
	}
	for i, at := range places {
		if at < 0 {
			places[i], s.table, s.columns = len(s.table), append(s.table, arrow.Field{Name: s.head.names[i]}), append(s.columns, &sampled{})
		}
	}
	top := w.Start == 0
	err := s.read(ctx, w.File, w.Range, true, func() error {
		if top {
			if err := s.checkUnits(); err != nil {
				return err
			}
		}
		if top = false; w.End()+1 >= w.File.Size { // a range has the line that starts just past it
			if err := s.checkTotal(ctx, w.File); err != nil {
				return err
			}
		}
		s.rowsIn += len(s.rows)
		for i, at := range places[:min(len(places), s.fields())] {
			c, inferred := s.columns[at], s.Inferring() && s.Given(s.table[at].Name) == nil
			for _, span := range s.cells(i) {
				if !span.IsNull() {
					if c.values++; inferred {
						c.Observe(s.text.Cell(span), s.byProgram && s.Decimal == "" && s.DateOrder == "")
					}
				}
			}
		}
		if s.in.Offset() > w.Enough {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errTotal) {
		return err
	}
	// The start of a later window is a guess, so its errors are left to the scan.
	if errors.Is(err, errEnough) || w.Start > 0 && sdk.IsPermanent(err) && (!errors.Is(err, errAfterQuote) || !s.byProgram) {
		return nil
	}
	return err
}

func (s *sampler) schema(found findings) (*arrow.Schema, error) {
	// Where every row has some column, a row without it is a spreadsheet's filler.
	found.SkipsEmpty = slices.ContainsFunc(s.columns, func(c *sampled) bool { return c.values == s.rowsIn })
	fields, err := s.Schema.Fields, s.checkGiven()
	if err == nil && s.Inferring() {
		fields, err = s.infer(&found)
	}
	if err != nil {
		return nil, sdk.Permanent(fmt.Errorf("%s: %w", s.first.URL, err))
	}
	text, err := json.Marshal(found)
	metadata := arrow.NewMetadata([]string{findingsKey}, []string{string(text)})
	return arrow.NewSchema(fields, &metadata), err
}

// checkGiven keeps a misspelt name in an option from reading as nulls.
func (s *sampler) checkGiven() error {
	option, given := "schema", s.Schema.Fields
	if s.Inferring() {
		option, given = "types", s.Types.Fields
	}
	// A file that was not sampled may have the column; a schema without a header gives the names.
	if s.first == nil || s.unseen > 0 && s.Inferring() || s.Header == no && !s.Inferring() {
		return nil
	}
	for i, at := range files.MatchFields(given, s.table) {
		if name := given[i].Name; at < 0 && !lines.IsKey(s.first, name) {
			return fmt.Errorf("the option %s has the column %s, which the header %.80q lacks: if that is a row, set the option header to false", option, name, s.head.line)
		}
	}
	return nil
}

func (s *sampler) infer(found *findings) (fields []arrow.Field, err error) {
	hints := cells.Hints{Decimal: s.decimal(), Order: cells.DateOrder(s.DateOrder)}
	if !s.byProgram {
		hints.Delimiter = s.delimiter
	}
	for _, c := range s.columns {
		hints.Learn(&c.Guess)
	}
	found.Spellings = map[string]cells.Spelling{}
	typed, namedAsValues, unnamed := 0, 0, 0
	for i, c := range s.columns {
		name := s.table[i].Name
		t, spelling, err := c.Resolve(hints)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w; or keep the text with the option types (%q)", name, err, sqltext.QuoteName(name)+" STRING")
		}
		if spelling.Decimal != 0 || spelling.Order != "" {
			found.Spellings[name] = spelling
		}
		if name == fmt.Sprintf("_c%d", i) {
			unnamed++
		} else if t.ID() != arrow.STRING {
			with := c.Guess
			with.Observe([]byte(name), false)
			if t, _, _ := with.Resolve(hints); t == nil || t.ID() != arrow.STRING {
				namedAsValues++
			}
			typed++
		}
		if given := s.Given(name); given != nil {
			t = given
		}
		fields = append(fields, column.Field(name, t))
	}
	if typed > 0 && namedAsValues == typed && s.Header == auto {
		return nil, fmt.Errorf("the first row, %.80q, looks like the others: set the option header to false if it is a row, or to true if it names the columns", s.head.line)
	}
	if unnamed > len(fields)/2 && s.Header == auto {
		return nil, fmt.Errorf("the first row, %.80q, leaves most columns without a name: set the option skip_rows if the header lies below it, or header to true or false", s.head.line)
	}
	return s.AddTypes(fields), nil
}
