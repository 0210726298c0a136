#include "textflag.h"

// func magnitudeBitsAVX2(values []int64, bits *[4]uint64)
TEXT ·magnitudeBitsAVX2(SB), NOSPLIT, $0-32
	MOVQ  values_base+0(FP), SI
	MOVQ  values_len+8(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1

loop:
	VMOVDQU  (SI), Y2
	VMOVDQU  32(SI), Y3
	VPCMPGTQ Y2, Y0, Y4
	VPCMPGTQ Y3, Y0, Y5
	VPXOR    Y4, Y2, Y2
	VPXOR    Y5, Y3, Y3
	VPOR     Y3, Y2, Y2
	VPOR     Y2, Y1, Y1
	ADDQ     $64, SI
	SUBQ     $8, CX
	JNZ      loop
	MOVQ     bits+24(FP), AX
	VMOVDQU  Y1, (AX)
	VZEROUPPER
	RET
