#include "textflag.h"

// Every loop here runs at least once, over a whole number of groups.

#define LOAD \
	VMOVDQU (SI), Y0; \
	VMOVDQU (DX), Y1

// SIZES gathers the magnitudes of Y0 and Y1 in Y6 and Y7. Y8 is zero.
#define SIZES \
	VPCMPGTQ Y0, Y8, Y2; \
	VPCMPGTQ Y1, Y8, Y3; \
	VPXOR    Y0, Y2, Y2; \
	VPXOR    Y1, Y3, Y3; \
	VPOR     Y2, Y6, Y6; \
	VPOR     Y3, Y7, Y7

#define STORE(loop) \
	VMOVDQU Y0, (DI); \
	ADDQ    R8, SI;   \
	ADDQ    R9, DX;   \
	ADDQ    $32, DI;  \
	SUBQ    $4, CX;   \
	JNZ     loop;     \
	JMP     done

// func wrappingAVX2(op Operator, out []int64, a, b *int64, stepA, stepB int, sizes *[2][4]uint64)
TEXT ·wrappingAVX2(SB), NOSPLIT, $0-72
	MOVQ  out_base+8(FP), DI
	MOVQ  out_len+16(FP), CX
	MOVQ  a+32(FP), SI
	MOVQ  b+40(FP), DX
	MOVQ  stepA+48(FP), R8
	MOVQ  stepB+56(FP), R9
	VPXOR Y6, Y6, Y6
	VPXOR Y7, Y7, Y7
	VPXOR Y8, Y8, Y8
	CMPB  op+0(FP), $1
	JEQ   subtract
	JHI   multiply

add:
	LOAD
	SIZES
	VPADDQ Y1, Y0, Y0
	STORE(add)

subtract:
	LOAD
	SIZES
	VPSUBQ Y1, Y0, Y0
	STORE(subtract)

multiply:
	// The low 64 bits of a product come from three products of 32-bit halves.
	LOAD
	SIZES
	VPSRLQ   $32, Y0, Y2
	VPSRLQ   $32, Y1, Y3
	VPMULUDQ Y1, Y2, Y2
	VPMULUDQ Y0, Y3, Y3
	VPMULUDQ Y1, Y0, Y0
	VPADDQ   Y3, Y2, Y2
	VPSLLQ   $32, Y2, Y2
	VPADDQ   Y2, Y0, Y0
	STORE(multiply)

done:
	MOVQ    sizes+64(FP), AX
	VMOVDQU Y6, (AX)
	VMOVDQU Y7, 32(AX)
	VZEROUPPER
	RET

// func floatingAVX2(op Operator, out []float64, a, b *float64, stepA, stepB int)
TEXT ·floatingAVX2(SB), NOSPLIT, $0-64
	MOVQ out_base+8(FP), DI
	MOVQ out_len+16(FP), CX
	MOVQ a+32(FP), SI
	MOVQ b+40(FP), DX
	MOVQ stepA+48(FP), R8
	MOVQ stepB+56(FP), R9
	CMPB op+0(FP), $3
	JEQ  divide
	CMPB op+0(FP), $1
	JEQ  subtract
	JHI  multiply

add:
	LOAD
	VADDPD Y1, Y0, Y0
	STORE(add)

subtract:
	LOAD
	VSUBPD Y1, Y0, Y0
	STORE(subtract)

multiply:
	LOAD
	VMULPD Y1, Y0, Y0
	STORE(multiply)

divide:
	LOAD
	VDIVPD Y1, Y0, Y0
	STORE(divide)

done:
	VZEROUPPER
	RET

// func classifyAVX2(out, data []byte, class *asciiSet)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-56
	MOVQ           out_base+0(FP), DI
	MOVQ           data_base+24(FP), SI
	MOVQ           data_len+32(FP), CX
	MOVQ           class+48(FP), AX
	VBROADCASTI128 (AX), Y4
	MOVQ           $0x8040201008040201, AX
	VMOVQ          AX, X5
	VPBROADCASTQ   X5, Y5
	MOVQ           $0x0707070707070707, AX
	VMOVQ          AX, X6
	VPBROADCASTQ   X6, Y6

