package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/files/internal/scan"
)

// A reader cuts ranges of files into rows, a block at a time.
type reader struct {
	options
	usualDelimiter, tableEscape byte
	skipsEmpty                  bool // in files that no program wrote
	width                       int  // of a file without a header, if known
	converted                   int  // columns, which a file need not have
	lastHead                    *head
	lastStart                   []byte
	lastByProgram               bool

	// Of the file.
	in        *lines.Reader
	head      *head
	byProgram bool
	skipped   int64 // empty rows
	totals    int64
	labels    []string // that look like those of totals, and are not

	// Of the block. Field c of row i lies between bounds[rows[i]+c] and the next.
	lexer
	text               cells.Text
	bounds, ends, rows []int32
	spans              []cells.Span
	carry              []byte
}

// open reads the head of a file. The caller then closes r.in.
func (r *reader) open(ctx context.Context, file *files.File, span files.Range) error {
	last := int64(lines.BlockSize)
	if span.Start == 0 {
		last = max(last, span.End())
	}
	r.in, r.byProgram, r.skipped = lines.OpenAt(ctx, file, 0, last, &r.Options), strings.HasPrefix(path.Base(file.Path), "part-"), 0
	r.totals, r.labels = 0, nil
	block, err := r.in.Peek()
	if err != nil {
		return err
	}
	if r.head, err = r.readHead(block, r.byProgram); err != nil {
		if _, invalid := r.in.Next(); invalid != nil {
			return invalid
		}
		return sdk.Permanent(err)
	}
	r.dialect = r.head.dialect
	return r.in.Skip(r.head.end)
}

// read calls visit for each block of the rows that start in a range of the open file.
func (r *reader) read(ctx context.Context, file *files.File, span files.Range, guess bool, visit func() error) (err error) {
	foreign := false // the text starts within an earlier range's record
	if r.in.SetLast(span.End()); span.Start > 0 && span.Start >= int64(r.head.end) {
		if foreign, err = r.startsInside(ctx, file, span.Start, guess); err != nil {
			return err
		}
		r.in.Close()
		r.in = lines.Open(ctx, file, span, &r.Options)
	}
	r.in.SetWidth(max(r.fields(), r.converted))
	r.carry = r.carry[:0]
	for beyond := false; ; {
		text, err := r.in.Next()
		switch {
		case err != nil:
			return err
		case text == nil && len(r.carry) == 0:
			return nil
		case text == nil && beyond:
			return r.in.ErrorAt(r.carry, 0, errors.New("a quote is never closed: the file may be cut off; if quotes are ordinary text, set the option quote to none"))
		case text == nil:
			beyond = true
			r.in.SetLast(math.MaxInt64)
			continue
		case len(r.carry) > 0:
			r.carry = append(r.carry, text...)
			text = r.carry
		}
		_, bad := r.mark(text, foreign)
		r.text.Data, r.text.Extra = text, r.text.Extra[:0]
		r.ends = scan.Positions(r.ends[:0], r.endings)
		if beyond && len(r.ends) > 0 {
			r.ends, bad = r.ends[:1], -1 // the rest is the next range's
		}
		if bad >= 0 {
			return r.errorAt(bad, errAfterQuote)
		}
		if len(r.ends) > 0 {
			if err = r.findRows(foreign); err == nil && len(r.rows) > 0 {
				err = visit()
			}
			if err != nil || beyond {
				return err
			}
			text, foreign = text[r.ends[len(r.ends)-1]+1:], false
		}
		if !foreign {
			if r.carry = append(r.carry[:0], text...); len(r.carry) > int(r.MaxLineLength) {
				return r.in.ErrorAt(r.carry, 0, r.TooLong("a quote is not closed, or its row"))
			}
		}
	}
}

func (r *reader) errorAt(at int, err error) error { return r.in.ErrorAt(r.text.Data, at, err) }

