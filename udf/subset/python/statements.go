package python

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
)

// constructs has the words for those kinds of node whose names would not be understood.
var constructs = map[string]string{
	"AsyncFunctionDef": "async or await", "ClassDef": "a class", "Delete": "del", "YieldFrom": "yield", "Starred": "unpacking with *",
	"GeneratorExp": "a generator that is not an argument", "surrogate": "a lone surrogate", "With": "a with statement", "Slice": "a slice as a value or a target",
}

func (t *translator) refuseKind(n *node) *value {
	if words := constructs[n.Kind]; words != "" {
		t.Refuse("it uses %s", words)
	}
	return t.Refuse("it uses %s", strings.ToLower(n.Kind))
}

func (t *translator) statements(list []*node) {
	for _, n := range list {
		t.statement(n)
	}
}

func (t *translator) statement(n *node) {
	defer t.At(n, n.Line)()
	body := func(field string) func() *value {
		return func() *value { t.statements(n.Nodes[field]); return nil }
	}
	switch n.Kind {
	case "Pass", "Global", "Nonlocal":
	case "Expr":
		t.expression(n.one("value"))
	case "Assign":
		t.assign(n.Nodes["targets"], n.one("value"))
	case "AnnAssign":
		if n.one("value") != nil {
			t.assign(n.Nodes["target"], n.one("value"))
		}
	case "AugAssign":
		t.update(n)
	case "If":
		t.If(t.condition(n.one("test")), body("body"), body("orelse"))
	case "While", "For":
		t.loop(n)
	case "Match":
		t.match(n)
	case "Break":
		t.Jump(t.broken, nil)
	case "Continue":
		t.Jump(t.continued, nil)
	case "Return":
		t.Jump(t.returned, t.optional(n.one("value")))
	case "Assert":
		holds := t.condition(n.one("test"))
		t.Check(func() { t.optional(n.one("msg")) })
		t.Guard(holds)
	case "Raise":
		t.exception(n.one("exc"))
		t.exception(n.one("cause"))
		t.Decline()
	case "Try":
		t.try(n)
	case "FunctionDef":
		t.write(n.text("name"), t.function(n))
	case "Import", "ImportFrom":
		t.imports(n)
	case "ClassDef":
		t.class(n)
	default:
		t.refuseKind(n)
	}
}

func (t *translator) assign(targets []*node, source *node) {
	var v *value
	if len(targets) == 1 && isDisplay(targets[0]) && isDisplay(source) {
		v = subset.NewStatic(&subset.Pack{Kind: subset.Tuple, Items: t.expressions(source.Nodes["elts"])})
	} else {
		v = t.expression(source)
	}
	for _, target := range targets {
		t.bind(target, v)
	}
}

func isDisplay(n *node) bool { return n.Kind == "Tuple" || n.Kind == "List" }

func (t *translator) bind(target *node, v *value) {
	defer t.At(target, target.Line)()
	switch {
	case target.Kind == "Name":
		t.write(target.text("id"), v)
	case target.Kind == "Subscript":
		t.Apply("[]=", t.expression(target.one("value")), t.expression(target.one("slice")), t.Settle(v))
	case isDisplay(target):
		t.Split(v, func(v *value) *value {
			for i, item := range t.unpack(v, len(target.Nodes["elts"])) {
				t.bind(target.Nodes["elts"][i], item)
			}
			return nil
		})
	default:
		t.refuseKind(target)
	}
}

func (t *translator) unpack(v *value, count int) (items []*value) {
	if pack, isPack := v.Static().(*subset.Pack); isPack && len(pack.Items) == count {
		return pack.Items
	}
	if v = t.Settle(v); v.Kind&(subset.List|subset.Tuple) == 0 {
		v = t.Apply("list", v)
	}
	t.Guard(t.Ints(ir.Equal, t.Length(v), subset.Number(int64(count))))
	for i := range count {
		items = append(items, t.Element(v, subset.Number(int64(i)), false, 0))
	}
	return items
}

func (t *translator) update(n *node) {
	target := n.one("target")
	updated := func(old *value) *value {
		return t.Apply(operators[n.text("op")]+"=", old, t.expression(n.one("value")))
	}
	switch target.Kind {
	case "Name":
		t.write(target.text("id"), updated(t.read(target.text("id"))))
	case "Subscript":
		container, key := t.expression(target.one("value")), t.expression(target.one("slice"))
		t.Apply("[]=", container, key, updated(t.Apply("[]", container, key)))
	default:
		t.refuseKind(target)
	}
}

func (t *translator) loop(n *node) {
	t.Do(func(broken *subset.Label) {
		round := func(continued *subset.Label) {
			t.within(frame{t.scope, t.returned, broken, continued}, func() { t.statements(n.Nodes["body"]) })
		}
		if n.Kind == "While" {
			t.Do(func(done *subset.Label) {
				t.While(done, func() *value { return t.condition(n.one("test")) }, round, func() {})
			})
		} else {
			t.Each(t.iterable(n.one("iter")), func(item *value) {
				t.bind(n.one("target"), item)
				t.Do(round)
			})
		}
		t.statements(n.Nodes["orelse"])
	})
}

