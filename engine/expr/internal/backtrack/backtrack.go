// Package backtrack matches the everyday kind of regular expression against
// ASCII text, many times faster than package regexp and without allocating.
//
// It takes expressions in which only single characters repeat, so a repeat is
// a tight loop over a table. It gives up on a text that needs much
// backtracking, and the caller then asks regexp, so time stays linear.
package backtrack

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

type kind uint8

const (
	repeat  kind = iota // of characters in a set
	literal             // several characters, of which the set has the first
	mark                // where a group starts or ends
	choice              // between next and otherwise
	assertion
	accept
)

// A piece is one step of a match.
type piece struct {
	kind            kind
	set             *[256]bool
	text            []byte
	fewest, most    int
	lazy            bool
	possessive      bool // what follows cannot start with a character of the set
	slot            int
	needs           syntax.EmptyOp
	next, otherwise *piece
}

const (
	unbounded = 1 << 40
	maxPieces = 1000
	// stepsPerByte is the work allowed on a text before giving up.
	stepsPerByte = 32
)

// A Matcher matches one expression, for one goroutine.
type Matcher struct {
	start  *piece
	first  *piece // the first that is not a mark
	pieces int
	text   []byte
	groups []int
	steps  int // that are left
}

// Compile returns nil if the expression is not of the kind that it takes.
func Compile(re *syntax.Regexp) *Matcher {
	m := &Matcher{groups: make([]int, 2+2*re.MaxCap())}
	if m.start = m.compile(re, &piece{kind: accept}); m.start == nil {
		return nil
	}
	m.first = m.start.pastMarks()
	return m
}

func (p *piece) pastMarks() *piece {
	for p.kind == mark {
		p = p.next
	}
	return p
}

var assertions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

// compile returns the piece that matches re and goes on to next, or nil.
func (m *Matcher) compile(re *syntax.Regexp, next *piece) *piece {
	if m.pieces++; next == nil || m.pieces > maxPieces {
		return nil
	}
	if set := setOf(re); set != nil {
		return &piece{set: set, fewest: 1, most: 1, next: next}
	}
	if needs, ok := assertions[re.Op]; ok {
		return &piece{kind: assertion, needs: needs, next: next}
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
		return next
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 && len(re.Rune) > 0 {
			m.pieces += len(re.Rune)
			first := setOf(&syntax.Regexp{Op: re.Op, Rune: re.Rune[:1]})
			return &piece{kind: literal, set: first, text: []byte(string(re.Rune)), fewest: 1, next: next}
		}
		for _, r := range slices.Backward(re.Rune) {
			next = m.compile(&syntax.Regexp{Op: re.Op, Flags: re.Flags, Rune: []rune{r}}, next)
		}
		return next
	case syntax.OpConcat:
		for _, sub := range slices.Backward(re.Sub) {
			next = m.compile(sub, next)
		}
		return next
	case syntax.OpCapture:
		if inside := m.compile(re.Sub[0], &piece{kind: mark, slot: 2*re.Cap + 1, next: next}); inside != nil {
			return &piece{kind: mark, slot: 2 * re.Cap, next: inside}
		}
	case syntax.OpAlternate:
		last := len(re.Sub) - 1
		rest := m.compile(re.Sub[last], next)
		for _, sub := range slices.Backward(re.Sub[:last]) {
			rest = either(m.compile(sub, next), rest)
		}
		return rest
	case syntax.OpStar:
		return m.repeated(re, 0, unbounded, next)
	case syntax.OpPlus:
		return m.repeated(re, 1, unbounded, next)
	case syntax.OpQuest:
		return m.repeated(re, 0, 1, next)
	case syntax.OpRepeat:
		if re.Max < 0 {
			return m.repeated(re, re.Min, unbounded, next)
		}
		return m.repeated(re, re.Min, re.Max, next)
	}
	return nil
}

func (m *Matcher) repeated(re *syntax.Regexp, fewest, most int, next *piece) *piece {
	lazy := re.Flags&syntax.NonGreedy != 0
	switch set := setOf(re.Sub[0]); {
	case set != nil:
		following := next.pastMarks()
		possessive := following.fewest > 0
		for c := 0; possessive && c < utf8.RuneSelf; c++ {
			possessive = !set[c] || !following.set[c]
		}
		return &piece{set: set, fewest: fewest, most: most, lazy: lazy, possessive: possessive, next: next}
	case fewest == most:
		for range most {
			next = m.compile(re.Sub[0], next)
		}
		return next
	case most != 1:
		return nil
	case lazy:
		return either(next, m.compile(re.Sub[0], next))
	}
	return either(m.compile(re.Sub[0], next), next)
}

