package simd

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/headwater/headwater/sdk/column"
)

func draw[T any](n int, f func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f()
	}
	return values
}

// Each kernel makes n rows of input, and returns all that it computed.
var kernels = map[string]func(r *rand.Rand, n int) []any{
	"Widen": func(r *rand.Rand, n int) []any {
		out := make([]int64, n)
		Widen(out, draw(n, func() int32 { return int32(r.Uint32()) }))
		return []any{out}
	},
	"Between": func(r *rand.Rand, n int) []any {
		return []any{Between(nil, draw(n, func() int32 { return r.Int32N(9) - 4 }), -2, r.Int32N(3)).Rows(nil, n)}
	},
	"Below": func(r *rand.Rand, n int) []any {
		return []any{Below(nil, draw(n, func() int64 { return r.Int64N(9) - 4 }), -r.Int64N(2), r.Int64N(3)-1).Rows(nil, n)}
	},
	"Sum": func(r *rand.Rand, n int) []any {
		chosen := column.Bitmap(draw(n/8+1, func() byte { return byte(r.Uint32()) }))
		return []any{Sum(draw(n, r.Int64), chosen), Sum(draw(n, func() float64 { return float64(r.Int32()) }), chosen)}
	},
	"Index": func(r *rand.Rand, n int) []any {
		ids, spare := make([]int32, n), r.Int64N(2)
		index := draw(50, func() int32 { return r.Int32N(99) + int32(1-spare) })
		return []any{Index(ids, draw(n, func() int64 { return r.Int64N(50+9*spare) - 7 - 4*spare }), index, -7), ids}
	},
	"Ranks": func(r *rand.Rand, n int) []any {
		ids := make([]int32, n)
		Ranks(ids, draw(n, func() int64 { return r.Int64N(400) - 50 }), draw(9, func() Cell { return Cell{r.Uint32(), r.Int32N(999)} }), -7)
		return []any{ids}
	},
	"Affine": func(r *rand.Rand, n int) []any {
		out, small := make([]int32, n), func() int32 { return int32(r.Uint32()) >> (20 + r.IntN(12)) }
		x, y := Affine(out, draw(n, small), draw(n, small), small(), small(), small())
		return []any{out, x, y}
	},
	"Probe": func(r *rand.Rand, n int) []any {
		low, high := func() uint64 { return r.Uint64N(2) << (r.UintN(2) * 40) }, func() uint32 { return r.Uint32N(2) << (r.UintN(2) * 31) }
		table := make([]Slot, 16*Line)
		for i := range table {
			if i%Line < i/Line%(Line+1) {
				table[i] = Slot{low(), high() + r.Uint32N(2), int32(i + 1)}
			}
		}
		ids, places := make([]int32, n), draw(n, func() int32 { return Line * r.Int32N(16) })
		Probe(ids, places, table, draw(n, low), draw(n, high))
		return []any{ids, places}
	},
	"Packing": func(r *rand.Rand, n int) []any {
		width, fixed := 1<<r.IntN(6), r.Uint32()
		data := draw((n+1)*width, func() byte { return byte(r.IntN(40) / 39) })
		for i := range data {
			data[i] |= byte(fixed >> (i % width) & 1)
		}
		p, from := PackingOf(data, width), r.IntN(n+1)
		packed := p.Pack(data)
		if !bytes.Equal(p.Unpack(nil, packed, from, n+1), data[from*width:]) {
			panic("unpacking gave other values")
		}
		return []any{p, packed[:(n+1)*p.Width()]}
	},
	"ShiftIn": func(r *rand.Rand, n int) []any {
		width, over := 1+r.UintN(63), r.UintN(2)
		lows, highs := draw(n, r.Uint64), draw(n, func() uint32 { return r.Uint32() >> (1 - over) })
		return []any{ShiftIn(lows, highs, draw(n, func() uint64 { return r.Uint64() >> (64 - width - over) }), width), lows, highs}
	},
}

func TestAssemblyEqualsGo(t *testing.T) {
	if !Enabled {
		t.Skip("this processor lacks AVX-512")
	}
	defer func() { Enabled = true }()
	for name, kernel := range kernels {
		for n := range 300 {
			run := func(assembly bool) []any {
				Enabled = assembly
				return kernel(rand.New(rand.NewPCG(1, uint64(n))), n)
			}
			if got, want := run(true), run(false); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s of %d rows:\n got %v\nwant %v", name, n, got, want)
			}
		}
	}
}
