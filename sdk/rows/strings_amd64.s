#include "textflag.h"

// func copyStringsAVX512(dst *byte, offsets []int32, first unsafe.Pointer, stride uintptr)
TEXT ·copyStringsAVX512(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), R8
	MOVQ offsets_base+8(FP), R9
	MOVQ offsets_len+16(FP), R10
	MOVQ first+32(FP), R11
	MOVQ stride+40(FP), R12
	MOVQ $-1, DX

string:
	MOVL (R9), DI
	ADDQ R8, DI
	MOVQ (R11), SI
	MOVQ 8(R11), CX
	CMPQ CX, $32
	JLE  last

whole:
	VMOVDQU (SI), Y0
	VMOVDQU Y0, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $32, CX
	CMPQ    CX, $32
	JGT     whole

last:
	// A masked load touches no byte past the string. An empty one's pointer may
	// be nil, which would be slow even so.
	TESTQ      CX, CX
	CMOVQEQ    DI, SI
	BZHIL      CX, DX, AX
	KMOVD      AX, K1
	VMOVDQU8.Z (SI), K1, Y0
	VMOVDQU    Y0, (DI)
	ADDQ       $4, R9
	ADDQ       R12, R11
	DECQ       R10
	JNZ        string
	VZEROUPPER
	RET
