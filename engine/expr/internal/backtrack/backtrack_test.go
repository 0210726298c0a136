package backtrack

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func drawPattern(t *rapid.T, depth int) string {
	one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	var pattern strings.Builder
	for range rapid.IntRange(1, 4).Draw(t, "pieces") {
		switch shape := rapid.IntRange(0, 4+2*min(depth, 1)).Draw(t, "shape"); shape {
		case 4:
			pattern.WriteString(one("^", "$", `\b`, `\B`, "(?m:^)", "ab", "é"))
		case 5:
			pattern.WriteString("(" + drawPattern(t, depth-1) + ")" + one("", "?", "??", "{2}"))
		case 6:
			pattern.WriteString("(" + drawPattern(t, depth-1) + "|" + drawPattern(t, depth-1) + ")")
		default:
			pattern.WriteString(one("a", "b", " ", ".", `\w`, `\S`, "[^a]", "(?i:a)") + one("", "+", "*", "?", "+?", "*?", "{2}", "{1,3}", "{2,}"))
		}
	}
	return pattern.String()
}

func compile(pattern string) *Matcher {
	tree, _ := syntax.Parse(pattern, syntax.Perl)
	return Compile(tree)
}

func TestMatchesAreThoseOfRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := drawPattern(t, 2)
		m, re := compile(pattern), regexp.MustCompile(pattern)
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[abA \n]{0,12}`), 10, 10).Draw(t, "texts") {
			m.Reset([]byte(text))
			if got, ok := m.Find(0); ok && !slices.Equal(got, re.FindStringSubmatchIndex(text)) {
				t.Fatalf("%s in %q: got %v, want %v", pattern, text, got, re.FindStringSubmatchIndex(text))
			}
		}
	})
}

func TestItGivesUpBeforeTimeExplodes(t *testing.T) {
	m := compile(strings.Repeat("a*", 20) + "ab")
	m.Reset([]byte(strings.Repeat("a", 1000)))
	if _, ok := m.Find(0); ok {
		t.Error("it claims an answer")
	}
	if compile("(ab)+") != nil {
		t.Error("it takes a repeated group")
	}
}
