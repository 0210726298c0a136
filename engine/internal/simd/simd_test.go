package simd

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/headwater/headwater/internal/fenced"
	"github.com/headwater/headwater/sdk/column"
)

// draw returns n values that end at a fence.
func draw[T any](t *testing.T, n int, f func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f()
	}
	return fenced.Copy(t, values)
}

func room[T any](t *testing.T, n int) []T { return fenced.Copy(t, make([]T, n)) }

// Each kernel makes n rows of input, and returns all that it computed.
var kernels = map[string]func(t *testing.T, r *rand.Rand, n int) []any{
	"Widen": func(t *testing.T, r *rand.Rand, n int) []any {
		out := room[int64](t, n)
		Widen(out, draw(t, n, func() int32 { return int32(r.Uint32()) }))
		return []any{out}
	},
	"Between": func(t *testing.T, r *rand.Rand, n int) []any {
		return []any{Between(room[byte](t, (n+7)/8), draw(t, n, func() int32 { return r.Int32N(9) - 4 }), -2, r.Int32N(3)).Rows(nil, n)}
	},
	"Below": func(t *testing.T, r *rand.Rand, n int) []any {
		return []any{Below(room[byte](t, (n+7)/8), draw(t, n, func() int64 { return r.Int64N(9) - 4 }), -r.Int64N(2), r.Int64N(3)-1).Rows(nil, n)}
	},
	"Sum": func(t *testing.T, r *rand.Rand, n int) []any {
		chosen := column.Bitmap(draw(t, (n+7)/8, func() byte { return byte(r.Uint32()) }))
		return []any{Sum(draw(t, n, r.Int64), chosen), Sum(draw(t, n, func() float64 { return float64(r.Int32()) }), chosen)}
	},
	"Index": func(t *testing.T, r *rand.Rand, n int) []any {
		ids, spare := room[int32](t, n), r.Int64N(2)
		index := draw(t, 50, func() int32 { return r.Int32N(99) + int32(1-spare) })
		return []any{Index(ids, draw(t, n, func() int64 { return r.Int64N(50+9*spare) - 7 - 4*spare }), index, -7), ids}
	},
	"Ranks": func(t *testing.T, r *rand.Rand, n int) []any {
		ids := room[int32](t, n)
		Ranks(ids, draw(t, n, func() int64 { return r.Int64N(400) - 50 }), draw(t, 9, func() Cell { return Cell{r.Uint32(), r.Int32N(999)} }), -7)
		return []any{ids}
	},
	"Affine": func(t *testing.T, r *rand.Rand, n int) []any {
		out, small := room[int32](t, n), func() int32 { return int32(r.Uint32()) >> (20 + r.IntN(12)) }
		x, y := Affine(out, draw(t, n, small), draw(t, n, small), small(), small(), small())
		return []any{out, x, y}
	},
	"Probe": func(t *testing.T, r *rand.Rand, n int) []any {
		low, high := func() uint64 { return r.Uint64N(2) << (r.UintN(2) * 40) }, func() uint32 { return r.Uint32N(2) << (r.UintN(2) * 31) }
		table := room[Slot](t, 16*Line)
		for i := range table {
			if i%Line < i/Line%(Line+1) {
				table[i] = Slot{low(), high() + r.Uint32N(2), int32(i + 1)}
			}
		}
		ids, places := room[int32](t, n), draw(t, n, func() int32 { return Line * r.Int32N(16) })
		Probe(ids, places, table, draw(t, n, low), draw(t, n, high))
		return []any{ids, places}
	},
	"Packing": func(t *testing.T, r *rand.Rand, n int) []any {
		width, fixed := 1<<r.IntN(6), r.Uint32()
		data := draw(t, (n+1)*width, func() byte { return byte(r.IntN(40) / 39) })
		for i := range data {
			data[i] |= byte(fixed >> (i % width) & 1)
		}
		p, from := PackingOf(data, width), r.IntN(n+1)
		packed := fenced.Copy(t, p.Pack(data))
		if !bytes.Equal(p.Unpack(nil, packed, from, n+1), data[from*width:]) {
			panic("unpacking gave other values")
		}
		return []any{p, packed[:(n+1)*p.Width()]}
	},
	"ShiftIn": func(t *testing.T, r *rand.Rand, n int) []any {
		width, over := 1+r.UintN(63), r.UintN(2)
		lows, highs := draw(t, n, r.Uint64), draw(t, n, func() uint32 { return r.Uint32() >> (1 - over) })
		return []any{ShiftIn(lows, highs, draw(t, n, func() uint64 { return r.Uint64() >> (64 - width - over) }), width), lows, highs}
	},
}

func TestAssemblyEqualsGo(t *testing.T) {
	if !Enabled {
		t.Skip("this processor lacks AVX-512")
	}
	defer func() { Enabled = true }()
	for name, kernel := range kernels {
		t.Run(name, func(t *testing.T) {
			for n := range 300 {
				run := func(assembly bool) []any {
					Enabled = assembly
					return kernel(t, rand.New(rand.NewPCG(1, uint64(n))), n)
				}
				if got, want := run(true), run(false); !reflect.DeepEqual(got, want) {
					t.Fatalf("%d rows:\n got %v\nwant %v", n, got, want)
				}
			}
		})
	}
}
