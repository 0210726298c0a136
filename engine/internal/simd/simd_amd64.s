#include "textflag.h"

// Each loop counts rows in BX up to CX, which is not zero.
#define START(count) MOVQ count, CX; XORQ BX, BX
#define NEXT(rows, label) ADDQ $rows, BX; CMPQ BX, CX; JLT label
#define SPLAT32(x, z) MOVL x, AX; VPBROADCASTD AX, z
#define SPLAT64(x, z) MOVQ x, AX; VPBROADCASTQ AX, z

// func widen(out []int64, values []int32)
TEXT ·widen(SB), NOSPLIT, $0-48
	MOVQ out_base+0(FP), DI
	MOVQ values_base+24(FP), SI
	START(out_len+8(FP))

loop:
	VPMOVSXDQ (SI)(BX*4), Z0
	VPMOVSXDQ 32(SI)(BX*4), Z1
	VMOVDQU64 Z0, (DI)(BX*8)
	VMOVDQU64 Z1, 64(DI)(BX*8)
	NEXT(16, loop)
	VZEROUPPER
	RET

// func between(out []byte, values []int32, low int32, span uint32)
TEXT ·between(SB), NOSPLIT, $0-56
	MOVQ out_base+0(FP), DI
	MOVQ values_base+24(FP), SI
	START(values_len+32(FP))
	SPLAT32(low+48(FP), Z1)
	SPLAT32(span+52(FP), Z2)

loop:
	VMOVDQU32 (SI)(BX*4), Z0
	VPSUBD    Z1, Z0, Z0
	VPCMPUD   $2, Z2, Z0, K1
	KMOVW     K1, (DI)
	ADDQ      $2, DI
	NEXT(16, loop)
	VZEROUPPER
	RET

// func below(out []byte, words []int64, flip, limit int64)
TEXT ·below(SB), NOSPLIT, $0-64
	MOVQ out_base+0(FP), DI
	MOVQ words_base+24(FP), SI
	START(words_len+32(FP))
	SPLAT64(flip+48(FP), Z1)
	SPLAT64(limit+56(FP), Z2)

loop:
	VPXORQ (SI)(BX*8), Z1, Z0
	VPCMPQ $1, Z2, Z0, K1
	KMOVB  K1, (DI)
	INCQ   DI
	NEXT(8, loop)
	VZEROUPPER
	RET

#define ADD1(ADD, i, z) KMOVB i(DX), K1; ADD (64*i)(SI)(BX*8), z, K1, z
#define ADD4(ADD) ADD1(ADD, 0, Z0); ADD1(ADD, 1, Z1); ADD1(ADD, 2, Z2); ADD1(ADD, 3, Z3); ADDQ $4, DX
#define TOTAL(ADD) ADD Z1, Z0, Z0; ADD Z3, Z2, Z2; ADD Z2, Z0, Z0; VMOVDQU64 Z0, (DI); VZEROUPPER

// func sumChosen(lanes []byte, values []int64, chosen []byte, floats bool)
TEXT ·sumChosen(SB), NOSPLIT, $0-73
	MOVQ  lanes_base+0(FP), DI
	MOVQ  values_base+24(FP), SI
	MOVQ  chosen_base+48(FP), DX
	START(values_len+32(FP))
	VPXOR X0, X0, X0
	VPXOR X1, X1, X1
	VPXOR X2, X2, X2
	VPXOR X3, X3, X3
	CMPB  floats+72(FP), $0
	JNE   doubles

integers:
	ADD4(VPADDQ)
	NEXT(32, integers)
	TOTAL(VPADDQ)
	RET

doubles:
	ADD4(VADDPD)
	NEXT(32, doubles)
	TOTAL(VADDPD)
	RET

// func lookUp(ids []int32, words []int64, index []int32, least int64) (missed bool)
TEXT ·lookUp(SB), NOSPLIT, $0-81
	MOVQ  ids_base+0(FP), DI
	MOVQ  words_base+24(FP), SI
	MOVQ  index_base+48(FP), DX
	START(ids_len+8(FP))
	SPLAT64(index_len+56(FP), Z3)
	SPLAT64(least+72(FP), Z4)
	SPLAT32($1, Y5)
	VPXOR X6, X6, X6

loop:
	VMOVDQU64  (SI)(BX*8), Z0
	VPSUBQ     Z4, Z0, Z0
	VPCMPUQ    $1, Z3, Z0, K1
	VPXOR      X1, X1, X1
	VPGATHERQD (DX)(Z0*4), K1, Y1
	VPSUBD     Y5, Y1, Y1
	VPOR       Y1, Y6, Y6
	VMOVDQU    Y1, (DI)(BX*4)
	NEXT(8, loop)
	VTESTPS    Y6, Y6
	SETNE      missed+80(FP)
	VZEROUPPER
	RET

