#include "textflag.h"

// func ascendingAVX2(offsets *int32, n int) int32
TEXT ·ascendingAVX2(SB), NOSPLIT, $0-20
	MOVQ  offsets+0(FP), SI
	MOVQ  n+8(FP), CX
	VPXOR Y0, Y0, Y0

loop:
	VMOVDQU 4(SI), Y1
	VMOVDQU 36(SI), Y2
	VPSUBD  (SI), Y1, Y3
	VPSUBD  32(SI), Y2, Y4
	VPOR    Y1, Y3, Y3
	VPOR    Y2, Y4, Y4
	VPOR    Y3, Y4, Y4
	VPOR    Y4, Y0, Y0
	ADDQ    $64, SI
	SUBQ    $16, CX
	JNZ     loop

	VMOVMSKPS Y0, AX
	MOVL      AX, ret+16(FP)
	VZEROUPPER
	RET

// func belowAVX2(indices *int32, n int, last int32) int32
TEXT ·belowAVX2(SB), NOSPLIT, $0-28
	MOVQ  indices+0(FP), SI
	MOVQ  n+8(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1

loop:
	VPMAXUD (SI), Y0, Y0
	VPMAXUD 32(SI), Y1, Y1
	ADDQ    $64, SI
	SUBQ    $16, CX
	JNZ     loop

	VPMAXUD      Y1, Y0, Y0
	MOVL         last+16(FP), AX
	VMOVD        AX, X2
	VPBROADCASTD X2, Y2
	VPSUBD       Y0, Y2, Y2
	VPOR         Y0, Y2, Y2
	VMOVMSKPS    Y2, AX
	MOVL         AX, ret+24(FP)
	VZEROUPPER
	RET
