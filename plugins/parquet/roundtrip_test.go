package parquet_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
)

var simpleOps = []sdk.FilterOp{sdk.Equal, sdk.NotEqual, sdk.Less, sdk.LessOrEqual, sdk.Greater, sdk.GreaterOrEqual, sdk.In, sdk.NotIn, sdk.IsNull, sdk.IsNotNull, sdk.StartsWith, sdk.Contains}

// drawFilter draws a filter on the flat columns of b, mostly with values that occur in them.
func drawFilter(t *rapid.T, b *column.Batch, depth int) sdk.Filter {
	if depth > 0 && rapid.IntRange(0, 3).Draw(t, "compound") == 0 {
		op := rapid.SampledFrom([]sdk.FilterOp{sdk.And, sdk.Or}).Draw(t, "op")
		return sdk.Filter{Op: op, Operands: []sdk.Filter{drawFilter(t, b, depth-1), drawFilter(t, b, depth-1)}}
	}
	var flat []int
	for i, v := range b.Columns {
		if column.KindOf(v.Type) != column.Nested {
			flat = append(flat, i)
		}
	}
	at := rapid.SampledFrom(flat).Draw(t, "column")
	v, n := b.Columns[at], 1
	f := sdk.Filter{Op: rapid.SampledFrom(simpleOps).Draw(t, "op"), Column: b.Schema.Field(at).Name, Values: column.New(v.Type)}
	switch {
	case (f.Op == sdk.StartsWith || f.Op == sdk.Contains) && column.KindOf(v.Type) != column.Bytes:
		f.Op = sdk.Equal
	case f.Op == sdk.In || f.Op == sdk.NotIn:
		n = rapid.SampledFrom([]int{1, 3, 20, 100}).Draw(t, "values")
	}
	for range n {
		if row := rapid.IntRange(0, v.Len-1).Draw(t, "row"); !v.IsNull(row) {
			f.Values.Append(v.Slice(row, row+1).Plain(column.New(v.Type)))
		}
	}
	if f.Values.Valid = nil; f.Values.Len == 0 {
		f.Op = sdk.IsNull
	}
	return f
}

// checkFilters reads a file with drawn filters and columns, and compares the
// result with filtering its rows in memory.
func checkFilters(t *rapid.T, path string, rows *column.Batch) {
	task := where(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) sdk.Filter { return drawFilter(t, rows, 2) }), 1, 3).Draw(t, "filters")...)
	match, err := sdk.Filter{Op: sdk.And, Operands: task.Filters}.Matcher()
	must(t, err)
	passed := column.NewBatch(rows.Schema).Take(rows, match(rows).Rows(nil, rows.Len))
	var columns []any
	task.Columns = []string{}
	for i, f := range rows.Schema.Fields() {
		if rapid.IntRange(0, 3).Draw(t, "wanted") > 0 {
			task.Columns, columns = append(task.Columns, f.Name), append(columns, f.Name, passed.Columns[i])
		}
	}
	want := table(columns...)
	want.Len = passed.Len
	file := local(t, path)
	if rapid.Bool().Draw(t, "remote") {
		data, err := os.ReadFile(path)
		must(t, err)
		file, task.Memory = remote(data), rapid.SampledFrom([]int64{0, 30_000}).Draw(t, "memory")
	}
	same(t, read(t, task, file), want)
}

// stretch repeats the rows of b at random, in runs, so that pages and row groups differ.
func stretch(b *column.Batch, n int, random *rand.Rand) *column.Batch {
	var rows []int32
	for len(rows) < n {
		choices := random.Perm(b.Len)[:1+random.IntN(b.Len)]
		if random.IntN(2) == 0 {
			choices = choices[:1]
		}
		for range 1 + random.IntN(n) {
			rows = append(rows, int32(choices[random.IntN(len(choices))]))
		}
	}
	return column.NewBatch(b.Schema).Take(b, rows[:n])
}

func TestWrittenRowsReadBackUnderAnyFilter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.parquet")
	rapid.Check(t, func(t *rapid.T) {
		fields := []arrow.Field{column.Field("flat", columntest.DrawType(t, 0))}
		for i := range rapid.IntRange(0, 3).Draw(t, "columns") {
			fields = append(fields, column.Field(fmt.Sprint("c", i), columntest.DrawType(t, 3)))
		}
		first := columntest.DrawBatch(t, arrow.NewSchema(fields, nil), rapid.IntRange(1, 30).Draw(t, "rows"))
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		second := stretch(first, rapid.SampledFrom([]int{1, 70, 700, 3000, 55_000}).Draw(t, "more"), random)
		batches := []*column.Batch{first, second}
		ids, rows := column.New(arrow.PrimitiveTypes.Int64), (*column.Batch)(nil)
		for _, b := range batches {
			for range b.Len {
				column.Extend[int64](ids, 1)[0] = int64(ids.Len)
			}
			b.Schema = arrow.NewSchema(append(slices.Clone(fields), column.Field("id", ids.Type)), nil)
			b.Columns = append(b.Columns, ids.Slice(ids.Len-b.Len, ids.Len).Clone())
		}
		rows = first.Clone()
		rows.Append(second)
		options := sdk.Options{
			"compression":    rapid.SampledFrom([]string{"snappy", "zstd", "none", "lz4_raw", "gzip"}).Draw(t, "codec"),
			"delta":          fmt.Sprint(rapid.Bool().Draw(t, "delta")),
			"row_group_rows": fmt.Sprint(rows.Len/rapid.SampledFrom([]int{1, 1, 2, 9}).Draw(t, "groups") + 1),
		}
		must(t, os.WriteFile(path, encode(t, options, batches...), 0o600))
		same(t, read(t, sdk.Task{}, local(t, path)), rows)
		for range 3 {
			checkFilters(t, path, rows)
		}
	})
}

func TestFiltersOnOtherWritersFiles(t *testing.T) {
	contents := map[string]*column.Batch{}
	var paths []string
	for _, path := range referenceFiles(t) {
		rows := read(t, sdk.Task{}, local(t, path))
		if rows.Len > 0 && slices.ContainsFunc(rows.Columns, func(v *column.Vector) bool { return column.KindOf(v.Type) != column.Nested }) {
			contents[path], paths = rows, append(paths, path)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 8 {
			path := rapid.SampledFrom(paths).Draw(t, "path")
			checkFilters(t, path, contents[path])
		}
	})
}
