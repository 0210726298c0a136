//go:build !amd64

package simd

func supported() bool { return false }

// None of these is called.

func widen([]int64, []int32)                                  {}
func between([]byte, []int32, int32, uint32)                  {}
func below([]byte, []int64, int64, int64)                     {}
func sumChosen([]byte, []int64, []byte, bool)                 {}
func lookUp([]int32, []int64, []int32, int64) bool            { return false }
func ranks([]int32, []int64, []Cell, int64)                   {}
func affine(_, _, _ []int32, _, _, _ int32, _ *[2][16]uint32) {}
func probe(_, _ []int32, _ []Slot, _ []uint64, _ []uint32)    {}
func shiftIn([]uint64, []uint32, []uint64, uint) bool         { return false }
func differing([]byte, *[register]byte) uint64                { return 0 }
func pack(_, _ []byte, _ uint64)                              {}
func unpack(_, _ []byte, _ uint64, _ *[register]byte)         {}
