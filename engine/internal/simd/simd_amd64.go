package simd

import "golang.org/x/sys/cpu"

func supported() bool {
	x := &cpu.X86
	return x.HasAVX512BW && x.HasAVX512VL && x.HasAVX512DQ && x.HasAVX512VPOPCNTDQ && x.HasAVX512VBMI2 && x.HasBMI1
}

//go:noescape
func widen(out []int64, values []int32)

//go:noescape
func between(out []byte, values []int32, low int32, span uint32)

//go:noescape
func below(out []byte, words []int64, flip, limit int64)

//go:noescape
func sumChosen(lanes []byte, values []int64, chosen []byte, floats bool)

//go:noescape
func lookUp(ids []int32, words []int64, index []int32, least int64) (missed bool)

//go:noescape
func ranks(ids []int32, words []int64, set []Cell, least int64)

//go:noescape
func affine(out, x, y []int32, a, b, c int32, sizes *[2][16]uint32)

//go:noescape
func probe(ids, places []int32, table []Slot, lows []uint64, highs []uint32)

//go:noescape
func shiftIn(lows []uint64, highs []uint32, codes []uint64, width uint) (long bool)

//go:noescape
func differing(data []byte, first *[register]byte) uint64

//go:noescape
func pack(packed, data []byte, varies uint64)

//go:noescape
func unpack(out, packed []byte, varies uint64, first *[register]byte)
