#include "textflag.h"
#include "lanes_amd64.h"

// TAILMASK sets the low CX bits of K1.
#define TAILMASK MOVL $-1, AX; BZHIL CX, AX, AX; KMOVW AX, K1

// func unpack(out []int32, packed []byte, width uint) uint32
TEXT ·unpack(SB), NOSPLIT, $0-60
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), CX
	MOVQ packed_base+24(FP), SI
	MOVQ width+48(FP), BX
	VPMOVZXBD    counting<>(SB), Z0
	VPBROADCASTD BX, Z1
	VPMULLW      Z0, Z1, Z0 // each lane's first bit
	SPLAT($7, Z1)
	VPANDD       Z0, Z1, Z1 // its shift
	VPSRLD       $3, Z0, Z0
	SPLAT($0x01010101, Z2)
	VPMULLD      Z2, Z0, Z0
	SPLAT($0x03020100, Z2)
	VPADDD       Z2, Z0, Z0 // its four bytes
	MOVL         $-1, AX
	BZHIL        BX, AX, AX
	VPBROADCASTD AX, Z2
	VPXOR        X3, X3, X3
	JMP          next

block:
	VPERMB    (SI), Z0, Z4
	VPSRLVD   Z1, Z4, Z4
	VPANDD    Z2, Z4, Z4
	VMOVDQU32 Z4, (DI)
	VPMAXUD   Z4, Z3, Z3
	LEAQ      (SI)(BX*2), SI
	ADDQ      $64, DI
	SUBQ      $16, CX

next:
	CMPQ CX, $16
	JGT  block
	TAILMASK
	VPERMB    (SI), Z0, Z4
	VPSRLVD   Z1, Z4, Z4
	VPANDD.Z  Z2, Z4, K1, Z4
	VMOVDQU32 Z4, K1, (DI)
	VPMAXUD   Z4, Z3, Z3

	VEXTRACTI64X4 $1, Z3, Y4
	VPMAXUD       Y4, Y3, Y3
	VEXTRACTI128  $1, Y3, X4
	VPMAXUD       X4, X3, X3
	VPSHUFD       $0x4e, X3, X4
	VPMAXUD       X4, X3, X3
	VPSHUFD       $0xb1, X3, X4
	VPMAXUD       X4, X3, X3
	VMOVD         X3, AX
	MOVL          AX, ret+56(FP)
	VZEROUPPER
	RET

// func fill(out []int32, value int32)
TEXT ·fill(SB), NOSPLIT, $0-28
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), CX
	SPLAT(value+24(FP), Z0)
	JMP  next

block:
	VMOVDQU32 Z0, (DI)
	ADDQ      $64, DI
	SUBQ      $16, CX

next:
	CMPQ CX, $16
	JGT  block
	TAILMASK
	VMOVDQU32 Z0, K1, (DI)
	VZEROUPPER
	RET

// func narrow(out []uint8, values []int32)
TEXT ·narrow(SB), NOSPLIT, $0-48
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), CX
	MOVQ values_base+24(FP), SI

block:
	VMOVDQU32 -64(SI)(CX*4), Z0
	VPMOVDB   Z0, -16(DI)(CX*1)
	SUBQ      $16, CX
	JNZ       block
	VZEROUPPER
	RET

// func subtract(out, values []int32, x int32)
TEXT ·subtract(SB), NOSPLIT, $0-52
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), CX
	MOVQ values_base+24(FP), SI
	SPLAT(x+48(FP), Z1)

block:
	VMOVDQU32 -64(SI)(CX*4), Z0
	VPSUBD    Z1, Z0, Z0
	VMOVDQU32 Z0, -64(DI)(CX*4)
	SUBQ      $16, CX
	JNZ       block
	VZEROUPPER
	RET

// func bounds(lanes, values []byte, width int)
// It writes a vector of least values and one of greatest.
TEXT ·bounds(SB), NOSPLIT, $0-56
	MOVQ      lanes_base+0(FP), DI
	MOVQ      values_base+24(FP), SI
	MOVQ      values_len+32(FP), CX
	VMOVDQU64 (SI), Z0
	VMOVDQA64 Z0, Z1
	CMPQ      width+48(FP), $8
	JEQ       wide

block:
	VPMINSD -64(SI)(CX*1), Z0, Z0
	VPMAXSD -64(SI)(CX*1), Z1, Z1
	SUBQ    $64, CX
	JNZ     block
	JMP     done

wide:
	VPMINSQ -64(SI)(CX*1), Z0, Z0
	VPMAXSQ -64(SI)(CX*1), Z1, Z1
	SUBQ    $64, CX
	JNZ     wide

done:
	VMOVDQU64 Z0, (DI)
	VMOVDQU64 Z1, 64(DI)
	VZEROUPPER
	RET

// func spread(data, valid []byte, values, width int)
// It works from the end, so that no value is overwritten before it has moved.
TEXT ·spread(SB), NOSPLIT, $0-64
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), DI
	MOVQ valid_base+24(FP), BX
	ADDQ valid_len+32(FP), BX
	MOVQ values+48(FP), CX
	CMPQ width+56(FP), $8
	JEQ  wide

block:
	SUBQ        $2, BX
	MOVWLZX     (BX), AX
	KMOVW       AX, K1
	POPCNTL     AX, AX
	SUBQ        AX, CX
	VMOVDQU32   (SI)(CX*4), Z0
	VPEXPANDD.Z Z0, K1, Z0
	VMOVDQU32   Z0, -64(SI)(DI*1)
	SUBQ        $64, DI
	JNZ         block
	VZEROUPPER
	RET

