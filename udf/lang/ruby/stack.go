package ruby

import "github.com/millrace-sql/millrace/udf/wasm"

const (
	// stackPointer is the global with the top of the C stack.
	stackPointer = 0
	// stackMargin is kept free for functions that use the stack without moving its pointer.
	stackMargin = 8 << 10
	mainFloor   = scratchAt + scratchBytes
	// fiberStackBase is where a fiber's context has the low end of its stack. The main fiber's has 0 there.
	fiberStackBase = 24612
)

// editBody replaces the code of a function.
func (p *patcher) editBody(name string, edit func(f *wasm.Func) *wasm.Code) {
	if index := p.function(name); p.err == nil {
		f := &p.Funcs[int(index)-len(p.Imports)]
		f.Body = *edit(f)
	}
}

// insertAfter returns body with extra after each instruction that matches, given the one before it.
func insertAfter(body, extra wasm.Code, matches func(before wasm.Opcode, r *wasm.Reader) bool) *wasm.Code {
	out, before := code(), wasm.Nop
	for r := wasm.NewReader(body); r.Next(); before = r.Op {
		if out.Append(r.Bytes()); matches(before, r) {
			out.Append(extra)
		}
	}
	return out
}

// guardStacks ends a call before a C stack overflows. The sandbox's own guard will not do, since each fiber has its stack in the heap.
func (p *patcher) guardStacks() {
	floor, nextFloor := p.AddGlobal(mainFloor+stackMargin), p.AddGlobal(0)
	guard := code().GlobalGet(stackPointer).GlobalGet(floor).Op(wasm.I32LtU).
		Begin(wasm.If, wasm.Void).I32(int32(wasm.StackOverflow)).Call(p.signal).Op(wasm.Unreachable, wasm.End)
	for i, f := range p.Funcs {
		p.Funcs[i].Body = *insertAfter(f.Body, *guard, func(before wasm.Opcode, r *wasm.Reader) bool {
			return r.Op == wasm.GlobalSet && r.Index == stackPointer && before != wasm.I32Add // adding gives a frame back
		})
	}

	// A switch names the next fiber before it unwinds, and moves the pointer once it has arrived.
	const next, base = 1, 2 // locals
	p.editBody("rb_wasm_swapcontext", func(f *wasm.Func) *wasm.Code {
		f.Locals = words(1, 0).Params
		return code().GlobalGet(asyncifyState).Op(wasm.I32Eqz).Begin(wasm.If, wasm.Void).
			LocalGet(next).Mem(wasm.I32Load, fiberStackBase).LocalTee(base).I32(mainFloor).LocalGet(base).Op(wasm.Select).
			I32(stackMargin).Op(wasm.I32Add).GlobalSet(nextFloor).Op(wasm.End).Append(f.Body)
	})
	p.editBody("rb_wasm_set_stack_pointer", func(f *wasm.Func) *wasm.Code {
		return code().GlobalGet(nextFloor).GlobalSet(floor).Append(f.Body)
	})
}

// restoreStackOnRescue gives back the C frames that an exception has left. This build
// keeps them until the rescuing block returns, so a loop with a rescue would run out of stack.
func (p *patcher) restoreStackOnRescue() {
	// The target is a jmp_buf that is never unwound into, so it has room for the pointer.
	const target = 1 // local
	caught := p.function("asyncify_stop_rewind")
	p.editBody("rb_wasm_try_catch_loop_run", func(f *wasm.Func) *wasm.Code {
		restore := code().LocalGet(target).Mem(wasm.I32Load, bufferData).GlobalSet(stackPointer)
		return code().GlobalGet(asyncifyState).Op(wasm.I32Eqz).Begin(wasm.If, wasm.Void).
			LocalGet(target).GlobalGet(stackPointer).Mem(wasm.I32Store, bufferData).Op(wasm.End).
			Append(*insertAfter(f.Body, *restore, func(_ wasm.Opcode, r *wasm.Reader) bool { return r.Op == wasm.Call && r.Index == caught }))
	})
}
