package cells_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files/internal/cells"
)

// parse reads a cell amid other text, so that the loops which load whole words run.
func parse[T any](v *column.Vector, cell string, inferred bool) (value T, ok bool) {
	p := cells.Parser{Spelling: cells.Spelling{Inferred: inferred}}
	if p.Parse(v, &cells.Text{Data: []byte("9" + cell + "99999999")}, []cells.Span{{From: 1, To: int32(1 + len(cell))}}) >= 0 {
		return value, false
	}
	return column.Values[T](v)[0], true
}

func TestNumbersAreThoseOfStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	doubles, integers := column.New(arrow.PrimitiveTypes.Float64), column.New(arrow.PrimitiveTypes.Int64)
	for range 100_000 {
		cell := make([]byte, 1+random.IntN(21))
		for i := range cell {
			cell[i] = byte('0' + random.IntN(10))
		}
		for range random.IntN(3) {
			cell[random.IntN(len(cell))] = ".....-:/"[random.IntN(8)]
		}
		text := []string{"", "-"}[random.IntN(2)] + string(cell)
		wantFloat, err := strconv.ParseFloat(text, 64)
		if got, ok := parse[float64](doubles, text, false); ok != (err == nil) || ok && math.Float64bits(got) != math.Float64bits(wantFloat) {
			t.Fatalf("%s as a double: got %v, %v", text, got, ok)
		}
		wantInt, err := strconv.ParseInt(text, 10, 64)
		if got, ok := parse[int64](integers, text, false); err == nil && (!ok || got != wantInt) || ok && float64(got) != wantFloat {
			t.Fatalf("%s as an integer: got %v, %v", text, got, ok)
		}
		want := math.Ldexp(random.Float64(), random.IntN(80)-30)
		for _, format := range []string{"%v", "%.17g", "%.18e"} {
			if got, ok := parse[float64](doubles, fmt.Sprintf(format, want), true); !ok || got != want {
				t.Fatalf("%s of %v: got %v, %v", format, want, got, ok)
			}
		}
	}
}

func TestDatesAreThoseOfPackageTime(t *testing.T) {
	random, v := rand.New(rand.NewPCG(1, 2)), column.New(arrow.FixedWidthTypes.Date32)
	var p cells.Parser // remembers months
	for range 50_000 {
		text := fmt.Sprintf("%04d-%02d-%c%c", 1890+random.IntN(140), random.IntN(14), '/'+random.IntN(6), '/'+random.IntN(12))
		want, err := time.Parse(time.DateOnly, text)
		ok := p.Parse(v, &cells.Text{Data: []byte(text)}, []cells.Span{{To: int32(len(text))}}) < 0
		if got := column.Values[int32](v)[0]; ok != (err == nil) || ok && int64(got)*86400 != want.Unix() {
			t.Fatalf("%s: got %v, %v", text, got, ok)
		}
	}
}

func TestTimesAreThoseOfPackageTime(t *testing.T) {
	random, v := rand.New(rand.NewPCG(1, 2)), column.New(arrow.FixedWidthTypes.Timestamp_us)
	for range 20_000 {
		text := fmt.Sprintf("%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", random.IntN(10_000), random.IntN(14), random.IntN(33), random.IntN(25), random.IntN(61), random.IntN(60), random.IntN(1000))
		want, err := time.Parse(time.RFC3339, text)
		if got, ok := parse[int64](v, text, true); ok != (err == nil) || ok && got != want.UnixMicro() {
			t.Fatalf("%s: got %v, %v", text, got, ok)
		}
	}
}
