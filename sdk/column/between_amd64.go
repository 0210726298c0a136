package column

import "golang.org/x/sys/cpu"

//go:noescape
func between32AVX2(out []byte, values []int32, low, high int32)

//go:noescape
func between64AVX2(out []byte, values []int64, low, high int64)

// vectorised returns how many of n rows the assembly takes: whole bytes of a bitmap.
func vectorised(n int) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return n &^ 7
}

func between32(out Bitmap, values []int32, low, high int32) {
	n := vectorised(len(values))
	between32AVX2(out[:n/8], values[:n], low, high)
	between(out[n/8:], values[n:], low, high)
}

func between64(out Bitmap, values []int64, low, high int64) {
	n := vectorised(len(values))
	between64AVX2(out[:n/8], values[:n], low, high)
	between(out[n/8:], values[n:], low, high)
}
