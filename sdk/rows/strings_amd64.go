package rows

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:noescape
func copyStringsAVX512(dst *byte, offsets []int32, first unsafe.Pointer, stride uintptr)

// copyStrings has no branch on the length of a short string, which a copy would mispredict.
func copyStrings(dst []byte, offsets []int32, from span) {
	if !cpu.X86.HasAVX512BW || !cpu.X86.HasAVX512VL || !cpu.X86.HasBMI2 || from.n == 0 {
		copyStringsGo(dst, offsets, from)
		return
	}
	_ = dst[:int(offsets[from.n])+copySlack]
	copyStringsAVX512(unsafe.SliceData(dst), offsets[:from.n], from.first, from.stride)
}