wide:
	DECQ        BX
	MOVBLZX     (BX), AX
	KMOVW       AX, K1
	POPCNTL     AX, AX
	SUBQ        AX, CX
	VMOVDQU64   (SI)(CX*8), Z0
	VPEXPANDQ.Z Z0, K1, Z0
	VMOVDQU64   Z0, -64(SI)(DI*1)
	SUBQ        $64, DI
	JNZ         wide
	VZEROUPPER
	RET

// func copyPrefixed(dst []byte, at int, src []byte, ends []int32) (done, read int)
TEXT ·copyPrefixed(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	SUBQ $64, R8
	MOVQ at+24(FP), DX
	MOVQ src_base+32(FP), SI
	MOVQ src_len+40(FP), R9
	ADDQ SI, R9
	MOVQ ends_base+56(FP), R10
	MOVQ ends_len+64(FP), R11
	XORQ CX, CX
	JMP  next

value:
	MOVL (SI), AX
	LEAQ 4(SI)(AX*1), R12
	LEAQ (DX)(AX*1), R13
	CMPQ R12, R9
	JHI  stop
	CMPQ R13, R8
	JGT  stop

piece:
	VMOVDQU64 4(SI), Z0
	VMOVDQU64 Z0, (DI)(DX*1)
	ADDQ      $64, SI
	ADDQ      $64, DX
	CMPQ      DX, R13
	JLT       piece
	MOVQ      R12, SI
	MOVQ      R13, DX
	MOVL      DX, (R10)(CX*4)
	INCQ      CX

next:
	CMPQ CX, R11
	JLT  value

stop:
	SUBQ src_base+32(FP), SI
	MOVQ CX, done+80(FP)
	MOVQ SI, read+88(FP)
	VZEROUPPER
	RET

// func levelBits(out []uint64, definitions, repetitions []uint8, row, defined LevelTest) int
TEXT ·levelBits(SB), NOSPLIT, $0-88
	MOVQ out_base+0(FP), DI
	MOVQ definitions_base+24(FP), SI
	MOVQ definitions_len+32(FP), R8
	MOVQ repetitions_base+48(FP), BX
	VPBROADCASTB row_Definition+72(FP), Z0
	VPBROADCASTB row_Repetition+73(FP), Z1
	VPBROADCASTB defined_Definition+74(FP), Z2
	VPBROADCASTB defined_Repetition+75(FP), Z3
	XORQ CX, CX // rows
	XORQ R9, R9 // the unfinished word

block:
	VPCMPUB $2, (SI), Z0, K1
	VPCMPUB $5, (BX), Z1, K1, K1
	VPCMPUB $2, (SI), Z2, K2
	VPCMPUB $5, (BX), Z3, K2, K2
	KMOVQ   K1, AX
	KMOVQ   K2, DX
	PEXTQ   AX, DX, DX
	POPCNTQ AX, AX
	SHLXQ   CX, DX, R10
	ORQ     R10, R9
	MOVQ    CX, R11
	SHRQ    $6, R11
	MOVQ    R9, (DI)(R11*8)
	XORQ    R10, R10
	SHLQ    CX, DX, R10 // the bits that spill into the next word
	ADDQ    AX, CX
	MOVQ    CX, R12
	SHRQ    $6, R12
	CMPQ    R11, R12
	CMOVQNE R10, R9
	ADDQ    $64, SI
	ADDQ    $64, BX
	SUBQ    $64, R8
	JNZ     block
	MOVQ    R9, (DI)(R12*8)
	MOVQ    CX, ret+80(FP)
	VZEROUPPER
	RET

// func levelOffsets(out []int32, definitions, repetitions []uint8, row, element LevelTest, start int) (rows, end int)
TEXT ·levelOffsets(SB), NOSPLIT, $0-104
	MOVQ out_base+0(FP), DI
	MOVQ definitions_base+24(FP), SI
	MOVQ definitions_len+32(FP), R8
	MOVQ repetitions_base+48(FP), BX
	VPBROADCASTB row_Definition+72(FP), X0
	VPBROADCASTB row_Repetition+73(FP), X1
	VPBROADCASTB element_Definition+74(FP), X2
	VPBROADCASTB element_Repetition+75(FP), X3
	MOVQ  start+80(FP), DX
	VPXOR X4, X4, X4
	XORQ  CX, CX

block:
	VPCMPUB      $2, (SI), X0, K1
	VPCMPUB      $5, (BX), X1, K1, K1
	VPCMPUB      $2, (SI), X2, K2
	VPCMPUB      $5, (BX), X3, K2, K2
	VPMOVM2D     K2, Z5 // -1 for an element
	PREFIXSUM(Z5, Z6, Z4, Z7)
	VPBROADCASTD DX, Z7
	VPADDD       Z5, Z7, Z7
	VPSUBD       Z6, Z7, Z7
	VPCOMPRESSD  Z7, K1, Z7
	VMOVDQU32    Z7, (DI)(CX*4)
	KMOVW        K1, AX
	POPCNTL      AX, AX
	ADDQ         AX, CX
	KMOVW        K2, AX
	POPCNTL      AX, AX
	ADDQ         AX, DX
	ADDQ         $16, SI
	ADDQ         $16, BX
	SUBQ         $16, R8
	JNZ          block
	MOVQ         CX, rows+88(FP)
	MOVQ         DX, end+96(FP)
	VZEROUPPER
	RET
