// NEON versions of the two costliest functions in kernels.go.

#include "textflag.h"

// Go's assembler lacks these instructions. Their operands are register numbers.
#define SMLAL(d, n, m, i)  WORD $(0x0F402000 | (i)<<20 | (m)<<16 | (n)<<5 | (d)) // Vd.4S += Vn.4H * Vm.H[i]
#define SMLAL2(d, n, m, i) WORD $(0x4F402000 | (i)<<20 | (m)<<16 | (n)<<5 | (d)) // the same, of Vn's upper half
#define SCVTF(d)           WORD $(0x4E21D800 | (d)<<5 | (d))                     // Vd.4S to floats
#define FMUL(d, m)         WORD $(0x6E20DC00 | (m)<<16 | (d)<<5 | (d))           // Vd.4S *= Vm.4S
#define FADD(d, m)         WORD $(0x4E20D400 | (m)<<16 | (d)<<5 | (d))           // Vd.4S += Vm.4S

#define ZERO(a, b, c, d) VMOVI $0, a.B16; VMOVI $0, b.B16; VMOVI $0, c.B16; VMOVI $0, d.B16

// Multiplies half of a row's pair, in V4, by the columns' in two registers.
#define HALF(sums, left, right, i) \
	SMLAL(sums, left, 4, i);    \
	SMLAL2(sums+1, left, 4, i); \
	SMLAL(sums+2, right, 4, i); \
	SMLAL2(sums+3, right, 4, i)

#define ACCUMULATE(row, sums) FMOVS.P 4(row), F4; HALF(sums, 0, 2, 0); HALF(sums, 1, 3, 1)

// Scales a row's sums, adds the bias, and stores them.
#define EACH(op, sums, m, by) op(sums, m); op(sums+1, m+by); op(sums+2, m+2*by); op(sums+3, m+3*by)
#define STORE(sums, a, b, c, d) \
	SCVTF(sums); SCVTF(sums+1); SCVTF(sums+2); SCVTF(sums+3); \
	VLD1R.P 4(R2), [V4.S4];                     \
	EACH(FMUL, sums, 4, 0);                     \
	EACH(FMUL, sums, 0, 1);                     \
	VLD1    (R4), [V4.S4, V5.S4, V6.S4, V7.S4]; \
	EACH(FADD, sums, 4, 1);                     \
	VST1    [a.S4, b.S4, c.S4, d.S4], (R0);     \
	ADD     R1<<2, R0

TEXT ·tileNEON(SB), NOSPLIT, $0-104
	MOVD rows_base+32(FP), R0
	MOVD columns_base+64(FP), R6
	MOVD columns_len+72(FP), R7
	LSR  $3, R7                  // bytes in a row
	ADD  R7, R0, R1
	ADD  R7, R1, R2
	ADD  R7, R2, R3
	ADD  R7, R3, R4
	ADD  R7, R4, R5
	ZERO(V8, V9, V10, V11)
	ZERO(V12, V13, V14, V15)
	ZERO(V16, V17, V18, V19)
	ZERO(V20, V21, V22, V23)
	ZERO(V24, V25, V26, V27)
	ZERO(V28, V29, V30, V31)

pair:
	VLD2.P 32(R6), [V0.H8, V1.H8]
	VLD2.P 32(R6), [V2.H8, V3.H8]
	ACCUMULATE(R0, 8)
	ACCUMULATE(R1, 12)
	ACCUMULATE(R2, 16)
	ACCUMULATE(R3, 20)
	ACCUMULATE(R4, 24)
	ACCUMULATE(R5, 28)
	SUB    $4, R7
	CBNZ   R7, pair

	MOVD out_base+0(FP), R0
	MOVD stride+24(FP), R1
	MOVD rowSteps+56(FP), R2
	MOVD columnSteps+88(FP), R3
	MOVD bias+96(FP), R4
	VLD1 (R3), [V0.S4, V1.S4, V2.S4, V3.S4]
	STORE(8, V8, V9, V10, V11)
	STORE(12, V12, V13, V14, V15)
	STORE(16, V16, V17, V18, V19)
	STORE(20, V20, V21, V22, V23)
	STORE(24, V24, V25, V26, V27)
	STORE(28, V28, V29, V30, V31)
	RET

TEXT ·mixNEON(SB), NOSPLIT, $0-64
	MOVD out+0(FP), R0
	MOVD weights_base+8(FP), R1
	MOVD weights_len+16(FP), R2
	MOVD rows_base+32(FP), R3
	MOVD stride+56(FP), R4
	ZERO(V0, V1, V2, V3)
	ZERO(V4, V5, V6, V7)

row:
	ADD     $64, R3, R5
	VLD1R.P 4(R1), [V16.S4]
	VLD1    (R3), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1    (R5), [V12.S4, V13.S4, V14.S4, V15.S4]
	VFMLA   V16.S4, V8.S4, V0.S4
	VFMLA   V16.S4, V9.S4, V1.S4
	VFMLA   V16.S4, V10.S4, V2.S4
	VFMLA   V16.S4, V11.S4, V3.S4
	VFMLA   V16.S4, V12.S4, V4.S4
	VFMLA   V16.S4, V13.S4, V5.S4
	VFMLA   V16.S4, V14.S4, V6.S4
	VFMLA   V16.S4, V15.S4, V7.S4
	ADD     R4<<2, R3
	SUB     $1, R2
	CBNZ    R2, row

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R0)
	VST1   [V4.S4, V5.S4, V6.S4, V7.S4], (R0)
	RET
