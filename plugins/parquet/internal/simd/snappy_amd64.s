#include "textflag.h"
#include "lanes_amd64.h"

// A scalar decoder cannot find an element before it has parsed the last, and
// mispredicts on its kind. This one treats each of 64 input bytes as if it were
// a tag, and works out where the next tag would be. Squaring that map three
// times gives the places of the 16 true tags, one in each 32-bit lane. Their
// sources and targets are computed together, and 16 moves follow with no branch.

// The lanes' results, at R12.
#define NEXT    0   // the input position after the element
#define ENDS    64  // the output position after it
#define TARGETS 128 // where it goes, counted from BX, 2 bytes each
#define ROWS    192 // its row of patterns
#define SOURCES 256 // addresses, 8 bytes each

// The targets wait in registers, four to each. Processors that do not speculate
// past a store's address, as in many virtual machines, would otherwise take the
// moves one at a time.
#define STORE(v, targets) MOVWLZX targets, AX; SHRQ $16, targets; VMOVDQU64 v, (BX)(AX*1)

#define MOVE(i, targets) MOVQ (SOURCES+8*i)(R12), AX; VMOVDQU (AX), X0; STORE(X0, targets)

#define PATTERN(i, targets, v, w) \
	MOVL      (ROWS+4*i)(R12), AX;    \
	VMOVDQU64 (R10)(AX*1), w;         \
	MOVQ      (SOURCES+8*i)(R12), AX; \
	VPERMB    (AX), w, v;             \
	STORE(v, targets)

#define MOVE4(i, t) MOVE(i, t); MOVE((i+1), t); MOVE((i+2), t); MOVE((i+3), t)
#define PATTERN4(i, t, v, w) PATTERN(i, t, v, w); PATTERN((i+1), t, v, w); PATTERN((i+2), t, v, w); PATTERN((i+3), t, v, w)
#define LANES(bits, k) MOVQ bits, AX; KMOVQ AX, k

// func snappy(dst, src []byte, written, read int, patterns *[65][64]byte) (nowWritten, nowRead int)
TEXT ·snappy(SB), 0, $448-88
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R9
	LEAQ -128(SI)(R9*1), R9
	MOVQ written+48(FP), DX
	ADDQ read+56(FP), SI
	MOVQ patterns+64(FP), R10
	LEAQ 63(SP), R12
	ANDQ $-64, R12

	VMOVDQU64    counting<>(SB), Z16
	SPLAT($0x05030202, Z17) // the size of an element by its kind, less a literal's length
	SPLAT($0x0000003f, Z18) // keeps the length of a literal alone; also the number 63
	SPLAT($0x3f3f3f3f, Z19)
	SPLAT($0x04030201, Z20)
	SPLAT($0xff, Z21)
	SPLAT($1, Z22)
	SPLAT($3, Z23)
	SPLAT($60, Z24)
	SPLAT($7, Z25)
	SPLAT($16, Z26)
	SPLAT($64, Z27)
	MOVQ         $0x0000000004020100, AX // the bytes of a copy's operand, by its kind
	VMOVQ        AX, X0
	VPMOVZXBD    X0, Z0
	VPSLLD       $3, Z0, Z0
	VPSLLVD      Z0, Z22, Z0
	VPSUBD       Z22, Z0, Z28            // their masks
	VPXORD       Z29, Z29, Z29
	VPBROADCASTQ DI, Z30
	LANES($0xf0f0f0f0f0f0f0f0, K4) // the lanes whose number has bit 0 set, and so on
	LANES($0xff00ff00ff00ff00, K5)
	LANES($0xffff0000ffff0000, K6)
	LANES($0xffffffff00000000, K7)
	VMOVDQU64 (SI), Z12

window:
	CMPQ SI, R9
	JHI  stop

	VMOVDQA64 Z12, Z0
	VPERMB    Z17, Z0, Z1
	VPERMB    Z18, Z0, Z2
	VPSRLW    $2, Z0, Z3
	VPADDB    Z16, Z1, Z1
	VPANDD    Z2, Z3, Z3
	VPADDB    Z3, Z1, Z1  // where the next tag would be
	VPMINUB   Z19, Z1, Z2 // the same, ending at the window's last byte
	VPERMB.Z  Z2, Z29, K4, Z3
	VPERMB    Z2, Z2, Z2
	VPERMB    Z2, Z3, K5, Z3
	VPERMB    Z2, Z2, Z2
	VPERMB    Z2, Z3, K6, Z3
	VPERMB    Z2, Z2, Z2
	VPERMB    Z2, Z3, K7, Z3 // the place of each lane's tag, in all four bytes

	// A lane is live if its operand is in the window, and it is no long literal.
	VPERMB    Z1, Z3, Z1
	VMOVDQA64 Z1, NEXT(R12)
	VPERMB    Z0, Z3, Z4
	VPADDB    Z20, Z3, Z5
	VPERMB    Z0, Z5, Z5      // the operand
	VPANDD    Z21, Z3, Z3
	VPANDD    Z21, Z4, Z4     // the tag
	VPCMPUD   $1, Z24, Z3, K1
	KMOVW     K1, CX
	VPANDD    Z23, Z4, Z6     // the kind
	VPSRLD    $2, Z4, Z7
	VPTESTNMD Z23, Z4, K2
	VPCMPUD   $5, Z24, Z7, K2, K2
	KORTESTW  K2, K2
	JNZ       long

