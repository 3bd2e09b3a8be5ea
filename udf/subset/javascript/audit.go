package javascript

import (
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

var (
	mutators = []string{
		"push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill", "copyWithin", "set", "add", "delete", "clear",
		"assign", "defineProperty", "defineProperties", "setPrototypeOf", "compile",
	}
	reflectors = []string{"globalThis", "eval", "Function", "Reflect"}
)

// audit has the compiler check a function that may run, with those that it names. See subset.Compiler.Audit.
func (f *function) audit() {
	if !f.t.audited[f.node] {
		f.t.audited[f.node] = true
		f.t.Audit(func() { js.Walk(auditor{function: f}, f.node) })
	}
}

// auditor implements js.IVisitor.
type auditor struct {
	*function
	// inHead is set among parameters and at the start of a for loop, where variables are copied after a function may have seen them.
	inHead bool
}

func (a auditor) lasting(name *js.Var) *value {
	v, _ := a.scope.find(string(name.Data))
	return a.t.Lasting(v.Var)
}

// mayLast reports whether the target of an assignment may outlive the call.
func (a auditor) mayLast(target js.IExpr) bool {
	name, isName := target.(*js.Var)
	return !isName || a.lasting(name) != nil
}

func (a auditor) Enter(node js.INode) js.IVisitor {
	changes := false
	switch n := node.(type) {
	case *js.Var:
		if named := a.lasting(n); named != nil {
			if helper, isFunction := named.Static().(*function); isFunction {
				helper.audit()
			}
		}
		changes = slices.Contains(reflectors, string(n.Data))
	case *js.BinaryExpr:
		changes = assigns(n) && a.mayLast(n.X)
	case *js.UnaryExpr:
		changes = slices.Contains([]string{"++", "--", "delete"}, n.Op.String()) && a.mayLast(n.X)
	case *js.CallExpr:
		if method, isMethod := n.X.(*js.DotExpr); isMethod {
			name, _ := method.Y.(js.LiteralExpr)
			changes = slices.Contains(mutators, string(name.Data))
		}
	case *js.Params:
		return auditor{a.function, true}
	case *js.ForStmt:
		js.Walk(auditor{a.function, true}, n.Init)
	case *js.ArrowFunc, *js.FuncDecl:
		if a.inHead {
			defer a.t.at(node)()
			a.t.Refuse("it makes a function among parameters, or at the start of a for loop")
		}
	}
	if changes {
		defer a.t.at(node)()
		a.t.MustHaveActed()
	}
	return a
}

func (auditor) Exit(js.INode) {}
