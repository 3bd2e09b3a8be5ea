package wasm

import "math/bits"

// ReduceDivisions replaces divisions by constants with shifts and multiplications. Compilers
// leave that to the runtime, and ours does not do it. A 64-bit one stays unless its divisor is
// a power of two, since WebAssembly cannot give the high half of such a product.
func ReduceDivisions(m *Module) error {
	for i := range m.Funcs {
		f := &m.Funcs[i]
		scratch := uint32(len(m.Types[f.Type].Params) + len(f.Locals))
		out := make(Code, 0, len(f.Body))
		// The previous instruction starts at constantAt, and is the divisor unless that is 0.
		divisor, constantAt, reduced := int64(0), 0, false
		r := NewReader(f.Body)
		for r.Next() {
			if code := divide(r.Op, divisor, scratch); code != nil {
				out, divisor, reduced = append(out[:constantAt], code...), 0, true
				continue
			}
			if divisor, constantAt = 0, len(out); r.Op == I32Const || r.Op == I64Const {
				divisor = signedValue(r.Bytes()[1:])
			}
			out.Append(r.Bytes())
		}
		if r.Err() != nil {
			return r.Err()
		}
		if reduced {
			f.Body, f.Locals = out, append(f.Locals, I64)
		}
	}
	return nil
}

// signedValue decodes a whole LEB128 number.
func signedValue(encoded []byte) int64 {
	value := int64(int8(encoded[len(encoded)-1]<<1) >> 1)
	for i := len(encoded) - 2; i >= 0; i-- {
		value = value<<7 | int64(encoded[i]&0x7f)
	}
	return value
}

// divide returns what does op to the dividend on the stack, or nil if op is best left. It works in 64 bits, with the dividend in the local x.
func divide(op Opcode, divisor int64, x uint32) Code {
	narrow, powerOfTwo := op >= I32DivS && op <= I32RemU, divisor&(divisor-1) == 0
	if narrow {
		op += I64DivS - I32DivS
	}
	if op < I64DivS || op > I64RemU || divisor < 2 || !narrow && !powerOfTwo {
		return nil
	}
	signed, shift := op == I64DivS || op == I64RemS, int64(bits.Len64(uint64(divisor-1)))
	var c Code
	if narrow && signed {
		c.Op(I64ExtendI32S)
	} else if narrow {
		c.Op(I64ExtendI32U)
	}
	c.LocalTee(x)
	remainder := op >= I64RemS
	if remainder {
		c.LocalGet(x)
	}
	switch {
	case powerOfTwo && signed:
		// Adding divisor-1 to a negative dividend makes the shift round toward zero.
		c.LocalGet(x).I64(63).Op(I64ShrS).I64(64-shift).Op(I64ShrU, I64Add).I64(shift).Op(I64ShrS)
	case powerOfTwo:
		c.I64(shift).Op(I64ShrU)
	case signed:
		// The factor is the divisor's reciprocal, rounded up, with as many bits as make every quotient exact.
		c.I64(1<<(31+shift)/divisor+1).Op(I64Mul).I64(31+shift).Op(I64ShrS).LocalGet(x).I64(63).Op(I64ShrU, I64Add)
	default:
		// This one has 33 bits, of which the highest is applied by adding x.
		c.I64((1<<shift-divisor)<<32/divisor + 1).Op(I64Mul).I64(32).Op(I64ShrU).LocalGet(x).Op(I64Add).I64(shift).Op(I64ShrU)
	}
	if remainder {
		c.I64(divisor).Op(I64Mul, I64Sub)
	}
	if narrow {
		c.Op(I32WrapI64)
	}
	return c
}