live:
	// The next window is loaded early, so that its parsing overlaps these moves.
	POPCNTL   CX, CX
	MOVBLZX   (NEXT-4)(R12)(CX*4), R13
	ADDQ      SI, R13
	MOVQ      R9, AX
	CMPQ      R13, AX
	CMOVQLS   R13, AX
	VMOVDQU64 (AX), Z12

	VPCMPEQD  Z22, Z6, K2
	VPTESTMD  Z23, Z4, K1, K3 // the copies
	VPANDD    Z25, Z7, K2, Z7
	VPADDD    Z23, Z7, K2, Z7
	VPADDD.Z  Z22, Z7, K1, Z7 // the length
	VPERMD    Z28, Z6, Z6
	VPANDD    Z6, Z5, Z5
	VPSRLD    $5, Z4, Z4
	VPSLLD    $8, Z4, Z4
	VPORD     Z4, Z5, K2, Z5  // the offset
	PREFIXSUM(Z7, Z8, Z29, Z9)
	VMOVDQA64    Z8, ENDS(R12)
	VPBROADCASTD DX, Z9
	VPSUBD       Z7, Z8, Z8
	VPMOVDW      Z8, Y10
	VMOVDQA      Y10, TARGETS(R12)
	VPADDD       Z9, Z8, Z8

	// Every copy must start within the output so far, and all must fit.
	VPSUBD   Z22, Z5, Z9
	VPCMPUD  $5, Z8, Z9, K3, K2
	KORTESTW K2, K2
	JNZ      stop
	MOVL     (ENDS+60)(R12), R11
	ADDQ     DX, R11
	CMPQ     R11, R8
	JHI      stop

	VPADDD.Z      Z22, Z3, K1, Z3
	VPSUBD        Z5, Z8, K3, Z3
	VPBROADCASTQ  SI, Z9
	KSHIFTRW      $8, K3, K2
	VEXTRACTI64X4 $1, Z3, Y4
	VPMOVZXDQ     Y3, Z3
	VPMOVZXDQ     Y4, Z4
	VPBLENDMQ     Z30, Z9, K3, Z10
	VPBLENDMQ     Z30, Z9, K2, Z11
	VPADDQ        Z10, Z3, Z3
	VPADDQ        Z11, Z4, Z4
	VMOVDQA64     Z3, SOURCES(R12)
	VMOVDQA64     Z4, (SOURCES+64)(R12)
	LEAQ          (DI)(DX*1), BX
	MOVQ          R13, SI
	MOVQ          R11, DX
	MOVQ          TARGETS(R12), R11
	MOVQ          (TARGETS+8)(R12), R13
	MOVQ          (TARGETS+16)(R12), R14
	MOVQ          (TARGETS+24)(R12), R15

	VPCMPUD  $6, Z26, Z7, K1    // longer than 16
	VPCMPUD  $6, Z5, Z7, K3, K2 // overlapping
	KORTESTW K1, K2
	JNZ      patterned
	MOVE4(0, R11)
	MOVE4(4, R13)
	MOVE4(8, R14)
	MOVE4(12, R15)
	JMP      window

patterned:
	VMOVDQA64 Z27, Z9
	VPMINUD   Z27, Z5, K3, Z9
	VPSLLD    $6, Z9, Z9
	VMOVDQA64 Z9, ROWS(R12)
	KORTESTW  K1, K1
	JNZ       wide
	PATTERN4(0, R11, X0, X1)
	PATTERN4(4, R13, X0, X1)
	PATTERN4(8, R14, X0, X1)
	PATTERN4(12, R15, X0, X1)
	JMP       window

wide:
	PATTERN4(0, R11, Z0, Z1)
	PATTERN4(4, R13, Z0, Z1)
	CMPL CX, $8
	JLS  window
	PATTERN4(8, R14, Z0, Z1)
	PATTERN4(12, R15, Z0, Z1)
	JMP  window

long:
	KANDNW K1, K2, K1
	KMOVW  K1, CX
	TESTL  CX, CX
	JNZ    live

stop:
	SUBQ src_base+24(FP), SI
	MOVQ DX, nowWritten+72(FP)
	MOVQ SI, nowRead+80(FP)
	VZEROUPPER
	RET
