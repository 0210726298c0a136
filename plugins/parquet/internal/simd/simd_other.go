//go:build !amd64

package simd

func supported() bool { return false }

// There is no assembly to call, as Enabled is false.
var (
	unpack       func(out []int32, packed []byte, width uint) uint32
	fill         func(out []int32, value int32)
	narrow       func(out []uint8, values []int32)
	subtract     func(out, values []int32, x int32)
	bounds       func(lanes, values []byte, width int)
	spread       func(data, valid []byte, values, width int)
	copyPrefixed func(dst []byte, at int, src []byte, ends []int32) (done, read int)
	levelBits    func(out []uint64, definitions, repetitions []uint8, row, defined LevelTest) int
	levelOffsets func(out []int32, definitions, repetitions []uint8, row, element LevelTest, start int) (rows, end int)
	snappy       func(dst, src []byte, written, read int, patterns *[65][64]byte) (int, int)
)
