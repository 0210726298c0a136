package block

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
)

func TestPackedSegmentsGiveTheirRowsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		schema := arrow.NewSchema([]arrow.Field{column.Field("a", columntest.DrawType(t, 0)), column.Field("b", columntest.DrawType(t, 0))}, nil)
		block, rowsOf := &Block{Schema: schema, Buckets: 1 + r.IntN(9)}, map[int32]*column.Batch{}
		for bucket := range int32(block.Buckets) {
			rowsOf[bucket] = column.NewBatch(schema)
		}
		var scratch column.Vector
		for range 2 {
			few, n := columntest.DrawBatch(t, schema, 1+r.IntN(3)), fewestPacked+r.IntN([]int{100, 3 * BatchRows}[r.IntN(5)/4])
			picks, buckets := make([]int32, n), make([]int32, n)
			for i := range picks {
				picks[i], buckets[i] = r.Int32N(int32(few.Len)), r.Int32N(int32(block.Buckets))
				rowsOf[buckets[i]].AppendRows(few, picks[i:i+1])
			}
			bounds, order := keys.Arrange(nil, nil, buckets, block.Buckets)
			s := newSegment(column.NewBatch(schema).Take(few, picks), order, &scratch)
			s.bounds, block.segments = bounds, append(block.segments, s)
		}
		for bucket, want := range rowsOf {
			got := column.NewBatch(schema)
			err := block.Read(int(bucket), int(bucket)+1, func(b *column.Batch) error {
				got.Append(b)
				return nil
			})
			if err != nil || !columntest.EqualBatches(got, want) {
				t.Fatalf("bucket %d differs (error %v)", bucket, err)
			}
		}
	})
}