// func ranks(ids []int32, words []int64, set []Cell, least int64)
TEXT ·ranks(SB), NOSPLIT, $0-80
	MOVQ ids_base+0(FP), DI
	MOVQ words_base+24(FP), SI
	MOVQ set_base+48(FP), DX
	START(ids_len+8(FP))
	SPLAT64(set_len+56(FP), Z4)
	SPLAT64(least+72(FP), Z5)
	SPLAT64($31, Z6)
	SPLAT64($-1, Z7)

loop:
	VMOVDQU64  (SI)(BX*8), Z0
	VPSUBQ     Z5, Z0, Z0
	VPSRLQ     $5, Z0, Z2
	VPCMPUQ    $1, Z4, Z2, K1
	VPXOR      X1, X1, X1
	VPGATHERQQ (DX)(Z2*8), K1, Z1
	VPANDNQ    Z6, Z0, Z0
	VPSLLQ     $32, Z1, Z2
	VPSLLVQ    Z0, Z2, Z2         // the row's own bit is at the top, and the lesser members below it
	VPMOVQ2M   Z2, K2
	VPOPCNTQ   Z2, Z2
	VPSRLQ     $32, Z1, Z1
	VPADDQ.Z   Z1, Z2, K2, Z1
	VPADDQ     Z7, Z1, Z1
	VPMOVQD    Z1, Y1
	VMOVDQU    Y1, (DI)(BX*4)
	NEXT(8, loop)
	VZEROUPPER
	RET

// SIZE adds to z the bits of x, inverted if it is negative.
#define SIZE(x, z) VPSRAD $31, x, Z2; VPTERNLOGD $0xf6, x, Z2, z

// func affine(out, x, y []int32, a, b, c int32, sizes *[2][16]uint32)
TEXT ·affine(SB), NOSPLIT, $0-96
	MOVQ  out_base+0(FP), DI
	MOVQ  x_base+24(FP), SI
	MOVQ  y_base+48(FP), DX
	START(out_len+8(FP))
	SPLAT32(a+72(FP), Z3)
	SPLAT32(b+76(FP), Z4)
	SPLAT32(c+80(FP), Z5)
	VPXOR X6, X6, X6
	VPXOR X7, X7, X7

loop:
	VMOVDQU32 (SI)(BX*4), Z0
	VMOVDQU32 (DX)(BX*4), Z1
	SIZE(Z0, Z6)
	SIZE(Z1, Z7)
	VPMULLD   Z3, Z0, Z0
	VPMULLD   Z4, Z1, Z1
	VPADDD    Z5, Z0, Z0
	VPADDD    Z1, Z0, Z0
	VMOVDQU32 Z0, (DI)(BX*4)
	NEXT(16, loop)
	MOVQ      sizes+88(FP), AX
	VMOVDQU32 Z6, (AX)
	VMOVDQU32 Z7, 64(AX)
	VZEROUPPER
	RET

// One comparison takes a whole line. Of the four bits that it gives for a slot,
// three say that the key is equal, and the last that the slot is free.

// func probe(ids, places []int32, table []Slot, lows []uint64, highs []uint32)
TEXT ·probe(SB), NOSPLIT, $0-120
	MOVQ         ids_base+0(FP), DI
	MOVQ         places_base+24(FP), SI
	MOVQ         table_base+48(FP), DX
	MOVQ         table_len+56(FP), R12
	SUBQ         $4, R12               // a mask that keeps a place within the table
	MOVQ         lows_base+72(FP), R8
	MOVQ         highs_base+96(FP), R9
	START(ids_len+8(FP))
	MOVL         $0x55, AX
	KMOVW        AX, K2
	MOVL         $0x4444, AX
	KMOVW        AX, K3
	SPLAT32($-1, Z2)
	MOVL         $0x80000000, AX
	VPBROADCASTD AX, K3, Z2
	MOVL         $-1, R14

