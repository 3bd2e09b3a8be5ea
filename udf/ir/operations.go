package ir

import (
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// A writer emits the instructions that assign the value of a call's result. For
// arguments that they do not cover, they jump to host before assigning anything.
type writer func(f *function, c *Call, host label)

// opcodes holds the instructions of the operations on two values.
var opcodes = [...]struct{ integer, float wasm.Opcode }{
	Add:            {wasm.I64Add, wasm.F64Add},
	Advance:        {integer: wasm.I64Add},
	Subtract:       {wasm.I64Sub, wasm.F64Sub},
	Multiply:       {wasm.I64Mul, wasm.F64Mul},
	Divide:         {wasm.I64DivS, wasm.F64Div},
	Remainder:      {integer: wasm.I64RemS},
	BitAnd:         {integer: wasm.I64And},
	BitOr:          {integer: wasm.I64Or},
	BitXor:         {integer: wasm.I64Xor},
	ShiftLeft:      {integer: wasm.I64Shl},
	ShiftRight:     {integer: wasm.I64ShrS},
	Wrap32:         {integer: wasm.I64Extend32S},
	Floor:          {float: wasm.F64Floor},
	Ceiling:        {float: wasm.F64Ceil},
	Truncate:       {float: wasm.F64Trunc},
	Absolute:       {float: wasm.F64Abs},
	SquareRoot:     {float: wasm.F64Sqrt},
	Equal:          {wasm.I64Eq, wasm.F64Eq},
	NotEqual:       {wasm.I64Ne, wasm.F64Ne},
	Less:           {wasm.I64LtS, wasm.F64Lt},
	LessOrEqual:    {wasm.I64LeS, wasm.F64Le},
	Greater:        {wasm.I64GtS, wasm.F64Gt},
	GreaterOrEqual: {wasm.I64GeS, wasm.F64Ge},
}

// class groups the types that share instructions.
type class uint8

const (
	opaque   class = iota // only the host computes with it
	integers              // of any width
	floats                // of either width
	numerics
	ordinals // ordered as the integers that hold them, within one kind
	bytewise // ordered as their bytes
)

func classOf(t types.Type) class {
	switch t.Kind {
	case types.KindSmallInt, types.KindInteger, types.KindBigInt:
		return integers
	case types.KindReal, types.KindDouble:
		return floats
	case types.KindNumeric:
		return numerics
	case types.KindBoolean, types.KindDate, types.KindTime, types.KindTimestamp, types.KindTimestampTZ:
		return ordinals
	case types.KindText, types.KindBytea:
		return bytewise
	default:
		return opaque
	}
}

// instructionsFor returns the writer for a call, if there is one, and whether it covers all arguments.
func instructionsFor(c *Call) (write writer, total bool) {
	if c.Op == 0 {
		return nil, false
	}
	left, right := c.Args[0].Type(), c.Args[len(c.Args)-1].Type()
	class := classOf(left)
	switch {
	case c.Op == Convert:
		return conversion(left, c.Dst.Typ)
	case c.Op == Routine:
		return (*function).callRoutine, true
	case c.Op >= Length && c.Op <= IsASCII:
		return (*function).readBytes, true
	case c.Op >= Floor && c.Op <= SquareRoot:
		return plain(opcodes[c.Op].float), true
	case class != classOf(right) || class == ordinals && left.Kind != right.Kind:
		return nil, false
	case c.Op >= Equal:
		return comparison(class)
	case class == integers:
		return integerOperation(c)
	case class == floats && c.Op == Negate:
		return plain(wasm.F64Neg), true
	case class == floats && c.Op <= Divide:
		return (*function).floatArithmetic, false
	case class == numerics && c.Op == Multiply:
		return (*function).multiplyNumerics, false
	case class == numerics && (c.Op == Add || c.Op == Subtract):
		return (*function).addNumerics, false
	}
	return nil, false
}

func comparison(class class) (write writer, total bool) {
	switch class {
	case integers, ordinals:
		return (*function).compareIntegers, true
	case floats:
		return (*function).compareFloats, false
	case numerics:
		return (*function).compareNumerics, false
	case bytewise:
		return (*function).compareBytes, true
	default:
		return nil, false
	}
}

func conversion(from, to types.Type) (write writer, total bool) {
	switch {
	case from.Kind == to.Kind && !from.IsNested(), from.Kind == types.KindReal && to.IsFloat(),
		from.IsInteger() && to.IsInteger() && integerBits(from) < integerBits(to):
		return func(f *function, c *Call, _ label) { f.assign(c.Dst, c.Args[0]) }, true
	case from.IsInteger() && to.IsInteger():
		return (*function).narrowInteger, false
	case from.IsInteger() && to.Kind == types.KindReal:
		return plain(wasm.F32ConvertI64S, wasm.F64PromoteF32), true
	case from.IsInteger() && to.IsFloat():
		return plain(wasm.F64ConvertI64S), true
	case from.IsInteger() && to.Kind == types.KindNumeric:
		return (*function).integerToNumeric, true
	case from.IsFloat() && to.IsFloat():
		return (*function).narrowFloat, false
	case from.IsFloat() && to.IsInteger():
		return (*function).floatToInteger, false
	}
	return nil, false
}

// plain applies instructions that cannot fail to the low words of the arguments.
func plain(ops ...wasm.Opcode) writer {
	return func(f *function, c *Call, _ label) {
		f.pushArgs(c).Op(ops...)
		f.pop(c.Dst, low)
	}
}

// pushArgs puts the low word of each argument on the stack.
func (f *function) pushArgs(c *Call) *wasm.Code {
	for _, arg := range c.Args {
		f.push(arg, low)
	}
	return &f.Code
}

// decide assigns the comparison of the two integers on the stack.
func (f *function) decide(c *Call) {
	f.Op(opcodes[c.Op].integer, wasm.I64ExtendI32U)
	f.pop(c.Dst, low)
}

func (f *function) compareIntegers(c *Call, _ label) {
	f.pushArgs(c)
	f.decide(c)
}

func (f *function) compareBytes(c *Call, _ label) {
	if c.Op != Equal && c.Op != NotEqual {
		f.orderBytes(c)
	} else {
		// Most unequal values differ in length.
		f.push(c.Args[0], high)
		f.push(c.Args[1], high).Op(wasm.I64Eq).Begin(wasm.If, wasm.I64)
		f.orderBytes(c)
		f.Op(wasm.Else).I64(1).Op(wasm.End)
	}
	f.I64(0)
	f.decide(c)
}

// orderBytes puts an integer on the stack whose sign is the order of the arguments.
func (f *function) orderBytes(c *Call) {
	f.pushBytes(c.Args[0])
	f.pushBytes(c.Args[1])
	f.Call(f.byteOrder())
}

// defineByteOrder adds the function that orderBytes calls.
func (e *emitter) defineByteOrder() uint32 {
	const a, lengthA, b, lengthB = 0, 1, 2, 3
	f := e.newFunction(wasm.FuncType{
		Params: []wasm.ValType{wasm.I32, wasm.I32, wasm.I32, wasm.I32}, Results: []wasm.ValType{wasm.I64},
	})
	f.LocalGet(lengthA).LocalGet(lengthB).LocalGet(lengthA).LocalGet(lengthB).Op(wasm.I32LtU, wasm.Select)
	common, at := f.save(wasm.I32), f.declare(wasm.I32)
	loadBoth := func(load wasm.Opcode) *wasm.Code {
		f.LocalGet(a).LocalGet(at).Op(wasm.I32Add).Mem(load, 0)
		return f.LocalGet(b).LocalGet(at).Op(wasm.I32Add).Mem(load, 0)
	}
	skipEqual := func(width int32, load wasm.Opcode) {
		f.within(wasm.Block, func(done label) {
			f.within(wasm.Loop, func(again label) {
				f.LocalGet(common).LocalGet(at).Op(wasm.I32Sub).I32(width).Op(wasm.I32LtU)
				f.jumpIf(done)
				loadBoth(load).Op(wasm.I64Ne)
				f.jumpIf(done)
				f.LocalGet(at).I32(width).Op(wasm.I32Add).LocalSet(at)
				f.jump(again)
			})
		})
	}
	skipEqual(wordBytes, wasm.I64Load)
	skipEqual(1, wasm.I64Load8U)
	f.LocalGet(at).LocalGet(common).Op(wasm.I32LtU)
	f.within(wasm.If, func(label) { loadBoth(wasm.I64Load8U).Op(wasm.I64Sub, wasm.Return) })
	f.LocalGet(lengthA).LocalGet(lengthB).Op(wasm.I32Sub, wasm.I64ExtendI32S)
	return f.finish()
}
