#include "textflag.h"

// OUTCOMES turns the bits of the rows that are less, in AX, and greater, in BX,
// into a byte of output. R9 is all ones if equal rows pass, and R8 and R10 are
// if less and greater ones fare otherwise.
#define OUTCOMES ANDL R8, AX; ANDL R10, BX; ORL BX, AX; XORL R9, AX; MOVB AX, (DI); INCQ DI

#define OPERANDS \
	MOVQ out_base+0(FP), DI; MOVQ out_len+8(FP), CX; MOVQ a_base+24(FP), SI; MOVQ b_base+48(FP), DX; \
	MOVBLZX less+72(FP), R8; MOVBLZX equal+73(FP), R9; MOVBLZX greater+74(FP), R10; XORL R9, R8; XORL R9, R10

// func between32AVX2(out []byte, values []int32, low, high int32)
TEXT ·between32AVX2(SB), NOSPLIT, $0-56
	MOVQ  out_base+0(FP), DI
	MOVQ  out_len+8(FP), CX
	MOVQ  values_base+24(FP), SI
	TESTQ CX, CX
	JZ    done
	MOVL  low+48(FP), AX
	MOVL  high+52(FP), BX
	VMOVD AX, X0
	VMOVD BX, X1
	VPBROADCASTD X0, Y0
	VPBROADCASTD X1, Y1

loop:
	VMOVDQU   (SI), Y2
	VPCMPGTD  Y2, Y0, Y3 // low > value
	VPCMPGTD  Y1, Y2, Y2 // value > high
	VPOR      Y2, Y3, Y2
	VMOVMSKPS Y2, AX
	NOTL      AX
	MOVB      AX, (DI)
	ADDQ      $32, SI
	INCQ      DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER

done:
	RET

// func between64AVX2(out []byte, values []int64, low, high int64)
TEXT ·between64AVX2(SB), NOSPLIT, $0-64
	MOVQ  out_base+0(FP), DI
	MOVQ  out_len+8(FP), CX
	MOVQ  values_base+24(FP), SI
	TESTQ CX, CX
	JZ    done
	VPBROADCASTQ low+48(FP), Y0
	VPBROADCASTQ high+56(FP), Y1

loop:
	VMOVDQU   (SI), Y2
	VMOVDQU   32(SI), Y4
	VPCMPGTQ  Y2, Y0, Y3
	VPCMPGTQ  Y1, Y2, Y2
	VPCMPGTQ  Y4, Y0, Y5
	VPCMPGTQ  Y1, Y4, Y4
	VPOR      Y2, Y3, Y2
	VPOR      Y4, Y5, Y4
	VMOVMSKPD Y2, AX
	VMOVMSKPD Y4, BX
	SHLL      $4, BX
	ORL       BX, AX
	NOTL      AX
	MOVB      AX, (DI)
	ADDQ      $64, SI
	INCQ      DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER

done:
	RET

// func betweenFloatsAVX2(out []byte, values []float64, low, high float64)
TEXT ·betweenFloatsAVX2(SB), NOSPLIT, $0-64
	MOVQ  out_base+0(FP), DI
	MOVQ  out_len+8(FP), CX
	MOVQ  values_base+24(FP), SI
	TESTQ CX, CX
	JZ    done
	VBROADCASTSD low+48(FP), Y0
	VBROADCASTSD high+56(FP), Y1

loop:
	VCMPPD    $0x12, (SI), Y0, Y2 // low <= value
	VCMPPD    $0x1d, (SI), Y1, Y3 // high >= value
	VCMPPD    $0x12, 32(SI), Y0, Y4
	VCMPPD    $0x1d, 32(SI), Y1, Y5
	VANDPD    Y2, Y3, Y2
	VANDPD    Y4, Y5, Y4
	VMOVMSKPD Y2, AX
	VMOVMSKPD Y4, BX
	SHLL      $4, BX
	ORL       BX, AX
	MOVB      AX, (DI)
	ADDQ      $64, SI
	INCQ      DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER

done:
	RET

// func compare32AVX2(out []byte, a, b []int32, less, equal, greater byte)
TEXT ·compare32AVX2(SB), NOSPLIT, $0-75
	OPERANDS
	TESTQ CX, CX
	JZ    done

loop:
	VMOVDQU   (SI), Y0
	VMOVDQU   (DX), Y1
	VPCMPGTD  Y0, Y1, Y2
	VPCMPGTD  Y1, Y0, Y3
	VMOVMSKPS Y2, AX
	VMOVMSKPS Y3, BX
	OUTCOMES
	ADDQ      $32, SI
	ADDQ      $32, DX
	DECQ      CX
	JNZ       loop
	VZEROUPPER

done:
	RET

#define ORDER64(at, less, greater) \
	VMOVDQU at(SI), Y0; VMOVDQU at(DX), Y1; VPCMPGTQ Y0, Y1, Y2; VPCMPGTQ Y1, Y0, Y3; VMOVMSKPD Y2, less; VMOVMSKPD Y3, greater

// func compare64AVX2(out []byte, a, b []int64, less, equal, greater byte)
TEXT ·compare64AVX2(SB), NOSPLIT, $0-75
	OPERANDS
	TESTQ CX, CX
	JZ    done

loop:
	ORDER64(0, AX, BX)
	ORDER64(32, R11, R12)
	SHLL $4, R11
	SHLL $4, R12
	ORL  R11, AX
	ORL  R12, BX
	OUTCOMES
	ADDQ $64, SI
	ADDQ $64, DX
	DECQ CX
	JNZ  loop
	VZEROUPPER

done:
	RET
