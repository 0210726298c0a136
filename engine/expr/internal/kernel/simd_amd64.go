package kernel

import (
	"golang.org/x/sys/cpu"

	"github.com/headwater/headwater/sdk/column"
)

// lanes is how many 64-bit values the assembly takes at a time.
const lanes = 4

//go:noescape
func wrappingAVX2(op Operator, out []int64, a, b *int64, stepA, stepB int, sizes *[2][lanes]uint64)

//go:noescape
func floatingAVX2(op Operator, out []float64, a, b *float64, stepA, stepB int)

//go:noescape
func classifyAVX2(out, data []byte, class *asciiSet)

//go:noescape
func compactBMI2(dst, src, drop []byte) int

//go:noescape
func rankBMI2(out []int32, cuts, drop []uint64)

//go:noescape
func flipCaseAVX2(dst, src []byte, first byte) (highBits uint32)

// vectorised returns how many of n values the assembly takes, in groups of size.
func vectorised(n, size int) int {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI2 {
		return 0
	}
	return n - n%size
}

// stream returns where the assembly reads an operand, the bytes from one group
// of values to the next, and what is left after n values.
func stream[T any](values []T, n int, scalar *[lanes]T) (first *T, step int, rest []T) {
	if len(values) > 1 {
		return &values[0], 8 * lanes, values[n:]
	}
	*scalar = [lanes]T{values[0], values[0], values[0], values[0]}
	return &scalar[0], 0, values
}

func wrapping(op Operator, out, a, b []int64) (sizeA, sizeB uint64) {
	n := vectorised(len(out), lanes)
	if n == 0 {
		return wrappingGo(op, out, a, b)
	}
	var (
		scalars [2][lanes]int64
		sizes   [2][lanes]uint64
	)
	firstA, stepA, a := stream(a, n, &scalars[0])
	firstB, stepB, b := stream(b, n, &scalars[1])
	wrappingAVX2(op, out[:n], firstA, firstB, stepA, stepB, &sizes)
	sizeA, sizeB = wrappingGo(op, out[n:], a, b)
	for i := range lanes {
		sizeA, sizeB = sizeA|sizes[0][i], sizeB|sizes[1][i]
	}
	return sizeA, sizeB
}

func floating(op Operator, out, a, b []float64) {
	n := vectorised(len(out), lanes)
	var scalars [2][lanes]float64
	firstA, stepA, a := stream(a, n, &scalars[0])
	firstB, stepB, b := stream(b, n, &scalars[1])
	if n > 0 {
		floatingAVX2(op, out[:n], firstA, firstB, stepA, stepB)
	}
	floatingGo(op, out[n:], a, b)
}

func classify(out column.Bitmap, data []byte, class *asciiSet) {
	n := vectorised(len(data), 32)
	if n > 0 {
		classifyAVX2(out[:n/8], data[:n], class)
	}
	classifyGo(out[n/8:], data[n:], class)
}

func compact(dst, src []byte, drop column.Bitmap) (kept int) {
	n := vectorised(len(src), 8)
	if n > 0 {
		kept = compactBMI2(dst[:n], src[:n], drop[:n/8])
	}
	return kept + compactGo(dst[kept:], src[n:], drop[n/8:])
}

func rank(out []int32, cuts, drop []uint64) {
	if vectorised(len(cuts), 1) == 0 {
		rankGo(out, cuts, drop)
		return
	}
	rankBMI2(out, cuts, drop[:len(cuts)])
}

func flipCase(dst, src []byte, first byte) bool {
	n := vectorised(len(src), 32)
	return (n == 0 || flipCaseAVX2(dst[:n], src[:n], first) == 0) && flipCaseGo(dst[n:], src[n:], first)
}