func either(first, second *piece) *piece {
	if first == nil || second == nil {
		return nil
	}
	return &piece{kind: choice, next: first, otherwise: second}
}

// setOf returns the ASCII characters that re matches, if it matches one character.
func setOf(re *syntax.Regexp) *[256]bool {
	var ranges []rune
	switch {
	case re.Op == syntax.OpCharClass:
		ranges = re.Rune
	case re.Op == syntax.OpAnyChar:
		ranges = []rune{0, unicode.MaxRune}
	case re.Op == syntax.OpAnyCharNotNL:
		ranges = []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1:
		ranges = []rune{re.Rune[0], re.Rune[0]}
		for r := unicode.SimpleFold(re.Rune[0]); re.Flags&syntax.FoldCase != 0 && r != re.Rune[0]; r = unicode.SimpleFold(r) {
			ranges = append(ranges, r, r)
		}
	default:
		return nil
	}
	set := new([256]bool)
	for r := range slices.Chunk(ranges, 2) {
		for c := r[0]; c <= r[1] && c < utf8.RuneSelf; c++ {
			set[c] = true
		}
	}
	return set
}

// Reset starts on a text, which must be ASCII.
func (m *Matcher) Reset(text []byte) { m.text, m.steps = text, stepsPerByte*(len(text)+m.pieces) }

// Find returns the first match that starts at or after from, in the form of
// [regexp.Regexp.FindSubmatchIndex] and valid until the next call. It reports
// false if it gave up.
func (m *Matcher) Find(from int) (match []int, ok bool) {
	for i := range m.groups {
		m.groups[i] = -1
	}
	first, text := m.first, m.text
	for at := from; at <= len(text); at++ {
		if first.kind == literal {
			found := bytes.Index(text[at:], first.text)
			if at += found; found < 0 {
				break
			}
		} else if first.fewest > 0 {
			for at < len(text) && !first.set[text[at]] {
				at++
			}
		}
		if m.groups[0] = at; m.match(m.start, at) {
			return m.groups, m.steps >= 0
		}
		if m.steps < 0 || first.needs == syntax.EmptyBeginText {
			break
		}
		// A later start in the same run could only end where this one has tried.
		for first.most == unbounded && at < len(text) && first.set[text[at]] {
			at++
		}
	}
	return nil, m.steps >= 0
}

func (m *Matcher) match(p *piece, at int) bool {
	for text := m.text; m.steps >= 0; p = p.next {
		switch m.steps--; p.kind {
		case accept:
			m.groups[1] = at
			return true
		case mark:
			before := m.groups[p.slot]
			if m.groups[p.slot] = at; m.match(p.next, at) {
				return true
			}
			m.groups[p.slot] = before
			return false
		case choice:
			return m.match(p.next, at) || m.match(p.otherwise, at)
		case assertion:
			if p.needs&^m.context(at) != 0 {
				return false
			}
		case literal:
			if m.steps -= len(p.text) / 16; !bytes.HasPrefix(text[at:], p.text) {
				return false
			}
			at += len(p.text)
		case repeat:
			end, limit, set := at, min(len(text), at+p.most), p.set
			for end < limit && set[text[end]] {
				end++
			}
			m.steps -= (end - at) / 4
			if at += p.fewest; end < at || end > at && !p.possessive {
				return end > at && m.afterRepeat(p, at, end)
			}
			at = end
		}
	}
	return false
}

// afterRepeat tries each place from shortest to longest at which a repeat could end.
func (m *Matcher) afterRepeat(p *piece, shortest, longest int) bool {
	following, at, step := p.next.pastMarks(), longest, -1
	if p.lazy {
		at, step = shortest, 1
	}
	for ; at >= shortest && at <= longest && m.steps >= 0; at += step {
		if (following.fewest == 0 || at < len(m.text) && following.set[m.text[at]]) && m.match(p.next, at) {
			return true
		}
	}
	return false
}

func (m *Matcher) context(at int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(m.text[at-1])
	}
	if at < len(m.text) {
		after = rune(m.text[at])
	}
	return syntax.EmptyOpContext(before, after)
}