loop:
	// A byte's low half picks an entry of the set, and its high half a bit
	// of that. A shuffle gives zero for a byte that is not ASCII.
	VMOVDQU   (SI), Y0
	VPSHUFB   Y0, Y4, Y1
	VPSRLW    $4, Y0, Y0
	VPAND     Y6, Y0, Y0
	VPSHUFB   Y0, Y5, Y0
	VPAND     Y0, Y1, Y1
	VPCMPEQB  Y0, Y1, Y1
	VPMOVMSKB Y1, AX
	MOVL      AX, (DI)
	ADDQ      $32, SI
	ADDQ      $4, DI
	SUBQ      $32, CX
	JNZ       loop
	VZEROUPPER
	RET

// func compactBMI2(dst, src, drop []byte) int
TEXT ·compactBMI2(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ drop_base+48(FP), DX
	MOVQ drop_len+56(FP), CX
	MOVQ $0x0101010101010101, R8
	XORQ R9, R9

loop:
	MOVBQZX (DX)(R9*1), AX
	XORQ    $0xff, AX
	PDEPQ   R8, AX, BX
	IMUL3Q  $0xff, BX, BX
	MOVQ    (SI)(R9*8), R10
	PEXTQ   BX, R10, R10
	MOVQ    R10, (DI)
	POPCNTQ AX, AX
	ADDQ    AX, DI
	INCQ    R9
	CMPQ    R9, CX
	JLT     loop
	SUBQ    dst_base+0(FP), DI
	MOVQ    DI, ret+72(FP)
	RET

// RANK stores the rank of the lowest cut in AX, and clears it.
#define RANK(at) \
	BLSMSKQ AX, R11;      \
	BLSRQ   AX, AX;       \
	ANDQ    BX, R11;      \
	POPCNTQ R11, R11;     \
	ADDL    R8, R11;      \
	MOVL    R11, at(R10)

// func rankBMI2(out []int32, cuts, drop []uint64)
TEXT ·rankBMI2(SB), NOSPLIT, $0-72
	MOVQ out_base+0(FP), DI
	MOVQ cuts_base+24(FP), SI
	MOVQ cuts_len+32(FP), CX
	MOVQ drop_base+48(FP), DX
	XORQ R8, R8

word:
	MOVQ    (SI), AX
	MOVQ    (DX), BX
	NOTQ    BX
	MOVQ    DI, R10
	POPCNTQ AX, R9
	LEAQ    (DI)(R9*4), DI

group:
	// Prose has fewer than 16 cuts in 64 bytes, so this seldom repeats.
	RANK(0); RANK(4); RANK(8); RANK(12); RANK(16); RANK(20); RANK(24); RANK(28)
	RANK(32); RANK(36); RANK(40); RANK(44); RANK(48); RANK(52); RANK(56); RANK(60)
	ADDQ    $64, R10
	TESTQ   AX, AX
	JNZ     group
	POPCNTQ BX, BX
	ADDQ    BX, R8
	ADDQ    $8, SI
	ADDQ    $8, DX
	DECQ    CX
	JNZ     word
	RET

#define SPLAT(value, x, y) \
	MOVL         value, BX; \
	VMOVD        BX, x;     \
	VPBROADCASTB x, y

// func flipCaseAVX2(dst, src []byte, first byte) (highBits uint32)
TEXT ·flipCaseAVX2(SB), NOSPLIT, $0-60
	MOVQ    dst_base+0(FP), DI
	MOVQ    src_base+24(FP), SI
	MOVQ    src_len+32(FP), CX
	MOVBLZX first+48(FP), AX
	SPLAT(AX, X3, Y3)
	SPLAT($25, X4, Y4)
	SPLAT($0x20, X5, Y5)
	VPXOR   Y6, Y6, Y6
	XORQ    BX, BX

loop:
	VMOVDQU  (SI)(BX*1), Y0
	VPOR     Y0, Y6, Y6
	VPSUBB   Y3, Y0, Y1
	VPMINUB  Y4, Y1, Y2
	VPCMPEQB Y1, Y2, Y1
	VPAND    Y5, Y1, Y1
	VPXOR    Y1, Y0, Y0
	VMOVDQU  Y0, (DI)(BX*1)
	ADDQ     $32, BX
	CMPQ     BX, CX
	JLT      loop
	VPMOVMSKB Y6, AX
	MOVL     AX, highBits+56(FP)
	VZEROUPPER
	RET
