package kernel

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/headwater/headwater/engine/expr/internal/backtrack"
	"github.com/headwater/headwater/sdk/column"
)

// A byteClass is a regular expression that can be matched a byte at a time.
type byteClass struct {
	set      asciiSet
	inverted bool // the class is every character outside set
	runs     bool // a match is as many of them as there are in a row
}

func (b *byteClass) has(c byte) bool { return b.set.bit(c) != bit(b.inverted) }

func byteClassOf(re *syntax.Regexp) *byteClass {
	b := &byteClass{runs: re.Op == syntax.OpPlus && re.Flags&syntax.NonGreedy == 0}
	if b.runs {
		re = re.Sub[0]
	}
	ranges := re.Rune
	if re.Op == syntax.OpLiteral && len(ranges) == 1 && re.Flags&syntax.FoldCase == 0 {
		ranges = []rune{ranges[0], ranges[0]}
	} else if re.Op != syntax.OpCharClass {
		return nil
	}
	for r := range slices.Chunk(ranges, 2) {
		if b.inverted = r[0] <= utf8.RuneSelf && r[1] == unicode.MaxRune; r[1] >= utf8.RuneSelf && !b.inverted {
			return nil
		}
		for c := r[0]; c <= min(r[1], utf8.RuneSelf-1); c++ {
			b.set[c&15] |= 1 << (c >> 4)
		}
	}
	if b.inverted {
		column.Bitmap(b.set[:]).Not()
	}
	return b
}

// A finder finds the matches of a regular expression, by the fastest means
// that suits it and the text.
type finder struct {
	re      *regexp.Regexp
	simple  *backtrack.Matcher
	class   *byteClass
	literal []byte
}

func newFinder(text string) (*finder, error) {
	re, err := CompileRegexp(text)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	f := &finder{re: re, simple: backtrack.Compile(tree), class: byteClassOf(tree)}
	if tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0 {
		f.literal = []byte(string(tree.Rune))
	}
	return f, nil
}

// width is how many positions describe a match.
func (f *finder) width() int { return 2 + 2*f.re.NumSubexp() }

// first returns where the first match in s and its groups start and end, or nil.
func (f *finder) first(s []byte) []int {
	if f.simple != nil && isASCII(s) {
		f.simple.Reset(s)
		if match, ok := f.simple.Find(0); ok {
			return match
		}
	}
	return f.re.FindSubmatchIndex(s)
}

// allSimple is [finder.all] for ASCII. It reports false if it gave up.
func (f *finder) allSimple(matches []int, s []byte) ([]int, bool) {
	f.simple.Reset(s)
	for from, done := 0, -1; ; {
		match, ok := f.simple.Find(from)
		if match == nil || !ok {
			return matches, ok
		}
		if match[1] > done { // as in package regexp, no empty match directly follows another
			matches = append(matches, match...)
		}
		from, done = max(match[1], match[0]+1), match[1]
	}
}

// all appends, for each match in s, where it and its groups start and end.
func (f *finder) all(matches []int, s []byte) []int {
	switch class := f.class; {
	case f.literal != nil:
		for done := 0; ; {
			at := bytes.Index(s[done:], f.literal)
			if at < 0 {
				return matches
			}
			matches, done = append(matches, done+at, done+at+len(f.literal)), done+at+len(f.literal)
		}
	case class != nil:
		for at := 0; at < len(s); at++ {
			if !class.has(s[at]) {
				continue
			}
			end := at + skip(s[at:], 1)
			for class.runs && end < len(s) && class.has(s[end]) {
				end++
			}
			matches, at = append(matches, at, end), end-1
		}
		return matches
	case f.simple != nil && isASCII(s):
		if found, ok := f.allSimple(matches, s); ok {
			return found
		}
	}
	for _, match := range f.re.FindAllSubmatchIndex(s, -1) {
		matches = append(matches, match...)
	}
	return matches
}
