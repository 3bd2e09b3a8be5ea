package ir

import "github.com/millrace-sql/millrace/udf/wasm"

// minGarbage is how much scratch space a loop may fill before it reclaims any.
const minGarbage = 32 << 10

func (f *function) loop(l *Loop) {
	reclaim := func() {}
	if fillsScratch(l.Body) {
		f.pushScratchEnd()
		floor, limit := f.save(wasm.I64), f.declare(wasm.I64)
		f.LocalGet(floor).I64(minGarbage).Op(wasm.I64Add).LocalSet(limit)
		reclaim = func() {
			f.pushScratchEnd().LocalGet(limit).Op(wasm.I64GtU)
			f.within(wasm.If, func(label) {
				f.compact(l.Carried, floor)
				// As much garbage as was kept pays for the next copy.
				f.pushScratchEnd().I64(1).Op(wasm.I64Shl).LocalGet(floor).Op(wasm.I64Sub).I64(minGarbage).Op(wasm.I64Add).LocalSet(limit)
			})
		}
	}
	f.markLine(l.Line)
	f.within(wasm.Loop, func(again label) {
		if hasLoop(l.Body) {
			f.markLine(l.Line)
		} else {
			f.traceLoop(l)
		}
		f.statements(l.Body)
		reclaim()
		f.jump(again)
	})
}

func hasLoop(list []Stmt) (has bool) {
	walk(list, nil, func(s Stmt, _ *part) { has = has || isLoop(s) })
	return has
}

func fillsScratch(list []Stmt) (fills bool) {
	walk(list, nil, func(s Stmt, _ *part) {
		if c, isCall := s.(*Call); isCall && hasBytes(c.Dst.Typ) {
			_, total := instructionsFor(c)
			fills = fills || !total
		}
	})
	return fills
}

func (f *function) pushScratchEnd() *wasm.Code { return f.I32(0).Mem(wasm.I64Load, scratchEnd) }

// compact frees the scratch space above the address in floor, but for the bytes of
// the kept locals. Those may overlap in any order, so they are first gathered past
// the end, and then moved down together.
func (f *function) compact(kept []*Local, floor uint32) {
	f.pushScratchEnd()
	gathered, size := f.save(wasm.I64), f.declare(wasm.I64)
	f.I64(0).LocalSet(size)
	endAt := func(start uint32) {
		f.I32(0).LocalGet(start).LocalGet(size).Op(wasm.I64Add).Mem(wasm.I64Store, scratchEnd)
	}
	for _, local := range kept {
		if !hasBytes(local.Typ) {
			continue
		}
		f.within(wasm.Block, func(stays label) {
			f.pushLength(local)
			f.Op(wasm.I32Eqz)
			f.jumpIf(stays)
			f.push(local, low).LocalGet(floor).Op(wasm.I64LtU)
			f.jumpIf(stays)

			f.LocalGet(size)
			offset := f.save(wasm.I64)
			f.pushLength(local)
			f.Op(wasm.I64ExtendI32U).LocalGet(offset).Op(wasm.I64Add).LocalSet(size)
			endAt(gathered)
			f.growToScratchEnd()
			f.LocalGet(gathered).LocalGet(offset).Op(wasm.I64Add, wasm.I32WrapI64)
			f.pushBytes(local)
			f.Op(wasm.MemoryCopy).LocalGet(floor).LocalGet(offset).Op(wasm.I64Add)
			f.pop(local, low)
		})
	}
	for _, operand := range []uint32{floor, gathered, size} {
		f.LocalGet(operand).Op(wasm.I32WrapI64)
	}
	f.Op(wasm.MemoryCopy)
	endAt(floor)
}
