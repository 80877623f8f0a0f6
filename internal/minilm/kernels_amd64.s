// AVX2 versions of the functions in kernels.go.

#include "textflag.h"

#define ZERO(a, b, c, d) VPXOR a, a, a; VPXOR b, b, b; VPXOR c, c, c; VPXOR d, d, d

// Multiplies a row's next pair by the columns' in Y12 and Y13.
#define ACCUMULATE(pair, left, right) \
	VPBROADCASTD pair, Y14;       \
	VPMADDWD     Y12, Y14, Y15;   \
	VPMADDWD     Y13, Y14, Y14;   \
	VPADDD       Y15, left, left; \
	VPADDD       Y14, right, right

// Scales a row's sums, adds the bias, and stores them.
#define STORE(step, left, right) \
	VBROADCASTSS step, Y14;          \
	VCVTDQ2PS    left, left;         \
	VCVTDQ2PS    right, right;       \
	VMULPS       Y14, left, left;    \
	VMULPS       Y14, right, right;  \
	VFMADD213PS  (CX), Y12, left;    \
	VFMADD213PS  32(CX), Y13, right; \
	VMOVUPS      left, (DI);         \
	VMOVUPS      right, 32(DI);      \
	LEAQ         (DI)(DX*4), DI

TEXT ·tileAVX2(SB), NOSPLIT, $0-104
	MOVQ rows_base+32(FP), SI
	MOVQ columns_base+64(FP), BX
	MOVQ columns_len+72(FP), DX
	LEAQ (BX)(DX*2), CX         // the columns' end
	SHRQ $3, DX                 // bytes in a row
	LEAQ (SI)(DX*2), DI
	ADDQ DX, DI                 // the fourth row
	ZERO(Y0, Y1, Y2, Y3)
	ZERO(Y4, Y5, Y6, Y7)
	ZERO(Y8, Y9, Y10, Y11)
	PCALIGN $64

pair:
	VMOVDQU    (BX), Y12
	VMOVDQU    32(BX), Y13
	ACCUMULATE((SI), Y0, Y1)
	ACCUMULATE((SI)(DX*1), Y2, Y3)
	ACCUMULATE((SI)(DX*2), Y4, Y5)
	ACCUMULATE((DI), Y6, Y7)
	ACCUMULATE((DI)(DX*1), Y8, Y9)
	ACCUMULATE((DI)(DX*2), Y10, Y11)
	ADDQ       $4, SI
	ADDQ       $4, DI
	ADDQ       $64, BX
	CMPQ       BX, CX
	JB         pair

	MOVQ    out_base+0(FP), DI
	MOVQ    stride+24(FP), DX
	MOVQ    rowSteps+56(FP), AX
	MOVQ    columnSteps+88(FP), BX
	MOVQ    bias+96(FP), CX
	VMOVUPS (BX), Y12
	VMOVUPS 32(BX), Y13
	STORE(0(AX), Y0, Y1)
	STORE(4(AX), Y2, Y3)
	STORE(8(AX), Y4, Y5)
	STORE(12(AX), Y6, Y7)
	STORE(16(AX), Y8, Y9)
	STORE(20(AX), Y10, Y11)
	VZEROUPPER
	RET

#define SQUARE(from, sum) VMOVUPS from, Y4; VFMADD231PS Y4, Y4, sum

TEXT ·quantizeAVX2(SB), NOSPLIT, $0-52
	MOVQ  whole_base+0(FP), DI
	MOVQ  values_base+24(FP), SI
	MOVQ  values_len+32(FP), CX
	LEAQ  (SI)(CX*4), CX
	MOVQ  SI, AX
	MOVSS ·kernelConstants+0(SB), X5 // leastLength
	MOVSS ·kernelConstants+4(SB), X6 // quantizedLength
	ZERO(Y0, Y1, Y2, Y3)

measure:
	SQUARE((AX), Y0)
	SQUARE(32(AX), Y1)
	SQUARE(64(AX), Y2)
	SQUARE(96(AX), Y3)
	ADDQ $128, AX
	CMPQ AX, CX
	JB   measure

	VADDPS       Y1, Y0, Y0
	VADDPS       Y3, Y2, Y2
	VADDPS       Y2, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VHADDPS      X0, X0, X0
	VHADDPS      X0, X0, X0
	VSQRTSS      X0, X0, X0
	VMAXSS       X5, X0, X0
	VDIVSS       X6, X0, X1
	VMOVSS       X1, step+48(FP)
	VDIVSS       X0, X6, X0
	VBROADCASTSS X0, Y0

round:
	VMULPS    (SI), Y0, Y1
	VMULPS    32(SI), Y0, Y2
	VCVTPS2DQ Y1, Y1
	VCVTPS2DQ Y2, Y2
	VPACKSSDW Y2, Y1, Y1
	VPERMQ    $0xD8, Y1, Y1  // packing interleaves the halves
	VMOVDQU   Y1, (DI)
	ADDQ      $32, DI
	ADDQ      $64, SI
	CMPQ      SI, CX
	JB        round
	VZEROUPPER
	RET