// findRows turns the records of the text into rows, less the first if it is foreign.
func (r *reader) findRows(foreign bool) error {
	r.bounds = scan.Positions(append(r.bounds[:0], -1), r.separators)
	r.rows = column.Resize(r.rows[:0], len(r.ends))[:0]
	bounds, width, limit := r.bounds, r.fields(), int32(r.MaxLineLength)
	headerLength := int32(len(r.head.line))
	at := 0
	for _, end := range r.ends {
		from := bounds[at] + 1
		length, next := end-from, at+width
		if next < len(bounds) && bounds[next] == end && length >= int32(width) && length <= limit && !foreign &&
			(length != headerLength || !r.repeatsHeader(from, end)) {
			r.rows, at = append(r.rows, int32(at)), next
			continue
		}
		next = at + slices.Index(bounds[at:], end)
		isLF := length == 0 && from > 0 && r.text.Data[from-1] == '\r' && r.text.Data[end] == '\n'
		if !foreign && !isLF {
			if err := r.addIrregular(at, next-at); err != nil {
				return r.errorAt(int(from), err)
			}
		}
		at, foreign = next, false
	}
	if r.TotalRows == "skip" {
		r.dropTotals()
	}
	return nil
}

func (r *reader) fields() int {
	if r.width > 0 {
		return r.width
	}
	return max(len(r.head.names), 1)
}

// repeatsHeader reports whether a record is the header again, as where files were joined.
func (r *reader) repeatsHeader(from, to int32) bool {
	return bytes.Equal(r.text.Data[from:to], r.head.line) && !r.byProgram && len(r.head.names) > 1
}

// addIrregular takes a record of n fields that is empty, or not of the header's width.
func (r *reader) addIrregular(at, n int) error {
	from, to, width := r.bounds[at]+1, r.bounds[at+n], r.fields()
	filled := n
	for filled > 0 && len(bytes.Trim(r.text.Data[r.bounds[at+filled-1]+1:r.bounds[at+filled]], " \t")) == 0 {
		filled--
	}
	switch {
	case to-from > int32(r.MaxLineLength):
		return r.TooLong("the row")
	case filled == 0 && n < width, filled > 0 && r.repeatsHeader(from, to):
		return nil
	case filled == 0 && (r.EmptyRows == "skip" || r.EmptyRows == "auto" && r.skipsEmpty && !r.byProgram && width > 1):
		r.skipped++
		return nil
	case filled > width:
		return fmt.Errorf("the row has %d fields, not %d: quote a field that holds %q, or set the option delimiter or skip_rows", n, width, r.delimiter)
	case n < width && r.ShortRows != "pad":
		return fmt.Errorf("the row has %d fields, not %d: the file may be cut off; if the rest are null, set the option short_rows to pad", n, width)
	case n < width:
		padded := len(r.bounds)
		r.bounds = append(r.bounds, r.bounds[at:at+n+1]...)
		for i := range int32(width - n) {
			r.bounds = append(r.bounds, to+1+i)
		}
		at = padded
	}
	r.rows = append(r.rows, int32(at))
	return nil
}

// cells returns the cells of one column, valid until the next call.
func (r *reader) cells(c int) []cells.Span {
	r.spans = column.Resize(r.spans[:0], len(r.rows))
	spans, bounds, data := r.spans[:len(r.rows)], r.bounds[c:], r.text.Data
	if r.padded || r.Null != "" {
		for i, row := range r.rows {
			spans[i] = r.value(&r.text, cells.Span{From: bounds[row] + 1, To: bounds[row+1]}, r.Null)
		}
		return spans
	}
	quoted, quote, someQuoted := r.quoted, r.quote, false
	for i, row := range r.rows {
		pair := (*[2]int32)(bounds[row:])
		from, to := pair[0]+1, pair[1]
		if from == to {
			from, to = cells.Null.From, cells.Null.To
		} else if quoted && data[from] == quote {
			from, to, someQuoted = from+1, to-1, true
		}
		spans[i] = cells.Span{From: from, To: to}
	}
	if someQuoted && r.escaped {
		for i, s := range spans {
			if s.From > 0 && data[s.From-1] == quote {
				spans[i] = r.unescape(&r.text, s)
			}
		}
	}
	return spans
}
