package aggregate

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/internal/fenced"
	"github.com/headwater/headwater/sdk/column"
)

var bigint = arrow.PrimitiveTypes.Int64

func numbers[T any](of arrow.DataType, n int, draw func() T) *column.Vector {
	v := column.New(of)
	values := column.Extend[T](v, n)
	for i := range values {
		values[i] = draw()
	}
	return v
}

// A sample draws a column. The values under its nulls are ones that would spoil a result.
type sample func(r *rand.Rand, n int, isNull func(row int) bool) *column.Vector

func spoiled[T any](of arrow.DataType, poison T, draw func(r *rand.Rand) T) sample {
	return func(r *rand.Rand, n int, isNull func(int) bool) *column.Vector {
		v, spoil := numbers(of, n, func() T { return draw(r) }), r.IntN(2) == 0
		for i := range n {
			if !isNull(i) {
				continue
			}
			if v.SetNull(i); spoil {
				column.Values[T](v)[i] = poison
			}
		}
		return v
	}
}

// texts share long prefixes, and have the bytes that pad a word or flip its sign.
func texts(r *rand.Rand, n int, isNull func(int) bool) *column.Vector {
	v, prefix := column.New(arrow.BinaryTypes.Binary), "\x00\x00same\xffstart"[:r.IntN(3)*6]
	for range n {
		v.Data = append(v.Data, prefix[:len(prefix)-r.IntN(2)*r.IntN(len(prefix)+1)]...)
		for range r.IntN(5) {
			v.Data = append(v.Data, "\x00a\x80\xff"[r.IntN(4)])
		}
		v.EndRow()
	}
	if r.IntN(2) == 0 {
		dictionary := v
		v = numbers(v.Type, n, func() int32 { return r.Int32N(int32(n)) })
		v.Dict = dictionary
	}
	for i := range n {
		if isNull(i) {
			v.SetNull(i)
		}
	}
	return v
}

var (
	integers = spoiled(bigint, math.MinInt64, func(r *rand.Rand) int64 { return r.Int64N(1<<40) - 1<<39 })
	doubles  = spoiled(arrow.PrimitiveTypes.Float64, math.NaN(), func(r *rand.Rand) float64 { return float64(r.Int32()) - 1<<30 })
	limits   = spoiled(bigint, 0, func(r *rand.Rand) int64 { return []int64{math.MinInt64, math.MaxInt64}[r.IntN(2)] })
)

// folded returns the result of f for some rows of v, one at a time.
func folded(f Builtin, v *column.Vector, rows []int32) *column.Vector {
	v = column.New(v.Type).Take(v, rows).WithoutNulls()
	out := column.New(v.Type)
	switch {
	case f == Count:
		return numbers(bigint, 1, func() int64 { return int64(v.Len) })
	case v.Len == 0:
		out.AppendNulls(1)
	case f == Sum && v.Type == bigint:
		return total[int64](v)
	case f == Sum:
		return total[float64](v)
	default:
		best := 0
		for i := range v.Len {
			if order := column.CompareRows(v, i, v, best); f == Min && order < 0 || f == Max && order > 0 {
				best = i
			}
		}
		return v.Slice(best, best+1)
	}
	return out
}

func total[T int64 | float64](v *column.Vector) *column.Vector {
	return numbers(v.Type, 1, func() (sum T) {
		for _, x := range column.Values[T](v) {
			sum += x
		}
		return sum
	})
}

func TestGroupsAgreeWithFoldingRowByRow(t *testing.T) {
	defer func(was bool) { simd.Enabled = was }(simd.Enabled)
	for name, c := range map[string]struct {
		f    Builtin
		draw sample
	}{
		"count": {Count, texts}, "sum of integers": {Sum, integers}, "sum of doubles": {Sum, doubles},
		"min of texts": {Min, texts}, "max of texts": {Max, texts}, "min of doubles": {Min, doubles},
		"max of integers": {Max, integers}, "min of limits": {Min, limits}, "max of limits": {Max, limits},
	} {
		for _, simd.Enabled = range []bool{false, simd.Enabled} {
			t.Run(name, func(t *testing.T) {
				for seed := range uint64(60) {
					checkGrouping(t, seed, c.f, c.draw)
				}
			})
		}
	}
}

// checkGrouping adds some batches to one grouping, which it sometimes drains into another.
func checkGrouping(t *testing.T, seed uint64, f Builtin, draw sample) {
	r := rand.New(rand.NewPCG(seed, 0))
	all := column.New(draw(r, 1, func(int) bool { return false }).Type)
	schema := arrow.NewSchema([]arrow.Field{column.Field("k", bigint), column.Field("v", folded(f, all, nil).Type)}, nil)
	partial, _ := NewGrouping(context.Background(), schema, []Function{f})
	final, _ := NewGrouping(context.Background(), schema, []Function{f})
	merge := func(b *column.Batch) error { return final.Merge(b.Len, b.Columns) }
	must := func(err error) {
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	members, groups := map[int64][]int32{}, []int64{1, 3, 8, 9, 70}[r.IntN(5)]
	for range 5 {
		n, skip, some := []int{1, 31, 32, 300, 777}[r.IntN(5)], 3*r.IntN(2), 1+r.Int64N(groups)
		keys := numbers(bigint, skip+n, func() int64 { return r.Int64N(some) })
		share := []float64{0, 0.3, 0.99, 1}[r.IntN(4)]
		values := draw(r, skip+n, func(i int) bool { return column.Values[int64](keys)[i] == 2 || r.Float64() < share })
		keys, values = keys.Slice(skip, skip+n), values.Slice(skip, skip+n)
		for i, key := range column.Values[int64](keys) {
			members[key] = append(members[key], int32(all.Len+i))
		}
		all.Append(values)
		if must(partial.Add(n, []*column.Vector{keys, fenced.Vector(t, values)})); r.IntN(4) == 0 {
			must(partial.Drain(merge))
		}
	}
	must(partial.Drain(merge))
	if final.Len() != len(members) {
		t.Fatalf("seed %d: %d groups, want %d", seed, final.Len(), len(members))
	}
	must(final.Drain(func(b *column.Batch) error {
		for i, key := range column.Values[int64](b.Columns[0]) {
			if column.CompareRows(b.Columns[1], i, folded(f, all, members[key]), 0) != 0 {
				t.Fatalf("seed %d, assembly %t: group %d is wrong", seed, simd.Enabled, key)
			}
		}
		return nil
	}))
}
