package ir

import (
	"errors"

	"github.com/millrace-sql/millrace/udf/wasm"
)

// routineStackBytes is ample for a maths library, which does not recurse.
const routineStackBytes = 8 << 10

// linkRoutines copies what fn calls of its Routines. Their data keeps its addresses, so it comes before all other statics.
func (e *emitter) linkRoutines(fn *Func) (err error) {
	var linker *wasm.Linker
	walk(fn.Body, nil, func(s Stmt, _ *part) {
		c, isCall := s.(*Call)
		if !isCall || c.Op != Routine {
			return
		}
		if linker == nil {
			e.statics.bytes = append(fn.Routines.Constants(), make([]byte, routineStackBytes)...)
			const stackAlignment = 16
			linker, e.routines = wasm.NewLinker(e.module, fn.Routines, uint32(len(e.statics.bytes)&^(stackAlignment-1))), map[string]uint32{}
		}
		index, linkErr := linker.Link(c.Callee.Name)
		e.routines[c.Callee.Name], err = index, errors.Join(err, linkErr)
	})
	return err
}

func (f *function) callRoutine(c *Call, _ label) {
	f.pushArgs(c).Call(f.routines[c.Callee.Name])
	f.pop(c.Dst, low)
}
