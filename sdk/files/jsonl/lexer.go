package jsonl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/files/internal/scan"
)

// maxDepth is how far objects and arrays may nest in a column.
const maxDepth = 100

// A lexer reads the tokens of a block, which ends with a line ending. Its
// methods take a position and return the next. After an error that is the
// block's last byte, where every loop ends.
type lexer struct {
	cells.Text
	stops []uint64 // quotes and backslashes
	mask  []uint64
	ends  []int32
	// unescaped leads From a string in Data To its text in Extra.
	unescaped []cells.Span
	// replace turns half a surrogate pair into U+FFFD.
	replace bool
	err     error
}

// eachObject calls parse with the position of the brace that starts each line.
func (l *lexer) eachObject(in *lines.Reader, block []byte, parse func(at int) int) error {
	l.Data, l.Extra, l.unescaped, l.err = block, l.Extra[:0], l.unescaped[:0], nil
	l.stops, l.mask = scan.Mask(l.stops, block, '"', '\\'), scan.Mask(l.mask, block, '\n', '\r')
	l.ends = scan.Positions(l.ends[:0], l.mask)
	from := 0
	for _, e := range l.ends {
		at, end := l.blanks(from), int(e)
		switch {
		case at == end:
		case block[at] != '{':
			l.err = fmt.Errorf("%.40q is not a JSON object: JSON Lines has one on each line; `jq -c '.[]'` makes that of an array", block[at:end])
		default:
			if at = l.blanks(parse(at)); at > end && l.err == nil {
				l.err = errCutOff
			} else if at < end {
				l.unexpected(at, "the end of the line")
			}
		}
		if l.err != nil {
			return in.ErrorAt(block, from, l.err)
		}
		from = end + 1
	}
	return nil
}

var errCutOff = errors.New("the line ends within its object: the file may be cut off, or indented; `jq -c .` puts each object on one line")

func (l *lexer) fail(err error) int {
	if l.err == nil {
		l.err = err
	}
	return len(l.Data) - 1
}

func (l *lexer) unexpected(at int, want string) int {
	if l.err != nil || l.Data[at] == '\n' || l.Data[at] == '\r' {
		return l.fail(errCutOff)
	}
	found := bytes.TrimRight(l.Data[at:lines.End(l.Data, at)], "\r\n")
	return l.fail(fmt.Errorf("this is not valid JSON: want %s at %.30q", want, found))
}

func (l *lexer) blanks(at int) int {
	for l.Data[at] == ' ' || l.Data[at] == '\t' {
		at++
	}
	return at
}

// stop returns the position of the next quote or backslash, or of the last byte.
func (l *lexer) stop(at int) int {
	for i := at >> 6; i < len(l.stops); i++ {
		if w := l.stops[i] >> (at & 63); w != 0 {
			return at + bits.TrailingZeros64(w)
		}
		at = (i + 1) << 6
	}
	return len(l.Data) - 1
}

// text reads the string whose opening quote is at the position.
func (l *lexer) text(at int) (cells.Span, int) {
	end := l.stop(at + 1)
	if l.Data[end] == '"' {
		return cells.Span{From: int32(at + 1), To: int32(end)}, end + 1
	}
	return l.unescape(at+1, end)
}

func (l *lexer) unescape(at, end int) (cells.Span, int) {
	from := l.End()
	l.unescaped = append(l.unescaped, cells.Span{From: int32(at), To: from})
	for ; l.Data[end] == '\\'; end = l.stop(at) {
		l.Extra, at = append(l.Extra, l.Data[at:end]...), end+2
		if i := strings.IndexByte(`"\/bfnrt`, l.Data[end+1]); i >= 0 {
			l.Extra = append(l.Extra, "\"\\/\b\f\n\r\t"[i])
			continue
		}
		c, ok := l.codeUnit(end)
		if !ok {
			return cells.Span{}, l.unexpected(end, "an escape that JSON has")
		}
		if at = end + len(`\u0000`); utf16.IsSurrogate(c) {
			low, _ := l.codeUnit(at)
			if c = utf16.DecodeRune(c, low); c != utf8.RuneError {
				at += len(`\u0000`)
			} else if !l.replace {
				return cells.Span{}, l.fail(fmt.Errorf("%s is half of a character: set the option invalid_bytes to replace", l.Data[end:at]))
			}
		}
		l.Extra = utf8.AppendRune(l.Extra, c)
	}
	if l.Data[end] != '"' {
		return cells.Span{}, l.fail(errCutOff)
	}
	l.Extra = append(l.Extra, l.Data[at:end]...)
	return cells.Span{From: from, To: l.End()}, end + 1
}

func (l *lexer) codeUnit(at int) (rune, bool) {
	if at+len(`\u0000`) >= len(l.Data) || l.Data[at] != '\\' || l.Data[at+1] != 'u' {
		return 0, false
	}
	c, err := strconv.ParseUint(string(l.Data[at+2:at+6]), 16, 16)
	return rune(c), err == nil
}

// word reads a number, true, false or null: it ends at a blank, a comma, a
// closing bracket or a quote.
func (l *lexer) word(at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(l.Data); at += 8 {
		w := binary.LittleEndian.Uint64(l.Data[at:])
		comma, bracket := w^','*ones, (w|0x20*ones)^'}'*ones
		if ends := ((w-'#'*ones)&^w | (comma-ones)&^comma | (bracket-ones)&^bracket) & highs; ends != 0 {
			return at + bits.TrailingZeros64(ends)/8
		}
	}
	for c := l.Data[at]; c >= '#' && c != ',' && c|0x20 != '}'; c = l.Data[at] {
		at++
	}
	return at
}

// skip passes over a value, and checks little more than that it ends.
func (l *lexer) skip(at int) int {
	if c := l.Data[at]; c == '"' {
		if end := l.stop(at + 1); l.Data[end] == '"' {
			return end + 1
		}
	} else if c|0x20 != '{' {
		if end := l.word(at); end > at {
			return end
		}
		return l.unexpected(at, "a value")
	}
	for depth := 0; ; {
		switch c := l.Data[at]; {
		case c == '"':
			for at = l.stop(at + 1); l.Data[at] == '\\'; {
				at = l.stop(at + 2)
			}
			if l.Data[at] != '"' {
				return l.fail(errCutOff)
			}
		case c|0x20 == '{':
			depth++
		case c|0x20 == '}':
			depth--
		case c == '\n' || c == '\r':
			return l.fail(errCutOff)
		}
		if at++; depth == 0 {
			return at
		}
	}
}

// enter steps into the object or array at the position, and reports whether it has a member.
func (l *lexer) enter(at int, closing byte) (int, bool) {
	if at = l.blanks(at + 1); l.Data[at] == closing {
		return at + 1, false
	}
	return at, true
}

// next steps from the end of a member to the next, and reports whether there is one.
func (l *lexer) next(at int, closing byte) (int, bool) {
	switch at = l.blanks(at); l.Data[at] {
	case ',':
		return l.blanks(at + 1), true
	case closing:
		return at + 1, false
	}
	return l.unexpected(at, "a comma or "+string(closing)), false
}

// key reads a key and its colon, up to the value.
func (l *lexer) key(at int) (key cells.Span, value int) {
	if l.Data[at] != '"' {
		return key, l.unexpected(at, "a key in double quotes")
	}
	key, at = l.text(at)
	if at = l.blanks(at); l.Data[at] != ':' {
		return key, l.unexpected(at, "a colon")
	}
	return key, l.blanks(at + 1)
}

func (l *lexer) isNull(at int) bool {
	return l.Data[at] == 'n' && bytes.HasPrefix(l.Data[at:], []byte("null"))
}
