package keys

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

func TestLocateAgreesWithBinarySearch(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		integers, texts := column.New(arrow.PrimitiveTypes.Int64), column.New(arrow.BinaryTypes.Binary)
		base, prefix := []int64{0, math.MinInt64, math.MaxInt64, r.Int64()}[r.IntN(4)], "\xff\xffcommon\x00start"[:r.IntN(15)]
		spread := r.IntN(64)
		for i := range 300 {
			column.Extend[int64](integers, 1)[0] = base + int64(r.Uint64())>>(spread+r.IntN(64-spread))
			texts.Data = append(texts.Data, prefix[:max(len(prefix)-r.IntN(30)/29*r.IntN(9), 0)]...)
			for range r.IntN(12) {
				texts.Data = append(texts.Data, "\x00\x01a\xff\xff\xff"[r.IntN(6)])
			}
			if texts.EndRow(); r.IntN(100) == 0 {
				texts.SetNull(i)
				integers.SetNull(i)
			}
		}
		columns := [][]*column.Vector{{integers}, {texts}, {integers, texts}, {texts, integers}}[r.IntN(4)]
		orders := slices.Repeat([]Order{{Descending: r.IntN(2) == 0, NullsLast: r.IntN(2) == 0}}, len(columns))
		encoded := new(Encoder).Encode(columns, orders)
		bounds := make([][]byte, []int{0, 1, 2, 7, 200}[r.IntN(5)])
		for i := range bounds {
			bounds[i] = encoded.Bytes(r.IntN(encoded.Len))
		}
		slices.SortFunc(bounds, bytes.Compare)
		got := make([]int32, encoded.Len)
		NewRanges(bounds).Locate(got, encoded)
		for i := range got {
			if want, _ := slices.BinarySearchFunc(bounds, encoded.Bytes(i), bytes.Compare); int(got[i]) != want {
				t.Fatalf("seed %d: %x is in range %d, want %d", seed, encoded.Bytes(i), got[i], want)
			}
		}
	}
}
