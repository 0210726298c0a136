package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/cells"
)

// A spreadsheet may have rows that are not data at the margins of its table:
// units under the header, and totals at the foot. Read as rows, they would make
// text of the numbers, or double their sums. Only the user can say what they are.

var totalLabels = []string{"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totale", "totaal", "итого", "合计", "合計"}

// label returns the first field of a row.
func (r *reader) label(row int32) []byte {
	return bytes.Trim(r.text.Data[r.bounds[row]+1:r.bounds[row+1]], "\" \t:")
}

func (r *reader) isTotal(row int32) bool {
	label := r.label(row)
	return slices.ContainsFunc(totalLabels, func(total string) bool { return bytes.EqualFold(label, []byte(total)) })
}

func (r *reader) dropTotals() {
	before := len(r.rows)
	r.rows = slices.DeleteFunc(r.rows, r.isTotal)
	r.totals += int64(before - len(r.rows))
}

// foot returns the block's last row that has more than a label, as a note below a table has not.
func (r *reader) foot() (row int32, ok bool) {
	for _, row := range slices.Backward(r.rows) {
		for c := r.fields() - 1; c > 0; c-- {
			if bounds := r.bounds[int(row)+c:]; bounds[1] > bounds[0]+1 && len(bytes.Trim(r.text.Data[bounds[0]+1:bounds[1]], "\" \t")) > 0 {
				return row, true
			}
		}
	}
	return 0, false
}

var errTotal = errors.New("looks like the total of the others: set the option total_rows to skip or keep")

// checkTotal refuses a block that ends in a row of totals, should it be the
// file's last. A label that other rows have too is a category like any other.
func (r *reader) checkTotal(ctx context.Context, file *files.File) error {
	if r.TotalRows != "auto" || r.byProgram || r.fields() < 2 {
		return nil
	}
	row, ok := r.foot()
	if !ok || !r.isTotal(row) || slices.Contains(r.labels, string(r.label(row))) {
		return nil
	}
	label := string(r.label(row))
	if only, err := r.endsInOnly(ctx, file, label); !only || err != nil {
		r.labels = append(r.labels, label)
		return err
	}
	return r.errorAt(int(r.bounds[row]+1), fmt.Errorf("the last row, %q, %w", label, errTotal))
}

// endsInOnly reports whether a file ends in its only row with a label. It reads
// from the start, so that the answer depends on neither the sample nor the splits.
func (r *reader) endsInOnly(ctx context.Context, file *files.File, label string) (ends bool, err error) {
	again := &reader{options: r.options, usualDelimiter: r.usualDelimiter, tableEscape: r.tableEscape, width: r.width}
	whole, count := files.Range{Length: file.Size}, 0
	defer func() { again.in.Close() }()
	if err := again.open(ctx, file, whole); err != nil {
		return false, err
	}
	err = again.read(ctx, file, whole, false, func() error {
		for _, row := range again.rows {
			if string(again.label(row)) == label {
				count++
			}
		}
		if row, ok := again.foot(); ok {
			ends = string(again.label(row)) == label
		}
		if count > 1 || count == 1 && !ends {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return false, nil
	}
	return ends, err
}

// checkUnits refuses a file's first block if all that its first row holds is
// text above columns of numbers or dates.
func (r *reader) checkUnits() error {
	const enough = 100
	if r.SkipAfterHeader >= 0 || r.Header == no || r.byProgram || r.fields() < 2 || len(r.rows) < 3 {
		return nil
	}
	units := 0
	for c := range r.fields() {
		spans := r.cells(c)
		if spans[0].IsNull() {
			continue
		}
		var g cells.Guess
		for _, s := range spans[1:min(len(spans), enough)] {
			if !s.IsNull() {
				g.Observe(r.text.Cell(s), false)
			}
		}
		below := isText(g)
		if g.Observe(r.text.Cell(spans[0]), false); below || !isText(g) {
			return nil
		}
		units++
	}
	if units == 0 {
		return nil
	}
	return r.errorAt(int(r.bounds[r.rows[0]]+1), errUnits)
}

var errUnits = errors.New("the row under the header has only text above numbers or dates, as a row of units does: " +
	"set the option skip_after_header to 1 to skip it, or to 0 to keep it")

func isText(g cells.Guess) bool {
	t, _, _ := g.Resolve(cells.Hints{})
	return t != nil && t.ID() == arrow.STRING
}
