package aggregate

import "golang.org/x/sys/cpu"

//go:noescape
func magnitudeBitsAVX2(values []int64, bits *[4]uint64)

// magnitudeBitsFast is magnitudeBits for as many values as it says it has done.
func magnitudeBitsFast(values []int64) (bits uint64, done int) {
	if done = len(values) &^ 7; done == 0 || !cpu.X86.HasAVX2 {
		return 0, 0
	}
	var lanes [4]uint64
	magnitudeBitsAVX2(values[:done], &lanes)
	return lanes[0] | lanes[1] | lanes[2] | lanes[3], done
}
