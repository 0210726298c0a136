package column_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/internal/fenced"
	"github.com/headwater/headwater/sdk/column"
)

func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func randomBytes(r *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

func TestGathersTakeEachRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRandom(t)
		for _, n := range []int{1, 16, 17, 64, 65, 128, 129, 1000, 4096, 4104, 9000} {
			rows, width := make([]int32, r.IntN(300)), 4<<r.IntN(2)
			for i := range rows {
				rows[i] = int32(n - 1 - r.IntN(min(n, 1+len(rows)*3)))
			}
			if r.IntN(2) == 0 {
				slices.Sort(rows)
			}
			src, dst, bits, at := randomBytes(r, n*width), make([]byte, len(rows)*width), column.Bitmap(randomBytes(r, (n+7)/8)), r.IntN(10)
			src, dst, bits, rows = fenced.Copy(t, src), fenced.Copy(t, dst), fenced.Copy(t, bits), fenced.Copy(t, rows)
			column.Gather(dst, src, width, rows)
			got := column.Bitmap(nil).Gather(at, bits, rows)
			for i, row := range rows {
				if !bytes.Equal(dst[i*width:][:width], src[int(row)*width:][:width]) || got.Get(at+i) != bits.Get(int(row)) {
					t.Fatalf("row %d of %d, from %d values", i, len(rows), n)
				}
			}
			if len(rows) > 0 {
				rows[r.IntN(len(rows))] = []int32{-1, int32(8 * len(bits))}[r.IntN(2)]
				if !panics(func() { column.Gather(dst, src, width, rows) }) || !panics(func() { got.Gather(0, bits, rows) }) {
					t.Fatalf("a row outside %d values is accepted", n)
				}
			}
		}
	})
}

func TestRowsAreTheSetBits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRandom(t)
		n := r.IntN(500)
		bits := column.Bitmap(fenced.Copy(t, randomBytes(r, (n+7)/8)))
		var want []int32
		for i := range n {
			if bits.Get(i) {
				want = append(want, int32(i))
			}
		}
		if got := bits.Rows(fenced.Copy(t, make([]int32, n)), n); !slices.Equal(got, want) || bits.Count(n) != len(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestLongInListsOfIntegers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, spread := drawRandom(t), rapid.SampledFrom([]int64{1, 1000, 1 << 56}).Draw(t, "spread")
		v := column.New(arrow.PrimitiveTypes.Int64)
		all := column.Extend[int64](v, 300)
		for i := range all {
			all[i] = (r.Int64N(250) - 125) * spread
		}
		got := column.In(v.Slice(0, 80))(nil, v)
		for i, x := range all {
			if got.Get(i) != slices.Contains(all[:80], x) {
				t.Fatalf("%d is judged wrongly", x)
			}
		}
	})
}