TEXT ·geluAVX2(SB), NOSPLIT, $0-24
	MOVQ         values_base+0(FP), SI
	MOVQ         values_len+8(FP), CX
	LEAQ         (SI)(CX*4), CX
	VBROADCASTSS ·kernelConstants+8(SB), Y4  // -geluLimit
	VBROADCASTSS ·kernelConstants+12(SB), Y5 // geluLimit
	VBROADCASTSS ·kernelConstants+16(SB), Y6 // ½
	VBROADCASTSS ·geluSeries+0(SB), Y7
	VBROADCASTSS ·geluSeries+4(SB), Y8
	VBROADCASTSS ·geluSeries+8(SB), Y9
	VBROADCASTSS ·geluSeries+12(SB), Y10
	VBROADCASTSS ·geluSeries+16(SB), Y11
	VBROADCASTSS ·geluSeries+20(SB), Y12
	VBROADCASTSS ·geluSeries+24(SB), Y13
	VBROADCASTSS ·geluSeries+28(SB), Y14

next:
	VMAXPS      (SI), Y4, Y0
	VMINPS      Y0, Y5, Y1
	VMULPS      Y1, Y1, Y2
	VMOVAPS     Y7, Y3
	VFMADD213PS Y8, Y2, Y3
	VFMADD213PS Y9, Y2, Y3
	VFMADD213PS Y10, Y2, Y3
	VFMADD213PS Y11, Y2, Y3
	VFMADD213PS Y12, Y2, Y3
	VFMADD213PS Y13, Y2, Y3
	VFMADD213PS Y14, Y2, Y3
	VFMADD213PS Y6, Y1, Y3
	VMULPS      Y0, Y3, Y3
	VMOVUPS     Y3, (SI)
	ADDQ        $32, SI
	CMPQ        SI, CX
	JB          next
	VZEROUPPER
	RET

// Leaves the maximum or sum of y's lanes in all of them.
#define FOLD(op, y) \
	VPERM2F128 $1, y, y, Y2; \
	op         Y2, y, y;     \
	VPERMILPS  $0x4E, y, Y2; \
	op         Y2, y, y;     \
	VPERMILPS  $0xB1, y, Y2; \
	op         Y2, y, y

TEXT ·softmaxAVX2(SB), NOSPLIT, $0-24
	MOVQ         scores_base+0(FP), SI
	MOVQ         scores_len+8(FP), CX
	LEAQ         (SI)(CX*4), CX
	VBROADCASTSS ·kernelConstants+20(SB), Y5 // leastExponent
	VBROADCASTSS ·powerSeries+0(SB), Y6
	VBROADCASTSS ·powerSeries+4(SB), Y7
	VBROADCASTSS ·powerSeries+8(SB), Y8
	VBROADCASTSS ·powerSeries+12(SB), Y9
	VBROADCASTSS ·powerSeries+16(SB), Y10
	VMOVUPS      (SI), Y0
	VPXOR        Y1, Y1, Y1
	MOVQ         SI, AX

highest:
	VMAXPS (AX), Y0, Y0
	ADDQ   $32, AX
	CMPQ   AX, CX
	JB     highest
	FOLD(VMAXPS, Y0)
	MOVQ   SI, AX

power:
	VMOVUPS     (AX), Y2
	VSUBPS      Y0, Y2, Y2
	VMAXPS      Y5, Y2, Y2
	VCVTPS2DQ   Y2, Y3
	VCVTDQ2PS   Y3, Y4
	VSUBPS      Y4, Y2, Y2
	VMOVAPS     Y6, Y4
	VFMADD213PS Y7, Y2, Y4
	VFMADD213PS Y8, Y2, Y4
	VFMADD213PS Y9, Y2, Y4
	VFMADD213PS Y10, Y2, Y4
	VPSLLD      $23, Y3, Y3 // the whole part goes into the exponent's bits
	VPADDD      Y3, Y4, Y4
	VMOVUPS     Y4, (AX)
	VADDPS      Y4, Y1, Y1
	ADDQ        $32, AX
	CMPQ        AX, CX
	JB          power
	FOLD(VADDPS, Y1)

share:
	VMOVUPS (SI), Y2
	VDIVPS  Y1, Y2, Y2
	VMOVUPS Y2, (SI)
	ADDQ    $32, SI
	CMPQ    SI, CX
	JB      share
	VZEROUPPER
	RET

TEXT ·mixAVX2(SB), NOSPLIT, $0-64
	MOVQ out+0(FP), DI
	MOVQ weights_base+8(FP), AX
	MOVQ weights_len+16(FP), CX
	MOVQ rows_base+32(FP), SI
	MOVQ stride+56(FP), DX
	ZERO(Y0, Y1, Y2, Y3)

row:
	VBROADCASTSS (AX), Y4
	VFMADD231PS  (SI), Y4, Y0
	VFMADD231PS  32(SI), Y4, Y1
	VFMADD231PS  64(SI), Y4, Y2
	VFMADD231PS  96(SI), Y4, Y3
	ADDQ         $4, AX
	LEAQ         (SI)(DX*4), SI
	DECQ         CX
	JNZ          row

	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	VMOVUPS Y2, 64(DI)
	VMOVUPS Y3, 96(DI)
	VZEROUPPER
	RET
