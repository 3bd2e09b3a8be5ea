package expr

import (
	"slices"
)

// Children returns e's operands, in the order of evaluation. The caller must not change the slice.
func Children(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		return e.Args
	case *UserCall:
		return e.Args
	case *Deferred:
		return e.Args
	case *Logic:
		return e.Args
	case *Coalesce:
		return e.Args
	case *Not:
		return []Expr{e.Arg}
	case *IsNull:
		return []Expr{e.Arg}
	case *In:
		return []Expr{e.Arg}
	case *Let:
		return []Expr{e.Value, e.Body}
	case *Case:
		children := make([]Expr, 0, 2*len(e.Whens)+1)
		for _, when := range e.Whens {
			children = append(children, when.Cond, when.Result)
		}
		return append(children, e.Else)
	}
	return nil
}

// withChildren returns a copy of e with other operands.
func withChildren(e Expr, children []Expr) Expr {
	switch e := e.(type) {
	case *Call:
		return &Call{Func: e.Func, Args: children, Pos: e.Pos}
	case *UserCall:
		return &UserCall{Func: e.Func, Args: children, Pos: e.Pos}
	case *Deferred:
		return &Deferred{Op: e.Op, Args: children, Typ: e.Typ, Pos: e.Pos}
	case *Logic:
		return &Logic{Or: e.Or, Args: children}
	case *Coalesce:
		return &Coalesce{Args: children, Typ: e.Typ}
	case *Not:
		return &Not{Arg: children[0]}
	case *IsNull:
		return &IsNull{Arg: children[0]}
	case *In:
		return &In{Arg: children[0], Values: e.Values}
	case *Let:
		return &Let{Column: e.Column, Value: children[0], Body: children[1]}
	case *Case:
		whens := make([]When, len(e.Whens))
		for i := range whens {
			whens[i] = When{Cond: children[2*i], Result: children[2*i+1]}
		}
		return &Case{Whens: whens, Else: children[len(children)-1], Typ: e.Typ, IsFilter: e.IsFilter}
	}
	return e
}

// MapChildren returns e with f applied to each operand.
func MapChildren(e Expr, f func(Expr) Expr) Expr {
	children := slices.Clone(Children(e))
	for i, child := range children {
		children[i] = f(child)
	}
	return withChildren(e, children)
}

// Replace returns e with its outermost parts for which replacement is not nil swapped for that.
func Replace(e Expr, replacement func(Expr) Expr) Expr {
	if r := replacement(e); r != nil {
		return r
	}
	return MapChildren(e, func(child Expr) Expr { return Replace(child, replacement) })
}

// Substitute returns e with the given columns replaced.
func Substitute(e Expr, values map[ColumnID]Expr) Expr {
	return Replace(e, func(part Expr) Expr {
		if c, ok := part.(*Column); ok {
			return values[c.ID]
		}
		return nil
	})
}

// Any reports whether test holds for e or any part of it.
func Any(e Expr, test func(Expr) bool) bool {
	return test(e) || slices.ContainsFunc(Children(e), func(child Expr) bool { return Any(child, test) })
}

// Equal reports whether a and b are the same computation.
func Equal(a, b Expr) bool {
	return sameNode(a, b) && slices.EqualFunc(Children(a), Children(b), Equal)
}

func sameNode(a, b Expr) bool {
	switch a := a.(type) {
	case *Column:
		return same(b, func(b *Column) bool { return a.ID == b.ID })
	case *Const:
		return same(b, func(b *Const) bool { return *a == *b })
	case *Call:
		return same(b, func(b *Call) bool { return a.Func == b.Func })
	case *UserCall:
		return same(b, func(b *UserCall) bool { return a.Func.Signature.Equal(b.Func.Signature) })
	case *Deferred:
		return same(b, func(b *Deferred) bool { return a.Op == b.Op })
	case *Logic:
		return same(b, func(b *Logic) bool { return a.Or == b.Or })
	case *In:
		return same(b, func(b *In) bool { return slices.Equal(a.Values, b.Values) })
	case *Let:
		return same(b, func(b *Let) bool { return a.Column.ID == b.Column.ID })
	case *Not:
		return Is[*Not](b)
	case *IsNull:
		return Is[*IsNull](b)
	case *Case:
		return Is[*Case](b)
	default:
		return Is[*Coalesce](b)
	}
}

func same[T Expr](e Expr, test func(T) bool) bool {
	node, ok := e.(T)
	return ok && test(node)
}

// Is reports whether e is a T.
func Is[T Expr](e Expr) bool {
	_, ok := e.(T)
	return ok
}

// Conjuncts returns the terms of an AND, or else e alone. A nil e has none.
func Conjuncts(e Expr) []Expr {
	logic, ok := e.(*Logic)
	switch {
	case e == nil:
		return nil
	case !ok || logic.Or:
		return []Expr{e}
	}
	var terms []Expr
	for _, arg := range logic.Args {
		terms = append(terms, Conjuncts(arg)...)
	}
	return terms
}

// And is the inverse of Conjuncts.
func And(terms ...Expr) Expr {
	switch len(terms) {
	case 0:
		return nil
	case 1:
		return terms[0]
	}
	return &Logic{Args: terms}
}
