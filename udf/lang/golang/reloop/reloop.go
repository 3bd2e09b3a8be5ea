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
	"math"

	"github.com/millrace-sql/millrace/udf/wasm"
)

// Rewrite changes the functions of a module that Go has linked, and that still has their names.
func Rewrite(m *wasm.Module) {
	deferReturn, err := m.FuncNamed("runtime.deferreturn")
	if err != nil {
		return
	}
	simplifier := simplifier{
		unwinders: []uint32{optional(m, "runtime.sigpanic"), optional(m, "runtime.morestack"), optional(m, "runtime.morestack_noctxt")},
		divide:    optional(m, "runtime.wasmDiv"),
	}
	for i := range m.Funcs {
		f := &m.Funcs[i]
		g := split(f.Body, deferReturn)
		if g == nil {
			continue
		}
		locals := &locals{params: m.Types[f.Type].Params, function: f}
		simplifier.dividend, simplifier.divisor = locals.add(wasm.I64), locals.add(wasm.I64)
		simplifier.target, simplifier.source = locals.add(wasm.I32), locals.add(wasm.I32)
		for _, s := range g.segments {
			simplifier.simplify(s)
		}
		g.link()
		g.flattenForks(locals)
		g.link()
		g.padForks()
		g.link()
		f.Body = g.assemble(locals.add(wasm.I32))
	}
}

// optional returns the index of a function, or one that no function has.
func optional(m *wasm.Module, name string) uint32 {
	index, err := m.FuncNamed(name)
	if err != nil {
		return math.MaxUint32
	}
	return index
}

// locals are the parameters and the locals of a function.
type locals struct {
	params   []wasm.ValType
	function *wasm.Func
}

func (l *locals) add(t wasm.ValType) uint32 {
	l.function.Locals = append(l.function.Locals, t)
	return uint32(len(l.params) + len(l.function.Locals) - 1)
}

func (l *locals) typeOf(local uint32) wasm.ValType {
	if int(local) < len(l.params) {
		return l.params[local]
	}
	return l.function.Locals[int(local)-len(l.params)]
}
