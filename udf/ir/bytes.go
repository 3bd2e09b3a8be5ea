package ir

import "github.com/millrace-sql/millrace/udf/wasm"

// readBytes writes the operations from Length to IsASCII.
func (f *function) readBytes(c *Call, _ label) {
	bytes := c.Args[0]
	address := func() *wasm.Code {
		f.push(bytes, low)
		return f.push(c.Args[1], low).Op(wasm.I64Add)
	}
	switch c.Op {
	case Length:
		f.push(bytes, high).I64(lengthShift).Op(wasm.I64ShrU)
	case ByteAt:
		address().Op(wasm.I32WrapI64).Mem(wasm.I64Load8U, 0)
	case Slice:
		address()
		f.push(c.Args[2], low)
		f.push(c.Args[1], low).Op(wasm.I64Sub).I64(lengthShift).Op(wasm.I64Shl)
		f.pop(c.Dst, high)
	default:
		f.pushBytes(bytes)
		f.Call(f.isASCII()).Op(wasm.I64ExtendI32U)
	}
	f.pop(c.Dst, low)
}

// defineIsASCII adds a function of an address and a length.
func (e *emitter) defineIsASCII() uint32 {
	const at, length, topBits = 0, 1, -0x7f7f7f7f7f7f7f80
	f := e.newFunction(wasm.FuncType{Params: []wasm.ValType{wasm.I32, wasm.I32}, Results: []wasm.ValType{wasm.I32}})
	seen := f.declare(wasm.I64)
	gather := func(width int32, load wasm.Opcode) {
		f.within(wasm.Block, func(done label) {
			f.within(wasm.Loop, func(again label) {
				f.LocalGet(length).I32(width).Op(wasm.I32LtU)
				f.jumpIf(done)
				f.LocalGet(length).I32(width).Op(wasm.I32Sub).LocalTee(length).LocalGet(at).Op(wasm.I32Add)
				f.Mem(load, 0).LocalGet(seen).Op(wasm.I64Or).LocalSet(seen)
				f.jump(again)
			})
		})
	}
	gather(wordBytes, wasm.I64Load)
	gather(1, wasm.I64Load8U)
	f.LocalGet(seen).I64(topBits).Op(wasm.I64And, wasm.I64Eqz)
	return f.finish()
}
