package ir

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/udf/wasm"
)

// function is a WebAssembly function that is being written.
type function struct {
	*emitter
	wasm.Code
	signature wasm.FuncType
	locals    []wasm.ValType
	// vars has the index of the first word of each local that is not shared.
	vars map[*Local]uint32
	// depth counts the open blocks of WebAssembly.
	depth  label
	labels map[*Block]label
	// exits lists the blocks of its callers that a part leaves. It returns
	// the place of one in the list, counted from 1, or 0 when it reaches its end.
	exits    []*Block
	landings landings
}

// label is the target of a branch: the depth just inside a block.
type label uint32

func (e *emitter) newFunction(signature wasm.FuncType) *function {
	return &function{emitter: e, signature: signature, vars: map[*Local]uint32{}, labels: map[*Block]label{}}
}

// finish adds the function to the module, and returns its index.
func (f *function) finish() uint32 { return f.module.AddFunc(f.signature, f.locals, f.Code) }

// declare adds locals of WebAssembly, and returns the index of the first.
func (f *function) declare(list ...wasm.ValType) uint32 {
	first := len(f.signature.Params) + len(f.locals)
	f.locals = append(f.locals, list...)
	return uint32(first)
}

// save pops into a new local.
func (f *function) save(t wasm.ValType) uint32 {
	index := f.declare(t)
	f.LocalSet(index)
	return index
}

// within writes a wasm.Block, Loop or If around body.
func (f *function) within(op wasm.Opcode, body func(label)) {
	f.Begin(op, wasm.Void)
	f.depth++
	body(f.depth)
	f.depth--
	f.Op(wasm.End)
}

func (f *function) jump(to label) { f.Br(uint32(f.depth - to)) }

func (f *function) jumpIf(to label) {
	if to == f.landings.before {
		f.landings.used++
		to += f.landings.used
	}
	f.BrIf(uint32(f.depth - to))
}

func (f *function) variable(l *Local, w word) uint32 {
	first, declared := f.vars[l]
	if !declared {
		first = f.declare(valTypes(l.Typ)...)
		f.vars[l] = first
	}
	return first + uint32(w)
}

// push puts a word of v on the stack.
func (f *function) push(v Value, w word) *wasm.Code {
	if c, isConst := v.(*Const); isConst {
		bits := f.statics.constant(c.Datum)[w]
		if w.valType(c.Typ) == wasm.F64 {
			return f.F64(math.Float64frombits(bits))
		}
		return f.I64(int64(bits))
	}
	l := v.(*Local)
	if address, shared := f.shared[l]; shared {
		load, _ := w.access(l.Typ)
		return f.I32(0).Mem(load, address+uint32(w)*wordBytes)
	}
	return f.LocalGet(f.variable(l, w))
}

// pop takes a word of l from the stack.
func (f *function) pop(l *Local, w word) {
	index := f.variable(l, w)
	f.LocalSet(index)
	if address, shared := f.shared[l]; shared {
		_, store := w.access(l.Typ)
		f.I32(0).LocalGet(index).Mem(store, address+uint32(w)*wordBytes)
	}
}

// pushBytes puts the address and the length of v's bytes on the stack, as i32s.
func (f *function) pushBytes(v Value) {
	f.push(v, low).Op(wasm.I32WrapI64)
	f.pushLength(v)
}

func (f *function) pushLength(v Value) {
	f.push(v, high).I64(lengthShift).Op(wasm.I64ShrU, wasm.I32WrapI64)
}

func (f *function) statements(list []Stmt) {
	for _, s := range list {
		switch s := s.(type) {
		case *Assign:
			f.assign(s.Dst, s.Src)
		case *Call:
			f.call(s)
		case *Member:
			f.member(s)
		case *If:
			f.test(s.Arg, s.Test)
			f.within(wasm.If, func(label) { f.statements(s.Then) })
		case *Block:
			f.block(s, func() { f.statements(s.Body) })
		case *Loop:
			f.loop(s)
		case *Break:
			f.leave(s.Block)
		case *part:
			f.callPart(s)
		}
	}
}

func (f *function) assign(dst *Local, src Value) {
	// A NULL constant may have a type of another layout.
	if c, isConst := src.(*Const); isConst {
		src = &Const{Typ: dst.Typ, Datum: c.Datum}
	}
	for _, w := range wordsOf(dst.Typ) {
		f.push(src, w)
		f.pop(dst, w)
	}
}

// test puts the answer on the stack, as a condition.
func (f *function) test(v Value, test Test) {
	f.push(v, null)
	switch test {
	case IsTrue:
		f.push(v, low).Op(wasm.I64LtU)
	case IsFalse:
		f.push(v, low).Op(wasm.I64Or, wasm.I64Eqz)
	case IsNull:
		f.Op(wasm.I32WrapI64)
	case IsNotNull:
		f.Op(wasm.I64Eqz)
	}
}

func (f *function) block(block *Block, body func()) {
	f.within(wasm.Block, func(end label) {
		f.labels[block] = end
		body()
	})
}

func (f *function) leave(block *Block) {
	if end, isOwn := f.labels[block]; isOwn {
		f.jump(end)
		return
	}
	if !slices.Contains(f.exits, block) {
		f.exits = append(f.exits, block)
	}
	f.I32(int32(slices.Index(f.exits, block) + 1)).Op(wasm.Return)
}

// leaveIf pops a condition, and leaves block if it holds.
func (f *function) leaveIf(block *Block) {
	if end, isOwn := f.labels[block]; isOwn {
		f.jumpIf(end)
		return
	}
	f.within(wasm.If, func(label) { f.leave(block) })
}

func (f *function) callPart(p *part) {
	callee := f.newFunction(wasm.FuncType{Results: []wasm.ValType{wasm.I32}})
	callee.statements(p.body)
	callee.I32(0)
	f.Call(callee.finish())
	exit := f.save(wasm.I32)
	for i, block := range callee.exits {
		f.LocalGet(exit).I32(int32(i + 1)).Op(wasm.I32Eq)
		f.leaveIf(block)
	}
}
