#include "textflag.h"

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
