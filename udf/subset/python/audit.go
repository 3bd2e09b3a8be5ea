package python

import "slices"

var (
	mutators = []string{
		"append", "extend", "insert", "remove", "pop", "popitem", "clear", "sort", "reverse", "add", "discard", "update", "setdefault",
		"difference_update", "intersection_update", "symmetric_difference_update", "__setitem__", "__delitem__", "__iadd__",
	}
	reflectors = []string{"globals", "vars", "setattr", "delattr", "getattr", "exec", "eval", "__import__"}
)

// audit has the compiler check a function that may run, with those that it names. See subset.Compiler.Audit.
func (f *function) audit() {
	t := f.t
	if t.audited[f.definition] {
		return
	}
	t.audited[f.definition] = true
	var visit func(n *node) bool
	visit = func(n *node) bool {
		defer t.At(n, n.Line)()
		switch isStored := n.text("ctx") == "Store" || n.text("ctx") == "Del"; n.Kind {
		case "Global", "Nonlocal":
			for _, name := range n.Texts["names"] {
				if n.Kind == "Global" || t.Lasting(f.scope.variable(name)) != nil {
					t.Refuse("it may assign to %s, which outlives the call", name)
				}
			}
		case "Name":
			if named := t.Lasting(f.scope.variable(n.text("id"))); named != nil {
				if helper, isFunction := named.Static().(*function); isFunction {
					helper.audit()
				}
			} else if slices.Contains(reflectors, n.text("id")) {
				t.MustHaveActed()
			}
		case "AugAssign":
			t.MustHaveActed()
			n.one("target").one("slice").walk(visit)
			n.one("value").walk(visit)
			return false
		case "Call":
			if slices.Contains(mutators, n.one("func").text("attr")) {
				t.MustHaveActed()
			}
		case "Subscript", "Attribute":
			if isStored {
				t.MustHaveActed()
			}
		case "AsyncFunctionDef", "Yield", "YieldFrom":
			t.refuseKind(n) // even where no call reaches it, it changes what a call gives
		}
		return true
	}
	t.Audit(func() { f.definition.walk(visit) })
}
