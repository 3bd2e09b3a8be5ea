package python

import (
	"maps"
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/udf/subset"
)

var operators = map[string]string{
	"Add": "+", "Sub": "-", "Mult": "*", "Div": "/", "FloorDiv": "//", "Mod": "%", "Pow": "**", "MatMult": "@",
	"LShift": "<<", "RShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^", "USub": "-", "UAdd": "+", "Invert": "~",
	"Eq": "==", "NotEq": "!=", "Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=", "Is": "is", "IsNot": "is not", "In": "in", "NotIn": "not in",
}

var displays = map[string]subset.Kind{
	"List": subset.List, "Tuple": subset.Tuple, "Set": subset.Set, "ListComp": subset.List, "SetComp": subset.Set, "DictComp": subset.Dict,
}

func none() *value { return subset.Nothing(subset.Null) }

func (t *translator) optional(n *node) *value {
	if n == nil {
		return none()
	}
	return t.expression(n)
}

func (t *translator) expressions(list []*node) (values []*value) {
	for _, n := range list {
		values = append(values, t.expression(n))
	}
	return values
}

func (t *translator) expression(n *node) *value {
	defer t.At(n, n.Line)()
	part := func(field string) func() *value { return func() *value { return t.expression(n.one(field)) } }
	switch n.Kind {
	case "NoneType":
		return none()
	case "bool":
		return subset.Boolean(n.text("value") == "True")
	case "int":
		number, err := strconv.ParseInt(n.text("value"), 10, 64)
		if err != nil {
			t.Refuse("an integer has more than 64 bits")
		}
		return subset.Number(number)
	case "float":
		number, _ := strconv.ParseFloat(n.text("value"), 64) // Python has written it
		return subset.Real(number)
	case "str":
		return t.TextConstant(n.text("value"))
	case "Name":
		return t.read(n.text("id"))
	case "Attribute":
		return t.attribute(part("value")(), n.text("attr"))
	case "NamedExpr":
		v := part("value")()
		t.bind(n.one("target"), v)
		return v
	case "BinOp":
		return t.binary(n)
	case "UnaryOp":
		if n.text("op") == "Not" {
			return t.condition(n)
		}
		return t.Apply(operators[n.text("op")], part("operand")())
	case "BoolOp":
		return t.shortCircuit(n.Nodes["values"], n.text("op") == "Or")
	case "Compare":
		return t.compare(part("left")(), n.Nodes["ops"], n.Nodes["comparators"])
	case "IfExp":
		return t.If(t.condition(n.one("test")), part("body"), part("orelse"))
	case "Call":
		return t.call(n)
	case "Subscript":
		if slice := n.one("slice"); slice.Kind == "Slice" {
			return t.Apply("[:]", part("value")(), t.optional(slice.one("lower")), t.optional(slice.one("upper")), t.optional(slice.one("step")))
		}
		return t.Apply("[]", part("value")(), part("slice")())
	case "List", "Tuple", "Set":
		return t.Literal(displays[n.Kind], t.expressions(n.Nodes["elts"])...)
	case "Dict":
		return t.dictionary(n)
	case "ListComp", "SetComp", "DictComp":
		return t.comprehension(n)
	case "Lambda":
		return t.function(n)
	case "JoinedStr":
		return t.Concat(t.expressions(n.Nodes["values"])...)
	case "FormattedValue":
		return t.formatted(n)
	}
	return t.refuseKind(n)
}

func (t *translator) attribute(object *value, name string) *value {
	module, isModule := object.Static().(subset.Builtin)
	if t.CheckUsable(object); !isModule {
		t.Refuse("it uses the attribute %s", name)
	}
	return t.builtin(string(module) + "." + name)
}

// condition returns whether an expression is true.
func (t *translator) condition(n *node) *value {
	defer t.At(n, n.Line)()
	switch {
	case n.Kind == "UnaryOp" && n.text("op") == "Not":
		return t.Not(t.condition(n.one("operand")))
	case n.Kind == "BoolOp":
		return t.conditions(n.Nodes["values"], n.text("op") == "Or")
	}
	return t.Test(t.expression(n))
}

func (t *translator) conditions(list []*node, isOr bool) *value {
	first, rest := t.condition(list[0]), func() *value { return t.conditions(list[1:], isOr) }
	switch {
	case len(list) == 1:
		return first
	case isOr:
		return t.Or(first, rest)
	}
	return t.And(first, rest)
}

func (t *translator) shortCircuit(list []*node, isOr bool) *value {
	if len(list) == 1 {
		return t.expression(list[0])
	}
	return t.ShortCircuit(t.expression(list[0]), t.Test, isOr, func() *value { return t.shortCircuit(list[1:], isOr) })
}

func (t *translator) binary(n *node) *value {
	left, right := t.expression(n.one("left")), n.one("right")
	if template, _ := left.Const(); template.Kind == subset.Str && n.text("op") == "Mod" {
		if right.Kind == "Tuple" {
			return printf(t.Compiler, template.Text, t.expressions(right.Nodes["elts"]))
		}
		return printf(t.Compiler, template.Text, []*value{t.expression(right)})
	}
	return t.Apply(operators[n.text("op")], left, t.expression(right))
}

