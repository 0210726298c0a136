#include "textflag.h"

DATA counting<>+0(SB)/8, $0x0706050403020100
DATA counting<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA counting<>+16(SB)/8, $0x1716151413121110
DATA counting<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA counting<>+32(SB)/8, $0x2726252423222120
DATA counting<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA counting<>+48(SB)/8, $0x3736353433323130
DATA counting<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL counting<>(SB), RODATA|NOPTR, $64

// func maskWordsAVX2(mask []uint64, text []byte, a, b byte)
TEXT ·maskWordsAVX2(SB), NOSPLIT, $0-50
	MOVQ mask_base+0(FP), DI
	MOVQ mask_len+8(FP), CX
	MOVQ text_base+24(FP), SI
	TESTQ CX, CX
	JZ   done
	VPBROADCASTB a+48(FP), Y0
	VPBROADCASTB b+49(FP), Y1

word:
	VMOVDQU   (SI), Y2
	VMOVDQU   32(SI), Y3
	VPCMPEQB  Y0, Y2, Y4
	VPCMPEQB  Y1, Y2, Y2
	VPCMPEQB  Y0, Y3, Y5
	VPCMPEQB  Y1, Y3, Y3
	VPOR      Y4, Y2, Y2
	VPOR      Y5, Y3, Y3
	VPMOVMSKB Y2, AX
	VPMOVMSKB Y3, BX
	MOVL      AX, (DI)
	MOVL      BX, 4(DI)
	ADDQ      $64, SI
	ADDQ      $8, DI
	DECQ      CX
	JNZ       word
	VZEROUPPER

done:
	RET

// func positionsAVX512(dst []int32, mask []uint64, base int32) int
TEXT ·positionsAVX512(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ mask_base+24(FP), SI
	MOVQ mask_len+32(FP), CX
	XORQ DX, DX
	TESTQ CX, CX
	JZ   done
	MOVL base+48(FP), AX
	VPBROADCASTD AX, Z1
	MOVL $64, AX
	VPBROADCASTD AX, Z2
	VMOVDQU8 counting<>(SB), Z0

word:
	// Pack the numbers of the set bits together, then widen them 16 at a time.
	MOVQ          (SI), AX
	KMOVQ         AX, K1
	POPCNTQ       AX, AX
	VMOVDQA64     Z0, Z3
	VPCOMPRESSB   Z0, K1, Z3
	LEAQ          (DI)(DX*4), BX
	ADDQ          AX, DX

sixteen:
	VPMOVZXBD X3, Z4
	VPADDD    Z1, Z4, Z4
	VMOVDQU32 Z4, (BX)
	VALIGND   $4, Z3, Z3, Z3
	ADDQ      $64, BX
	SUBQ      $16, AX
	JG        sixteen

	VPADDD Z2, Z1, Z1
	ADDQ   $8, SI
	DECQ   CX
	JNZ    word
	VZEROUPPER

done:
	MOVQ DX, ret+56(FP)
	RET
