// counting holds the bytes 0 to 63.
DATA counting<>+0(SB)/8, $0x0706050403020100
DATA counting<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA counting<>+16(SB)/8, $0x1716151413121110
DATA counting<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA counting<>+32(SB)/8, $0x2726252423222120
DATA counting<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA counting<>+48(SB)/8, $0x3736353433323130
DATA counting<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL counting<>(SB), RODATA|NOPTR, $64

// SPLAT sets every 32-bit lane of z, through AX.
#define SPLAT(value, z) MOVL value, AX; VPBROADCASTD AX, z

// PREFIXSUM sets each 32-bit lane of sum to the total of x's lanes up to it.
#define PREFIXSUM(x, sum, zero, t) \
	VALIGND $15, zero, x, t;   VPADDD t, x, sum;   \
	VALIGND $14, zero, sum, t; VPADDD t, sum, sum; \
	VALIGND $12, zero, sum, t; VPADDD t, sum, sum; \
	VALIGND $8, zero, sum, t;  VPADDD t, sum, sum
