package python

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/udf/subset"
)

type value = subset.Value

type translator struct {
	*subset.Compiler
	// hasModules says that the user has attached some, whose import may do anything.
	hasModules bool
	audited    map[*node]bool
	// namesRead has those that any part of the body reads.
	namesRead map[string]bool
	// locals has the variables of each function.
	locals map[*node][]string
	frame
}

// frame is the place of the code that is being translated.
type frame struct {
	scope *scope
	// These are where return, break and continue go.
	returned, broken, continued *subset.Label
}

type scope struct {
	outer     *scope
	variables map[string]*subset.Var
}

// enter opens a scope, in which the names have no values yet.
func (t *translator) enter(outer *scope, names []string) {
	t.scope = &scope{outer: outer, variables: map[string]*subset.Var{}}
	for _, name := range names {
		if t.scope.variables[name] == nil {
			t.scope.variables[name] = t.Declare(name, subset.Nothing(subset.Undefined))
		}
	}
}

// within runs steps in a frame. A path that ends in them leaves it too.
func (t *translator) within(inner frame, steps func()) {
	defer func(outer frame) { t.frame = outer }(t.frame)
	t.frame = inner
	steps()
}

func (s *scope) variable(name string) *subset.Var {
	for ; s != nil; s = s.outer {
		if v := s.variables[name]; v != nil {
			return v
		}
	}
	return nil
}

// boundNames returns the local variables of some statements.
func boundNames(statements []*node) (names []string) {
	var outer []string
	var visit func(n *node) bool
	visit = func(n *node) bool {
		switch n.Kind {
		case "Name":
			if n.text("ctx") != "Load" {
				names = append(names, n.text("id"))
			}
		case "MatchAs", "MatchStar":
			names = append(names, n.text("name"))
		case "alias":
			names = append(names, importedName(n))
		case "ExceptHandler", "FunctionDef", "AsyncFunctionDef", "ClassDef":
			names = append(names, n.text("name"))
			return n.Kind == "ExceptHandler"
		case "Global", "Nonlocal":
			outer = append(outer, n.Texts["names"]...)
		case "comprehension":
			for _, test := range n.Nodes["ifs"] {
				test.walk(visit)
			}
			return false
		}
		return n.Kind != "Lambda"
	}
	for _, statement := range statements {
		statement.walk(visit)
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(outer, name) })
}

func importedName(alias *node) string {
	if name := alias.text("asname"); name != "" {
		return name
	}
	name, _, _ := strings.Cut(alias.text("name"), ".")
	return name
}

func (t *translator) read(name string) *value {
	variable := t.scope.variable(name)
	if variable == nil && slices.Contains(modules, name) && name != "plpy" {
		t.Refuse("it uses %s without importing it", name)
	} else if variable == nil {
		return t.builtin(name)
	}
	return t.Defined(t.Get(variable), name)
}

func (t *translator) write(name string, v *value) {
	variable := t.scope.variable(name)
	if variable == nil {
		t.Refuse("it assigns to %s, which outlives the call", name)
	}
	t.Set(variable, v)
}

func (t *translator) builtin(name string) *value {
	v := lookUp(name)
	if v == nil {
		t.Refuse("it uses %s", name)
	}
	return v
}

// find returns the module's function, whose name SQL may have folded.
func (t *translator) find(name string) *value {
	var spellings []string
	for other := range t.scope.variables {
		if strings.EqualFold(other, name) && t.Get(t.scope.variables[other]).Kind&subset.Static != 0 {
			spellings = append(spellings, other)
		}
	}
	if !slices.Contains(spellings, name) && len(spellings) == 1 {
		name = spellings[0]
	}
	return t.read(name)
}

// function is a user's. It implements subset.Callable.
type function struct {
	t          *translator
	definition *node
	scope      *scope
	parameters []string
	defaults   []*value
	running    bool
}

func (t *translator) function(definition *node) *value {
	args := definition.one("args")
	if _, isKnown := t.locals[definition]; !isKnown {
		t.locals[definition] = boundNames(definition.Nodes["body"])
	}
	f := &function{t: t, definition: definition, scope: t.scope}
	t.Spend(len(args.Nodes["args"]))
	for _, parameter := range args.Nodes["args"] {
		t.checkAnnotation(parameter.one("annotation"))
		f.parameters = append(f.parameters, parameter.text("arg"))
	}
	t.checkAnnotation(definition.one("returns"))
	if definition.Nodes["decorator_list"] != nil || args.Nodes["kw_defaults"] != nil {
		t.Refuse("a function has a decorator, or defaults of parameters that are keywords only")
	}
	for _, fallback := range args.Nodes["defaults"] {
		f.defaults = append(f.defaults, t.expression(fallback))
	}
	return subset.NewStatic(f)
}

// checkAnnotation refuses one whose evaluation may fail or have an effect. CREATE has seen those of the top level succeed.
func (t *translator) checkAnnotation(annotation *node) {
	annotation.walk(func(n *node) bool {
		t.Spend(1)
		isPlain := n.Kind == "str" && n == annotation || n.Kind == "NoneType" || n.Kind == "BinOp" && n.text("op") == "BitOr" || n.Kind == "Subscript" || n.Kind == "Tuple" ||
			n.Kind == "Name" && (t.scope.variable(n.text("id")) != nil || lookUp(n.text("id")) != nil)
		if n.Kind == "Call" || !isPlain && t.scope.outer != nil {
			t.Refuse("it has an unusual annotation")
		}
		return true
	})
}

func (f *function) Call(_ *subset.Compiler, args []*value) *value { return f.call(args, nil) }

func (f *function) call(positional []*value, keywords map[string]*value) *value {
	t, name := f.t, cmp.Or(f.definition.text("name"), "a lambda")
	if all := f.definition.one("args").Nodes; all["vararg"] != nil || all["kwarg"] != nil || all["posonlyargs"] != nil || all["kwonlyargs"] != nil {
		t.Refuse("%s has parameters with * or /", name)
	}
	f.audit()
	args, named := slices.Clone(positional), 0
	for i := len(args); i < len(f.parameters); i++ {
		if arg := keywords[f.parameters[i]]; arg != nil {
			args, named = append(args, arg), named+1
		} else if place := len(f.defaults) - (len(f.parameters) - i); place >= 0 {
			args = append(args, f.defaults[place])
		}
	}
	if len(args) != len(f.parameters) || named != len(keywords) {
		t.Refuse("a call does not fit the parameters of %s", name)
	}
	return t.Inline(&f.running, name, func(returned *subset.Label) (result *value) {
		t.within(frame{returned: returned}, func() {
			t.enter(f.scope, slices.Concat(f.parameters, t.locals[f.definition]))
			for i, parameter := range f.parameters {
				t.write(parameter, args[i])
			}
			if result = none(); f.definition.Kind == "Lambda" {
				result = t.expression(f.definition.one("body"))
			} else {
				t.statements(f.definition.Nodes["body"])
			}
		})
		return result
	})
}
