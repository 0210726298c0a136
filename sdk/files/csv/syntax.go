package csv

import (
	"bytes"
	"errors"
	"math/bits"

	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/scan"
)

// A dialect is the syntax of one file. A quote opens a field only at its start,
// and is an ordinary character elsewhere. What follows the closing quote must
// end the field.
type dialect struct {
	delimiter byte
	quote     byte // or 0
	escape    byte // or 0, where quotes are doubled
	padded    bool // blanks around fields mean nothing
}

var errAfterQuote = errors.New(`text follows the quote that closes a field: write a quote within quotes twice, or set the option escape to \, or quote to none`)

// A lexer finds the delimiters and line endings that lie outside quotes.
type lexer struct {
	dialect
	// separators marks both, and endings the latter.
	separators, endings, quotes []uint64
	quoted, escaped             bool // some field of the text is
}

// mark lexes whole lines that start inside quotes or at a record. It returns
// whether they end inside quotes, and the position of an error or -1.
func (l *lexer) mark(text []byte, inside bool) (endsInside bool, bad int) {
	l.endings = scan.Mask(l.endings, text, '\n', '\r')
	l.separators = scan.Mask(l.separators, text, l.delimiter, '\n')
	l.quoted, l.escaped = inside || l.quote != 0 && bytes.IndexByte(text, l.quote) >= 0, false
	if !l.quoted {
		for i, w := range l.endings {
			l.separators[i] |= w
		}
		return false, -1
	}
	if l.escape == 0 || bytes.IndexByte(text, l.escape) < 0 {
		if endsInside, regular := l.markByParity(text, inside); regular {
			return endsInside, -1
		}
	}
	return l.markByByte(text, inside)
}

// markByParity takes every quote to open or close, as in RFC 4180, and reports
// whether each stood where it may.
func (l *lexer) markByParity(text []byte, inside bool) (endsInside, regular bool) {
	l.quotes = scan.Mask(l.quotes, text, l.quote, l.quote)
	var carry, afterClosing, stray, doubled uint64
	if inside {
		carry = ^carry
	}
	afterSpecial := uint64(1)
	separators, endings := l.separators[:len(l.quotes)], l.endings[:len(l.quotes)]
	for i, quotes := range l.quotes {
		within := quotes ^ quotes<<1
		within ^= within << 2
		within ^= within << 4
		within ^= within << 8
		within ^= within << 16
		within ^= within<<32 ^ carry
		opening, closing := quotes&within, quotes&^within
		special := separators[i] | endings[i] | quotes
		closed := closing<<1 | afterClosing
		stray |= opening&^(special<<1|afterSpecial) | closed&^special
		doubled |= closed & quotes
		separators[i], endings[i] = (separators[i]|endings[i])&^within, endings[i]&^within
		carry, afterSpecial, afterClosing = uint64(int64(within)>>63), special>>63, closing>>63
	}
	l.escaped = doubled != 0
	return carry != 0, stray == 0
}

// markByByte is the definition of the syntax.
func (l *lexer) markByByte(text []byte, inside bool) (endsInside bool, bad int) {
	const (
		start = iota
		bare
		quoted
		closed
	)
	clear(l.separators)
	clear(l.endings)
	l.escaped = true
	state := start
	if inside {
		state = quoted
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case state == quoted:
			if l.isEscape(text, i) {
				i++
			} else if c == l.quote {
				state = closed
			}
		case c == '\n' || c == '\r':
			l.endings[i/64] |= 1 << (i % 64)
			fallthrough
		case c == l.delimiter:
			l.separators[i/64] |= 1 << (i % 64)
			state = start
		case l.padded && isBlank(c):
		case state == closed:
			return false, i
		case state == start && c == l.quote:
			state = quoted
		default:
			state = bare
		}
	}
	return state == quoted, -1
}

// isEscape reports whether text[i], within quotes, makes the next byte ordinary.
func (d dialect) isEscape(text []byte, i int) bool {
	if c := text[i]; i+1 < len(text) && (c == d.quote || c == d.escape && c != 0) {
		return text[i+1] == d.quote || text[i+1] == c
	}
	return false
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// afterLastRecord returns the position after the last ending, or 0.
func (l *lexer) afterLastRecord() int {
	for i := len(l.endings) - 1; i >= 0; i-- {
		if w := l.endings[i]; w != 0 {
			return i*64 + bits.Len64(w)
		}
	}
	return 0
}

// value returns the cell that a field holds, without padding and quotes. An
// empty field is null, as is one that reads null without quotes.
func (l *lexer) value(text *cells.Text, s cells.Span, null string) cells.Span {
	data := text.Data
	if l.padded {
		for s.From < s.To && isBlank(data[s.From]) {
			s.From++
		}
		for s.From < s.To && isBlank(data[s.To-1]) {
			s.To--
		}
	}
	switch {
	case s.From == s.To:
		return cells.Null
	case data[s.From] != l.quote || l.quote == 0:
		if string(data[s.From:s.To]) == null {
			return cells.Null
		}
		return s
	}
	return l.unescape(text, cells.Span{From: s.From + 1, To: s.To - 1})
}

// unescape returns the cell that the text between two quotes stands for.
func (l *lexer) unescape(text *cells.Text, s cells.Span) cells.Span {
	cell := text.Data[s.From:s.To]
	if !l.escaped || bytes.IndexByte(cell, l.quote) < 0 && (l.escape == 0 || bytes.IndexByte(cell, l.escape) < 0) {
		return s
	}
	s.From = text.End()
	for i := 0; i < len(cell); i++ {
		if l.isEscape(cell, i) {
			i++
		}
		text.Extra = append(text.Extra, cell[i])
	}
	s.To = text.End()
	return s
}
