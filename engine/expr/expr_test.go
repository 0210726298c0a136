package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/sqltext"
)

func Example() {
	schema, _ := sqltext.ParseSchema("price DECIMAL(15,2), placed DATE")
	parsed, _ := expr.Parse("Price * 2 > 10 AND placed >= DATE '2024-03-01' - INTERVAL 1 DAY")
	checked, _ := expr.CheckCondition(parsed, schema)
	for _, part := range expr.Conjuncts(checked) {
		_, pushable := expr.ToFilter(part)
		fmt.Println(part, pushable)
	}
	// Output:
	// price * 2 > 10 false
	// placed >= DATE '2024-02-29' true
}

func TestMistakesGiveTheirPlaceAndCause(t *testing.T) {
	schema := schemaOf(t, "price int, name string, ab int, AB int, `unit price` int")
	for _, c := range []struct{ text, at, want string }{
		{"1 + prise", "prise", "did you mean price?"},
		{"unit > 1", "unit", "did you mean `unit price`?"},
		{"1 + Ab", "Ab", "ambiguous"},
		{"1 + lenght(name)", "lenght", "did you mean length?"},
		{"name + name", "+", "use || to join"},
		{"price > DATE '2024-01-01'", ">", "cannot compare price (int)"},
		{"price > 'many'", "'many'", "malformed value"},
		{"name = 'open", "'open", "never closed"},
		{"name = ‘x’", "‘", "straight quote"},
		{"price > 1 && true", "&&", "write AND"},
		{"substr(name", "", "expected )"},
		{"1 + sum(price)", "sum", "not allowed here"},
		{"CAST(price AS strng)", "strng", "did you mean string?"},
		{"name RLIKE '(?=x)'", "'(", "RE2"},
		{"date_format(name, 'YYYY')", "'Y", "unknown field YYYY"},
		{strings.Repeat("(", 5000), strings.Repeat("(", 4000), "levels deep"},
		{strings.Repeat(" ", 1<<20+1), " ", "longer than the limit of 1048576 bytes"},
		{strings.Repeat("price+", 1000) + "1", "+1", "limit of 1000 levels"},
		{"price IN (" + strings.Repeat("1,", 200_000) + "1)", "IN", "limit of 200000 parts"},
	} {
		_, err := tryCheck(c.text, schema)
		var mistake *expr.Error
		if !errors.As(err, &mistake) || !strings.Contains(mistake.Message, c.want) || !strings.HasPrefix(c.text[mistake.Offset:], c.at) {
			t.Errorf("%.40s: got %#v, want %s at %.10s", c.text, err, c.want, c.at)
		}
	}
}

func TestRepeatedPartsCannotExplode(t *testing.T) {
	schema := schemaOf(t, "b boolean")
	for _, suffix := range []string{" BETWEEN false AND true)", " IN (b, b))"} {
		if _, err := tryCheck(strings.Repeat("(", 100)+"b"+strings.Repeat(suffix, 100), schema); err == nil || !strings.Contains(err.Error(), "parts") {
			t.Errorf("%s: got %v", suffix, err)
		}
	}
	check(t, "b"+strings.Repeat(" OR NOT b", 5000), schema)
}

