package ir

import (
	"math"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// floatArithmetic computes in 64 bits for REAL too. Those have more than twice
// its precision, so rounding a second time gives the same result as rounding once.
func (f *function) floatArithmetic(c *Call, host label) {
	f.pushArgs(c).Op(opcodes[c.Op].float)
	switch c.Op {
	case Multiply:
		f.fitFloat(c.Dst, host, c.Args...)
	case Divide:
		f.fitFloat(c.Dst, host, c.Args[0])
	default:
		f.fitFloat(c.Dst, host)
	}
}

func (f *function) narrowFloat(c *Call, host label) {
	f.pushArgs(c)
	f.fitFloat(c.Dst, host, c.Args[0])
}

// fitFloat assigns the float on the stack, if it is finite in the type of dst. If
// there are factors, a zero that none of them explains is an underflow.
func (f *function) fitFloat(dst *Local, host label, factors ...Value) {
	if dst.Typ.Kind == types.KindReal {
		f.Op(wasm.F32DemoteF64, wasm.F64PromoteF32)
	}
	result := f.save(wasm.F64)
	f.checkMagnitude(result, math.Inf(1), host)
	if len(factors) > 0 {
		f.LocalGet(result).F64(0).Op(wasm.F64Eq)
		f.within(wasm.If, func(fine label) {
			for _, factor := range factors {
				f.push(factor, low).F64(0).Op(wasm.F64Eq)
				f.jumpIf(fine)
			}
			f.jump(host)
		})
	}
	f.LocalGet(result)
	f.pop(dst, low)
}

// checkMagnitude jumps to host for a NaN, or a magnitude of limit or more.
func (f *function) checkMagnitude(value uint32, limit float64, host label) {
	f.LocalGet(value).Op(wasm.F64Abs).F64(limit).Op(wasm.F64Lt, wasm.I32Eqz)
	f.jumpIf(host)
}

func (f *function) floatToInteger(c *Call, host label) {
	f.pushArgs(c).Op(wasm.F64Nearest)
	rounded := f.save(wasm.F64)
	f.checkMagnitude(rounded, safeMagnitude, host)
	f.LocalGet(rounded).Op(wasm.I64TruncSatF64S)
	f.fitInteger(c.Dst, f.save(wasm.I64), host)
}

// checkNumber jumps to host for a NaN, which has a place in SQL's order, and none in WebAssembly's.
func (f *function) checkNumber(v Value, host label) {
	f.push(v, low)
	f.push(v, low).Op(wasm.F64Ne)
	f.jumpIf(host)
}

func (f *function) compareFloats(c *Call, host label) {
	for _, arg := range c.Args {
		f.checkNumber(arg, host)
	}
	f.pushArgs(c).Op(opcodes[c.Op].float, wasm.I64ExtendI32U)
	f.pop(c.Dst, low)
}
