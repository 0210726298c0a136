package column

import (
	"unsafe"

	"github.com/headwater/headwater/internal/heap"
)

// Resize returns a slice of length n that starts with the elements of s, in
// s's memory if it has room. Any further elements are arbitrary.
func Resize[S ~[]E, E any](s S, n int) S {
	if n <= cap(s) {
		return s[:n]
	}
	return regrow(s, n)
}

func regrow[S ~[]E, E any](s S, n int) S {
	// A capacity of 16 or more keeps the allocator from packing bytes unaligned.
	grown := make(S, max(n, 2*cap(s), 16))
	first := uintptr(unsafe.Pointer(&grown[0]))
	heap.Grown(first, first+uintptr(len(grown))*unsafe.Sizeof(grown[0]))
	copy(grown, s)
	return grown[:n]
}

// Zeros returns n zeros, for a table that will be read before it is written.
// That would take two page faults in fresh memory, and the second interrupts every core.
func Zeros[E any](n int) []E {
	s := Resize([]E(nil), n)
	clear(s)
	return s
}
