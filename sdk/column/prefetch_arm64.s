#include "textflag.h"

// func prefetch(values []byte, width int, rows []int32)
TEXT ·prefetch(SB), NOSPLIT, $0-56
	MOVD values_base+0(FP), R0
	MOVD width+24(FP), R1
	MOVD rows_base+32(FP), R2
	MOVD rows_len+40(FP), R3

loop:
	MOVW.P 4(R2), R4
	MUL    R1, R4
	ADD    R0, R4
	PRFM   (R4), PLDL1KEEP
	SUBS   $1, R3
	BNE    loop
	RET