func (t *translator) compare(left *value, ops, operands []*node) *value {
	right, op := t.expression(operands[0]), operators[ops[0].Kind]
	var holds *value
	if isNone := right.Kind == subset.Null; isNone && (op == "is" || op == "==") {
		holds = t.Is(left, subset.Null)
	} else if isNone && (op == "is not" || op == "!=") {
		holds = t.Is(left, ^subset.Null)
	} else {
		holds = t.Apply(op, left, right)
	}
	if len(ops) == 1 {
		return holds
	}
	return t.And(holds, func() *value { return t.compare(right, ops[1:], operands[1:]) })
}

func (t *translator) dictionary(n *node) *value {
	var items []*value
	for i, entry := range n.Nodes["values"] {
		if i >= len(n.Nodes["keys"]) || n.Nodes["keys"][i] == nil {
			t.Refuse("it uses unpacking with **")
		}
		items = append(items, t.expression(n.Nodes["keys"][i]), t.expression(entry))
	}
	return t.Literal(subset.Dict, items...)
}

// iterable is expression for a place that consumes a generator at once.
func (t *translator) iterable(n *node) *value {
	if n.Kind != "GeneratorExp" {
		return t.expression(n)
	}
	generate := t.generator(n)
	return subset.NewStatic(&subset.Lazy{Each: func(yield func(*value)) {
		consumer := t.frame
		generate(func() {
			item := t.expression(n.one("elt"))
			t.within(consumer, func() { yield(item) })
		})
	}})
}

func (t *translator) comprehension(n *node) *value {
	result := t.Literal(displays[n.Kind])
	t.generator(n)(func() {
		if n.Kind == "DictComp" {
			t.Put(result, t.expression(n.one("key")), t.expression(n.one("value")))
		} else {
			t.Append(result, t.expression(n.one("elt")))
		}
	})
	return result
}

// generator returns what runs a body within the for and if clauses of n.
func (t *translator) generator(n *node) func(body func()) {
	clauses, outer := n.Nodes["generators"], t.scope
	first := t.iterable(clauses[0].one("iter"))
	var targets []*node
	for _, clause := range clauses {
		targets = append(targets, clause.one("target"))
	}
	var run func(clauses []*node, sequence *value, body func())
	run = func(clauses []*node, sequence *value, body func()) {
		t.Each(sequence, func(item *value) {
			t.bind(clauses[0].one("target"), item)
			t.Do(func(skipped *subset.Label) {
				for _, test := range clauses[0].Nodes["ifs"] {
					t.JumpIf(t.Not(t.condition(test)), skipped, subset.NoValue)
				}
				if len(clauses) > 1 {
					run(clauses[1:], t.iterable(clauses[1].one("iter")), body)
				} else {
					body()
				}
			})
		})
	}
	return func(body func()) {
		t.within(t.frame, func() {
			t.enter(outer, boundNames(targets))
			run(clauses, first, body)
		})
	}
}

func (t *translator) keywords(call *node) map[string]*value {
	keywords := map[string]*value{}
	for _, keyword := range call.Nodes["keywords"] {
		if keyword.text("arg") == "" {
			t.Refuse("it uses unpacking with **")
		}
		keywords[keyword.text("arg")] = t.expression(keyword.one("value"))
	}
	return keywords
}

func (t *translator) call(n *node) *value {
	var callee *value
	var args []*value
	if target := n.one("func"); target.Kind != "Attribute" {
		callee = t.expression(target)
	} else if object := t.expression(target.one("value")); object.Kind != subset.Static {
		callee, args = subset.NewStatic(subset.Builtin("."+target.text("attr"))), append(args, object)
	} else {
		callee = t.attribute(object, target.text("attr"))
	}
	builtin, isBuiltin := callee.Static().(subset.Builtin)
	if given := n.Nodes["args"]; builtin == "isinstance" && len(given) == 2 && given[1].Kind == "Tuple" {
		return t.Apply("isinstance", t.expressions(append(given[:1:1], given[1].Nodes["elts"]...))...)
	}
	for _, arg := range n.Nodes["args"] {
		args = append(args, t.iterable(arg))
	}
	keywords := t.keywords(n)
	if f, isUsers := callee.Static().(*function); isUsers {
		return f.call(args, keywords)
	}
	switch {
	case builtin == ".format":
		return format(t.Compiler, args[0], args[1:], keywords)
	case isBuiltin:
		// The library has the keywords in the name, and their values last.
		for _, keyword := range slices.Sorted(maps.Keys(keywords)) {
			builtin, args = builtin+subset.Builtin(" with "+keyword), append(args, keywords[keyword])
		}
		return builtin.Call(t.Compiler, args)
	case len(keywords) > 0:
		t.Refuse("it gives keywords to a function that varies")
	}
	return t.Call(callee, args...)
}

func (t *translator) formatted(n *node) *value {
	v, spec := t.expression(n.one("value")), subset.OfText("")
	switch n.text("conversion") {
	case "-1":
	case strconv.Itoa('s'):
		v = t.Apply("str", v)
	default:
		t.Refuse("it formats with !r, !a or =")
	}
	if n.one("format_spec") != nil {
		if spec, _ = t.expression(n.one("format_spec")).Const(); spec.Kind != subset.Str {
			t.Refuse("a format is not constant")
		}
	}
	return formatValue(t.Compiler, v, spec.Text)
}
