package keys

import (
	"bytes"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
)

func drawSchema(t *rapid.T) *arrow.Schema {
	fields := make([]arrow.Field, rapid.IntRange(1, 4).Draw(t, "columns"))
	strings := rapid.IntRange(0, 3).Draw(t, "strings") == 0
	for i := range fields {
		fields[i] = column.Field("k", arrow.BinaryTypes.String)
		if !strings {
			fields[i].Type = columntest.DrawType(t, 1)
		}
	}
	return arrow.NewSchema(fields, nil)
}

func compareKeys(a *column.Batch, i int, b *column.Batch, j int, orders []Order) int {
	for at, x := range a.Columns {
		y := b.Columns[at]
		order := column.CompareRows(x, i, y, j)
		if null := x.IsNull(i) || y.IsNull(j); orders != nil && (null && orders[at].NullsLast || !null && orders[at].Descending) {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func TestTableNumbersEqualKeysAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := drawSchema(t)
		var table Table
		var hasher Hasher
		cursor, distinct, buckets := table.Cursor(), column.NewBatch(schema), []int32(nil)
		for range 4 {
			b := columntest.DrawBatch(t, schema, rapid.IntRange(1, 60).Draw(t, "rows"))
			if distinct.Len > 0 && rapid.Bool().Draw(t, "again") {
				b = b.Clone()
				b.Append(distinct)
			}
			before, found := distinct.Len, slices.Clone(table.Cursor().Find(b.Columns))
			ids, fresh := cursor.Insert(b.Columns)
			distinct.AppendRows(b, fresh)
			hashed := make([]int32, b.Len)
			hasher.Buckets(hashed, b.Columns, 1000)
			for _, row := range fresh {
				buckets = append(buckets, hashed[row])
			}
			for i, id := range ids {
				want := 0
				for want < distinct.Len && compareKeys(b, i, distinct, want, nil) != 0 {
					want++
				}
				if int(id) != want || hashed[i] != buckets[id] {
					t.Fatalf("row %d is key %d in bucket %d, want key %d in bucket %d", i, id, hashed[i], want, buckets[id])
				}
				if want >= before {
					want = -1
				}
				if int(found[i]) != want {
					t.Fatalf("row %d was found as %d, want %d", i, found[i], want)
				}
			}
			if rapid.IntRange(0, 5).Draw(t, "reset") == 5 {
				table.Seal()
				sifting := table.Cursor()
				sifting.prints.sifting = true
				if !slices.Equal(sifting.Find(b.Columns), ids) {
					t.Fatal("the Bloom filter lost a key")
				}
				cursor.Reset()
				distinct.Reset()
				buckets = nil
			}
		}
	})
}

func TestTableGrows(t *testing.T) {
	v := column.New(arrow.PrimitiveTypes.Int64)
	for i := range column.Extend[int64](v, 200_000) {
		column.Values[int64](v)[i] = int64(i%100_000) << 20
	}
	ids, fresh := new(Table).Cursor().Insert([]*column.Vector{v, v})
	if len(fresh) != 100_000 || !slices.Equal(ids[:100_000], fresh) || !slices.Equal(ids[100_000:], fresh) {
		t.Errorf("%d keys, or wrong numbers", len(fresh))
	}
}

func TestSortIsStableAndRangesFollowIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := drawSchema(t)
		b := columntest.DrawBatch(t, schema, rapid.SampledFrom([]int{1, 10, 40, 300}).Draw(t, "rows"))
		orders := rapid.SliceOfN(rapid.Make[Order](), len(b.Columns), len(b.Columns)).Draw(t, "orders")
		want := make([]int32, b.Len)
		for i := range want {
			want[i] = int32(i)
		}
		slices.SortStableFunc(want, func(i, j int32) int { return compareKeys(b, int(i), b, int(j), orders) })
		encoded := new(Encoder).Encode(b.Columns, orders)
		if got := new(Sorter).Sort(encoded.Clone()); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		var bounds [][]byte
		for i, step := b.Len/2, rapid.IntRange(1, 20).Draw(t, "step"); i < b.Len*3/4; i += step {
			bounds = append(bounds, encoded.Bytes(int(want[i])))
		}
		ranges := make([]int32, b.Len)
		NewRanges(bounds).Locate(ranges, encoded)
		for i, got := range ranges {
			if at, _ := slices.BinarySearchFunc(bounds, encoded.Bytes(i), bytes.Compare); int(got) != at {
				t.Fatalf("row %d is in range %d, want %d", i, got, at)
			}
		}
	})
}
