package javascript

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/millrace-sql/millrace/udf/subset"
)

type translator struct {
	*subset.Compiler
	source
	lines     map[js.INode]int
	lastPlace int
	audited   map[js.INode]bool
	frame
}

// frame is the place of the code that is being translated.
type frame struct {
	scope    *scope
	returned *subset.Label
	// targets are the statements around it that break or continue can name, innermost last.
	targets []target
}

type scope struct {
	outer     *scope
	variables map[string]variable
}

type variable struct {
	*subset.Var
	isConst bool
}

func undefined() *value { return subset.Nothing(subset.Undefined) }

// nested runs steps in a scope of their own. A path that ends in them leaves it too.
func (t *translator) nested(steps func()) {
	defer func(outer frame) { t.frame = outer }(t.frame)
	t.scope = &scope{outer: t.scope, variables: map[string]variable{}}
	steps()
}

func (s *scope) find(name string) (variable, bool) {
	for ; s != nil; s = s.outer {
		if v, found := s.variables[name]; found {
			return v, true
		}
	}
	return variable{}, false
}

// declare adds the names in a binding to the current scope, unless they are there.
func (t *translator) declare(binding js.IBinding, initial *value, isConst bool) {
	switch b := binding.(type) {
	case *js.Var:
		if name := t.name(b.Data); t.scope.variables[name].Var == nil {
			t.scope.variables[name] = variable{t.Declare(name, initial), isConst}
		}
	case *js.BindingArray:
		for _, element := range b.List {
			t.declare(element.Binding, initial, isConst)
		}
		t.declare(b.Rest, initial, isConst)
	case *js.BindingObject:
		for _, item := range b.List {
			t.declare(item.Value.Binding, initial, isConst)
		}
	}
}

// declareLexical declares what a statement does with let or const.
func (t *translator) declareLexical(statement js.INode) {
	switch s := statement.(type) {
	case *js.ExportStmt:
		t.declareLexical(s.Decl)
	case *js.ClassDecl:
		defer t.at(s)()
		t.Refuse("it uses a class")
	case *js.VarDecl:
		for _, element := range s.List {
			if s.TokenType != js.VarToken {
				t.declare(element.Binding, nil, s.TokenType == js.ConstToken)
			}
		}
	}
}

// hoister declares the variables of a function that have var. It implements js.IVisitor.
type hoister struct{ *translator }

func (h hoister) Enter(node js.INode) js.IVisitor {
	h.Spend(1)
	switch n := node.(type) {
	case *js.VarDecl:
		for _, element := range n.List {
			if n.TokenType == js.VarToken {
				h.declare(element.Binding, undefined(), false)
			}
		}
		return nil
	case *js.BlockStmt:
		h.refuseFunctions(n.List)
	case *js.CaseClause:
		h.refuseFunctions(n.List)
	case js.IExpr:
		return nil
	}
	return h
}

func (hoister) Exit(js.INode) {}

// refuseFunctions is for those in a block, whose scope depends on strict mode.
func (t *translator) refuseFunctions(list []js.IStmt) {
	for _, statement := range list {
		if _, isFunction := statement.(*js.FuncDecl); isFunction {
			t.statement(statement)
		}
	}
}

// body runs the statements of a function or a module, in the current scope.
func (t *translator) body(list []js.IStmt) {
	t.Spend(len(list))
	var functions []*js.FuncDecl
	var rest []js.IStmt
	for _, statement := range list {
		var declared js.INode = statement
		if export, isExport := statement.(*js.ExportStmt); isExport && export.Decl != nil {
			declared = export.Decl
		}
		if f, isFunction := declared.(*js.FuncDecl); isFunction && f.Name != nil {
			t.declare(f.Name, undefined(), false)
			functions = append(functions, f)
			continue
		}
		js.Walk(hoister{translator: t}, declared)
		t.declareLexical(statement)
		rest = append(rest, statement)
	}
	for _, f := range functions {
		t.initialize(f.Name, t.function(f, f.Params, &f.Body, f.Async || f.Generator))
	}
	t.statements(rest)
}

