package expr_test

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/sqltext"
)

func schemaOf(t tester, text string) *arrow.Schema {
	schema, err := sqltext.ParseSchema(text)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return schema
}

func TestEncodingsAndBatchSplitsChangeNothing(t *testing.T) {
	table, cases := readCases(t, "spark.txt")
	rapid.Check(t, func(t *rapid.T) {
		first := columntest.DrawBatch(t, table.Schema, rapid.IntRange(1, 20).Draw(t, "rows"))
		second := columntest.DrawBatch(t, table.Schema, 12)
		for range 30 {
			c := cases[rapid.Uint32().Draw(t, "case")*2654435761%uint32(len(cases))]
			e, err := tryCheck(c.text, table.Schema)
			if err != nil {
				continue
			}
			program := expr.Compile([]*expr.Expr{e}, table.Schema)
			for _, b := range []*column.Batch{first, second, second.Slice(0, 0), first} {
				plain := &column.Batch{Schema: b.Schema, Len: b.Len}
				for _, v := range b.Columns {
					plain.Columns = append(plain.Columns, v.Plain(column.New(v.Type)))
				}
				want := rowByRow(e, plain)
				got, err := program.Eval(b)
				if (err != nil) != slices.Contains(want, "error") || err != nil && !e.CanFail() {
					t.Fatalf("%s: got %v, want %v; CanFail is %v", e, err, want, e.CanFail())
				}
				if err == nil && !slices.Equal(texts(got[0].Clone()), want) {
					t.Fatalf("%s: got %v, want %v", e, texts(got[0]), want)
				}
			}
		}
	})
}

const conditionSchema = "i int, l bigint, p decimal(15,2), f float, s string, b boolean, d date, t timestamp(3)"

func drawCondition(t *rapid.T, depth int) string {
	one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	number := func() string { return one("0", "1", "-2", "1.5", "-0.015", "0.01", "5000000000", "0.5D", "NULL") }
	numeric, comparison := one("i", "l", "p", "f"), one(" = ", " <> ", " < ", " <= ", " > ", " >= ", " <=> ")
	switch shape := rapid.IntRange(0, 5+5*min(depth, 1)).Draw(t, "shape"); shape {
	case 0:
		return numeric + comparison + number()
	case 1:
		return number() + comparison + numeric
	case 2:
		return numeric + one(" IN (", " NOT IN (") + number() + ", " + number() + ")"
	case 3:
		return one("b", "b IS NOT TRUE", "s IS NULL", "i IS NOT NULL", "s LIKE 'a%'", "s LIKE 'ab'", "s LIKE '%b%'", "startswith(s, 'e')", "coalesce(i, 0) = 0", "i % 2 = 0")
	case 4:
		return one("d", "t") + comparison + one("'1970-01-02'", "DATE '1970-01-01'", "TIMESTAMP '1970-01-01 00:00:00.0015'")
	case 5:
		return "s" + comparison + one("'a'", "''", "'é'")
	case 6:
		return "NOT (" + drawCondition(t, depth-1) + ")"
	case 7:
		shared := drawCondition(t, 0)
		return "(" + shared + " AND " + drawCondition(t, depth-1) + " OR " + drawCondition(t, depth-1) + " AND " + shared + ")"
	}
	return "(" + drawCondition(t, depth-1) + one(" AND ", " OR ") + drawCondition(t, depth-1) + ")"
}

