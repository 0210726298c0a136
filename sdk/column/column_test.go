package column_test

import (
	"math"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/internal/fenced"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
)

func TestAppendingKeepsValuesAcrossEncodings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		of := columntest.DrawType(t, 2)
		all := column.New(of)
		for range 3 {
			src := fenced.Vector(t, columntest.DrawVector(t, of, rapid.IntRange(1, 20).Draw(t, "n")))
			rows := rapid.SliceOfN(rapid.Int32Range(0, int32(src.Len-1)), 0, 20).Draw(t, "rows")
			at := all.Len
			all.AppendRows(src, rows)
			all.Append(src)
			for i, r := range rows {
				if column.CompareRows(all, at+i, src, int(r)) != 0 {
					t.Fatalf("gathered row %d differs", i)
				}
			}
			if !columntest.Equal(all.Slice(at+len(rows), all.Len), src) {
				t.Fatal("appended rows differ")
			}
		}
	})
}

func TestArrowRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := arrow.NewSchema([]arrow.Field{column.Field("v", columntest.DrawType(t, 2))}, nil)
		b := columntest.DrawBatch(t, schema, rapid.IntRange(0, 20).Draw(t, "n"))
		from := rapid.IntRange(0, b.Len).Draw(t, "from")
		back, err := column.FromArrow(b.Record().NewSlice(int64(from), int64(b.Len)))
		if err != nil || !columntest.EqualBatches(back, b.Slice(from, b.Len)) {
			t.Fatalf("the rows changed (error %v)", err)
		}
	})
}

func TestCompareAgreesWithCompareRows(t *testing.T) {
	outcomes := map[int]column.Comparison{-1: column.Less, 0: column.Equal, 1: column.Greater}
	rapid.Check(t, func(t *rapid.T) {
		of, n := columntest.DrawType(t, 1), rapid.IntRange(1, 70).Draw(t, "n")
		a := fenced.Vector(t, columntest.DrawVector(t, of, n))
		b := fenced.Vector(t, columntest.DrawVector(t, of, rapid.SampledFrom([]int{1, n}).Draw(t, "length")))
		for op := column.Less; op <= column.GreaterOrEqual; op++ {
			got := column.Compare(nil, a, op, b)
			for i := range n {
				if j := i % b.Len; !a.IsNull(i) && !b.IsNull(j) && got.Get(i) != (op&outcomes[column.CompareRows(a, i, b, j)] != 0) {
					t.Fatalf("row %d, comparison %03b", i, op)
				}
			}
		}
	})
}

func TestFloatsHaveSparksOrder(t *testing.T) {
	values, ranks := []float64{math.Inf(-1), math.Copysign(0, -1), 0, math.Inf(1), math.NaN(), -math.NaN()}, []int{0, 1, 1, 2, 3, 3}
	v := &column.Vector{Type: arrow.PrimitiveTypes.Float64, Len: len(values), Data: column.Cast[byte](values)}
	for i := range values {
		for j := range values {
			if got, want := column.CompareRows(v, i, v, j), max(-1, min(1, ranks[i]-ranks[j])); got != want {
				t.Errorf("%v against %v is %d, want %d", values[i], values[j], got, want)
			}
		}
	}
}

func TestInFindsEqualValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		of := columntest.DrawType(t, 0)
		v, values := columntest.DrawVector(t, of, 30), columntest.DrawVector(t, of, rapid.IntRange(1, 30).Draw(t, "values"))
		values.Valid = nil
		got := column.In(values)(nil, v)
		for i := range v.Len {
			want := false
			for j := range values.Len {
				want = want || column.CompareRows(v, i, values, j) == 0
			}
			if !v.IsNull(i) && got.Get(i) != want {
				t.Fatalf("row %d: got %t", i, got.Get(i))
			}
		}
	})
}
