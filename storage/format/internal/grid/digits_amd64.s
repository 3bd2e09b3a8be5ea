//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPREAD(word, to) \
	MOVQ         $word, AX \
	VMOVQ        AX, X0    \
	VPBROADCASTQ X0, to

// PAIR loads the bounds of the next two cells, and eight bytes of the text of each.
#define PAIR(bounds, text) \
	MOVL    Cell_Start(BX), AX              \
	MOVL    Cell_Start(BX)(DX*1), R9        \
	VMOVQ   (BX), bounds                    \
	VPINSRQ $1, (BX)(DX*1), bounds, bounds  \
	VMOVQ   (SI)(AX*1), text                \
	VPINSRQ $1, (SI)(R9*1), text, text      \
	LEAQ    (BX)(DX*2), BX

// func shortIntegersAVX2(values []int64, data []byte, cells []Cell, width int) int
TEXT ·shortIntegersAVX2(SB), NOSPLIT, $0-88
	MOVQ   values_base+0(FP), DI
	MOVQ   values_len+8(FP), R8
	MOVQ   data_base+24(FP), SI
	MOVQ   cells_base+48(FP), BX
	MOVQ   width+72(FP), DX
	IMUL3Q $Cell__size, DX, DX
	ANDQ   $~3, R8
	XORL   CX, CX
	SPREAD(0x3030303030303030, Y7)
	SPREAD(0x0909090909090909, Y8)
	SPREAD(8, Y9)
	SPREAD(0xfffffff8, Y10)
	SPREAD(0x010a010a010a010a, Y11)
	SPREAD(0x0001006400010064, Y12)
	SPREAD(10000, Y13)
	SPREAD(7, Y14)

four:
	CMPQ CX, R8
	JEQ  done
	PAIR(X0, X1)
	PAIR(X2, X3)
	VINSERTI128 $1, X2, Y0, Y0
	VINSERTI128 $1, X3, Y1, Y1

	// The low half of each word of Y0 becomes eight less the size, which must be from 0 to 7.
	VPSRLQ $32, Y0, Y2
	VPSUBD Y2, Y0, Y0
	VPADDD Y9, Y0, Y0
	VPAND  Y10, Y0, Y2
	VPAND  Y14, Y0, Y0

	// As in firstDigits, areDigits and eightDigits.
	VPSLLQ     $3, Y0, Y0
	VPXOR      Y7, Y1, Y1
	VPSLLVQ    Y0, Y1, Y1
	VPSUBUSB   Y8, Y1, Y3
	VPOR       Y2, Y3, Y3
	VPTEST     Y3, Y3
	JNZ        done
	VPMADDUBSW Y11, Y1, Y1
	VPMADDWD   Y12, Y1, Y1
	VPSRLQ     $32, Y1, Y2
	VPMULUDQ   Y13, Y1, Y1
	VPADDQ     Y2, Y1, Y1
	VMOVDQU    Y1, (DI)(CX*8)
	ADDQ       $4, CX
	JMP        four

done:
	VZEROUPPER
	MOVQ CX, ret+80(FP)
	RET
