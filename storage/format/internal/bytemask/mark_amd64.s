//go:build !purego

#include "textflag.h"

// MARK stores the mask of the 32 bytes at in(SI) at out(DI). A byte is in the
// range if min(byte-low, span) is byte-low.
#define MARK(in, out) \
	VMOVDQU   in(SI), Y4 \
	VPCMPEQB  Y0, Y4, Y5 \
	VPCMPEQB  Y1, Y4, Y6 \
	VPSUBB    Y2, Y4, Y4 \
	VPMINUB   Y3, Y4, Y7 \
	VPCMPEQB  Y4, Y7, Y7 \
	VPOR      Y5, Y6, Y5 \
	VPOR      Y5, Y7, Y5 \
	VPMOVMSKB Y5, AX     \
	MOVL      AX, out(DI)

// func markAVX2(mask, data *byte, blocks int, class *[4]byte)
TEXT ·markAVX2(SB), NOSPLIT, $0-32
	MOVQ mask+0(FP), DI
	MOVQ data+8(FP), SI
	MOVQ blocks+16(FP), CX
	MOVQ class+24(FP), AX
	VPBROADCASTB 0(AX), Y0 // A
	VPBROADCASTB 1(AX), Y1 // B
	VPBROADCASTB 2(AX), Y2 // low
	VPBROADCASTB 3(AX), Y3 // span

block:
	MARK(0, 0)
	MARK(32, 4)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  block

	VZEROUPPER
	RET

// func markAVX512(mask, data *byte, blocks int, class *[4]byte)
TEXT ·markAVX512(SB), NOSPLIT, $0-32
	MOVQ mask+0(FP), DI
	MOVQ data+8(FP), SI
	MOVQ blocks+16(FP), CX
	MOVQ class+24(FP), AX
	VPBROADCASTB 0(AX), Z0
	VPBROADCASTB 1(AX), Z1
	VPBROADCASTB 2(AX), Z2
	VPBROADCASTB 3(AX), Z3

block:
	VMOVDQU8 (SI), Z4
	VPCMPEQB Z0, Z4, K1
	VPCMPEQB Z1, Z4, K2
	VPSUBB   Z2, Z4, Z4
	VPCMPUB  $2, Z3, Z4, K3 // at most
	KORQ     K1, K2, K1
	KORQ     K1, K3, K1
	KMOVQ    K1, (DI)
	ADDQ     $64, SI
	ADDQ     $8, DI
	DECQ     CX
	JNZ      block

	VZEROUPPER
	RET
