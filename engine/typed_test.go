package engine_test

import (
	"errors"
	"iter"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/headwater/headwater/engine"
)

func sortedPairs[K, V any](t *testing.T, d engine.Dataset[engine.Pair[K, V]]) []engine.Pair[K, V] {
	t.Helper()
	return must(engine.SortByKey(d).Collect(t.Context()))(t)
}

func TestPairOperators(t *testing.T) {
	type cell struct {
		Row  string
		Path []int
	}
	type mean struct{ sum, count int }
	r, a, b, c := newRig(t, engine.Options{}), cell{"a", []int{1}}, cell{"a", []int{1, 2}}, cell{"b", []int{}}
	left := engine.Parallelize(r.Engine, []engine.Pair[cell, int]{{b, 3}, {a, 1}, {a, 2}}, 2)
	right := engine.Parallelize(r.Engine, []engine.Pair[cell, *string]{{a, nil}, {c, new("x")}}, 2)

	same(t, "group", sortedPairs(t, engine.GroupByKey(left)), []engine.Pair[cell, []int]{{a, []int{1, 2}}, {b, []int{3}}})
	same(t, "combine", sortedPairs(t, engine.CombineByKey(left,
		func(v int) mean { return mean{v, 1} },
		func(m mean, v int) mean { return mean{m.sum + v, m.count + 1} },
		func(m, n mean) mean { return mean{m.sum + n.sum, m.count + n.count} },
	)), []engine.Pair[cell, mean]{{a, mean{3, 2}}, {b, mean{3, 1}}})

	type groups = engine.Both[[]int, []*string]
	same(t, "cogroup", sortedPairs(t, engine.CoGroup(left, right)), []engine.Pair[cell, groups]{
		{a, groups{[]int{1, 2}, []*string{nil}}}, {b, groups{[]int{3}, []*string{}}}, {c, groups{[]int{}, []*string{new("x")}}},
	})
	type both = engine.Both[*string, *int]
	same(t, "left join", must(engine.LeftJoin(right, left).Sort("value").Collect(t.Context()))(t), []engine.Pair[cell, both]{
		{a, both{nil, new(1)}}, {a, both{nil, new(2)}}, {c, both{new("x"), nil}},
	})
	floats := engine.Parallelize(r.Engine, []float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN()}, 4)
	same(t, "distinct floats", r.count(floats.Distinct()), 2)
}

func TestReadIntoStructs(t *testing.T) {
	type written struct {
		ID     int32     `column:"CustomerID"`
		Placed time.Time `type:"date"`
		Note   *string
		Price  float64
	}
	r, url, day := newRig(t, engine.Options{}), filepath.Join(t.TempDir(), "orders"), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	must(0, engine.Parallelize(r.Engine, []written{{300, day, nil, 1.5}}, 1).Write(t.Context(), engine.Sink{URL: url}))(t)
	source := engine.Source{URL: url}

	type order struct {
		CustomerID int
		Placed     time.Time
	}
	same(t, "structs", must(engine.Read[order](t.Context(), r.Engine, source).Collect(t.Context()))(t), []order{{300, day}})
	rows := engine.Read[engine.Row](t.Context(), r.Engine, source)
	same(t, "rows", must(rows.Collect(t.Context()))(t), []engine.Row{{"CustomerID": int32(300), "placed": day, "note": nil, "price": 1.5}})

	fails(t, engine.As[struct{ Prise float64 }](rows).Err(), "typed_test.go:", "did you mean price?")
	fails(t, engine.As[struct{ Price int }](rows).Err(), "the column price is double")
	fails(t, engine.As[int](rows).Err(), "holds one column, and there are 4")
	_, err := engine.As[struct{ Note string }](rows).Collect(t.Context())
	fails(t, err, "note: a null cannot go in a Go string")
	_, err = engine.As[struct{ CustomerID int8 }](rows).Collect(t.Context())
	fails(t, err, "300")
}

