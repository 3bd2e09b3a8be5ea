package javascript

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
)

const maxBodyBytes = 16 << 20

// script is a body in the form that the interpreter evaluates. Its lines are the body's.
type script struct {
	Source string `json:"source"`
	// Export names the function, if Source is an ES module. Otherwise the function is Source's value.
	Export string `json:"export,omitempty"`
}

// ownExport is the name under which a module's function is exported when the module does not do so.
const ownExport = "millrace handler"

// lowerCaseGlobals are the globals that an SQL name can equal. A body
// that wraps one of them means the global by that name, and not itself.
var lowerCaseGlobals = []string{"atob", "btoa", "crypto", "escape", "eval", "fetch", "millrace", "unescape"}

// prepare tells a body's form and wraps it. The body is parsed by itself first,
// so it cannot close a bracket of the wrapping. With a syntax error, there is
// still a script, for the interpreter to give its own account of.
func prepare(def *guest.Definition) (script, error) {
	if len(def.Body) > maxBodyBytes {
		return script{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "the body is longer than 16 MB")
	}
	body := sourceOf(def)
	does := suspensionsOf(body)
	keyword := "function"
	if does.awaits {
		keyword = "async function"
	}
	if def.Kind == expr.TableFunction && does.yields {
		return wrapStatements(def, keyword+"*", unpackAssignments(body)), nil
	}
	tree, err := parseBody(body)
	if err != nil {
		// As a statement, a function must have a name. After an assignment, it need not.
		if tree, err := parseBody("_=" + body); err == nil && len(statementsOf(tree)) == 1 {
			return script{Source: "0," + body}, nil
		}
		if slices.ContainsFunc(strings.Fields(body), func(word string) bool { return word == "export" }) {
			return script{Source: body, Export: ownExport}, err
		}
		if strings.Contains(body, "await") {
			keyword = "async function"
		}
		if def.Kind == expr.TableFunction {
			keyword += "*"
		}
		return script{Source: "(" + keyword + " (){" + body + "\n})"}, err
	}
	body = unpackAssignments(body)

	name := def.Name
	if def.Handler != "" {
		name = def.Handler
	}
	top := survey(tree)
	top.awaits = does.awaits
	if def.Kind == expr.AggregateFunction {
		return wrapAggregate(def, top, body)
	}
	declared, isDeclared := findName(top.declared, name)
	switch exported, isExported := findName(top.exported, name); {
	case isExported:
		return script{Source: body, Export: exported}, nil
	case top.isModule && isDeclared:
		return script{Source: body + "\n;export {" + declared + ` as "` + ownExport + `"}`, Export: ownExport}, nil
	case slices.Contains(top.exported, "default") && def.Handler == "":
		return script{Source: body, Export: "default"}, nil
	case isDeclared && !top.returns && (!top.acts || !slices.Contains(top.data, declared)):
		return top.enclose(body, declared), nil
	case top.isLambda && def.Handler == "":
		return script{Source: "0," + body}, nil
	case top.isModule || def.Handler != "" || !top.returns && (top.declares && !top.acts || top.hasUnusedFunction):
		return script{}, sqlerr.New(sqlerr.InvalidFunctionDefinition, "the body does not define a function named %q", name).
			WithHint("Define that function, name another with the handler option, or write statements that return a value.")
	}
	return wrapStatements(def, keyword, body), nil
}

// sourceOf returns a body without its indentation. A file's "#!" line becomes a comment, since it will not stay first.
func sourceOf(def *guest.Definition) string {
	body := guest.Dedent(def.Body)
	if rest, ok := strings.CutPrefix(body, "#!"); ok {
		return "//" + rest
	}
	return body
}

// enclose returns a script that runs a body's top level, and has the value of an expression after that.
func (t *topLevel) enclose(body, value string) script {
	keyword := "function"
	if t.awaits {
		keyword = "async function"
	}
	return script{Source: "(" + keyword + " (){" + body + "\n;return " + value + "})()"}
}

func wrapStatements(def *guest.Definition, keyword, body string) script {
	params := make([]string, len(def.Args))
	free := freeNames(keyword, body)
	for i, arg := range def.Args {
		if params[i] = spell(arg.Name, free); !isIdentifier(arg.Name) {
			params[i] = "$" + strconv.Itoa(i+1)
		}
	}
	name := def.Name
	if !isIdentifier(name) || slices.Contains(lowerCaseGlobals, name) {
		name = ""
	}
	return script{Source: "(" + keyword + " " + name + "(" + strings.Join(params, ", ") + "){" + body + "\n})"}
}

// freeNames returns those that statements use and do not declare.
func freeNames(keyword, body string) (names []string) {
	if tree, err := js.Parse(parse.NewInputString("("+keyword+" (){"+body+"\n})"), js.Options{}); err == nil {
		for _, v := range tree.Undeclared {
			names = append(names, string(v.Data))
		}
	}
	return names
}

// spell returns the body's name for an argument, which may be in the camel case that SQL folded.
func spell(argument string, free []string) string {
	if name, ok := findName(free, argument); ok && name[0] == argument[0] {
		return name
	}
	return argument
}

func isIdentifier(name string) bool {
	token, text := js.NewLexer(parse.NewInputString(name)).Next()
	return js.IsIdentifier(token) && string(text) == name
}

