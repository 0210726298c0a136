package keys

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/fenced"
	"github.com/headwater/headwater/sdk/column"
)

// The keys drift apart, so a table outgrows its array, its slots and its fields on the way.
func TestTableAgreesWithAMapAsKeysDrift(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		var table Table
		cursor, numbers, shape := table.Cursor(), map[string]int32{}, r.IntN(4)
		base, reach := []int64{0, math.MinInt64 + 50, math.MaxInt64 - 50}[r.IntN(3)], int64(20)
		for range 8 {
			integers, texts := column.New(arrow.PrimitiveTypes.Int64), column.New(arrow.BinaryTypes.String)
			var keys []string
			for i := range []int{1, 33, 600, 2000}[r.IntN(4)] {
				x := r.Int64N(2*reach) - reach
				column.Extend[int64](integers, 1)[0] = base + x
				texts.AppendString(fmt.Sprintf("%*d", x&15, x))
				if keys = append(keys, fmt.Sprint(x)); r.IntN(200) == 0 {
					integers.SetNull(i)
					texts.SetNull(i)
					keys[i] = "null"
				}
			}
			integers, texts = fenced.Vector(t, integers), fenced.Vector(t, texts)
			ids, fresh := cursor.Insert([][]*column.Vector{{integers}, {texts}, {integers, texts}, {integers, integers, integers}}[shape])
			for i, key := range keys {
				if _, known := numbers[key]; !known {
					if numbers[key] = int32(len(numbers)); len(fresh) == 0 || fresh[0] != int32(i) {
						t.Fatalf("seed %d: row %d is not said to be new", seed, i)
					}
					fresh = fresh[1:]
				}
				if ids[i] != numbers[key] {
					t.Fatalf("seed %d: %s is key %d, want %d", seed, key, ids[i], numbers[key])
				}
			}
			if table.Len() != len(numbers) || len(fresh) > 0 {
				t.Fatalf("seed %d: %d keys, want %d", seed, table.Len(), len(numbers))
			}
			switch reach <<= r.IntN(8); r.IntN(6) {
			case 0:
				cursor.Reset()
				clear(numbers)
			case 1:
				table.Reserve(3 * table.Len())
			}
		}
	}
}
