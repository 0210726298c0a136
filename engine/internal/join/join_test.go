package join_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/join"
	"github.com/headwater/headwater/sdk/column"
)

// A shape turns small numbers into keys of one column. Different numbers give different keys.
type shape func(numbers []int64) *column.Vector

func integers(base, step int64) shape {
	return func(numbers []int64) *column.Vector {
		v := column.New(arrow.PrimitiveTypes.Int64)
		for _, x := range numbers {
			column.Extend[int64](v, 1)[0] = base + x*step
		}
		return v
	}
}

func texts(numbers []int64) *column.Vector {
	v := column.New(arrow.BinaryTypes.String)
	for _, x := range numbers {
		v.AppendString(fmt.Sprint(x, strings.Repeat("\x00", int(x%20))))
	}
	return v
}

// drawKeys returns columns, and the number behind each row, or -1 if it has a null.
func drawKeys(r *rand.Rand, shapes []shape, n int, distinct int64) (columns []*column.Vector, numbers []int64) {
	nulls, inOrder := r.IntN(2) == 0, r.IntN(4) == 0
	for i := range n {
		if numbers = append(numbers, r.Int64N(distinct)); inOrder {
			numbers[i] = int64(i)
		}
	}
	for _, s := range shapes {
		columns = append(columns, s(numbers))
	}
	for i := range n {
		if nulls && r.IntN(10) == 0 {
			columns[r.IntN(len(columns))].SetNull(i)
			numbers[i] = -1
		}
	}
	return columns, numbers
}

func TestPairsAreThoseOfEqualKeys(t *testing.T) {
	shapes := []shape{integers(-5, 1), integers(math.MinInt64, 3), integers(math.MaxInt64, -100), integers(math.MaxInt64-9, 1), integers(0, 1<<45+1), texts}
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		table, key := join.Table{Shared: r.IntN(2) == 0}, []shape{shapes[r.IntN(len(shapes))], shapes[r.IntN(len(shapes))]}[:1+r.IntN(3)/2]
		for range 2 { // the second in the memory of the first
			n := []int{0, 1, 40, 700, 9000}[r.IntN(5)]
			distinct := int64(n<<r.IntN(10)/8 + 2)
			build, numbers := drawKeys(r, key, n, distinct)
			rowsOf := map[int64][]int32{}
			for row, x := range numbers {
				rowsOf[x] = append(rowsOf[x], int32(row))
			}
			delete(rowsOf, -1)
			table.Build(build)
			if len(table.Distinct()) != len(rowsOf) {
				t.Fatalf("seed %d: %d distinct keys, want %d", seed, len(table.Distinct()), len(rowsOf))
			}
			prober := table.Prober()
			for _, rows := range []int{1, 1000, 333} {
				probe, numbers := drawKeys(r, key, rows, distinct<<r.IntN(3))
				var got, want [][2]int32
				for row, x := range numbers {
					for _, match := range rowsOf[x] {
						want = append(want, [2]int32{int32(row), match})
					}
				}
				_ = prober.Pairs(probe, func(probes, builds []int32) error {
					for i := range probes {
						got = append(got, [2]int32{probes[i], builds[i]})
					}
					return nil
				})
				if !slices.Equal(got, want) {
					t.Fatalf("seed %d: %d pairs, want %d, or other ones", seed, len(got), len(want))
				}
			}
		}
	}
}

func TestLongFirstKeysDoNotSizeTheWholeTable(t *testing.T) {
	v := column.New(arrow.BinaryTypes.String)
	for i := range 200_000 {
		if i < 8192 {
			v.Data = append(v.Data, make([]byte, 1000)...)
		}
		v.AppendString(fmt.Sprint(i))
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	new(join.Table).Build([]*column.Vector{v})
	runtime.ReadMemStats(&after)
	if took := int(after.TotalAlloc - before.TotalAlloc); took > 12*v.Size() {
		t.Errorf("%d bytes were allocated for %d of keys", took, v.Size())
	}
}