func trueRows(t tester, e *expr.Expr, b *column.Batch) (rows []int32) {
	v, err := eval(e, b)
	if err != nil {
		t.Fatalf("%v", err)
	}
	for i := range v.Len {
		if !v.IsNull(i) && v.Bool(i) {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

func TestWhatIsDerivedFromAConditionAgreesWithIt(t *testing.T) {
	schema := schemaOf(t, conditionSchema)
	has := func(name string) bool { return strings.ContainsAny(name, "isbp") }
	rapid.Check(t, func(t *rapid.T) {
		b := columntest.DrawBatch(t, schema, 40)
		for i := range b.Len { // so that both fit a timestamp
			column.Values[int32](b.Columns[6])[i] %= 1e6
			column.Values[int64](b.Columns[7])[i] %= 1e15
		}
		for range 10 {
			e := check(t, drawCondition(t, 3), schema)
			want := trueRows(t, e, b)
			same := func(what string, got []int32) {
				if !slices.Equal(got, want) {
					t.Fatalf("%s of %s: got %v, want %v", what, e, got, want)
				}
			}
			selected, _ := expr.CompileFilter(e, schema).Select(b)
			same("Select", selected)
			same("Conjuncts", trueRows(t, expr.And(expr.Conjuncts(e)...), b))
			same("String", trueRows(t, check(t, e.String(), schema), b))
			if filter, ok := expr.ToFilter(e); ok {
				match, _ := filter.Matcher()
				same("ToFilter", match(b).Rows(nil, b.Len))
			}
			same("Implied", trueRows(t, expr.And(expr.Implied(e, has), e), b))
			nulled := e.Substitute(func(name string) *expr.Expr {
				if !has(name) {
					return nil
				}
				return check(t, "NULL::"+sqltext.TypeName(schema.Field(schema.FieldIndices(name)[0]).Type), schema)
			})
			if rows := trueRows(t, nulled, b); len(rows) > 0 && e.RejectsNulls(has) {
				t.Fatalf("%s is true of nulls in rows %v", e, rows)
			}
		}
	})
}

func TestNarrowingALiteralKeepsTheComparison(t *testing.T) {
	schema := schemaOf(t, conditionSchema)
	rapid.Check(t, func(t *rapid.T) {
		b := columntest.DrawBatch(t, schema, 20)
		for _, name := range []string{"i", "p", "f"} {
			test := rapid.StringMatching(`(=|<>|<|<=|>|>=) -?[012]\.(0|5|01|015|005)D?`).Draw(t, "test")
			op, literal, _ := strings.Cut(test, " ")
			hidden := name + " " + op + " if(b, " + literal + ", " + literal + ")"
			if got, want := trueRows(t, check(t, name+test, schema), b), trueRows(t, check(t, hidden, schema), b); !slices.Equal(got, want) {
				t.Fatalf("%s: got %v, want %v", name+test, got, want)
			}
		}
	})
}

func drawDecimals(t *rapid.T, n int) (*column.Vector, []*big.Rat) {
	precision := rapid.SampledFrom([]int32{3, 15, 18, 19, 25, 38}).Draw(t, "precision")
	scale := rapid.Int32Range(0, precision).Draw(t, "scale")
	v, exact := column.New(&arrow.Decimal128Type{Precision: precision, Scale: scale}), make([]*big.Rat, n)
	digits := rapid.IntRange(1, int(precision)).Draw(t, "digits")
	for i := range exact {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("905148")), 1, digits, -1).Draw(t, "value")
		x, _ := new(big.Int).SetString(rapid.SampledFrom([]string{"", "-"}).Draw(t, "sign")+text, 10)
		column.Extend[decimal128.Num](v, 1)[0] = decimal128.FromBigInt(x)
		exact[i] = new(big.Rat).SetFrac(x, decimal128.GetScaleMultiplier(int(scale)).BigInt())
	}
	return v, exact
}

func TestDecimalsAgreeWithBigRationals(t *testing.T) {
	operations := map[string]func(z, x, y *big.Rat) *big.Rat{
		"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo,
		"%": func(z, x, y *big.Rat) *big.Rat {
			z.Quo(x, y)
			return z.Sub(x, z.Mul(y, z.SetInt(new(big.Int).Quo(z.Num(), z.Denom()))))
		},
	}
	rapid.Check(t, func(t *rapid.T) {
		a, x := drawDecimals(t, 9)
		b, y := drawDecimals(t, 9)
		batch := &column.Batch{Schema: arrow.NewSchema([]arrow.Field{column.Field("a", a.Type), column.Field("b", b.Type)}, nil), Len: 9, Columns: []*column.Vector{a, b}}
		places := rapid.IntRange(0, int(a.Type.(*arrow.Decimal128Type).Scale)).Draw(t, "places")
		for i, got := range rowByRow(check(t, "round(a + 0, "+strconv.Itoa(places)+")", batch.Schema), batch) {
			want, _ := new(big.Rat).SetString(x[i].FloatString(places))
			if a.Type.(*arrow.Decimal128Type).Precision < 38 && got != `"`+want.FloatString(places)+`"` {
				t.Fatalf("%s to %d places: got %s", texts(a)[i], places, got)
			}
		}
		for op, name := range map[string]string{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "mod"} {
			v, err := eval(check(t, "try_"+name+"(a, b)", batch.Schema), batch)
			if err != nil {
				t.Fatalf("%v", err)
			}
			of := v.Type.(*arrow.Decimal128Type)
			for i, got := range texts(v) {
				want := "NULL"
				if y[i].Sign() != 0 || op != "/" && op != "%" {
					rounded, _ := new(big.Rat).SetString(operations[op](new(big.Rat), x[i], y[i]).FloatString(int(of.Scale)))
					if text := rounded.FloatString(int(of.Scale)); len(strings.TrimLeft(strings.ReplaceAll(text, ".", ""), "-0")) <= int(of.Precision) {
						want = `"` + text + `"`
					}
				}
				if got != want {
					t.Fatalf("%s %s %s as %s: got %s, want %s", texts(a)[i], op, texts(b)[i], of, got, want)
				}
			}
		}
	})
}

func TestPatternsAgreeWithRegexp(t *testing.T) {
	schema := schemaOf(t, "s string")
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("ab  \tZé,")), 0, 150, -1), 1, 30).Draw(t, "lines")
		b := column.NewBatch(schema)
		for _, line := range append([]string{"skipped "}, lines...) {
			b.Columns[0].AppendString(line)
		}
		b.Columns[0], b.Len = b.Columns[0].Slice(1, len(lines)+1), len(lines)
		agree := func(text string, want func(line string) string) {
			v, err := eval(check(t, text, schema), b)
			if err != nil {
				t.Fatalf("%v", err)
			}
			for i, got := range texts(v) {
				if got != `"`+want(lines[i])+`"` {
					t.Fatalf("%s of %q: got %q, want %q", text, lines[i], got, want(lines[i]))
				}
			}
		}
		for _, pattern := range []string{" ", `\s+`, `[ ,]`, `\W+`, `[^a]`, " +", "é", "ab", ".+?", "(?i)z", `a\s+b?`} {
			re := regexp.MustCompile(pattern)
			agree("split(s, '"+pattern+"')", func(line string) string { return "[" + strings.Join(re.Split(line, -1), ", ") + "]" })
			agree("regexp_replace(s, '"+pattern+"', '<$0>')", func(line string) string { return re.ReplaceAllString(line, "<$0>") })
		}
		agree(`regexp_replace(s, 'a*|\bZ', '-')`, func(line string) string { return regexp.MustCompile(`a*|\bZ`).ReplaceAllString(line, "-") })
		agree("lower(s)", strings.ToLower)
		agree("upper(replace(s, 'é'))", func(line string) string { return strings.ToUpper(strings.ReplaceAll(line, "é", "")) })
		like := rapid.StringMatching(`%?[ab é]{0,3}%?[ab_]{0,2}%?`).Draw(t, "like")
		re := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(like) + "$")
		agree("s LIKE '"+like+"'", func(line string) string { return map[bool]string{true: "true", false: "false"}[re.MatchString(line)] })
	})
}
