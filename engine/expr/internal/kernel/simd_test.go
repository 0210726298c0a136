package kernel

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/headwater/headwater/internal/fenced"
	"github.com/headwater/headwater/sdk/column"
)

func drawOperand[T any](t *rapid.T, of *rapid.Generator[T], n int) []T {
	n = rapid.SampledFrom([]int{n, n, 1}).Draw(t, "length")
	return fenced.Copy(t, rapid.SliceOfN(of, n, n).Draw(t, "operand"))
}

func TestArithmeticAgreesWithItsTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 20).Draw(t, "n")
		a, b := drawOperand(t, rapid.Int64(), n), drawOperand(t, rapid.Int64(), n)
		x, y := drawOperand(t, rapid.Float64(), n), drawOperand(t, rapid.Float64(), n)
		for op := Add; op <= Divide; op++ {
			got, want := fenced.Copy(t, make([]int64, n)), make([]int64, n)
			gotA, gotB := wrapping(op, got, a, b)
			if wantA, wantB := wrappingGo(op, want, a, b); op != Divide && (!slices.Equal(got, want) || gotA != wantA || gotB != wantB) {
				t.Fatalf("integers, operator %d: got %v, want %v", op, got, want)
			}
			floating(op, column.Cast[float64](got), x, y)
			if floatingGo(op, column.Cast[float64](want), x, y); !slices.Equal(got, want) {
				t.Fatalf("doubles, operator %d: got %v, want %v", op, got, want)
			}
		}
	})
}

func TestScansAgreeWithTheirTwins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 200).Draw(t, "n")
		data := fenced.Copy(t, rapid.SliceOfN(rapid.Byte(), n, n).Draw(t, "data"))
		class := asciiSet(rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "class"))
		drop, twin := make([]uint64, 4), make([]uint64, 4)
		classify(column.Cast[byte](drop), data, &class)
		if classifyGo(column.Cast[byte](twin), data, &class); !slices.Equal(drop, twin) {
			t.Fatalf("classify: got %x, want %x", drop, twin)
		}
		got, want := fenced.Copy(t, make([]byte, n)), make([]byte, n)
		got, want = got[:compact(got, data, column.Cast[byte](drop))], want[:compactGo(want, data, column.Cast[byte](drop))]
		if !bytes.Equal(got, want) {
			t.Fatalf("compact: got %x, want %x", got, want)
		}
		ranks, wantRanks, cuts := fenced.Copy(t, make([]int32, n+endsGroup)), make([]int32, n+endsGroup), n-len(got)
		rank(ranks, drop, drop)
		if rankGo(wantRanks, drop, drop); !slices.Equal(ranks[:cuts], wantRanks[:cuts]) {
			t.Fatalf("rank: got %v, want %v", ranks, wantRanks)
		}
		for i := range data {
			data[i] &= 0x7f | data[0]
		}
		got, want = got[:n], want[:n]
		if ascii := flipCase(got, data, 'a'); ascii != flipCaseGo(want, data, 'a') || ascii && !bytes.Equal(got, want) {
			t.Fatalf("flipCase: got %q, want %q", got, want)
		}
	})
}