func (t *translator) match(n *node) {
	subject := t.expression(n.one("subject"))
	t.Do(func(matched *subset.Label) {
		for _, clause := range n.Nodes["cases"] {
			fits := t.fits(subject, clause.one("pattern"))
			if guard := clause.one("guard"); guard != nil {
				fits = t.And(fits, func() *value { return t.condition(guard) })
			}
			t.JumpIf(fits, matched, func() *value { t.statements(clause.Nodes["body"]); return nil })
		}
	})
}

// fits returns whether a value fits a pattern of constants and names.
func (t *translator) fits(subject *value, pattern *node) *value {
	defer t.At(pattern, pattern.Line)()
	fits := subset.Boolean(pattern.Kind == "MatchAs")
	switch pattern.Kind {
	case "MatchValue":
		return t.Apply("==", subject, t.expression(pattern.one("value")))
	case "MatchSingleton":
		if pattern.Texts["value"] == nil {
			return t.Is(subject, subset.Null)
		}
		return t.Apply("is", subject, subset.Boolean(pattern.text("value") == "True"))
	case "MatchOr":
		for _, choice := range pattern.Nodes["patterns"] {
			fits = t.Or(fits, func() *value { return t.fits(subject, choice) })
		}
	case "MatchAs":
		if inner := pattern.one("pattern"); inner != nil {
			fits = t.fits(subject, inner)
		}
		if name := pattern.text("name"); name != "" {
			t.When(fits, func() { t.write(name, subject) })
		}
	default:
		t.Refuse("it matches a sequence, a mapping or a class")
	}
	return fits
}

// try goes to a handler only for a text that is no number. All else that would raise declines, and the interpreter then runs the handler.
func (t *translator) try(n *node) {
	if n.Nodes["finalbody"] != nil || t.scope.outer == nil {
		t.Refuse("it uses finally, or try at the top level")
	}
	for _, handler := range n.Nodes["handlers"] {
		t.Check(func() {
			if name := handler.text("name"); name != "" {
				t.write(name, subset.Text(name))
			}
			t.statements(handler.Nodes["body"])
		})
	}
	handler := t.handlerOfValueError(n.Nodes["handlers"])
	t.Do(func(end *subset.Label) {
		t.Do(func(raised *subset.Label) {
			if handler == nil {
				raised = nil
			}
			t.Try(raised, func() { t.statements(n.Nodes["body"]) })
			t.statements(n.Nodes["orelse"])
			t.Jump(end, nil)
		})
		t.statements(handler.Nodes["body"])
	})
}

var usualExceptions = []string{
	"Exception", "ValueError", "TypeError", "KeyError", "IndexError", "LookupError", "AttributeError", "ZeroDivisionError", "OverflowError", "ArithmeticError",
}

// handlerOfValueError returns nil unless that is plain to see, and does not look at the exception.
func (t *translator) handlerOfValueError(handlers []*node) *node {
	for _, handler := range handlers {
		catches, isPlain := handler.one("type") == nil, true
		handler.one("type").walk(func(n *node) bool {
			name := n.text("id")
			catches = catches || name == "ValueError" || name == "Exception"
			isPlain = isPlain && (n.Kind == "Tuple" || slices.Contains(usualExceptions, name) && t.scope.variable(name) == nil)
			return true
		})
		if !isPlain || catches && t.namesRead[handler.text("name")] {
			break
		} else if catches {
			return handler
		}
	}
	return nil
}

// exception evaluates what goes into one. Its class can be any that has no code of the user's.
func (t *translator) exception(n *node) {
	if n == nil || n.Kind == "Name" {
		return
	}
	if class := n.one("func"); n.Kind == "Call" && class.Kind == "Name" {
		if variable := t.scope.variable(class.text("id")); variable == nil || t.Get(variable).Static() == plainClass {
			t.expressions(n.Nodes["args"])
			t.keywords(n)
			return
		}
	}
	t.expression(n)
}

const plainClass = subset.Unusable("it uses a class")

func (t *translator) class(n *node) {
	hasCode := slices.ContainsFunc(n.Nodes["body"], func(s *node) bool { return s.Kind != "Pass" && (s.Kind != "Expr" || s.one("value").Kind != "str") })
	isComputed := slices.ContainsFunc(n.Nodes["bases"], func(base *node) bool { return base.Kind != "Name" })
	if hasCode || isComputed || t.scope.outer != nil || n.Nodes["decorator_list"] != nil || n.Nodes["keywords"] != nil {
		t.refuseKind(n)
	}
	t.write(n.text("name"), subset.NewStatic(plainClass))
}

// imports lets the top level name any part of the standard library, as long as the function does not use it.
func (t *translator) imports(n *node) {
	for _, alias := range n.Nodes["names"] {
		name := alias.text("name")
		if n.Kind == "ImportFrom" {
			name = n.text("module") + "." + name
		}
		v := lookUp(name)
		if n.Kind == "Import" && !slices.Contains(modules, name) || n.text("level") > "0" {
			v = nil
		}
		if v == nil && (t.hasModules || t.scope.outer != nil || strings.HasSuffix(name, "*")) {
			t.Refuse("it imports %s", name)
		} else if v == nil {
			v = subset.NewStatic(subset.Unusable("it uses " + name))
		}
		t.write(importedName(alias), v)
	}
}
