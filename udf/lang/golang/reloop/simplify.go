package reloop

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/udf/wasm"
)

// stackLocal is the local that caches the stack pointer.
const stackLocal = 1

// simplifier replaces runs of instructions that wazero would compile as they stand.
type simplifier struct {
	// These are functions of Go's runtime: those that never return other than by unwinding, and signed division.
	unwinders []uint32
	divide    uint32
	// These are spare locals.
	dividend, divisor, target, source uint32
}

// opaque returns code that is only to be copied.
func opaque(code wasm.Code) []instruction { return []instruction{{op: wasm.Nop, bytes: code}} }

func endsWith(code []instruction, ops ...wasm.Opcode) bool {
	return len(code) >= len(ops) && slices.EqualFunc(code[len(code)-len(ops):], ops, func(in instruction, op wasm.Opcode) bool { return in.op == op })
}

func (p simplifier) simplify(s *segment) {
	code := s.code[:0]
	for _, in := range s.code {
		code = p.reduce(append(code, in))
	}
	s.code = code
}

// reduce looks at the end of code, which it does not make longer.
func (p simplifier) reduce(code []instruction) []instruction {
	n, c := len(code), new(wasm.Code)
	switch last := code[n-1]; {
	case endsWith(code, wasm.I64ExtendI32U, wasm.I32WrapI64):
		return code[:n-2]
	case endsWith(code, wasm.LocalGet, wasm.I64ExtendI32U, wasm.I64Const, wasm.I64Add, wasm.I32WrapI64, wasm.I64Load) && code[n-6].index == stackLocal:
		// With the stack pointer itself as their base, the loads of a frame share one check of bounds.
		if offset, ok := smallConstant(code[n-4]); ok {
			return append(code[:n-5], opaque(*c.Mem(wasm.I64Load, last.index+offset))...)
		}
	case last.unwind && endsWith(code, wasm.Call, wasm.GlobalGet, wasm.LocalSet, wasm.BrIf) && last.depth > 0 && slices.Contains(p.unwinders, code[n-4].index):
		// Nothing is then live across the call, and so kept out of registers.
		return append(code[:n-3], opaque(*c.Op(wasm.Return))...)
	case endsWith(code, wasm.I32Const, wasm.MemoryCopy):
		if offsets := piecesOf(code[n-2]); offsets != nil {
			return append(code[:n-2], opaque(p.copy(offsets))...)
		}
	case endsWith(code, wasm.I32Const, wasm.I32Const, wasm.MemoryFill) && code[n-3].bytes[1] == 0:
		if offsets := piecesOf(code[n-2]); offsets != nil {
			c.LocalSet(p.target)
			for _, offset := range offsets {
				c.LocalGet(p.target).I64(0).Mem(wasm.I64Store, offset)
			}
			return append(code[:n-3], opaque(*c)...)
		}
	case last.op == wasm.Call && last.index == p.divide:
		// The least integer over -1 wraps in Go, and traps in WebAssembly.
		c.LocalSet(p.divisor).LocalSet(p.dividend).LocalGet(p.divisor).I64(-1).Op(wasm.I64Ne).Begin(wasm.If, wasm.I64)
		c.LocalGet(p.dividend).LocalGet(p.divisor).Op(wasm.I64DivS, wasm.Else).I64(0).LocalGet(p.dividend).Op(wasm.I64Sub, wasm.End)
		return append(code[:n-1], opaque(*c)...)
	}
	return code
}

// smallConstant returns the operand of a constant instruction, unless that is negative or large.
func smallConstant(in instruction) (value uint32, ok bool) {
	n, _ := binary.Uvarint(in.bytes[1:])
	return uint32(n), len(in.bytes) <= 4 && in.bytes[len(in.bytes)-1]&0x40 == 0
}

// maxInlineBytes is the largest value that is copied or cleared word by word. A bulk instruction is two calls.
const maxInlineBytes = 64

// piecesOf returns the offsets of the words that cover a small constant size, or nil. The last two may overlap.
func piecesOf(constant instruction) (offsets []uint32) {
	size, ok := smallConstant(constant)
	if !ok || size < 8 || size > maxInlineBytes {
		return nil
	}
	for offset := uint32(0); offset < size; offset += 8 {
		offsets = append(offsets, min(offset, size-8))
	}
	slices.Reverse(offsets) // the check of the highest then covers the rest
	return offsets
}

// copy loads every word before it stores one, as the two values may overlap.
func (p simplifier) copy(offsets []uint32) (c wasm.Code) {
	c.LocalSet(p.source).LocalSet(p.target)
	c.LocalGet(p.target).Mem(wasm.I64Load, offsets[0]).Op(wasm.Drop) // one check of bounds for all the stores
	for _, offset := range offsets {
		c.LocalGet(p.target).LocalGet(p.source).Mem(wasm.I64Load, offset)
	}
	for _, offset := range slices.Backward(offsets) {
		c.Mem(wasm.I64Store, offset)
	}
	return c
}
