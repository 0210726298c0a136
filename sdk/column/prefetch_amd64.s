#include "textflag.h"

// func prefetch(values []byte, width int, rows []int32)
TEXT ·prefetch(SB), NOSPLIT, $0-56
	MOVQ values_base+0(FP), DI
	MOVQ width+24(FP), DX
	MOVQ rows_base+32(FP), SI
	MOVQ rows_len+40(FP), CX

loop:
	MOVLQSX    (SI), AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        loop
	RET