// findName prefers an exact match, but allows for SQL having folded the name to lower case.
func findName(names []string, name string) (string, bool) {
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(names, func(candidate string) bool { return strings.ToLower(candidate) == name })
	}
	if i < 0 {
		return "", false
	}
	return names[i], true
}

// parseBody accepts both a module and the inside of a function.
func parseBody(body string) (*js.AST, error) {
	tree, err := js.Parse(parse.NewInputString(body), js.Options{Inline: true})
	if err == nil {
		return tree, nil
	}
	if tree, moduleErr := js.Parse(parse.NewInputString(body), js.Options{}); moduleErr == nil {
		return tree, nil
	}
	message, line := err.Error(), 0
	if syntax, ok := errors.AsType[*parse.Error](err); ok {
		message, line = syntax.Message, syntax.Line
	}
	return nil, &guest.Failure{Err: sqlerr.New(sqlerr.SyntaxError, "SyntaxError: %s", message), Line: line}
}

func statementsOf(tree *js.AST) []js.IStmt {
	return slices.DeleteFunc(slices.Clone(tree.List), func(statement js.IStmt) bool {
		switch statement.(type) {
		case *js.Comment, *js.EmptyStmt:
			return true
		}
		return false
	})
}

// topLevel is what a body does outside of its functions.
type topLevel struct {
	declared, exported []string
	// data has those of declared that begin as an array or an object.
	data []string
	// locals has the declared name of each of exported, where it has one.
	locals            map[string]string
	awaits            bool
	isModule          bool // it imports or exports
	isLambda          bool
	declares          bool
	returns           bool
	acts              bool // it has a statement that is not a declaration
	hasUnusedFunction bool
}

func survey(tree *js.AST) *topLevel {
	top := &topLevel{locals: map[string]string{}}
	for _, v := range tree.Declared {
		top.declared = append(top.declared, string(v.Data))
	}
	statements := statementsOf(tree)
	for _, statement := range statements {
		switch s := statement.(type) {
		case *js.ImportStmt:
			top.isModule = true
		case *js.ExportStmt:
			top.isModule = true
			if s.Default {
				top.exported = append(top.exported, "default")
			}
			for _, alias := range s.List {
				name := strings.Trim(string(alias.Binding), `"'`)
				if top.exported = append(top.exported, name); alias.Name != nil {
					top.locals[name] = string(alias.Name)
				}
			}
		case *js.FuncDecl:
			top.declares, top.hasUnusedFunction = true, top.hasUnusedFunction || s.Name != nil && s.Name.Uses == 1
		case *js.VarDecl:
			top.declares, top.data = true, append(top.data, dataNames(s)...)
		case *js.ClassDecl:
			top.declares = true
		case *js.ExprStmt:
			top.acts, top.isLambda = true, len(statements) == 1 && isFunction(s.Value)
		default:
			top.acts = true
			js.Walk(top, s)
		}
	}
	return top
}

// local returns the declared name of what is exported as name, or else of what is declared so.
func (t *topLevel) local(name string) (string, bool) {
	if exported, ok := findName(t.exported, name); ok && t.locals[exported] != "" {
		return t.locals[exported], true
	}
	return findName(t.declared, name)
}

func dataNames(declaration *js.VarDecl) (names []string) {
	for _, element := range declaration.List {
		switch element.Default.(type) {
		case *js.ArrayExpr, *js.ObjectExpr:
			if v, ok := element.Binding.(*js.Var); ok {
				names = append(names, string(v.Data))
			}
		}
	}
	return names
}

func isFunction(e js.IExpr) bool {
	switch e := e.(type) {
	case *js.GroupExpr:
		return isFunction(e.X)
	case *js.ArrowFunc, *js.FuncDecl:
		return true
	}
	return false
}

// Enter implements js.IVisitor. It looks for return statements, which no expression holds outside a function.
func (t *topLevel) Enter(node js.INode) js.IVisitor {
	switch node.(type) {
	case *js.ReturnStmt:
		t.returns = true
		return nil
	case js.IExpr:
		return nil
	}
	return t
}

// Exit implements js.IVisitor.
func (*topLevel) Exit(js.INode) {}

// suspensions is what a body does outside of its functions that only some kinds of function may. It implements js.IVisitor.
type suspensions struct{ yields, awaits bool }

// suspensionsOf finds none in a body that is not the inside of a function.
func suspensionsOf(body string) (found suspensions) {
	if !strings.Contains(body, "yield") && !strings.Contains(body, "await") {
		return found
	}
	// Outside of an async function, await may be a name.
	for _, keyword := range []string{"async function*", "function*"} {
		// A body that closed the bracket would make a second statement.
		if tree, err := js.Parse(parse.NewInputString(keyword+" f(){"+body+"\n}"), js.Options{}); err == nil && len(tree.List) == 1 {
			if function, ok := tree.List[0].(*js.FuncDecl); ok {
				js.Walk(&found, &function.Body)
			}
			break
		}
	}
	return found
}

func (s *suspensions) Enter(node js.INode) js.IVisitor {
	switch n := node.(type) {
	case *js.YieldExpr:
		s.yields = true
	case *js.UnaryExpr:
		s.awaits = s.awaits || n.Op == js.AwaitToken
	case *js.ForOfStmt:
		s.awaits = s.awaits || n.Await
	case *js.FuncDecl, *js.MethodDecl, *js.ArrowFunc:
		return nil
	}
	return s
}

func (*suspensions) Exit(js.INode) {}
