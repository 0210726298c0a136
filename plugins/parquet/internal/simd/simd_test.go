package simd

import (
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk/column"
)

func randomBytes(r *rand.Rand, n, below int) []byte {
	data := make([]byte, n, n+Padding)
	for i := range data {
		data[i] = byte(r.IntN(below))
	}
	return data
}

func randomTest(r *rand.Rand) LevelTest { return LevelTest{uint8(r.IntN(4)), uint8(r.IntN(4))} }

var kernels = map[string]func(r *rand.Rand, n int) any{
	"Unpack": func(r *rand.Rand, n int) any {
		out, width := make([]int32, n+1), 1+r.IntN(32)
		return []any{out, Unpack(out[:n], randomBytes(r, (n*width+7)/8, 256), uint(width))}
	},
	"Fill, Subtract and Narrow": func(r *rand.Rand, n int) any {
		filled, less, low := make([]int32, n+1), make([]int32, n+1), make([]uint8, n+1)
		values := column.Cast[int32](randomBytes(r, 4*n, 256))
		Fill(filled[:n], r.Int32())
		Subtract(less[:n], values, r.Int32())
		Narrow(low[:n], values)
		return []any{filled, less, low}
	},
	"Bounds": func(r *rand.Rand, n int) any {
		data := randomBytes(r, 8*n+8, 256)
		a, b := Bounds(column.Cast[int32](data))
		c, d := Bounds(column.Cast[int64](data))
		return []any{a, b, c, d}
	},
	"Spread": func(r *rand.Rand, n int) any {
		width, valid := 4<<r.IntN(2), column.Bitmap(randomBytes(r, (n+7)/8, 256))
		data := randomBytes(r, n*width, 256)
		Spread(data, width, valid.Count(n), valid, n)
		return data
	},
	"CopyPrefixed": func(r *rand.Rand, n int) any {
		var src []byte
		for range n {
			value := randomBytes(r, r.IntN(150), 256)
			src = append(binary.LittleEndian.AppendUint32(src, uint32(len(value))), value...)
		}
		src = append(src, make([]byte, Padding)...)[:r.IntN(len(src)+1)]
		dst, ends := make([]byte, 3+r.IntN(len(src)+99)), make([]int32, r.IntN(n+1))
		done, read := CopyPrefixed(dst, 3, src, ends)
		return []any{dst[:3+read-4*done], ends, done}
	},
	"LevelBits": func(r *rand.Rand, n int) any {
		out := make([]uint64, n/64+2)
		rows := LevelBits(out, randomBytes(r, n, 4), randomBytes(r, n, 4), randomTest(r), randomTest(r))
		return []any{rows, out[:(rows+63)/64]}
	},
	"LevelOffsets": func(r *rand.Rand, n int) any {
		definitions, repetitions, row := randomBytes(r, n, 4), randomBytes(r, n, 4), randomTest(r)
		out := make([]int32, LevelBits(make([]uint64, n/64+2), definitions, repetitions, row, row), n+Padding)
		return []any{out, LevelOffsets(out, definitions, repetitions, row, randomTest(r), 7)}
	},
}

func TestAssemblyAgreesWithGo(t *testing.T) {
	if !Enabled {
		t.Skip("the processor has no AVX-512")
	}
	defer func() { Enabled = true }()
	for name, run := range kernels {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			seed := rapid.Uint64().Draw(t, "seed")
			n := rand.New(rand.NewPCG(seed, 1)).IntN(400)
			Enabled = true
			got := run(rand.New(rand.NewPCG(seed, 0)), n)
			Enabled = false
			if want := run(rand.New(rand.NewPCG(seed, 0)), n); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}))
	}
}
