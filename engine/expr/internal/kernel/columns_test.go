package kernel

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/fenced"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

var (
	int32Type = arrow.PrimitiveTypes.Int32
	lengths   = []int{1, 2, 31, 64, 250}
)

func drawText(r *rand.Rand, alphabet string, most int) string {
	letters := []rune(alphabet)
	s := make([]rune, r.IntN(most+1))
	for i := range s {
		s[i] = letters[r.IntN(len(letters))]
	}
	return string(s)
}

// drawTexts returns n rows, perhaps with nulls, as a dictionary, or from the middle of their buffers.
func drawTexts(t *testing.T, r *rand.Rand, n int) *column.Vector {
	v, skip, alphabet := column.New(text), 3*r.IntN(2), []string{"aaab", "ab \x00", "aabé"}[r.IntN(3)]
	for most := []int{0, 3, 12, 90}[r.IntN(4)]; v.Len < n+2*skip; {
		v.AppendString(drawText(r, alphabet, most))
	}
	if r.IntN(4) == 0 {
		dictionary := v.Slice(skip, skip+1+r.IntN(v.Len-skip))
		v = drawInts(v.Len, func() int32 { return r.Int32N(int32(dictionary.Len)) })
		v.Type, v.Dict = text, dictionary
	}
	for range r.IntN(2) * n / 4 {
		v.SetNull(r.IntN(v.Len))
	}
	return fenced.Vector(t, v.Slice(skip, skip+n))
}

func drawInts(n int, draw func() int32) *column.Vector {
	v := column.New(int32Type)
	for range n {
		column.Extend[int32](v, 1)[0] = draw()
	}
	return v
}

func scalar(s string) *column.Vector {
	v := column.New(text)
	v.AppendString(s)
	return v
}

func intAt(v *column.Vector, row int) int { return int(column.Values[int32](v)[row%v.Len]) }

// A textCase is a function of a string, its other arguments, and what it gives for a row, as text.
type textCase struct {
	call *Call
	args []*column.Vector
	want func(s string, row int) string
}

func matchCase(compile func(string) (Matcher, error), pattern, asRegexp string) textCase {
	re := regexp.MustCompile(asRegexp)
	return textCase{Strict(Match(compile), arrow.FixedWidthTypes.Boolean), []*column.Vector{scalar(pattern)}, func(s string, _ int) string {
		return map[bool]string{true: "true", false: "false"}[re.MatchString(s)]
	}}
}

var textCases = map[string]func(r *rand.Rand, n int) textCase{
	"replace": func(r *rand.Rand, _ int) textCase {
		old, with := drawText(r, "aab", 3), drawText(r, "abé", 4)
		return textCase{Strict(Replace, text), []*column.Vector{scalar(old), scalar(with)}, func(s string, _ int) string {
			if old == "" {
				return s
			}
			return strings.ReplaceAll(s, old, with)
		}}
	},
	"substr": func(r *rand.Rand, n int) textCase {
		number := func() int32 {
			return []int32{r.Int32N(21) - 10, r.Int32N(60), math.MinInt32, math.MaxInt32}[r.IntN(10)%7%4]
		}
		positions, counts := drawInts(max(n*r.IntN(2), 1), number), drawInts(max(n*r.IntN(2), 1), number)
		return textCase{Strict(Substring(), text), []*column.Vector{positions, counts}, func(s string, row int) (part string) {
			letters, first := []rune(s), max(intAt(positions, row)-1, 0)
			if intAt(positions, row) < 0 {
				first = len(letters) + intAt(positions, row)
			}
			for i, letter := range letters {
				if i >= first && i < first+intAt(counts, row) {
					part += string(letter)
				}
			}
			return part
		}}
	},
	"upper": func(*rand.Rand, int) textCase {
		return textCase{Strict(ChangeCase(true), text), nil, func(s string, _ int) string { return strings.ToUpper(s) }}
	},
	"split": func(r *rand.Rand, _ int) textCase {
		re := regexp.MustCompile([]string{"b", "a+", "[^a]+", "[b ]"}[r.IntN(4)])
		args := []*column.Vector{scalar(re.String()), drawInts(1, func() int32 { return -1 })}
		return textCase{Strict(Split(), arrow.ListOf(text)), args, func(s string, _ int) string { return "[" + re.ReplaceAllString(s, ", ") + "]" }}
	},
	"startswith": func(r *rand.Rand, _ int) textCase {
		prefix := drawText(r, "aaaaab\x00", 10)
		return matchCase(Prefix, prefix, "^"+prefix)
	},
	"contains": func(r *rand.Rand, _ int) textCase {
		needle := drawText(r, "aab", 5)
		return matchCase(Containing, needle, needle)
	},
	"like": func(r *rand.Rand, _ int) textCase {
		pattern := drawText(r, "aaab%%_", 6)
		return matchCase(Like, pattern, "^"+strings.NewReplacer("%", ".*", "_", ".").Replace(pattern)+"$")
	},
	"rlike": func(r *rand.Rand, _ int) textCase {
		pattern := []string{"", "^"}[r.IntN(2)] + drawText(r, "aab", 3) + []string{"b*", "(a|bb)", "é", "$", ".?ab"}[r.IntN(5)] + drawText(r, "ab", 2)
		return matchCase(Regexp, pattern, pattern)
	},
}

