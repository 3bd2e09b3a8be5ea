//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// A grid.Cell has 12 bytes: Start, End, Kind and ExactName.
#define BARE   1
#define QUOTED 2

// FILL is lead.fill for the value from R10 up to R11, and goes on to the next member.
#define FILL(kind) \
	MOVQ    lead_slot(BX), AX  \
	CMPQ    AX, R9             \
	JCC     member             \
	LEAQ    (AX)(AX*2), AX     \
	MOVBLZX lead_exact(BX), DX \
	CMPB    9(DI)(AX*4), DX    \
	JHI     member             \
	MOVL    R10, (DI)(AX*4)    \
	MOVL    R11, 4(DI)(AX*4)   \
	MOVB    $kind, 8(DI)(AX*4) \
	MOVB    DX, 9(DI)(AX*4)    \
	JMP     member

// NEXT is Mask.Next from R11, which it moves. If the first word has no bit, it goes to farther.
#define NEXT(mask, farther) \
	MOVQ   R11, AX          \
	MOVL   R11, DX          \
	SHRQ   $3, AX           \
	ANDL   $7, DX           \
	SHRXQ  DX, (mask)(AX*1), AX \
	TZCNTQ AX, AX           \
	CMPL   AX, $56          \
	JCC    farther          \
	ADDQ   AX, R11

// func usualMembersAVX2(s *Scanner, last *lead, pos int, cells []grid.Cell) (passed *lead, next int, begun bool)
TEXT ·usualMembersAVX2(SB), NOSPLIT, $0-65
	MOVQ s+0(FP), AX
	MOVQ Scanner_data(AX), SI
	MOVQ Scanner_stringStops(AX), R12
	MOVQ Scanner_nonDigits(AX), R13
	MOVQ last+8(FP), BX
	MOVQ pos+16(FP), CX
	MOVQ cells_base+24(FP), DI
	MOVQ cells_len+32(FP), R9
	MOVB $0, begun+64(FP)

member:
	MOVQ    lead_next(BX), R8
	VMOVDQU (SI)(CX*1), X0
	VPAND   lead_headMask(R8), X0, X0
	VPXOR   lead_head(R8), X0, X0
	VPTEST  X0, X0
	JNZ     done
	MOVQ    lead_text+8(R8), DX
	CMPQ    DX, $const_headBytes
	JGT     long

matched:
	MOVQ    R8, BX
	LEAQ    1(CX)(DX*1), R11
	ADDQ    DX, CX
	CMPB    lead_closes(BX), $0
	JNE     done
	MOVBLZX (SI)(CX*1), AX
	CMPB    AX, $'"'
	JNE     number
	MOVQ    R11, R10

string:
	NEXT(R12, longString)
	CMPB (SI)(R11*1), $'"'
	JNE  unusual
	LEAQ 1(R11), CX
	FILL(QUOTED)

number:
	SUBL $'1', AX
	CMPL AX, $9
	JCC  unusual
	MOVQ CX, R10

digits:
	NEXT(R13, longNumber)
	MOVBLZX (SI)(R11*1), AX
	CMPB    AX, $'.'
	JEQ     unusual
	ORL     $const_lowerCase, AX
	CMPB    AX, $'e'
	JEQ     unusual
	MOVQ    R11, CX
	FILL(BARE)

longString:
	ADDQ $56, R11
	JMP  string

longNumber:
	ADDQ $56, R11
	JMP  digits

	// The rest of a long lead is compared in blocks, of which the last overlaps. No block matches the end of the input, so none is read past the padding.
long:
	MOVQ lead_text(R8), R10
	LEAQ (SI)(CX*1), R11
	LEAQ -16(DX), R15
	XORL AX, AX

block:
	ADDQ    $16, AX
	CMPQ    AX, R15
	CMOVQGT R15, AX
	VMOVDQU (R11)(AX*1), X0
	VPXOR   (R10)(AX*1), X0, X0
	VPTEST  X0, X0
	JNZ     done
	CMPQ    AX, R15
	JLT     block
	JMP     matched

unusual:
	MOVB $1, begun+64(FP)

done:
	MOVQ BX, passed+48(FP)
	MOVQ CX, next+56(FP)
	RET
