package ruby

import (
	"math"

	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// How a 32-bit Ruby lays out its values. An odd one is a small integer, shifted left by one.
const (
	rubyFalse, rubyNil, rubyTrue = 0, 2, 6
	immediateMask                = 3

	// An object starts with its flags.
	typeMask, typeFloat, typeString = 0x1f, 4, 5
	floatValue                      = 8
	stringLength, stringBytes       = 8, 12
	// stringApart says that stringBytes has the address of the bytes, and not the bytes.
	stringApart = 1 << 13
	// The encodings with the numbers 0 to lastPlainEncoding are binary, UTF-8 and ASCII.
	encodingShift, encodingMask, lastPlainEncoding = 22, 0x7f, 2
)

// native is a method of Millrace::Native. Its local 0 is self, and its arguments follow.
type native struct {
	name  string
	arity int
	body  *wasm.Code
}

// nativeLocals follow the arguments of every native.
var nativeLocals = []wasm.ValType{wasm.I32, wasm.I32}

// natives returns the methods that lib/millrace/native.rbs describes.
func (p *patcher) natives() []native {
	sheet := func(c *wasm.Code) *wasm.Code { return c.GlobalGet(p.frame).Mem(wasm.I32Load, abi.FrameResultCells) }
	word := func(base uint32, offset uint32) *wasm.Code {
		return toFixnum(code().GlobalGet(base).Mem(wasm.I32Load, offset))
	}
	return []native{
		{"description", 0, p.newString("rb_utf8_str_new", code().GlobalGet(p.frame).GlobalGet(p.length))},
		{"row", 0, word(p.frame, abi.FrameRow)},
		{"rows", 0, word(p.frame, abi.FrameRows)},
		{"nulls", 1, p.newString("rb_str_new", p.argument(code(), abi.FrameArgNulls(0)).GlobalGet(p.frame).Mem(wasm.I32Load, abi.FrameRows))},
		{"cells", 2, p.newString("rb_str_new", fromFixnum(p.argument(code(), abi.FrameArgCells(0)), 2).
			GlobalGet(p.frame).Mem(wasm.I32Load, abi.FrameRows).Op(wasm.I32Mul))},
		{"text", 1, p.pointedTo("rb_utf8_str_new", 8, 4)},
		{"bytes", 1, p.pointedTo("rb_str_new", 8, 4)},
		{"digits", 1, p.pointedTo("rb_str_new", 16, abi.NumericLength)},

		{"give_boolean", 1, p.giveBoolean()},
		{"give_smallint", 1, p.giveSmall(2, wasm.I64Store16)},
		{"give_integer", 1, p.giveSmall(4, wasm.I64Store32)},
		{"give_bigint", 1, p.giveSmall(8, wasm.I64Store)},
		{"give_long", 1, p.advance(p.cell(code(), 8).LocalGet(1).Call(p.function("rb_num2ll")).Mem(wasm.I64Store, 0))},
		{"give_double", 1, p.advance(p.cell(declineUnless(p.giveNil(), typeFloat), 8).
			LocalGet(1).Mem(wasm.I64Load, floatValue).Mem(wasm.I64Store, 0))},
		{"give_string", 1, p.giveString()},
		{"give_cell", 1, p.giveCell()},
		{"fail", 2, fromFixnum(contentOf(code()), 2).Call(p.fail).I32(rubyNil)},

		{"open_sheet", 1, fromFixnum(sheet(code()).GlobalSet(p.counter), 1).GlobalSet(p.width).
			GlobalGet(p.counter).I32(int32(abi.SheetNulls(0))).Op(wasm.I32Add).GlobalSet(p.outputs).
			GlobalGet(p.counter).I32(abi.SheetColumn).Op(wasm.I32Add).GlobalSet(p.column).
			I32(rubyTrue).I32(rubyFalse).GlobalGet(p.counter).Mem(wasm.I32Load, abi.SheetSuspended).Op(wasm.Select)},
		{"full?", 0, code().I32(rubyFalse).I32(rubyTrue).GlobalGet(p.counter).Mem(wasm.I32Load, abi.SheetStep).
			GlobalGet(p.counter).Mem(wasm.I32Load, abi.SheetSteps).Op(wasm.I32LtU, wasm.Select)},
		{"end_call", 0, increment(code(), p.frame).GlobalGet(p.counter).Mem(wasm.I32Load, abi.SheetEnds).
			GlobalGet(p.counter).Mem(wasm.I32Load, abi.SheetStep).Op(wasm.I32Add).I32(1).Mem(wasm.I32Store8, 0).I32(rubyNil)},

		{"http", 1, toFixnum(contentOf(code()).I32(0).Call(p.http))},
		{"reply", 1, contentOf(code()).Op(wasm.Drop).Call(p.reply).LocalGet(1)},
	}
}

func toFixnum(c *wasm.Code) *wasm.Code { return c.I32(1).Op(wasm.I32Shl).I32(1).Op(wasm.I32Or) }

func fromFixnum(c *wasm.Code, local uint32) *wasm.Code {
	return c.LocalGet(local).I32(1).Op(wasm.I32ShrS)
}

// contentOf pushes the address and the length of the first argument, a String.
func contentOf(c *wasm.Code) *wasm.Code {
	const text = 1 // local
	return c.LocalGet(text).Mem(wasm.I32Load, stringBytes).LocalGet(text).I32(stringBytes).Op(wasm.I32Add).
		LocalGet(text).Mem(wasm.I32Load, 0).I32(stringApart).Op(wasm.I32And, wasm.Select).
		LocalGet(text).Mem(wasm.I32Load, stringLength)
}

// increment adds one to the number whose address is in a global.
func increment(c *wasm.Code, global uint32) *wasm.Code {
	return c.GlobalGet(global).GlobalGet(global).Mem(wasm.I32Load, 0).I32(1).Op(wasm.I32Add).Mem(wasm.I32Store, 0)
}

// newString returns the String that a constructor makes of the address and length that operands push.
//
// Making it may collect garbage, which unwinds the stack and rewinds it. That needs
// nothing saved here, since the call is the last thing done, and finds its own arguments again.
func (p *patcher) newString(constructor string, operands *wasm.Code) *wasm.Code {
	function := p.function(constructor)
	return code().GlobalGet(asyncifyState).I32(rewinding).Op(wasm.I32Eq).
		Begin(wasm.If, wasm.Void).I32(0).I32(0).Call(function).Op(wasm.Return, wasm.End).
		Append(*operands).Call(function)
}

// argument pushes an address that the frame has for the argument whose number is in local 1.
func (p *patcher) argument(c *wasm.Code, field uint32) *wasm.Code {
	return fromFixnum(c, 1).I32(3).Op(wasm.I32Shl).GlobalGet(p.frame).Op(wasm.I32Add).Mem(wasm.I32Load, field)
}

// pointedTo returns nil, or the bytes that the current row's cell of an argument points to.
func (p *patcher) pointedTo(constructor string, cellSize int32, lengthAt uint32) *wasm.Code {
	const row, cell = 2, 3 // locals
	c := p.argument(code(), abi.FrameArgNulls(0)).GlobalGet(p.frame).Mem(wasm.I32Load, abi.FrameRow).LocalTee(row).Op(wasm.I32Add).
		Mem(wasm.I32Load8U, 0).Begin(wasm.If, wasm.Void).I32(rubyNil).Op(wasm.Return, wasm.End)
	return p.newString(constructor, p.argument(c, abi.FrameArgCells(0)).LocalGet(row).I32(cellSize).Op(wasm.I32Mul, wasm.I32Add).
		LocalTee(cell).Mem(wasm.I32Load, 0).LocalGet(cell).Mem(wasm.I32Load, lengthAt))
}

// output pushes the address of the current column's null flags (field 0) or cells (field 4), and the current index.
func (p *patcher) output(c *wasm.Code, field uint32) *wasm.Code {
	return c.GlobalGet(p.column).Mem(wasm.I32Load, 0).I32(3).Op(wasm.I32Shl).GlobalGet(p.outputs).Op(wasm.I32Add).
		Mem(wasm.I32Load, field).GlobalGet(p.counter).Mem(wasm.I32Load, 0)
}

// cell pushes the address of the cell to fill.
func (p *patcher) cell(c *wasm.Code, size int32) *wasm.Code {
	return p.output(c, 4).I32(size).Op(wasm.I32Mul, wasm.I32Add)
}

// advance goes on to the next column, or to the next row or step after the last, and returns true.
func (p *patcher) advance(c *wasm.Code) *wasm.Code {
	increment(c, p.column).GlobalGet(p.column).Mem(wasm.I32Load, 0).GlobalGet(p.width).Op(wasm.I32Eq).
		Begin(wasm.If, wasm.Void).GlobalGet(p.column).I32(0).Mem(wasm.I32Store, 0)
	return increment(c, p.counter).Op(wasm.End).I32(rubyTrue).Op(wasm.Return)
}

// decline returns false if the number on the stack is not zero.
func decline(c *wasm.Code) *wasm.Code {
	return c.Begin(wasm.If, wasm.Void).I32(rubyFalse).Op(wasm.Return, wasm.End)
}

// declineUnless returns false unless the argument is an object of the given type.
func declineUnless(c *wasm.Code, rubyType int32) *wasm.Code {
	decline(c.LocalGet(1).I32(immediateMask).Op(wasm.I32And).LocalGet(1).Op(wasm.I32Eqz, wasm.I32Or))
	return decline(c.LocalGet(1).Mem(wasm.I32Load, 0).I32(typeMask).Op(wasm.I32And).I32(rubyType).Op(wasm.I32Ne))
}

// giveNil starts a native that gives its argument, with the case of nil.
func (p *patcher) giveNil() *wasm.Code {
	c := code().LocalGet(1).I32(rubyNil).Op(wasm.I32Eq).Begin(wasm.If, wasm.Void)
	return p.advance(p.output(c, 0).Op(wasm.I32Add).I32(1).Mem(wasm.I32Store8, 0)).Op(wasm.End)
}

func (p *patcher) giveBoolean() *wasm.Code {
	c := decline(p.giveNil().LocalGet(1).I32(rubyTrue).Op(wasm.I32Ne).LocalGet(1).I32(rubyFalse).Op(wasm.I32Ne, wasm.I32And))
	return p.advance(p.cell(c, 1).LocalGet(1).I32(rubyTrue).Op(wasm.I32Eq).Mem(wasm.I32Store8, 0))
}

func (p *patcher) giveSmall(size int32, store wasm.Opcode) *wasm.Code {
	c := decline(p.giveNil().LocalGet(1).I32(1).Op(wasm.I32And, wasm.I32Eqz))
	if size == 2 {
		decline(fromFixnum(c, 1).I32(math.MinInt16).Op(wasm.I32Sub).I32(math.MaxUint16).Op(wasm.I32GtU))
	}
	return p.advance(fromFixnum(p.cell(c, size), 1).Op(wasm.I64ExtendI32S).Mem(store, 0))
}

func (p *patcher) giveString() *wasm.Code {
	c := declineUnless(p.giveNil(), typeString)
	decline(c.LocalGet(1).Mem(wasm.I32Load, 0).I32(encodingShift).Op(wasm.I32ShrU).I32(encodingMask).Op(wasm.I32And).
		I32(lastPlainEncoding).Op(wasm.I32GtU))
	return p.advance(decline(contentOf(c).Call(p.result)))
}

func (p *patcher) giveCell() *wasm.Code {
	c := p.output(code(), 4).LocalGet(1).Mem(wasm.I32Load, stringLength).Op(wasm.I32Mul, wasm.I32Add)
	return p.advance(contentOf(c).Op(wasm.MemoryCopy))
}