func TestStringsOutliveTheirBatch(t *testing.T) {
	r, url := newRig(t, engine.Options{}), filepath.Join(t.TempDir(), "lines")
	want := engine.Map(r.ints("", 200_000, 1), func(i int) string { return strings.Repeat(string(rune('a'+i/8000)), 20) })
	must(0, want.Write(t.Context(), engine.Sink{URL: url, Format: "text"}))(t)
	kept := must(engine.RunJob(t.Context(), engine.Read[string](t.Context(), r.Engine, engine.Source{URL: url}), nil,
		func(_ *engine.Task, rows iter.Seq[string]) ([]string, error) { return slices.Collect(rows), nil }))(t)
	same(t, "lines", slices.Concat(kept...), must(want.Collect(t.Context()))(t))
}

func TestAPanicIsItsJobsError(t *testing.T) {
	r := newRig(t, engine.Options{})
	_, err := engine.Map(r.ints("", 3, 1), func(i int) string { return strings.Repeat("x", i-1) }).Count(t.Context())
	fails(t, err, "typed_test.go:", "panic: strings: negative Repeat count")
	same(t, "retries", r.TaskRetries, 0)
	same(t, "the next job", r.count(r.ints("", 3, 1)), 3)
}

func TestOnePassIteratorsRefuseASecond(t *testing.T) {
	r := newRig(t, engine.Options{})
	all, errs := r.ints("", 1, 1).All(t.Context()), []error{}
	for range 2 {
		for _, err := range all {
			errs = append(errs, err)
		}
	}
	same(t, "errors", errs, []error{nil, engine.ErrUsedTwice})
	_, err := engine.MapPartitions(r.ints("", 3, 1), func(_ *engine.Task, rows iter.Seq[int], yield func(int) bool) error {
		rows(yield)
		rows(yield)
		return nil
	}).Count(t.Context())
	same(t, "in a partition", errors.Is(err, engine.ErrUsedTwice), true)
	_, err = r.ints("", 0, 2).Reduce(t.Context(), add)
	same(t, "reducing nothing", err, engine.ErrEmpty)
}

func TestArrowRecords(t *testing.T) {
	r := newRig(t, engine.Options{})
	d := r.ints("", 30_000, 3)
	firsts := d.MapBatches(d.Schema(), func(_ *engine.Task, in arrow.Record) (arrow.Record, error) { return in.NewSlice(0, 1), nil })
	reader := must(firsts.Records(t.Context()))(t)
	defer reader.Release()
	var records []arrow.Record
	for reader.Next() {
		records = append(records, reader.Record())
	}
	must(0, reader.Err())(t)
	same(t, "first", records[0].Column(0).(*array.Int64).Value(0), 0)
	same(t, "rows", must(engine.As[int](engine.FromRecords(r.Engine, reader.Schema(), records...)).Collect(t.Context()))(t), []int{0, 8192, 10_000, 18_192, 20_000, 28_192})
	_, err := d.MapBatches(numbersSchema, func(_ *engine.Task, in arrow.Record) (arrow.Record, error) { return in, nil }).Count(t.Context())
	fails(t, err, "a record is struct<value:bigint>, and should be struct<n:bigint>")
}

func TestSumsAreExactOrFail(t *testing.T) {
	r := newRig(t, engine.Options{})
	large := engine.Parallelize(r.Engine, []int64{math.MaxInt64, math.MaxInt64, -math.MaxInt64, 5}, 1)
	sum := func(d engine.Dataset[int64], e string) ([]string, error) {
		return engine.As[string](d.Aggregate(nil, []string{e})).Collect(t.Context())
	}
	same(t, "past 64 bits", must(sum(large.Repartition(3), "sum(CAST(value AS decimal(20,0)))"))(t), []string{"9223372036854775812"})
	same(t, "there and back", must(sum(large.Where("value <> 5"), "sum(value)"))(t), []string{"9223372036854775807"})
	_, err := sum(large, "sum(value)")
	fails(t, err, "overflow", "bigint")
	_, err = sum(large.Where("value > 5"), "sum(CAST('99999999999999999999999999999999999999' AS decimal(38,0)))")
	fails(t, err, "overflow", "decimal(38,0)")
}
