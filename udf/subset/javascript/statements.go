package javascript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/millrace-sql/millrace/udf/subset"
)

// target is a loop, a switch, or a statement with a label.
type target struct {
	label             string
	broken, continued *subset.Label
}

// constructs has the words for what is outside the subset.
var constructs = map[string]string{
	"*js.ImportStmt": "import", "*js.WithStmt": "with", "*js.ClassDecl": "a class", "*js.YieldExpr": "yield", "*js.MethodDecl": "a method",
	"*js.FuncDecl": "a function that is declared within a block",
}

func (t *translator) refuseKind(node js.INode) *value {
	if words := constructs[fmt.Sprintf("%T", node)]; words != "" {
		t.Refuse("it uses %s", words)
	}
	return t.Refuse("it uses unusual syntax")
}

func (t *translator) statements(list []js.IStmt) {
	for _, statement := range list {
		t.statement(statement)
	}
}

func (t *translator) block(list []js.IStmt) {
	t.Spend(len(list))
	t.nested(func() {
		for _, statement := range list {
			t.declareLexical(statement)
		}
		t.statements(list)
	})
}

func (t *translator) statement(statement js.IStmt) {
	switch statement.(type) {
	case nil, *js.EmptyStmt, *js.Comment, *js.DirectivePrologueStmt:
		return
	}
	defer t.at(statement)()
	branch := func(body js.IStmt) func() *value { return func() *value { t.statement(body); return nil } }
	switch s := statement.(type) {
	case *js.ExprStmt:
		t.effect(s.Value)
	case *js.VarDecl:
		t.effect(s)
	case *js.BlockStmt:
		t.block(s.List)
	case *js.IfStmt:
		t.If(t.condition(s.Cond), branch(s.Body), branch(s.Else))
	case *js.ReturnStmt:
		t.Jump(t.returned, t.optional(s.Value))
	case *js.BranchStmt:
		t.branch(s)
	case *js.LabelledStmt:
		t.breakable(string(s.Label), func(*subset.Label) { t.statement(s.Value) })
	case *js.WhileStmt, *js.DoWhileStmt, *js.ForStmt, *js.ForOfStmt, *js.ForInStmt:
		t.breakable("", func(broken *subset.Label) { t.loop(s, broken) })
	case *js.SwitchStmt:
		t.breakable("", func(broken *subset.Label) { t.choose(s, broken) })
	case *js.ThrowStmt:
		t.throw(s.Value)
	case *js.TryStmt:
		t.try(s)
	case *js.ExportStmt:
		t.export(s)
	default:
		t.refuseKind(s)
	}
}

// effect evaluates an expression or a declaration for what it does.
func (t *translator) effect(e js.IExpr) {
	switch e := e.(type) {
	case nil:
	case *js.VarDecl:
		for _, element := range e.List {
			if element.Default != nil {
				_, isName := element.Binding.(*js.Var)
				t.initialize(element.Binding, t.operand(element.Default, !isName))
			} else if e.TokenType != js.VarToken {
				t.initialize(element.Binding, undefined())
			}
		}
	case *js.BinaryExpr:
		if targets, isArray := e.X.(*js.ArrayExpr); isArray && e.Op == js.EqToken {
			defer t.at(e)()
			t.assignAll(targets, t.operand(e.Y, true))
			return
		}
		t.expression(e)
	default:
		t.expression(e)
	}
}

// operand is expression, but makes no array of a literal that is to be taken apart.
func (t *translator) operand(e js.IExpr, isTakenApart bool) *value {
	if array, isArray := e.(*js.ArrayExpr); isArray && isTakenApart && !hasSpread(array) {
		return subset.NewStatic(&subset.Pack{Kind: subset.List, Items: t.elements(array)})
	}
	return t.expression(e)
}

func (t *translator) assignAll(targets *js.ArrayExpr, v *value) {
	for i, element := range targets.List {
		if element.Spread {
			t.Refuse("it uses ... in an assignment")
		} else if element.Value != nil {
			t.reference(element.Value).set(t.positional(v, i))
		}
	}
}

func (t *translator) export(s *js.ExportStmt) {
	switch declaration, isVariable := s.Decl.(*js.VarDecl); {
	case s.Module != nil:
		t.Refuse("it uses import")
	case isVariable:
		t.effect(declaration)
	case s.Default:
		t.Set(t.scope.variables[defaultExport].Var, t.expression(s.Decl))
	}
}

func (t *translator) breakable(label string, body func(broken *subset.Label)) {
	t.Do(func(broken *subset.Label) {
		t.nested(func() {
			t.targets = append(slices.Clip(t.targets), target{label: label, broken: broken})
			body(broken)
		})
	})
}

