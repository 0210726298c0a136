#include "textflag.h"

DATA counting<>+0(SB)/8, $0x0706050403020100
DATA counting<>+8(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL counting<>(SB), RODATA|NOPTR, $16

// In all the gathers DI is dst, SI src, BX rows, CX the rows done and DX their
// number. Z31 holds the limit.

// BLOCK loads the next 16 rows into Z0, or leaves the loop.
#define BLOCK \
	CMPQ      CX, DX;          \
	JEQ       done;            \
	VMOVDQU32 (BX)(CX*4), Z0;  \
	VPCMPUD   $5, Z31, Z0, K1; \
	KORTESTW  K1, K1;          \
	JNZ       done

#define START(rows, count, limit) \
	MOVQ rows, BX; MOVQ count, DX; MOVQ limit, R8; VPBROADCASTD R8, Z31; XORQ CX, CX

#define TABLE \
	VMOVDQU64 (SI), Z16;    VMOVDQU64 64(SI), Z17;  VMOVDQU64 128(SI), Z18; VMOVDQU64 192(SI), Z19; \
	VMOVDQU64 256(SI), Z20; VMOVDQU64 320(SI), Z21; VMOVDQU64 384(SI), Z22; VMOVDQU64 448(SI), Z23

// LOOKUP sets Z1 to the table's elements at the indices in z. Z29 and Z30 hold
// the index bits that choose among the table's quarters.
#define LOOKUP(z, PERMUTE, TEST, MOVE) \
	VMOVDQA64 z, Z1; VMOVDQA64 z, Z2; VMOVDQA64 z, Z3; VMOVDQA64 z, Z4; \
	PERMUTE Z17, Z16, Z1; PERMUTE Z19, Z18, Z2; PERMUTE Z21, Z20, Z3; PERMUTE Z23, Z22, Z4; \
	TEST Z29, z, K2; TEST Z30, z, K3; \
	MOVE Z2, K2, Z1; MOVE Z4, K2, Z3; MOVE Z3, K3, Z1

#define QUARTERS(size, BROADCAST) MOVQ size, AX; BROADCAST AX, Z29; ADDQ AX, AX; BROADCAST AX, Z30

// func lookUp32(dst []byte, src *table, rows []int32, limit int) int
TEXT ·lookUp32(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ src+24(FP), SI
	START(rows_base+32(FP), rows_len+40(FP), limit+56(FP))
	TABLE
	QUARTERS($32, VPBROADCASTD)

loop:
	BLOCK
	LOOKUP(Z0, VPERMI2D, VPTESTMD, VMOVDQA32)
	VMOVDQU32 Z1, (DI)(CX*4)
	ADDQ      $16, CX
	JMP       loop

done:
	MOVQ CX, ret+64(FP)
	VZEROUPPER
	RET

// func lookUp64(dst []byte, src *table, rows []int32, limit int) int
TEXT ·lookUp64(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ src+24(FP), SI
	START(rows_base+32(FP), rows_len+40(FP), limit+56(FP))
	TABLE
	QUARTERS($16, VPBROADCASTQ)
	CMPQ R8, $16
	JLE  few

loop:
	BLOCK
	VPMOVZXDQ Y0, Z0
	LOOKUP(Z0, VPERMI2Q, VPTESTMQ, VMOVDQA64)
	VMOVDQU64 Z1, (DI)(CX*8)
	VPMOVZXDQ 32(BX)(CX*4), Z0
	LOOKUP(Z0, VPERMI2Q, VPTESTMQ, VMOVDQA64)
	VMOVDQU64 Z1, 64(DI)(CX*8)
	ADDQ      $16, CX
	JMP       loop

few:
	BLOCK
	VPMOVZXDQ Y0, Z0
	VPMOVZXDQ 32(BX)(CX*4), Z1
	VPERMI2Q  Z17, Z16, Z0
	VPERMI2Q  Z17, Z16, Z1
	VMOVDQU64 Z0, (DI)(CX*8)
	VMOVDQU64 Z1, 64(DI)(CX*8)
	ADDQ      $16, CX
	JMP       few

done:
	MOVQ CX, ret+64(FP)
	VZEROUPPER
	RET

// TESTBITS stores the bits of the words in Z1 at the places in Z0. Z28 holds ones.
#define TESTBITS VPRORVD Z0, Z1, Z1; VPTESTMD Z28, Z1, K1; KMOVW K1, (DI); ADDQ $2, DI; ADDQ $16, CX

// func lookUpBits(dst []byte, src *table, rows []int32, limit int) int
TEXT ·lookUpBits(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ src+24(FP), SI
	START(rows_base+32(FP), rows_len+40(FP), limit+56(FP))
	TABLE
	QUARTERS($32, VPBROADCASTD)
	VPSRLD $5, Z29, Z28

loop:
	BLOCK
	VPSRLD $5, Z0, Z5
	LOOKUP(Z5, VPERMI2D, VPTESTMD, VMOVDQA32)
	TESTBITS
	JMP loop

done:
	MOVQ CX, ret+64(FP)
	VZEROUPPER
	RET

// func gatherBits(dst, src []byte, rows []int32, limit int) int
TEXT ·gatherBits(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	START(rows_base+48(FP), rows_len+56(FP), limit+72(FP))
	MOVQ         src_len+32(FP), AX
	SUBQ         $4, AX
	VPBROADCASTD AX, Z29 // where the last whole word starts
	MOVL         $1, AX
	VPBROADCASTD AX, Z28

loop:
	BLOCK
	VPSRLD     $3, Z0, Z2
	VPMINUD    Z29, Z2, Z2
	KXNORW     K0, K0, K1
	VPXOR      X1, X1, X1
	VPGATHERDD (SI)(Z2*1), K1, Z1
	VPSLLD     $3, Z2, Z2
	VPSUBD     Z2, Z0, Z0
	TESTBITS
	JMP        loop

done:
	MOVQ CX, ret+80(FP)
	VZEROUPPER
	RET

// The rows that a filter keeps lie close together. NEAR jumps to far unless all
// of the block's are within 64 elements of its first, R9. It leaves their distances in Z0.
#define NEAR \
	MOVL         (BX)(CX*4), R9;  \
	VPBROADCASTD (BX)(CX*4), Z1;  \
	VPSUBD       Z1, Z0, Z0;      \
	VPCMPUD      $5, Z27, Z0, K1; \
	KORTESTW     K1, K1;          \
	JNZ          far;             \
	CMPQ         R9, R8;          \
	JGT          far

#define NEARSTART SUBQ $64, R8; MOVL $64, AX; VPBROADCASTD AX, Z27

#define PAIR(i, MOVE, size) \
	MOVQ (4*i)(BX)(CX*4), AX;     \
	MOVL AX, R9;                  \
	SHRQ $32, AX;                 \
	MOVE (SI)(R9*size), R9;       \
	MOVE (SI)(AX*size), AX;       \
	MOVE R9, (size*i)(DI)(CX*size); \
	MOVE AX, (size*i+size)(DI)(CX*size)

#define ONEBYONE(MOVE, size) \
	PAIR(0, MOVE, size); PAIR(2, MOVE, size); PAIR(4, MOVE, size); PAIR(6, MOVE, size); \
	PAIR(8, MOVE, size); PAIR(10, MOVE, size); PAIR(12, MOVE, size); PAIR(14, MOVE, size)

// func gather32(dst, src []byte, rows []int32, limit int) int
TEXT ·gather32(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	START(rows_base+48(FP), rows_len+56(FP), limit+72(FP))
	NEARSTART
	QUARTERS($32, VPBROADCASTD)

loop:
	BLOCK
	NEAR
	VMOVDQU32 (SI)(R9*4), Z1
	VMOVDQU32 128(SI)(R9*4), Z2
	VPERMT2D  64(SI)(R9*4), Z0, Z1
	VPERMT2D  192(SI)(R9*4), Z0, Z2
	VPTESTMD  Z29, Z0, K2
	VMOVDQA32 Z2, K2, Z1
	VMOVDQU32 Z1, (DI)(CX*4)
	ADDQ      $16, CX
	JMP       loop

far:
	ONEBYONE(MOVL, 4)
	ADDQ $16, CX
	JMP  loop

done:
	MOVQ CX, ret+80(FP)
	VZEROUPPER
	RET

// func gather64(dst, src []byte, rows []int32, limit int) int
TEXT ·gather64(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	START(rows_base+48(FP), rows_len+56(FP), limit+72(FP))

loop:
	BLOCK
	ONEBYONE(MOVQ, 8)
	ADDQ $16, CX
	JMP  loop

done:
	MOVQ CX, ret+80(FP)
	VZEROUPPER
	RET

// QUARTER appends the rows that the low 16 bits of AX choose from Z0.
#define QUARTER \
	KMOVW         AX, K1;         \
	VPCOMPRESSD.Z Z0, K1, Z2;     \
	VMOVDQU32     Z2, (DI)(CX*4); \
	MOVWLZX       AX, BX;         \
	POPCNTL       BX, BX;         \
	ADDQ          BX, CX;         \
	SHRQ          $16, AX;        \
	VPADDD        Z1, Z0, Z0

// func setBits(rows []int32, words []byte) int
TEXT ·setBits(SB), NOSPLIT, $0-56
	MOVQ         rows_base+0(FP), DI
	MOVQ         words_base+24(FP), SI
	MOVQ         words_len+32(FP), DX
	VPMOVZXBD    counting<>(SB), Z0
	MOVL         $16, AX
	VPBROADCASTD AX, Z1
	XORQ         CX, CX

loop:
	MOVQ (SI), AX
	QUARTER
	QUARTER
	QUARTER
	QUARTER
	ADDQ $8, SI
	SUBQ $8, DX
	JNZ  loop
	MOVQ CX, ret+48(FP)
	VZEROUPPER
	RET
