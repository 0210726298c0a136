#include "textflag.h"

#define HALF(at) \
	VPCMPEQB  at(SI), Y2, Y0;       \
	VPCMPEQB  at(SI)(DX*1), Y3, Y1; \
	VPAND     Y0, Y1, Y0;           \
	VPMOVMSKB Y0, AX;               \
	MOVL      AX, (at/8)(DI)

// func pairsAVX2(out []uint64, s *byte, distance int, first, last byte)
TEXT ·pairsAVX2(SB), NOSPLIT, $0-42
	MOVQ         out_base+0(FP), DI
	MOVQ         out_len+8(FP), CX
	MOVQ         s+24(FP), SI
	MOVQ         distance+32(FP), DX
	MOVBLZX      first+40(FP), AX
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2
	MOVBLZX      last+41(FP), AX
	VMOVD        AX, X3
	VPBROADCASTB X3, Y3

word:
	HALF(0)
	HALF(32)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  word
	VZEROUPPER
	RET