loop:
	MOVL           (SI)(BX*4), R10
	ANDQ           R12, R10
	LEAQ           (R10)(R10*1), R11
	LEAQ           (DX)(R11*8), R11
	VPMINUD        (R11), Z2, Z0
	VPBROADCASTQ.Z (R8)(BX*8), K2, Z1
	VPBROADCASTD   (R9)(BX*4), K3, Z1
	VPCMPEQD       Z0, Z1, K1
	KMOVW          K1, AX
	ANDL           $0x7777, AX
	KMOVW          K1, R13
	ADDL           $0x11111, AX          // three equal words carry into the fourth bit
	ORL            R13, AX
	ANDL           $0x18888, AX
	TZCNTL         AX, AX
	MOVL           AX, R13
	ANDL           $12, R13
	MOVL           12(R11)(R13*4), R13
	SHRL           $2, AX
	CMPL           AX, $4
	CMOVLEQ        R14, R13
	DECL           R13
	MOVL           R13, (DI)(BX*4)
	ADDL           R10, AX
	MOVL           AX, (SI)(BX*4)
	NEXT(1, loop)
	VZEROUPPER
	RET

// func shiftIn(lows []uint64, highs []uint32, codes []uint64, width uint) (long bool)
TEXT ·shiftIn(SB), NOSPLIT, $0-81
	MOVQ   lows_base+0(FP), DI
	MOVQ   highs_base+24(FP), DX
	MOVQ   codes_base+48(FP), SI
	START(lows_len+8(FP))
	SPLAT64(width+72(FP), Z4)
	SPLAT64($64, Z5)
	VPSUBQ Z4, Z5, Z5
	SPLAT64($0x80000000, Z6)
	VPXOR  X7, X7, X7

loop:
	VMOVDQU64  (DI)(BX*8), Z0
	VPMOVZXDQ  (DX)(BX*4), Z1
	VMOVDQU64  (SI)(BX*8), Z8
	VPSLLVQ    Z4, Z1, Z2
	VPSRLVQ    Z5, Z0, Z3
	VPORQ      Z3, Z2, Z2
	VPTERNLOGQ $0xd8, Z6, Z1, Z2 // takes the bit Long from Z1
	VPSRLVQ    Z4, Z8, Z3
	VPTESTMQ   Z3, Z3, K1
	VMOVDQA64  Z6, K1, Z2
	VPMOVQD    Z2, Y2
	VPOR       Y2, Y7, Y7
	VMOVDQU    Y2, (DX)(BX*4)
	VPSLLVQ    Z4, Z0, Z0
	VPORQ      Z8, Z0, Z0
	VMOVDQU64  Z0, (DI)(BX*8)
	NEXT(8, loop)
	VTESTPS    Y7, Y7
	SETNE      long+80(FP)
	VZEROUPPER
	RET

// func differing(data []byte, first *[64]byte) uint64
TEXT ·differing(SB), NOSPLIT, $0-40
	MOVQ      data_base+0(FP), SI
	START(data_len+8(FP))
	MOVQ      first+24(FP), AX
	VMOVDQU64 (AX), Z1
	VPXORD    Z0, Z0, Z0

loop:
	VPTERNLOGD $0xf6, (SI)(BX*1), Z1, Z0 // Z0 |= Z1 ^ data
	NEXT(64, loop)
	VPTESTMB   Z0, Z0, K1
	KMOVQ      K1, AX
	MOVQ       AX, ret+32(FP)
	VZEROUPPER
	RET

// func pack(packed, data []byte, varies uint64)
TEXT ·pack(SB), NOSPLIT, $0-56
	MOVQ    packed_base+0(FP), DI
	MOVQ    data_base+24(FP), SI
	START(data_len+32(FP))
	MOVQ    varies+48(FP), DX
	KMOVQ   DX, K1
	POPCNTQ DX, DX

loop:
	VMOVDQU64   (SI)(BX*1), Z0
	VPCOMPRESSB Z0, K1, Z0
	VMOVDQU64   Z0, (DI)
	ADDQ        DX, DI
	NEXT(64, loop)
	VZEROUPPER
	RET

// func unpack(out, packed []byte, varies uint64, first *[64]byte)
//
// It rounds the length of out up to whole registers.
TEXT ·unpack(SB), NOSPLIT, $0-64
	MOVQ      out_base+0(FP), DI
	START(out_len+8(FP))
	MOVQ      packed_base+24(FP), SI
	MOVQ      varies+48(FP), DX
	KMOVQ     DX, K1
	POPCNTQ   DX, DX
	MOVQ      first+56(FP), AX
	VMOVDQU64 (AX), Z1

loop:
	VMOVDQU64 (SI), Z0
	VMOVDQA64 Z1, Z2
	VPEXPANDB Z0, K1, Z2
	VMOVDQU64 Z2, (DI)(BX*1)
	ADDQ      DX, SI
	NEXT(64, loop)
	VZEROUPPER
	RET
