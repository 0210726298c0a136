package block

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/memory"
	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var schema = arrow.NewSchema([]arrow.Field{
	column.Field("tiny", arrow.PrimitiveTypes.Int8), column.Field("short", arrow.PrimitiveTypes.Int16), column.Field("int", arrow.PrimitiveTypes.Int32),
	column.Field("long", arrow.PrimitiveTypes.Int64), column.Field("price", &arrow.Decimal128Type{Precision: 38}), column.Field("word", arrow.BinaryTypes.String),
	column.Field("flag", arrow.FixedWidthTypes.Boolean), column.Field("odd", &arrow.FixedSizeBinaryType{ByteWidth: 3}),
}, nil)

// drawBatch returns a view, which starts within a byte of its bitmaps, of rows
// whose values differ in only some bytes. Encodings and nulls vary from one call to the next.
func drawBatch(random *rand.Rand, rows int) *column.Batch {
	skip, b := random.IntN(9), column.NewBatch(schema)
	b.Len = skip + rows
	for _, v := range b.Columns {
		switch v.Type.ID() {
		case arrow.BOOL:
			for range b.Len {
				v.AppendBool(random.IntN(2) == 0)
			}
		case arrow.STRING:
			words := columntest.Vector(v.Type, `["", "a", "a word of some length"]`)
			indices := &column.Vector{Type: v.Type, Dict: words}
			for range b.Len {
				column.Extend[int32](indices, 1)[0] = random.Int32N(3)
			}
			if random.IntN(4) == 0 {
				indices = indices.Plain(column.New(v.Type))
			}
			v.Append(indices)
		default:
			v.Narrow = v.Type.ID() == arrow.DECIMAL128 && random.IntN(2) == 0
			width, varies := v.Width(), random.Uint32()&random.Uint32()
			for i := range b.Len * width {
				if v.Data = append(v.Data, byte(i%width)); varies>>(i%width)&1 != 0 {
					v.Data[i] = byte(random.Uint32())
				}
			}
			// One value, often in the tail that the assembly leaves, differs in a byte that all others share.
			v.Data[len(v.Data)-1-random.IntN(min(len(v.Data), 100))] ^= byte(random.IntN(2))
			v.AddRows(b.Len)
		}
		for range random.IntN(2) * b.Len / 4 {
			v.SetNull(random.IntN(b.Len))
		}
	}
	return b.Slice(skip, b.Len)
}

func TestBlocksGiveBackTheirRows(t *testing.T) {
	packed := 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		store, buckets := NewStore(memory.NewBudget(1<<30), t.TempDir()), []int{1, 1, 2, 5, 37}[seed%5]
		w := store.NewWriter(1, schema, buckets, Level{Memory: true, Disk: true, Compressed: seed%7 == 0})
		want := make([]*column.Batch, buckets)
		for i := range want {
			want[i] = column.NewBatch(schema)
		}
		for range 1 + random.IntN(4) {
			b := drawBatch(random, []int{1, fewestPacked, BatchRows / 4, 5000, 2 * BatchRows}[random.IntN(5)]+random.IntN(70))
			routes, rows := make([]int32, b.Len), make([][]int32, buckets)
			for row := range routes {
				routes[row] = random.Int32N(int32(buckets)) * random.Int32N(2) // bucket 0 is long, and the others short
				rows[routes[row]] = append(rows[routes[row]], int32(row))
			}
			for bucket := range want {
				want[bucket].AppendRows(b, rows[bucket])
			}
			if buckets == 1 {
				check(t, w.Append(b))
			} else {
				check(t, w.Scatter(b, routes))
			}
			if random.IntN(6) == 0 {
				check(t, w.Spill())
			}
		}
		stored, err := w.Finish()
		check(t, err)
		for _, s := range stored.segments {
			if s.held() < s.size {
				packed++
			}
		}

		var reader Reader // one for all, so that its buffers are reused
		for _, bucket := range random.Perm(buckets) {
			got := column.NewBatch(schema)
			take := func(b *column.Batch) error {
				got.Append(b)
				return nil
			}
			check(t, reader.Read(stored, bucket, bucket+1, take))
			if check(t, reader.Flush(take)); !columntest.EqualBatches(got, want[bucket]) {
				t.Fatalf("seed %d: bucket %d of %d differs", seed, bucket, buckets)
			}
		}
		from, missing := random.IntN(buckets), 0
		for _, b := range want[from:] {
			missing += b.Len
		}
		check(t, stored.Read(from, buckets, func(b *column.Batch) error {
			missing -= b.Len
			return nil
		}))
		if store.Free(stored); missing != 0 || store.budget.Used() != 0 {
			t.Errorf("seed %d: %d rows are missing from bucket %d on, and %d bytes are still reserved", seed, missing, from, store.budget.Used())
		}
		check(t, store.Close())
	}
	if t.Logf("%d segments were packed", packed); simd.Enabled && packed == 0 {
		t.Error("packing was not tested")
	}
}
