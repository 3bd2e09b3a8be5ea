// Package reloop gives the functions that Go compiles to WebAssembly direct branches and real loops.
//
// Go's back end writes a function as a list of segments inside one loop. Every jump stores
// the number of its target, and goes through a br_table at the top of that loop. A goroutine that
// was switched out comes back the same way: the function is called with the number to resume at.
//
// Rewrite recovers the graph of the segments, and nests its cycles as loops. A jump becomes a plain
// branch. Only an entry into the middle of a loop, which is what resuming is, still goes by number:
// each loop that has such an entry starts with a test of that number, which is otherwise zero.
//
// A function that does not have the expected form is left as it is.
package reloop

import (
	"github.com/millrace-sql/millrace/udf/wasm"
)

// Rewrite changes the functions of a module that Go has linked, and that still has their names.
func Rewrite(m *wasm.Module) {
	deferReturn, err := m.FuncNamed("runtime.deferreturn")
	if err != nil {
		return
	}
	for i := range m.Funcs {
		f := &m.Funcs[i]
		scratch := uint32(len(m.Types[f.Type].Params) + len(f.Locals))
		if g := split(f.Body, deferReturn); g != nil {
			f.Body, f.Locals = g.assemble(scratch), append(f.Locals, wasm.I32)
		}
	}
}
