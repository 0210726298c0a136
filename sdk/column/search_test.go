package column_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/internal/fenced"
	"github.com/headwater/headwater/sdk/column"
)

func TestOccurrencesAreThoseOfEachRowAlone(t *testing.T) {
	text := func(least, most int) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.SampledFrom([]rune("aaab")), least, most, -1)
	}
	rapid.Check(t, func(t *rapid.T) {
		needle := rapid.OneOf(text(1, 4), rapid.Just(strings.Repeat("ab", 40))).Draw(t, "needle")
		rows := rapid.SliceOfN(rapid.OneOf(text(0, 40), rapid.Just(needle+needle[1:]+needle)), 1, 400).Draw(t, "rows")
		v := column.New(arrow.BinaryTypes.String)
		for _, s := range rows {
			v.AppendString(s)
		}
		v, rows = fenced.Vector(t, v.Slice(1, v.Len)), rows[1:]
		var got, want [][2]int
		for row, at := range v.Occurrences([]byte(needle)) {
			got = append(got, [2]int{row, at - int(v.Offsets[row])})
		}
		passes := column.Containing([]byte(needle), nil)(nil, v)
		starts := column.HasPrefix([]byte(needle), nil)(nil, v)
		for row, s := range rows {
			if starts.Get(row) != strings.HasPrefix(s, needle) {
				t.Fatalf("row %d, %q: HasPrefix gives %v", row, s, starts.Get(row))
			}
			if passes.Get(row) != strings.Contains(s, needle) {
				t.Fatalf("row %d, %q: Containing gives %v", row, s, passes.Get(row))
			}
			for at := 0; strings.Contains(s[at:], needle); at += len(needle) {
				at += strings.Index(s[at:], needle)
				want = append(want, [2]int{row, at})
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
