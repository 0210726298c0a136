package expr_test

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/sdk/column"
)

// everyCase returns the cases of both files, and a table with the columns of both.
func everyCase(t tester) (*column.Batch, []testCase) {
	table, cases := readCases(t, "spark.txt")
	beyond, more := readCases(t, "beyond_spark.txt")
	table = table.Slice(0, beyond.Len)
	table.Schema = arrow.NewSchema(slices.Concat(table.Schema.Fields(), beyond.Schema.Fields()), nil)
	table.Columns = append(table.Columns, beyond.Columns...)
	return table, append(cases, more...)
}

// behaves checks what must hold of any text at all.
func behaves(t tester, text string, b *column.Batch) {
	if lower := strings.ToLower(text); strings.Contains(lower, "pad") || strings.Contains(lower, "current_") {
		return // which may rightly take seconds, or give another answer each time
	}
	e, err := tryCheck(text, b.Schema)
	if err != nil {
		var mistake *expr.Error
		if !errors.As(err, &mistake) || mistake.Offset < 0 || mistake.Offset > len(text) {
			t.Fatalf("%s: %#v", text, err)
		}
		return
	}
	got := answer(t, e, b)
	if slices.Contains(rowByRow(e, b), "error") && !e.CanFail() {
		t.Fatalf("%s cannot fail, but gives %s", text, got)
	}
	back, err := tryCheck(e.String(), b.Schema)
	if err != nil && !strings.Contains(got, `"`) {
		return // folding has brought a constant that fails to light
	}
	if err != nil || answer(t, back, b) != got {
		t.Fatalf("%s gives %s, but as %s it differs (%v)", text, got, e, err)
	}
}

// Putting columns of every type and other cases in the place of a case's
// operands reaches combinations that nobody would write down.
func TestCasesInsideOneAnother(t *testing.T) {
	table, cases := everyCase(t)
	operand := regexp.MustCompile(`'[^']*'|[\w.]+\(?`)
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range 50 {
			behaves(t, operand.ReplaceAllStringFunc(cases[random.IntN(len(cases))].text, func(old string) string {
				if !table.Schema.HasField(old) && old[0] > '9' || random.IntN(3) == 0 {
					return old
				}
				if random.IntN(2) == 0 {
					return table.Schema.Field(random.IntN(len(table.Columns))).Name
				}
				return "(" + cases[random.IntN(len(cases))].text + ")"
			}), table)
		}
	})
}

func FuzzExpression(f *testing.F) {
	table, cases := everyCase(f)
	for _, c := range cases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) { behaves(t, text, table) })
}
