package aggregate

import (
	"math/big"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk/column"
)

func TestSumsMatchBigIntegers(t *testing.T) {
	of := &arrow.Decimal128Type{Precision: 38}
	rapid.Check(t, func(t *rapid.T) {
		sums, _ := Sum.New(of)
		want := make([]big.Int, rapid.IntRange(1, 3).Draw(t, "groups"))
		for range 3 {
			shift := rapid.SampledFrom([]int{0, 7, 8, 9, 40}).Draw(t, "shift")
			values := rapid.SliceOfN(rapid.Int64(), 3, 250).Draw(t, "values")
			ids := make([]int32, len(values))
			for i := range values {
				values[i], ids[i] = values[i]>>shift, int32(i%len(want))
				want[ids[i]].Add(&want[ids[i]], big.NewInt(values[i]))
			}
			if magnitude(values) != magnitudeBits(values)+1 {
				t.Fatal("the assembly and its twin differ")
			}
			v := &column.Vector{Type: of, Len: len(values), Data: column.Cast[byte](values), Narrow: true}
			if rapid.IntRange(0, 3).Draw(t, "wide") == 3 {
				v = v.Plain(column.New(of))
			}
			if err := sums.Add(new(Groups).set(ids, len(want)), v); err != nil {
				t.Fatal(err)
			}
		}
		got, err := sums.States(0, len(want))
		for g := range want {
			if err != nil || got.Decimal(g).BigInt().Cmp(&want[g]) != 0 {
				t.Fatalf("group %d: want %s (error %v)", g, &want[g], err)
			}
		}
	})
}
