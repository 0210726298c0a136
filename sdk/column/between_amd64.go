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

//go:noescape
func betweenFloatsAVX2(out []byte, values []float64, low, high float64)

//go:noescape
func compare32AVX2(out []byte, a, b []int32, less, equal, greater byte)

//go:noescape
func compare64AVX2(out []byte, a, b []int64, less, equal, greater byte)

func betweenFloat64(out Bitmap, values []float64, low, high float64) {
	n := vectorised(len(values))
	betweenFloatsAVX2(out[:n/8], values[:n], low, high)
	betweenFloats(out[n/8:], values[n:], low, high)
}

func compare32(out Bitmap, a []int32, op Comparison, b []int32) {
	n := vectorised(len(a))
	compare32AVX2(out[:n/8], a[:n], b[:n], -op.passes(-1), -op.passes(0), -op.passes(1))
	compareNumbers(out[n/8:], a[n:], op, b[n:])
}

func compare64(out Bitmap, a []int64, op Comparison, b []int64) {
	n := vectorised(len(a))
	compare64AVX2(out[:n/8], a[:n], b[:n], -op.passes(-1), -op.passes(0), -op.passes(1))
	compareNumbers(out[n/8:], a[n:], op, b[n:])
}
