package ir

import "slices"

// Prune removes the statements of fn that cannot fail and whose results nothing needs.
func Prune(fn *Func) {
	sources := map[Value][]Value{}
	pending := []Value{fn.Result}
	walk(fn.Body, nil, func(s Stmt, _ *part) {
		if dst := onlyEffect(s); dst != nil {
			sources[dst] = append(sources[dst], s.operands()...)
		} else if !isLoop(s) {
			pending = append(pending, s.operands()...)
		}
	})
	needed := map[Value]bool{}
	for len(pending) > 0 {
		v := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; !needed[v] {
			needed[v], pending = true, append(pending, sources[v]...)
		}
	}
	sweep(&fn.Body, needed)
}

// onlyEffect returns the local that s assigns, if that is all that it can do.
func onlyEffect(s Stmt) *Local {
	switch s := s.(type) {
	case *Assign:
		return s.Dst
	case *Call:
		if _, total := instructionsFor(s); total {
			return s.Dst
		}
	}
	return nil
}

func sweep(list *[]Stmt, needed map[Value]bool) {
	*list = slices.DeleteFunc(*list, func(s Stmt) bool {
		if loop, ok := s.(*Loop); ok {
			loop.Carried = slices.DeleteFunc(loop.Carried, func(l *Local) bool { return !needed[l] })
		}
		if inner := children(s); inner != nil {
			sweep(inner, needed)
			return len(*inner) == 0 && !isLoop(s)
		}
		dst := onlyEffect(s)
		return dst != nil && !needed[dst]
	})
}

func isLoop(s Stmt) bool {
	_, is := s.(*Loop)
	return is
}
