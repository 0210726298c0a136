package column

import "golang.org/x/sys/cpu"

// wide says that the AVX-512 kernels are in use. Each takes whole blocks of
// rows, stops at a block that holds one out of range, and returns the rows done.
var wide = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI2

// A table is a source small enough to be held in registers.
type table [512]byte

//go:noescape
func lookUp32(dst []byte, src *table, rows []int32, limit int) int

//go:noescape
func lookUp64(dst []byte, src *table, rows []int32, limit int) int

//go:noescape
func lookUpBits(dst []byte, src *table, rows []int32, limit int) int

//go:noescape
func gather32(dst, src []byte, rows []int32, limit int) int

//go:noescape
func gather64(dst, src []byte, rows []int32, limit int) int

//go:noescape
func gatherBits(dst, src []byte, rows []int32, limit int) int

//go:noescape
func setBits(rows []int32, words []byte) int

// gatherBlocks gathers some first rows, of values of 1, 32 or 64 bits, and
// returns how many.
func gatherBlocks(dst, src []byte, bits int, rows []int32) int {
	if rows = rows[:len(rows)&^15]; !wide || len(rows) == 0 {
		return 0
	}
	dst, limit := dst[:len(rows)*bits/8], min(8*len(src)/bits, 1<<31)
	if len(src) > len(table{}) {
		switch bits {
		case 1:
			return gatherBits(dst, src[:min(len(src), 1<<28)], rows, limit)
		case 32:
			return gather32(dst, src, rows, limit)
		}
		return gather64(dst, src, rows, limit)
	}
	var t table
	switch copy(t[:], src); bits {
	case 1:
		return lookUpBits(dst, &t, rows, limit)
	case 32:
		return lookUp32(dst, &t, rows, limit)
	}
	return lookUp64(dst, &t, rows, limit)
}

// rowBlocks does [Bitmap.Rows] for some first bits of n. It returns how many,
// and the rows found.
func rowBlocks(rows []int32, b Bitmap, n int) (done, found int) {
	if n &^= 63; !wide || n == 0 {
		return 0, 0
	}
	return n, setBits(rows[:n], b[:n/8])
}