func (t *translator) module(list []js.IStmt, export string) (function *value) {
	t.nested(func() {
		t.scope.variables[defaultExport] = variable{Var: t.Declare(defaultExport, nil)}
		t.body(list)
		name := export
		for _, statement := range list {
			s, isExport := statement.(*js.ExportStmt)
			if !isExport {
				continue
			}
			if f, isFunction := s.Decl.(*js.FuncDecl); isFunction && s.Default && export == defaultExport && f.Name != nil {
				name = string(f.Name.Data)
			}
			for _, alias := range s.List {
				if strings.Trim(string(alias.Binding), `"'`) == export && alias.Name != nil {
					name = string(alias.Name)
				}
			}
		}
		function = t.read(name)
	})
	return function
}

const defaultExport = "default"

func (t *translator) read(name string) *value {
	if v, found := t.scope.find(name); found {
		return t.Get(v.Var)
	}
	return builtin(t.Compiler, name)
}

func (t *translator) write(name string, v *value) {
	target, found := t.scope.find(name)
	if !found || target.isConst {
		t.Refuse("it assigns to %s, which is a constant or is not declared", name)
	}
	t.Get(target.Var) // it must have been initialized
	t.Set(target.Var, v)
}

// initialize gives the names in a binding their values.
func (t *translator) initialize(binding js.IBinding, v *value) {
	switch b := binding.(type) {
	case *js.Var:
		target, _ := t.scope.find(string(b.Data))
		t.Set(target.Var, v)
	case *js.BindingArray:
		for i, element := range b.List {
			if item := t.positional(v, i); element.Binding != nil {
				t.initializeElement(element, item)
			}
		}
		if b.Rest != nil {
			t.initialize(b.Rest, t.Apply("... in a binding", t.Settle(v), subset.Number(int64(len(b.List)))))
		}
	case *js.BindingObject:
		if b.Rest != nil || len(b.List) == 0 {
			t.Refuse("it uses ... or nothing in the binding of an object")
		}
		for _, item := range b.List {
			t.initializeElement(item.Value, t.property(t.Settle(v), t.key(item.Key)))
		}
	}
}

// positional returns what taking a value apart gives at a place.
func (t *translator) positional(v *value, place int) *value {
	if pack, isPack := v.Static().(*subset.Pack); isPack {
		return append(slices.Clip(pack.Items), undefined())[min(place, len(pack.Items))]
	}
	return t.Apply("a binding of an array", v, subset.Number(int64(place)))
}

func (t *translator) initializeElement(element js.BindingElement, v *value) {
	if element.Default != nil {
		isMissing := func(v *value) *value { return t.Is(v, subset.Undefined) }
		v = t.ShortCircuit(t.Settle(v), isMissing, false, func() *value { return t.expression(element.Default) })
	}
	t.initialize(element.Binding, v)
}

// function is a user's. It implements subset.Callable.
type function struct {
	t         *translator
	node      js.INode
	params    js.Params
	body      *js.BlockStmt
	scope     *scope
	isUnusual bool
	running   bool
}

func (t *translator) function(node js.INode, params js.Params, body *js.BlockStmt, suspends bool) *value {
	return subset.NewStatic(&function{t: t, node: node, params: params, body: body, scope: t.scope, isUnusual: suspends || params.Rest != nil})
}

func (f *function) Call(_ *compiler, args []*value) *value {
	t := f.t
	name := "a function"
	if declared, isDeclared := f.node.(*js.FuncDecl); isDeclared && declared.Name != nil {
		name = string(declared.Name.Data)
	}
	if f.audit(); f.isUnusual {
		t.Refuse("%s is async or a generator, or has ... among its parameters", name)
	}
	return t.Inline(&f.running, name, func(returned *subset.Label) *value {
		t.nested(func() {
			t.scope.outer, t.returned, t.targets = f.scope, returned, nil
			for _, param := range f.params.List {
				t.declare(param.Binding, nil, false)
			}
			given := subset.NewStatic(&subset.Pack{Kind: subset.List, Items: args})
			for i, param := range f.params.List {
				t.initializeElement(param, t.positional(given, i))
			}
			t.body(f.body.List)
		})
		return undefined()
	})
}
