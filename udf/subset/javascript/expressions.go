package javascript

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/millrace-sql/millrace/udf/subset"
)

func (t *translator) optional(e js.IExpr) *value {
	if e == nil {
		return undefined()
	}
	return t.expression(e)
}

func (t *translator) expression(expression js.IExpr) *value {
	defer t.at(expression)()
	switch e := expression.(type) {
	case *js.Var:
		return t.read(t.name(e.Data))
	case *js.LiteralExpr:
		return t.literal(e)
	case *js.GroupExpr:
		return t.expression(e.X)
	case *js.CommaExpr:
		for _, earlier := range e.List[:len(e.List)-1] {
			t.effect(earlier)
		}
		return t.expression(e.List[len(e.List)-1])
	case *js.CondExpr:
		return t.If(t.condition(e.Cond), t.later(e.X), t.later(e.Y))
	case *js.UnaryExpr:
		return t.unary(e)
	case *js.BinaryExpr:
		return t.binary(e)
	case *js.TemplateExpr:
		return t.template(e)
	case *js.ArrayExpr:
		return t.array(e)
	case *js.ObjectExpr:
		return t.object(e)
	case *js.DotExpr, *js.IndexExpr, *js.CallExpr:
		return t.Block(func(end *subset.Label) *value { return t.chain(e, end) })
	case *js.NewExpr:
		class, isBuiltin := t.expression(e.X).Static().(subset.Builtin)
		if !isBuiltin {
			t.Refuse("it uses new with a function")
		} else if e.Args == nil {
			return t.Apply("new " + string(class))
		}
		return t.Apply("new "+string(class), t.arguments(*e.Args)...)
	case *js.ArrowFunc:
		return t.function(e, e.Params, &e.Body, e.Async)
	case *js.FuncDecl:
		var f *value
		t.nested(func() {
			if f = t.function(e, e.Params, &e.Body, e.Async || e.Generator); e.Name != nil {
				t.declare(e.Name, f, true)
			}
		})
		return f
	}
	return t.refuseKind(expression)
}

func (t *translator) later(e js.IExpr) func() *value { return func() *value { return t.expression(e) } }

func ungroup(e js.IExpr) js.IExpr {
	if group, isGroup := e.(*js.GroupExpr); isGroup {
		return ungroup(group.X)
	}
	return e
}

// condition returns whether an expression is true.
func (t *translator) condition(e js.IExpr) *value {
	defer t.at(e)()
	if b, isBinary := ungroup(e).(*js.BinaryExpr); isBinary && b.Op == js.AndToken {
		return t.And(t.condition(b.X), func() *value { return t.condition(b.Y) })
	} else if isBinary && b.Op == js.OrToken {
		return t.Or(t.condition(b.X), func() *value { return t.condition(b.Y) })
	}
	return t.Test(t.expression(e))
}

func (t *translator) unary(e *js.UnaryExpr) *value {
	operator := e.Op.String()
	switch e.Op {
	case js.NotToken:
		return t.Not(t.condition(e.X))
	case js.PreIncrToken, js.PreDecrToken, js.PostIncrToken, js.PostDecrToken:
		place := t.reference(e.X)
		before := t.Apply("+", place.get())
		after := t.Apply(operator[:1], before, subset.Number(1))
		if place.set(after); e.Op == js.PostIncrToken || e.Op == js.PostDecrToken {
			return before
		}
		return after
	case js.DeleteToken, js.AwaitToken:
		return t.Refuse("it uses %s", operator)
	default:
		return t.Apply(operator, t.expression(e.X))
	}
}

func assigns(e *js.BinaryExpr) bool {
	return strings.HasSuffix(e.Op.String(), "=") && !slices.Contains([]string{"==", "===", "!=", "!==", "<=", ">="}, e.Op.String())
}

func (t *translator) binary(e *js.BinaryExpr) *value {
	operator := e.Op.String()
	if plain := strings.TrimSuffix(operator, "="); assigns(e) {
		place := t.reference(e.X)
		store := func(v *value) *value { place.set(v); return v }
		switch plain {
		case "":
			return store(t.expression(e.Y))
		case "&&", "||", "??":
			return t.logical(plain, place.get(), func() *value { return store(t.expression(e.Y)) })
		}
		return store(t.Apply(plain, place.get(), t.expression(e.Y)))
	}
	left := t.expression(e.X)
	if operator == "&&" || operator == "||" || operator == "??" {
		return t.logical(operator, left, t.later(e.Y))
	}
	right := t.expression(e.Y)
	if kinds := right.Kind; kinds == subset.Null || kinds == subset.Undefined {
		// This way, each branch knows the kind of the left side.
		switch operator {
		case "===":
			return t.Is(left, kinds)
		case "!==":
			return t.Is(left, ^kinds)
		case "==":
			return t.Is(left, subset.Absent)
		case "!=":
			return t.Is(left, ^subset.Absent)
		}
	}
	return t.Apply(operator, left, right)
}

func (t *translator) logical(operator string, left *value, right func() *value) *value {
	if operator == "??" {
		return t.ShortCircuit(left, func(v *value) *value { return t.Is(v, subset.Absent) }, false, right)
	}
	return t.ShortCircuit(left, t.Test, operator == "||", right)
}

// reference is what can be assigned to.
type reference struct {
	get func() *value
	set func(*value)
}