func (t *translator) branch(s *js.BranchStmt) {
	isContinue := s.Type == js.ContinueToken
	for i, around := range slices.Backward(t.targets) {
		switch {
		case around.label != string(s.Label):
		case !isContinue:
			t.Jump(around.broken, nil)
		case s.Label != nil:
			// The loop comes after its labels.
			loops := t.targets[i:]
			t.Jump(loops[slices.IndexFunc(loops, func(loop target) bool { return loop.label == "" })].continued, nil)
		case around.continued != nil:
			t.Jump(around.continued, nil)
		}
	}
}

func (t *translator) loop(statement js.IStmt, broken *subset.Label) {
	own := &t.targets[len(t.targets)-1]
	round := func(body js.IStmt) func(*subset.Label) {
		return func(continued *subset.Label) {
			own.continued = continued
			t.statement(body)
		}
	}
	test := func(e js.IExpr) func() *value {
		return func() *value {
			if e == nil {
				return subset.Boolean(true)
			}
			return t.condition(e)
		}
	}
	each := func(target js.IExpr, sequence *value, body js.IStmt) {
		t.Each(sequence, func(item *value) {
			t.nested(func() {
				if declaration, declares := target.(*js.VarDecl); declares {
					t.declareLexical(declaration)
					t.initialize(declaration.List[0].Binding, item)
				} else {
					t.reference(target).set(t.Settle(item))
				}
				t.Do(round(body))
			})
		})
	}
	switch s := statement.(type) {
	case *js.WhileStmt:
		t.While(broken, test(s.Cond), round(s.Body), func() {})
	case *js.DoWhileStmt:
		t.While(broken, test(nil), round(s.Body), func() { t.JumpIf(t.Not(t.condition(s.Cond)), broken, subset.NoValue) })
	case *js.ForStmt:
		t.declareLexical(s.Init)
		t.effect(s.Init)
		t.While(broken, test(s.Cond), round(s.Body), func() { t.effect(s.Post) })
	case *js.ForOfStmt:
		t.declareLexical(s.Init) // where the sequence cannot read it
		each(s.Init, t.expression(s.Value), s.Body)
	case *js.ForInStmt:
		t.declareLexical(s.Init)
		each(s.Init, t.Apply("for in", t.expression(s.Value)), s.Body)
	}
}

// choose writes a switch as blocks within each other, with each clause after the end of one.
func (t *translator) choose(s *js.SwitchStmt, broken *subset.Label) {
	subject := t.expression(s.Init)
	starts := make([]*subset.Label, len(s.List))
	for _, clause := range s.List {
		t.Spend(1 + len(clause.List))
		for _, statement := range clause.List {
			t.declareLexical(statement)
		}
	}
	var upTo func(last int)
	upTo = func(last int) {
		if last >= 0 {
			t.Do(func(start *subset.Label) {
				starts[last] = start
				upTo(last - 1)
			})
			t.statements(s.List[last].List)
			return
		}
		otherwise := broken
		for i, clause := range s.List {
			if clause.Cond == nil {
				otherwise = starts[i]
			} else {
				t.JumpIf(t.Apply("===", subject, t.expression(clause.Cond)), starts[i], subset.NoValue)
			}
		}
		t.Jump(otherwise, nil)
	}
	upTo(len(s.List) - 1)
}

// throw evaluates what goes into an error, and leaves the row to the interpreter.
func (t *translator) throw(e js.IExpr) {
	var class js.IExpr
	var args js.Args
	if made, isNew := e.(*js.NewExpr); isNew && made.Args != nil {
		class, args = made.X, *made.Args
	} else if call, isCall := e.(*js.CallExpr); isCall {
		class, args = call.X, call.Args
	}
	if name, isName := class.(*js.Var); isName && strings.HasSuffix(string(name.Data), "Error") {
		if _, isUsers := t.scope.find(string(name.Data)); !isUsers {
			t.arguments(args)
			t.Decline()
		}
	}
	t.expression(e)
	t.Decline()
}

// try translates only the ordinary path. What would throw declines, and the interpreter then runs the handler.
func (t *translator) try(s *js.TryStmt) {
	if s.Finally != nil || t.AtTop() {
		t.Refuse("it uses finally, or try at the top level")
	}
	t.Check(func() {
		t.nested(func() {
			t.declare(s.Binding, t.Literal(subset.Object, subset.Text("message"), subset.Text("?")), false)
			t.block(s.Catch.List)
		})
	})
	t.block(s.Body.List)
}
