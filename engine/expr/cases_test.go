package expr_test

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// tester is what the testing and rapid packages have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func tryCheck(text string, schema *arrow.Schema) (*expr.Expr, error) {
	e, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	return expr.Check(e, schema)
}

func check(t tester, text string, schema *arrow.Schema) *expr.Expr {
	t.Helper()
	e, err := tryCheck(text, schema)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

func eval(e *expr.Expr, b *column.Batch) (*column.Vector, error) {
	results, err := expr.Compile([]*expr.Expr{e}, b.Schema).Eval(b)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

func texts(v *column.Vector) []string {
	all := make([]string, v.Len)
	for i := range all {
		if all[i] = "NULL"; !v.IsNull(i) {
			all[i] = `"` + string(sqltext.Formatter(v)(nil, i)) + `"`
		}
	}
	return all
}

// rowByRow evaluates each row by itself.
func rowByRow(e *expr.Expr, b *column.Batch) []string {
	program, values := expr.Compile([]*expr.Expr{e}, b.Schema), make([]string, b.Len)
	for i := range values {
		if results, err := program.Eval(b.Slice(i, i+1)); sdk.IsPermanent(err) {
			values[i] = "error"
		} else {
			values[i] = texts(results[0])[0]
		}
	}
	return values
}

// answer is in the form of the case files. It checks that the whole batch gives what its rows do.
func answer(t tester, e *expr.Expr, b *column.Batch) string {
	t.Helper()
	values := rowByRow(e, b)
	v, err := eval(e, b)
	if (err != nil) != slices.Contains(values, "error") || err == nil && !slices.Equal(texts(v), values) {
		t.Fatalf("%s: row by row %v, but at once %v, %v", e, values, v, err)
	}
	if len(slices.Compact(slices.Clone(values))) == 1 {
		values = values[:1]
	}
	if slices.Equal(values, []string{"error"}) {
		return "error"
	}
	return sqltext.TypeName(e.Type()) + ": " + strings.Join(values, " | ")
}

type testCase struct{ text, want string }

func readCases(t tester, name string) (table *column.Batch, cases []testCase) {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatalf("%v", err)
	}
	var fields []arrow.Field
	table = &column.Batch{}
	nothing := &column.Batch{Schema: arrow.NewSchema(nil, nil), Len: 1}
	for line := range strings.SplitSeq(string(data), "\n") {
		switch {
		case line == "" || line[0] == '#':
		case line[0] == '\t':
			cases[len(cases)-1].want = line[1:]
		case strings.HasPrefix(line, "column "):
			head, values, _ := strings.Cut(line, " = ")
			words := strings.SplitN(head, " ", 3)
			v := column.New(check(t, "NULL::"+words[2], nothing.Schema).Type())
			for value := range strings.SplitSeq(values, " | ") {
				row, _ := eval(check(t, fmt.Sprintf("CAST(%s AS %s)", value, words[2]), nothing.Schema), nothing)
				v.Append(row)
			}
			fields, table.Columns, table.Len = append(fields, column.Field(words[1], v.Type)), append(table.Columns, v), v.Len
		default:
			cases = append(cases, testCase{text: line})
		}
	}
	table.Schema = arrow.NewSchema(fields, nil)
	return table, cases
}

func throughGob[T any](t tester, value T) (back T) {
	var buffer bytes.Buffer
	if err := gob.NewEncoder(&buffer).Encode(value); err != nil {
		t.Fatalf("%v", err)
	}
	if err := gob.NewDecoder(&buffer).Decode(&back); err != nil {
		t.Fatalf("%v", err)
	}
	return back
}

func TestCases(t *testing.T) {
	for _, name := range []string{"spark.txt", "beyond_spark.txt"} {
		table, cases := readCases(t, name)
		for _, c := range cases {
			t.Run(c.text, func(t *testing.T) {
				e, err := tryCheck(c.text, table.Schema)
				if err != nil {
					// Spark finds some mistakes only at the first row that is not null.
					if !strings.Contains(c.want, "error") || strings.Contains(c.want, `"`) {
						t.Errorf("got %v, want %s", err, c.want)
					}
					return
				}
				parsed, _ := expr.Parse(c.text)
				late, _ := expr.Check(throughGob(t, parsed), table.Schema)
				forms := []*expr.Expr{e, late, throughGob(t, e), check(t, e.String(), table.Schema), check(t, parsed.String(), table.Schema)}
				for i, form := range forms {
					if got := answer(t, form, table); got != c.want {
						t.Fatalf("form %d, %s\n got %s\nwant %s", i, form, got, c.want)
					}
				}
			})
		}
	}
}