func TestAFailureShowsTheValue(t *testing.T) {
	table, _ := readCases(t, "spark.txt")
	for text, want := range map[string]string{
		"1 + i / z":      "division by zero in i / z, where i is -3 and z is 0; use try_divide to get null instead",
		"CAST(n AS int)": "malformed value in CAST(n AS int), where n is '1.5'; use TRY_CAST to get null instead",
		"n > 1":          "malformed value in CAST(n AS bigint), where n is '1.5'; use TRY_CAST to get null instead",
	} {
		if _, err := eval(check(t, text, table.Schema), table); !sdk.IsPermanent(err) || err.Error() != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAFilterGuardsWhatFollowsIt(t *testing.T) {
	table, _ := readCases(t, "spark.txt")
	rows, err := expr.CompileFilter(check(t, "s IS NOT NULL AND i > 0 AND i / z > 1", table.Schema), table.Schema).Select(table)
	if err != nil || !slices.Equal(rows, []int32{0}) {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestNamesAndSortKeys(t *testing.T) {
	schema := schemaOf(t, "Price int, r struct<u:int>")
	for text, want := range map[string]string{"price": "Price", "r.U": "u", "CAST(price AS string)": "Price", "nvl(price,1+1)": "nvl(price, 1 + 1)"} {
		if got := check(t, text, schema).DefaultName(); got != want {
			t.Errorf("%s is named %s", text, got)
		}
	}
	if named, err := expr.ParseNamed("price + 1 as `the end`"); err != nil || named.Name != "the end" {
		t.Errorf("got %v, %v", named, err)
	}
	for text, want := range map[string][2]bool{"a": {false, true}, "a DESC": {true, false}, "a desc nulls first": {true, true}, "a NULLS LAST": {false, false}} {
		if key, err := expr.ParseSortKey(text); err != nil || [2]bool{key.Descending, key.NullsFirst} != want {
			t.Errorf("%s: got %v, %v", text, key, err)
		}
	}
}

func TestCommonConditionsReachTheSource(t *testing.T) {
	schema := schemaOf(t, conditionSchema)
	for _, text := range []string{
		"i < 5L", "p BETWEEN 0.06 - 0.01 AND 0.07", "24 > p", "p < 0.055", "d <= DATE '1998-12-01' - INTERVAL '90' DAY", "d > '2024-01-01'",
		"t >= TIMESTAMP '2024-01-01 00:00:00'", "t < DATE '2024-01-01'", "l NOT IN (1, 2)", "i IN (1L, 2L)", "s LIKE 'x%'", "NOT b", "NOT (i = 1 OR s IS NULL)",
	} {
		if e := check(t, text, schema); e.CanFail() {
			t.Errorf("%s can fail", e)
		} else if _, ok := expr.ToFilter(e); !ok {
			t.Errorf("%s is no filter", e)
		}
	}
	e := check(t, "i = l AND s = 'a' AND p < 1 OR i = l AND s = 'b' AND p < 2", schema)
	if got := fmt.Sprint(expr.Conjuncts(e), expr.Implied(e, func(name string) bool { return name == "s" })); got != "[i = l s = 'a' AND p < 1 OR s = 'b' AND p < 2] s = 'a' OR s = 'b'" {
		t.Errorf("got %s", got)
	}
}

func TestAggregatesAreSharedAndAveragesDivide(t *testing.T) {
	schema := schemaOf(t, conditionSchema)
	keys := []expr.Named{{Name: "y", Expr: check(t, "year(d)", schema)}}
	outputs := func(texts ...string) (all []*expr.Expr) {
		for _, text := range texts {
			e, _ := expr.Parse(text)
			all = append(all, e)
		}
		return all
	}
	results, aggregates, err := expr.CheckAggregates(outputs("sum(p)", "avg(P)", "count(1) + y + year(d)", "count(*)"), keys, schema)
	if err != nil {
		t.Fatal(err)
	}
	fields := []arrow.Field{column.Field("y", keys[0].Expr.Type())}
	for _, a := range throughGob(t, aggregates) {
		fields = append(fields, column.Field(a.Name, a.Type))
	}
	groups := &column.Batch{Schema: arrow.NewSchema(fields, nil), Len: 2}
	if want := schemaOf(t, "y int, `sum(p)` decimal(25,2), `count(p)` bigint, `count(*)` bigint"); !groups.Schema.Equal(want) {
		t.Fatalf("got %v", groups.Schema)
	}
	for i, values := range []string{`[1, 2]`, `["2.00", null]`, `[3, 0]`, `[3, 1]`} {
		groups.Columns = append(groups.Columns, columntest.Vector(fields[i].Type, values))
	}
	for i, want := range []string{`sum(p) decimal(25,2): "2.00" | NULL`, `avg(P) decimal(19,6): "0.666667" | NULL`, `count(1) + y + year(d) bigint: "5"`} {
		if got := results[i].DefaultName() + " " + answer(t, results[i], groups); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	_, aggregates, err = expr.CheckAggregates(outputs("count(*) FILTER (WHERE b)", "count_if(b)", "avg(DISTINCT i)", "collect_set(s)"), nil, schema)
	var names []string
	for _, a := range aggregates {
		names = append(names, a.Name)
	}
	if want := []string{"count(CASE WHEN b THEN true END)", "sum(DISTINCT i)", "count(DISTINCT i)", "collect_list(DISTINCT s)"}; !slices.Equal(names, want) {
		t.Errorf("got %q, %v", names, err)
	}
	for text, want := range map[string]string{"i + sum(i)": "neither a key", "sum(max(i))": "not allowed here", "sum(d)": "needs a number"} {
		if _, _, err := expr.CheckAggregates(outputs(text), keys, schema); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestDatesOfALargeBatch(t *testing.T) {
	b := benchBatch(t)
	e := check(t, "year(d - 5000) * 100 + weekday(d)", b.Schema)
	if v, err := eval(e, b); err != nil || !slices.Equal(texts(v), rowByRow(e, b)) {
		t.Errorf("the batch differs from its rows: %v", err)
	}
}