func TestTextFunctionsAgreeWithRowByRow(t *testing.T) {
	for name, draw := range textCases {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(150) {
				r := rand.New(rand.NewPCG(seed, 0))
				n := lengths[r.IntN(len(lengths))]
				c := draw(r, n)
				for range 2 { // the second in the buffers of the first
					v := drawTexts(t, r, n)
					out := c.call.Run(n, append([]*column.Vector{v}, c.args...)...)
					for i, format := 0, sqltext.Formatter(out); i < n; i++ {
						if want := c.want(string(v.Bytes(i)), i); out.IsNull(i) != v.IsNull(i) || !v.IsNull(i) && string(format(nil, i)) != want {
							t.Fatalf("seed %d, row %d, %q: got %q, want %q", seed, i, v.Bytes(i), format(nil, i), want)
						}
					}
				}
			}
		})
	}
}

func TestIntArithmeticFailsJustTheRowsThatOverflow(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		n, op := lengths[r.IntN(len(lengths))], Operator(r.IntN(3))
		operand := func(n int) *column.Vector {
			edge := int64(1) << []int{0, 1, 15, 16, 29, 30, 31}[r.IntN(7)]
			return drawInts(n, func() int32 { return int32([]int64{-edge, edge - 1, -1, 0}[r.IntN(4)]) })
		}
		a, b := operand(n), operand(max(n*r.IntN(2), 1))
		if r.IntN(2) == 0 {
			a, b = b, a
		}
		call := Strict(Arithmetic(op, int32Type), int32Type)
		out := call.Run(n, a, b)
		for i := range n {
			x, y := intAt(a, i), intAt(b, i)
			want := []int{x + y, x - y, x * y}[op]
			if failed := len(call.Failed) > 0 && call.Failed.Get(i); failed != (want != int(int32(want))) || !failed && intAt(out, i) != want {
				t.Fatalf("%d and %d under operator %d: got %d, failed %t", x, y, op, intAt(out, i), failed)
			}
		}
	}
}

func TestRememberedDatePartsAreRight(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, part := range []func(int32) int{Year, Weekday, LastDay} {
		call := Strict(OfDate(part), int32Type)
		for _, n := range []int{40, 1500, 1500, 1, 1500} {
			middle := []int32{0, 1 << 15, 9000, -800_000}[r.IntN(4)]
			days := drawInts(n, func() int32 { return middle + r.Int32N(100) - 50 })
			for i, got := range column.Values[int32](call.Run(n, days)) {
				if day := int32(intAt(days, i)); int(got) != part(day) {
					t.Fatalf("day %d: got %d, want %d", day, got, part(day))
				}
			}
		}
	}
}
