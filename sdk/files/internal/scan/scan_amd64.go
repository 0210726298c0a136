package scan

import "golang.org/x/sys/cpu"

//go:noescape
func maskWordsAVX2(mask []uint64, text []byte, a, b byte)

//go:noescape
func positionsAVX512(dst []int32, mask []uint64, base int32) int

func maskWords(mask []uint64, text []byte, a, b byte) {
	if cpu.X86.HasAVX2 {
		maskWordsAVX2(mask, text[:len(mask)*64], a, b)
	} else {
		maskWordsGo(mask, text, a, b)
	}
}

func positions(dst []int32, mask []uint64, base int32) int {
	if cpu.X86.HasAVX512VBMI2 && cpu.X86.HasAVX512BW {
		return positionsAVX512(dst, mask, base)
	}
	return positionsGo(dst, mask, base)
}
