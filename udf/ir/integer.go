package ir

import (
	"math"
	"math/bits"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// safeMagnitude is under 2^62 by more than a float's error, so an integer that
// is estimated to be within it fits 64 bits, and so does the sum of two.
const safeMagnitude = 4e18

func integerBits(t types.Type) int {
	switch t.Layout() {
	case types.LayoutInt16:
		return 16
	case types.LayoutInt32:
		return 32
	default:
		return 64
	}
}

func integerOperation(c *Call) (write writer, total bool) {
	switch c.Op {
	case Add, Subtract, Multiply:
		return (*function).integerArithmetic, false
	case Negate:
		return (*function).negateInteger, false
	case Scale:
		return func(f *function, c *Call, _ label) {
			f.pushProduct(c.Args[0], c.Args[1])
			f.pop(c.Dst, low)
		}, true
	case Exact:
		return (*function).checkExact, false
	case FloorDivide, FloorRemainder:
		return (*function).divideDownwards, false
	case Divide, Remainder:
		switch divisor, ok := positiveConstant(c.Args[1]); {
		case !ok:
			return (*function).divideIntegers, false
		case divisor&(divisor-1) == 0:
			return (*function).divideByPowerOfTwo, true
		}
	}
	return plain(opcodes[c.Op].integer), true
}

func positiveConstant(v Value) (int64, bool) {
	if c, isConst := v.(*Const); isConst && !c.Datum.Null {
		return c.Datum.Int(), c.Datum.Int() > 0
	}
	return 0, false
}

func (f *function) integerArithmetic(c *Call, host label) {
	a, b := c.Args[0], c.Args[1]
	if _, ok := positiveConstant(a); ok && c.Op != Subtract {
		a, b = b, a
	}
	_, isPositive := positiveConstant(b)
	if c.Op == Multiply {
		f.pushProduct(a, b)
	} else {
		f.pushArgs(c).Op(opcodes[c.Op].integer)
	}
	result := f.save(wasm.I64)
	switch {
	case integerBits(c.Dst.Typ) < 64:
	case c.Op == Multiply:
		f.checkProduct(a, b, host)
	case isPositive && c.Op == Add:
		f.push(a, low).LocalGet(result).Op(wasm.I64GtS)
		f.jumpIf(host)
	case isPositive:
		f.push(a, low).LocalGet(result).Op(wasm.I64LtS)
		f.jumpIf(host)
	default:
		// A sum has overflowed if its sign differs from that of both operands, and a
		// difference if the first operand's sign differs from both other signs.
		f.push(a, low).LocalGet(result).Op(wasm.I64Xor)
		if c.Op == Add {
			f.LocalGet(result)
		} else {
			f.push(a, low)
		}
		f.push(b, low).Op(wasm.I64Xor, wasm.I64And).I64(0).Op(wasm.I64LtS)
		f.jumpIf(host)
	}
	f.fitInteger(c.Dst, result, host)
}

func (f *function) pushProduct(a, b Value) {
	f.push(a, low)
	if constant, isPositive := positiveConstant(b); isPositive && bits.OnesCount64(uint64(constant-1)) == 1 {
		// A shift and a sum take less time than a product.
		f.I64(int64(bits.TrailingZeros64(uint64(constant - 1)))).Op(wasm.I64Shl)
		f.push(a, low).Op(wasm.I64Add)
	} else {
		f.push(b, low).Op(wasm.I64Mul)
	}
}

// checkProduct jumps to host if a*b may not fit 64 bits.
func (f *function) checkProduct(a, b Value, host label) {
	if _, ok := positiveConstant(a); ok {
		a, b = b, a
	}
	factor, ok := positiveConstant(b)
	if !ok {
		f.estimateProduct(a, b, host)
		return
	}
	// One unsigned comparison catches a on either side of ±limit.
	limit := math.MaxInt64 / factor
	f.push(a, low).I64(limit).Op(wasm.I64Add).I64(2 * limit).Op(wasm.I64GtU)
	f.jumpIf(host)
}

// estimateProduct jumps to host if a*b is beyond safeMagnitude.
func (f *function) estimateProduct(a, b Value, host label) {
	f.push(a, low).Op(wasm.F64ConvertI64S)
	f.push(b, low).Op(wasm.F64ConvertI64S, wasm.F64Mul, wasm.F64Abs).F64(safeMagnitude).Op(wasm.F64Gt)
	f.jumpIf(host)
}

// fitInteger assigns the integer in a local of WebAssembly, if it is in the range of dst.
func (f *function) fitInteger(dst *Local, value uint32, host label) {
	if width := integerBits(dst.Typ); width < 64 {
		extend := wasm.I64Extend32S
		if width == 16 {
			extend = wasm.I64Extend16S
		}
		f.LocalGet(value).LocalGet(value).Op(extend, wasm.I64Ne)
		f.jumpIf(host)
	}
	f.LocalGet(value)
	f.pop(dst, low)
}

func (f *function) negateInteger(c *Call, host label) {
	f.integerArithmetic(&Call{Dst: c.Dst, Op: Subtract, Args: []Value{&Const{Typ: c.Dst.Typ}, c.Args[0]}}, host)
}

// checkDivisor jumps to host for 0 and -1, which alone can fail.
func (f *function) checkDivisor(divisor Value, host label) {
	if _, isPositive := positiveConstant(divisor); !isPositive {
		f.push(divisor, low).I64(1).Op(wasm.I64Add).I64(1).Op(wasm.I64LeU)
		f.jumpIf(host)
	}
}

func (f *function) divideIntegers(c *Call, host label) {
	f.checkDivisor(c.Args[1], host)
	f.pushArgs(c).Op(opcodes[c.Op].integer)
	f.pop(c.Dst, low)
}

// divideDownwards corrects a truncating division where the signs differ and something remains.
// A branch keeps that out of the way of what waits for the result.
func (f *function) divideDownwards(c *Call, host label) {
	divisor, truncating := c.Args[1], wasm.I64RemS
	if c.Op == FloorDivide {
		truncating = wasm.I64DivS
	}
	f.checkDivisor(divisor, host)
	f.pushArgs(c).Op(truncating)
	result := f.save(wasm.I64)
	f.pushArgs(c).Op(wasm.I64Xor).I64(0).Op(wasm.I64LtS)
	f.within(wasm.If, func(done label) {
		f.pushArgs(c).Op(wasm.I64RemS, wasm.I64Eqz)
		f.jumpIf(done)
		if f.LocalGet(result); c.Op == FloorDivide {
			f.I64(-1)
		} else {
			f.push(divisor, low)
		}
		f.Op(wasm.I64Add).LocalSet(result)
	})
	f.LocalGet(result)
	f.pop(c.Dst, low)
}

// MaxExact is the greatest integer that a double tells from its neighbours.
const MaxExact = 1<<53 - 1

// checkExact leaves the upper half of the range to the host too, which spares it two wide constants.
func (f *function) checkExact(c *Call, host label) {
	f.pushArgs(c).I64(52).Op(wasm.I64ShrS).I64(1).Op(wasm.I64Add).I64(1).Op(wasm.I64GtU)
	f.jumpIf(host)
	f.pushArgs(c)
	f.pop(c.Dst, low)
}

// divideByPowerOfTwo shifts, because the runtime would use the processor's slow division.
func (f *function) divideByPowerOfTwo(c *Call, _ label) {
	dividend := c.Args[0]
	divisor, _ := positiveConstant(c.Args[1])
	if c.Op == Remainder {
		f.push(dividend, low)
	}
	// A shift rounds down, so a negative dividend is first raised by divisor-1.
	if f.push(dividend, low).I64(63); divisor == 2 {
		f.Op(wasm.I64ShrU)
	} else {
		f.Op(wasm.I64ShrS).I64(divisor - 1).Op(wasm.I64And)
	}
	f.push(dividend, low).Op(wasm.I64Add)
	if c.Op == Remainder {
		f.I64(-divisor).Op(wasm.I64And, wasm.I64Sub)
	} else {
		f.I64(int64(bits.TrailingZeros64(uint64(divisor)))).Op(wasm.I64ShrS)
	}
	f.pop(c.Dst, low)
}

func (f *function) narrowInteger(c *Call, host label) {
	f.pushArgs(c)
	f.fitInteger(c.Dst, f.save(wasm.I64), host)
}
