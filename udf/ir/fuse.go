package ir

import "slices"

// maxFused bounds the built-ins of one trip to the host, between which the time limit is not checked.
const maxFused = 4

// fuse joins each call of a built-in with the next statement, where that is
// another which alone uses the result, as its first argument. A trip to the host
// costs more than most built-ins do, and lower(trim(s)) then makes one.
func fuse(fn *Func) {
	mentions := fn.mentions()
	lists := []*[]Stmt{&fn.Body}
	walk(fn.Body, nil, func(s Stmt, _ *part) {
		if list := children(s); list != nil {
			lists = append(lists, list)
		}
	})
	for _, list := range lists {
		var kept []Stmt
		var inner *Call
		for _, s := range *list {
			outer := builtinOnHost(s)
			if inner != nil && outer != nil && len(outer.Args) > 0 && outer.Args[0] == inner.Dst &&
				mentions[inner.Dst] == 2 && inner.Line == outer.Line && inner.fused() < maxFused {
				outer.Op, outer.inner, outer.Args = 0, inner, slices.Concat(inner.Args, outer.Args[1:])
				kept = kept[:len(kept)-1]
			}
			kept, inner = append(kept, s), outer
		}
		*list = kept
	}
}

// mentions counts the places where each value is read or assigned, those of the caller included.
func (fn *Func) mentions() map[Value]int {
	mentions := countMentions(fn.Body)
	mentions[fn.Result]++
	for _, param := range fn.Params {
		mentions[param]++
	}
	return mentions
}

func countMentions(list []Stmt) map[Value]int {
	mentions := map[Value]int{}
	walk(list, nil, func(s Stmt, _ *part) {
		for _, v := range s.operands() {
			mentions[v]++
		}
	})
	return mentions
}

// builtinOnHost returns s if it is a call of a built-in that has no instructions, or else nil.
func builtinOnHost(s Stmt) *Call {
	if c, isCall := s.(*Call); isCall && !c.Callee.User {
		if write, _ := instructionsFor(c); write == nil {
			return c
		}
	}
	return nil
}

// fused returns how many built-ins c runs.
func (c *Call) fused() (n int) {
	for ; c != nil; c = c.inner {
		n++
	}
	return n
}
