package frame

import "golang.org/x/sys/cpu"

// block is the number of values that one turn of an assembly loop takes.
const block = 16

// ascendingBlocks is ascendingSigns for the offsets up to and including done.
func ascendingBlocks(offsets []int32) (signs int32, done int) {
	if done = (len(offsets) - 1) &^ (block - 1); done == 0 || !cpu.X86.HasAVX2 {
		return 0, 0
	}
	return offsets[0] | -ascendingAVX2(&offsets[0], done), done
}

// belowBlocks is belowSigns for the indices before done.
func belowBlocks(indices []int32, limit int32) (signs int32, done int) {
	if done = len(indices) &^ (block - 1); done == 0 || !cpu.X86.HasAVX2 {
		return 0, 0
	}
	return -belowAVX2(&indices[0], done, limit-1), done
}

// Each returns a mask of the lanes that saw a fault.

//go:noescape
func ascendingAVX2(offsets *int32, n int) int32

//go:noescape
func belowAVX2(indices *int32, n int, last int32) int32
