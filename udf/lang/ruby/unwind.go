package ruby

import "github.com/millrace-sql/millrace/udf/wasm"

// WebAssembly has no way to save a stack, so this build unwinds its own into a buffer, with
// Binaryen's Asyncify, for every setjmp, switch of fibers and garbage collection. A buffer starts
// with the addresses of its top and of its end, and holds only a few dozen nested blocks.
const (
	bufferTop, bufferEnd, bufferData = 0, 4, 8
	bufferBytes                      = 24 << 10

	// Asyncify's globals, and two of its states.
	asyncifyState, asyncifyBuffer = 1, 2
	unwinding, rewinding          = 1, 2

	// Buffers in use lie more than 1<<spillShift bytes apart, so each has a slot of its own for a larger copy.
	spillShift = 14
	spillSlots = 1 << (32 - spillShift)

	// scratchBytes bounds a stack that is unwound. Each level of a recursion may keep a
	// copy for setjmp, which has a lower bound so that it ends before memory does.
	scratchBytes = 6 << 20
	keptBytes    = 256 << 10
)

// deepenUnwinding makes the stack unwind into a large scratch buffer, from which it is
// copied to the buffer that was meant for it, or to the heap if it does not fit there.
func (p *patcher) deepenUnwinding() {
	meant := p.AddGlobal(0)
	replace := func(name string, locals int, body *wasm.Code) {
		p.editBody(name, func(f *wasm.Func) *wasm.Code {
			f.Locals = words(locals, 0).Params
			return body
		})
	}
	replace("asyncify_start_unwind", 0, code().
		LocalGet(0).GlobalSet(meant).I32(unwinding).GlobalSet(asyncifyState).I32(scratchAt).GlobalSet(asyncifyBuffer).
		I32(scratchAt).I32(scratchAt+bufferData).Mem(wasm.I32Store, bufferTop).
		I32(scratchAt).I32(-1).Mem(wasm.I32Store, bufferEnd))

	const size, into, room, slot = 0, 1, 2, 3 // locals
	staticBytes := int32(p.Memories[0].Min*wasm.PageSize - stackTop)
	stop := code().GlobalGet(asyncifyState).I32(unwinding).Op(wasm.I32Ne).I32(0).GlobalSet(asyncifyState).BrIf(0).
		I32(scratchAt).Mem(wasm.I32Load, bufferTop).I32(scratchAt + bufferData).Op(wasm.I32Sub).LocalSet(size).
		GlobalGet(meant).I32(bufferData).Op(wasm.I32Add).LocalSet(into).I32(bufferBytes).LocalSet(room)
	stop.LocalGet(size).I32(bufferBytes).Op(wasm.I32GtU).Begin(wasm.If, wasm.Void)
	// The buffers of the collector and of longjmp are static, so there is only one of each.
	stop.LocalGet(size).I32(scratchBytes).I32(keptBytes).
		GlobalGet(meant).I32(stackTop).Op(wasm.I32Sub).I32(staticBytes).Op(wasm.I32LtU, wasm.Select, wasm.I32GtU).
		Begin(wasm.If, wasm.Void).I32(int32(wasm.StackOverflow)).Call(p.signal).Op(wasm.End)
	stop.GlobalGet(meant).I32(spillShift).Op(wasm.I32ShrU).I32(2).Op(wasm.I32Shl).LocalTee(slot).
		Mem(wasm.I32Load, spillsAt).Call(p.function("free")).
		LocalGet(slot).LocalGet(size).LocalTee(room).Call(p.function("malloc")).LocalTee(into).Mem(wasm.I32Store, spillsAt).
		Op(wasm.End)
	stop.LocalGet(into).I32(scratchAt+bufferData).LocalGet(size).Op(wasm.MemoryCopy).
		GlobalGet(meant).LocalGet(into).LocalGet(size).Op(wasm.I32Add).Mem(wasm.I32Store, bufferTop).
		GlobalGet(meant).LocalGet(into).LocalGet(room).Op(wasm.I32Add).Mem(wasm.I32Store, bufferEnd)
	replace("asyncify_stop_unwind", 4, stop)
}
