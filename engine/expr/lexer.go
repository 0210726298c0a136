package expr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// fail abandons parsing or checking, up to the nearest catch.
func fail(offset int, format string, args ...any) {
	panic(&Error{offset, fmt.Sprintf(format, args...)})
}

// catch, when deferred, turns a fail into an error.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

type tokenKind uint8

const (
	endOfText tokenKind = iota
	word
	quotedName
	quotedText
	numeral
	symbol
)

type token struct {
	kind       tokenKind
	text       string // without its quotes
	start, end int
}

// A lexer is a place in a text, and the token that starts there. Copying it
// saves the place.
type lexer struct {
	source string
	token
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func wordLength(s string) int { return len(s) - len(strings.TrimLeftFunc(s, isWordRune)) }

// seek moves to the first token at or after a position.
func (l *lexer) seek(at int) {
	rest := l.skipBlanks(l.source[at:])
	l.token = token{start: len(l.source) - len(rest)}
	n := 0
	switch {
	case rest == "":
	case isDigit(rest[0]) || len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]):
		l.kind, n = numeral, numeralLength(rest)
	case strings.ContainsAny(rest[:1], "'\"`"):
		l.quoted(rest)
		return
	case wordLength(rest) > 0:
		l.kind, n = word, wordLength(rest)
	default:
		_, n = utf8.DecodeRuneInString(rest)
		l.kind = symbol
		for _, long := range [...]string{"<=>", "<=", ">=", "<>", "!=", "==", "||", "&&", "::"} {
			if strings.HasPrefix(rest, long) {
				n = max(n, len(long))
			}
		}
	}
	l.text, l.end = rest[:n], l.start+n
}

func (l *lexer) skipBlanks(rest string) string {
	for {
		switch rest = strings.TrimLeftFunc(rest, unicode.IsSpace); {
		case strings.HasPrefix(rest, "--"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			_, after, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				fail(len(l.source)-len(rest), "this comment is never closed")
			}
			rest = after
		default:
			return rest
		}
	}
}

// numeralLength takes in any letters that follow, such as the L of 1L.
func numeralLength(s string) int {
	const digits = "0123456789"
	rest := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(s, digits), "."), digits)
	if len(rest) > 2 && rest[0]|0x20 == 'e' && (rest[1] == '-' || rest[1] == '+') && isDigit(rest[2]) {
		rest = rest[2:]
	}
	return len(s) - len(rest) + wordLength(rest)
}

// quoted reads up to the closing quote. A doubled quote stands for itself.
func (l *lexer) quoted(rest string) {
	quote := rest[:1]
	var parts []string
	for strings.HasPrefix(rest, quote) {
		part, after, closed := strings.Cut(rest[1:], quote)
		if !closed {
			fail(l.start, "this %s is never closed (inside quotes, write it twice; a backslash is an ordinary character)", quote)
		}
		parts, rest = append(parts, part), after
	}
	l.kind, l.text, l.end = quotedText, strings.Join(parts, quote), len(l.source)-len(rest)
	if quote == "`" {
		l.kind = quotedName
	}
}

// next returns the current token and moves past it.
func (l *lexer) next() token {
	t := l.token
	l.seek(t.end)
	return t
}

// is reports whether the current token is a keyword or a symbol.
func (l *lexer) is(text string) bool {
	return (l.kind == word || l.kind == symbol) && strings.EqualFold(l.text, text)
}

// accept moves past the given keywords or symbols, if they all come next.
func (l *lexer) accept(texts ...string) bool {
	ahead := *l
	for _, text := range texts {
		if !ahead.is(text) {
			return false
		}
		ahead.next()
	}
	*l = ahead
	return true
}

func (l *lexer) expect(text string) {
	if !l.accept(text) {
		l.expected(text)
	}
}

func (l *lexer) expected(what string) {
	hint := ""
	switch {
	case l.kind == endOfText:
		fail(l.start, "expected %s, but the expression ends", what)
	case l.is("&&"):
		hint = "; write AND"
	case l.kind == symbol && strings.ContainsAny(l.text, "‘’“”"):
		hint = "; write a straight quote, '"
	}
	fail(l.start, "expected %s, but found %.40s%s", what, l.source[l.start:l.end], hint)
}
