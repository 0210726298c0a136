package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/files/internal/scan"
)

// headSize is how much of a file shows its delimiter and its header.
const headSize = 16 << 10

// maxColumns is the most fields of a header.
const maxColumns = 100_000

// A head is what the start of a file says about it.
type head struct {
	dialect
	// names are those of the header, or _c0 and so on. An empty file has none.
	names []string
	// line is the header as written, and end the offset of the first row.
	line []byte
	end  int

	skipped, agreeing, rows int // records above the header; of its width, and in all, below
}

// A record is a line of a head, or several within quotes.
type record struct {
	from, to int // without the ending
	fields   []string
	filled   int // the fields up to the last that is not empty
	padded   bool
}

func recordsOf(text []byte, d dialect) (records []record) {
	d.padded = true
	l, block := lexer{dialect: d}, cells.Text{Data: text}
	l.mark(text, false) // the records before an error are enough
	next, from := record{}, int32(0)
	for _, at := range scan.Positions(nil, l.separators) {
		field := ""
		if s := l.value(&block, cells.Span{From: from, To: at}, ""); !s.IsNull() {
			field = strings.ToValidUTF8(string(block.Cell(s)), "\ufffd")
		}
		next.padded = next.padded || at > from && (isBlank(text[from]) || isBlank(text[at-1]))
		if from = at + 1; len(next.fields) <= maxColumns {
			next.fields = append(next.fields, field)
		}
		if field != "" {
			next.filled = len(next.fields)
		}
		if text[at] != d.delimiter {
			if next.to = int(at); next.from != next.to || at == 0 || text[at-1] != '\r' || text[at] != '\n' {
				records = append(records, next)
			}
			next = record{from: int(from)}
		}
	}
	return records
}

// readHead finds the delimiter and the header among a file's first lines. The
// files of programs are taken as they are.
func (r *reader) readHead(block []byte, byProgram bool) (*head, error) {
	// The files of a table mostly start alike.
	if h := r.lastHead; h != nil && r.Header != no && r.lastByProgram == byProgram && h.skipped == 0 && len(h.names) > 1 &&
		bytes.HasPrefix(block, r.lastStart) && lines.End(block, h.end-1) == h.end {
		return h, nil
	}
	at := len(block) - len(bytes.TrimPrefix(block, []byte("\ufeff")))
	for range r.SkipRows {
		if at = lines.End(block, at); at == len(block) {
			break
		}
	}
	if at == len(block) && len(block) > lines.BlockSize/2 {
		return nil, errors.New("the option skip_rows reaches too far into the file")
	}
	delimiters := []byte{r.usualDelimiter, ',', ';', '\t', '|'}
	if end := lines.End(block, at); end-at <= len("sep=;\r\n") && end-at > len("sep=;") && bytes.HasPrefix(block[at:], []byte("sep=")) {
		delimiters, at = []byte{block[at+len("sep=")]}, end // as Excel has it
	}
	if r.Delimiter != 0 {
		delimiters = []byte{byte(r.Delimiter)}
	}
	var best *head
	for size := headSize; best == nil || best.rows == 0 && size < 16*len(block); size *= 16 {
		text := append(slices.Clip(block[at:lines.End(block, at+size)]), '\n')
		if n := len(text); n > 1 && (text[n-2] == '\n' || text[n-2] == '\r') {
			text = text[:n-1]
		}
		best = nil
		for i, delimiter := range delimiters {
			if i > 0 && (delimiter == delimiters[0] || bytes.IndexByte(text, delimiter) < 0) {
				continue
			}
			h := r.headOf(text, dialect{delimiter: delimiter, quote: byte(r.Quote), escape: r.tableEscape}, byProgram)
			if best == nil || h.beats(best) {
				best = h
			}
		}
	}
	best.end = min(best.end+at, len(block))
	for range min(r.SkipAfterHeader, len(block)) {
		best.end = lines.End(block, best.end)
	}
	if r.SkipAfterHeader > 0 && best.end == len(block) && len(block) > lines.BlockSize/2 {
		return nil, errors.New("the option skip_after_header reaches too far into the file")
	}
	if best.names == nil && len(bytes.Trim(block[at:], " \t\r\n,;|\"")) > 0 {
		return nil, errors.New("the first row has a quote that is not closed, or is followed by text: mend it, or set the option quote to none")
	}
	if len(best.names) > maxColumns {
		return nil, fmt.Errorf("the first row has more than the limit of %d columns: check its line endings and the option delimiter, or read it as text", maxColumns)
	}
	if bytes.IndexByte(best.line, 0) >= 0 {
		return nil, errors.New("the header holds zero bytes: if the file is UTF-16, set the option encoding to utf-16le or utf-16be")
	}
	r.lastHead, r.lastStart, r.lastByProgram = best, append(r.lastStart[:0], block[:best.end]...), byProgram
	return best, nil
}

