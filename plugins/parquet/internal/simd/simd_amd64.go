package simd

import "golang.org/x/sys/cpu"

func supported() bool {
	x := &cpu.X86
	return x.HasAVX512BW && x.HasAVX512VL && x.HasAVX512DQ && x.HasAVX512VBMI && x.HasAVX512VBMI2 && x.HasBMI2
}

//go:noescape
func unpack(out []int32, packed []byte, width uint) uint32

//go:noescape
func fill(out []int32, value int32)

//go:noescape
func narrow(out []uint8, values []int32)

//go:noescape
func subtract(out, values []int32, x int32)

//go:noescape
func bounds(lanes, values []byte, width int)

//go:noescape
func spread(data, valid []byte, values, width int)

//go:noescape
func copyPrefixed(dst []byte, at int, src []byte, ends []int32) (done, read int)

//go:noescape
func levelBits(out []uint64, definitions, repetitions []uint8, row, defined LevelTest) int

//go:noescape
func levelOffsets(out []int32, definitions, repetitions []uint8, row, element LevelTest, start int) (rows, end int)

//go:noescape
func snappy(dst, src []byte, written, read int, patterns *[65][64]byte) (nowWritten, nowRead int)
