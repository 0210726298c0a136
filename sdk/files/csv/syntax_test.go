package csv

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestParityAgreesWithTheDefinition(t *testing.T) {
	pieces := []string{"a", "some longer text", ",", ",", "\n", "\r\n", `"`, `,"x,y",`, `,"x""` + "\n" + `",`, `,"",`}
	rapid.Check(t, func(t *rapid.T) {
		var text []byte
		for _, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(t, "pieces") {
			text = append(text, piece...)
		}
		text = append(text, '\n')
		inside := rapid.Bool().Draw(t, "inside")
		l := lexer{dialect: dialect{delimiter: ',', quote: '"'}}
		gotInside, gotBad := l.mark(text, inside)
		separators, endings := slices.Clone(l.separators), slices.Clone(l.endings)
		wantInside, wantBad := l.markByByte(text, inside)
		if gotInside != wantInside || gotBad != wantBad || !slices.Equal(separators, l.separators) || !slices.Equal(endings, l.endings) {
			t.Fatalf("%q is lexed in two ways", text)
		}
	})
}