// beats reports whether h explains a file better than another delimiter's head.
func (h *head) beats(other *head) bool {
	fits := func(h *head) bool { return len(h.names) > 1 && 2*h.agreeing >= h.rows }
	switch {
	case len(h.names) < 2:
		return false
	case len(other.names) < 2:
		return fits(h) || h.skipped == 0 && len(h.names) > 2
	case fits(h) != fits(other):
		return fits(h)
	}
	return cmp.Or(cmp.Compare(other.skipped, h.skipped), cmp.Compare(h.agreeing*max(other.rows, 1), other.agreeing*max(h.rows, 1)), cmp.Compare(len(h.names), len(other.names))) > 0
}

func (r *reader) headOf(text []byte, d dialect, byProgram bool) *head {
	h, records := &head{dialect: d}, recordsOf(text, d)
	if r.Header != no && !byProgram {
		if r.SkipRows < 0 {
			h.skipped = titleLength(records)
		}
		for h.skipped < len(records) && records[h.skipped].filled == 0 {
			h.skipped++
		}
	}
	if records = records[h.skipped:]; len(records) == 0 {
		h.end = len(text)
		return h
	}
	first := records[0]
	if r.Header == no {
		first = records[max(0, slices.IndexFunc(records, func(r record) bool { return r.to > r.from }))]
		h.names, h.padded = make([]string, len(first.fields)), r.Trim == yes
	} else {
		h.line, h.end = slices.Clone(text[first.from:first.to]), lines.End(text, first.to)
		h.names, h.padded = first.fields, r.Trim == yes || r.Trim == auto && first.padded && !byProgram
		records = records[1:]
	}
	width := max(first.filled, 1)
	for _, row := range records {
		if row.filled > 0 {
			h.rows, width = h.rows+1, max(width, row.filled)
			if len(row.fields) >= first.filled && row.filled <= len(h.names) {
				h.agreeing++
			}
		}
	}
	if r.Header != no && !byProgram {
		h.names = h.names[:min(width, len(h.names))] // less the empty columns that a spreadsheet adds
	}
	uses := map[string]int{}
	for i, name := range h.names {
		name = cmp.Or(name, fmt.Sprintf("_c%d", i))
		for h.names[i] = name; uses[h.names[i]] > 0; h.names[i] = fmt.Sprintf("%s_%d", name, uses[name]) {
			uses[name]++
		}
		uses[h.names[i]] = 1
	}
	return h
}

// titleLength returns how many records lie above the header. They are narrower
// than the table, and are a phrase in one field, a comment, or set apart by an
// empty row. Anything else is the header, so that no row is lost to a guess.
func titleLength(records []record) int {
	counts, width := map[int]int{}, 0
	for _, r := range records {
		if r.filled > 1 {
			if counts[r.filled]++; counts[r.filled] >= counts[width] {
				width = r.filled
			}
		}
	}
	header := slices.IndexFunc(records, func(r record) bool {
		return r.filled >= width && (r.fields[0] == "" || r.fields[0][0] != '#' || r.filled == width)
	})
	const maxTitle = 50
	if width == 0 || header <= 0 || header > maxTitle || header == len(records)-1 {
		return 0
	}
	above := records[:header]
	for n, r := range slices.Backward(above) {
		if r.filled == 0 && n > 0 && slices.ContainsFunc(above[:n], func(r record) bool { return r.filled > 0 }) && !hasDigitsOnly(records[header]) {
			above = above[n:]
			break
		}
	}
	for _, r := range above {
		isComment := strings.HasPrefix(r.fields[0], "#")
		isPhrase := r.filled == 1 && (len(r.fields) > 1 || strings.Contains(r.fields[0], " ") || len(above) > 1 || width > 2)
		if r.filled > 0 && !isComment && !isPhrase {
			return 0
		}
	}
	if top := records[0]; header == 1 && top.filled == 1 && top.fields[0][0] != '#' && (hasDigitsOnly(records[1]) || records[1].padded) {
		return 0 // one name above values such as "1,5" or "Smith, John" is a header
	}
	return header
}

// hasDigitsOnly reports whether every field of a record is a whole number.
func hasDigitsOnly(r record) bool {
	return !slices.ContainsFunc(r.fields, func(field string) bool { return strings.Trim(field, "-.0123456789") != "" })
}