func (t *translator) reference(e js.IExpr) reference {
	var object, key *value
	switch e := e.(type) {
	case *js.Var:
		name := t.name(e.Data)
		return reference{func() *value { return t.read(name) }, func(v *value) { t.write(name, v) }}
	case *js.IndexExpr:
		object, key = t.expression(e.X), t.expression(e.Y)
	case *js.DotExpr:
		object, key = t.expression(e.X), subset.Text(t.propertyName(e))
	default:
		t.refuseKind(e)
	}
	return reference{func() *value { return t.Apply("[]", object, key) }, func(v *value) { t.Apply("[]=", object, key, v) }}
}

func (t *translator) propertyName(e *js.DotExpr) string {
	name, isLiteral := e.Y.(js.LiteralExpr)
	if !isLiteral {
		t.refuseKind(e)
	}
	return t.name(name.Data)
}

// chain evaluates properties, elements and calls, of which one with ?. may jump to end.
func (t *translator) chain(expression js.IExpr, end *subset.Label) *value {
	defer t.at(expression)()
	object := func(e js.IExpr, isOptional bool) *value {
		v := t.chain(e, end)
		if !isOptional {
			return v
		}
		t.JumpIf(t.Is(v, subset.Absent), end, undefined)
		return v.Present()
	}
	switch e := expression.(type) {
	case *js.DotExpr:
		return t.property(object(e.X, e.Optional), subset.Text(t.propertyName(e)))
	case *js.IndexExpr:
		return t.Apply("[]", object(e.X, e.Optional), t.expression(e.Y))
	case *js.CallExpr:
		method, isMethod := e.X.(*js.DotExpr)
		if !isMethod {
			return t.Call(object(e.X, e.Optional), t.arguments(e.Args)...)
		}
		receiver, name := object(method.X, method.Optional), t.propertyName(method)
		if namespace, isBuiltin := receiver.Static().(subset.Builtin); isBuiltin {
			return t.callBuiltin(string(namespace)+"."+name, e.Args)
		} else if t.Library["."+name] == nil || e.Optional {
			t.CheckUsable(receiver)
			t.Refuse("it uses .%s", name)
		}
		return t.Apply("."+name, append([]*value{receiver}, t.arguments(e.Args)...)...)
	}
	return t.expression(expression)
}

func (t *translator) callBuiltin(name string, args js.Args) *value {
	if builtin(t.Compiler, name); name == "Math.floor" && len(args.List) == 1 && !args.List[0].Rest {
		if quotient, isBinary := ungroup(args.List[0].Value).(*js.BinaryExpr); isBinary && quotient.Op == js.DivToken {
			return t.Apply(flooredDivision, t.expression(quotient.X), t.expression(quotient.Y))
		}
	}
	if len(args.List) == 1 && args.List[0].Rest {
		return t.Apply(name+" with ...", t.expression(args.List[0].Value))
	}
	return t.Apply(name, t.arguments(args)...)
}

func (t *translator) property(object, key *value) *value {
	name, _ := key.Const()
	if !js.AsIdentifierName([]byte(name.Text)) {
		return t.Apply("[]", object, key)
	}
	if namespace, isBuiltin := object.Static().(subset.Builtin); isBuiltin {
		return builtin(t.Compiler, string(namespace)+"."+name.Text)
	}
	if operation := "the property " + name.Text; object.Kind&(subset.Object|subset.Static) == 0 {
		return t.Apply(operation, object)
	}
	return t.Apply("[]", object, key)
}

func (t *translator) arguments(args js.Args) (values []*value) {
	for _, arg := range args.List {
		if arg.Rest {
			t.Refuse("it uses ... in a call")
		}
		values = append(values, t.expression(arg.Value))
	}
	return values
}

func (t *translator) template(e *js.TemplateExpr) *value {
	if e.Tag != nil {
		t.Refuse("it uses a template with a tag")
	}
	var parts []*value
	for _, part := range e.List {
		parts = append(parts, t.unescape(string(part.Value[1:len(part.Value)-len("${")])), t.Apply("String", t.expression(part.Expr)))
	}
	return t.Concat(append(parts, t.unescape(string(e.Tail[1:len(e.Tail)-1])))...)
}

func hasSpread(array *js.ArrayExpr) bool {
	return slices.ContainsFunc(array.List, func(element js.Element) bool { return element.Spread || element.Value == nil })
}

func (t *translator) elements(array *js.ArrayExpr) (values []*value) {
	for _, element := range array.List {
		values = append(values, t.expression(element.Value))
	}
	return values
}

func (t *translator) array(e *js.ArrayExpr) *value {
	if !hasSpread(e) {
		return t.Literal(subset.List, t.elements(e)...)
	}
	return t.Collect(subset.List, func(yield func(*value)) {
		for _, element := range e.List {
			switch {
			case element.Value == nil:
				t.Refuse("an array has a hole")
			case element.Spread:
				t.Each(t.expression(element.Value), yield)
			default:
				yield(t.expression(element.Value))
			}
		}
	})
}

func (t *translator) object(e *js.ObjectExpr) *value {
	var items []*value
	for _, property := range e.List {
		if property.Name == nil || property.Spread {
			t.Refuse("an object has a method or ...")
		}
		items = append(items, ownKey(t.Compiler, t.key(property.Name)), t.expression(property.Value))
	}
	return t.Literal(subset.Object, items...)
}
