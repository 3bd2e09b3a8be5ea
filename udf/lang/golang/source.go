package golang

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
)

const maxBodyBytes = 16 << 20

// source is a body as a file of package main, with the body's own lines.
type source struct {
	text      string
	positions *token.FileSet
	file      *ast.File
	// declared has what the top level declares: a *ast.FuncType for a function, a *ast.TypeSpec for a type, and nil for the rest.
	declared map[string]ast.Node
	// functions are the names of those, in order.
	functions []string
}

func parse(body string) (*source, error) {
	if len(body) > maxBodyBytes {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a body may have at most %d MB", maxBodyBytes>>20)
	}
	s := &source{text: inPackageMain(body), positions: token.NewFileSet(), declared: map[string]ast.Node{}}
	var err error
	s.file, err = parser.ParseFile(s.positions, bodyFile, s.text, parser.ParseComments|parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		problem := sqlerr.New(sqlerr.SyntaxError, "syntax error: %s", list[0].Msg)
		if strings.HasPrefix(list[0].Msg, "expected declaration") {
			problem = problem.WithHint("A Go body is a file: imports, types and whole functions.")
		}
		return nil, &guest.Failure{Err: problem, Line: max(list[0].Pos.Line, 1)}
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkReach(); err != nil {
		return nil, err
	}
	s.index()
	return s, nil
}

// inPackageMain gives a body the clause "package main", in place of any that it has.
func inPackageMain(body string) string {
	var tokens scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(body))
	tokens.Init(file, []byte(body), nil, 0)
	if _, first, _ := tokens.Scan(); first != token.PACKAGE {
		// The directive keeps the body's lines and columns.
		return "package main\n//line :1:1\n" + body
	}
	if pos, second, name := tokens.Scan(); second == token.IDENT {
		return body[:file.Offset(pos)] + "main" + body[file.Offset(pos)+len(name):]
	}
	return body
}

func (s *source) failure(at ast.Node, err *sqlerr.Error) error {
	return &guest.Failure{Err: err, Line: s.positions.Position(at.Pos()).Line}
}

// lazyPattern keeps the compiling of a regular expression out of the process's start.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// outwardDirective matches those that reach a file, the linker or the host.
	outwardDirective = lazyPattern(`^//go:(embed|linkname\w*|wasmimport|wasmexport|cgo_\w+)\b`)
	// standardPath has no dot, and so names neither a host nor a directory of the server.
	standardPath = lazyPattern(`^[a-z][a-z0-9]*(/[a-z][a-z0-9_]*)*$`)
)

// checkReach refuses whatever would have the build look beyond the standard library.
func (s *source) checkReach() error {
	for _, group := range s.file.Comments {
		for _, comment := range group.List {
			if directive := outwardDirective().FindString(comment.Text); directive != "" {
				return s.failure(comment, sqlerr.New(sqlerr.FeatureNotSupported, "%s is not allowed in a function", directive).
					WithHint("A body is built from its own text and the standard library. It can read files as it runs, with the allow_read option."))
			}
		}
	}
	for _, spec := range s.file.Imports {
		path := importPath(spec)
		parts := strings.Split(path, "/")
		switch {
		case path == "C" || path == "runtime/cgo":
			return s.failure(spec, sqlerr.New(sqlerr.FeatureNotSupported, "cgo is not allowed in a function").WithHint("Use LANGUAGE c."))
		case !standardPath().MatchString(path) || slices.Contains(parts, "internal") || parts[0] == "cmd" || parts[0] == libraryName && path != libraryName:
			return s.failure(spec, sqlerr.New(sqlerr.FeatureNotSupported, "cannot import %q, which is not in the standard library", path).
				WithHint("To use other packages, build a module yourself and create the function with LANGUAGE wasm."))
		}
	}
	return nil
}

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
	return path
}

func (s *source) imports(prefix string) bool {
	return slices.ContainsFunc(s.file.Imports, func(spec *ast.ImportSpec) bool { return strings.HasPrefix(importPath(spec), prefix) })
}

func (s *source) index() {
	addFunction := func(name string, t *ast.FuncType) { s.declared[name], s.functions = t, append(s.functions, name) }
	for _, decl := range s.file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil && decl.Name.Name != "init" && decl.Name.Name != "_" {
				addFunction(decl.Name.Name, decl.Type)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					s.declared[spec.Name.Name] = spec
				case *ast.ValueSpec:
					for i, name := range spec.Names {
						s.declared[name.Name] = nil
						if i < len(spec.Values) {
							if literal, ok := spec.Values[i].(*ast.FuncLit); ok {
								addFunction(name.Name, literal.Type)
							}
						}
					}
				}
			}
		}
	}
}

// function is one that the glue calls.
type function struct {
	name     string
	syntax   *ast.FuncType
	params   []ast.Expr
	variadic bool
	// results are without a final error.
	results []ast.Expr
	fails   bool
}

// function returns the one of that name, or else the first that differs from it only in case and underscores, or nil.
func (s *source) function(name string) *function {
	bare := func(name string) string { return strings.ReplaceAll(name, "_", "") }
	i := slices.Index(s.functions, name)
	if i < 0 {
		i = slices.IndexFunc(s.functions, func(other string) bool { return strings.EqualFold(bare(other), bare(name)) })
	}
	if i < 0 {
		return nil
	}
	syntax, ok := s.declared[s.functions[i]].(*ast.FuncType)
	if !ok {
		return nil // the name is declared twice
	}
	f := &function{name: s.functions[i], syntax: syntax, params: typesOf(syntax.Params)}
	f.results, f.fails = s.withoutError(typesOf(syntax.Results))
	if n := len(f.params); n > 0 {
		_, f.variadic = f.params[n-1].(*ast.Ellipsis)
	}
	return f
}

func (s *source) withoutError(list []ast.Expr) (rest []ast.Expr, had bool) {
	if n := len(list); n > 0 && s.predeclared(list[n-1]) == "error" {
		return list[:n-1], true
	}
	return list, false
}

func typesOf(fields *ast.FieldList) (list []ast.Expr) {
	if fields == nil {
		return nil
	}
	for _, field := range fields.List {
		list = append(list, slices.Repeat([]ast.Expr{field.Type}, max(len(field.Names), 1))...)
	}
	return list
}

// predeclared returns the name of one of the language's own types, or "".
func (s *source) predeclared(t ast.Expr) string {
	if name, ok := t.(*ast.Ident); ok {
		if _, own := s.declared[name.Name]; !own {
			return name.Name
		}
	}
	return ""
}

// written returns a type as the body has it.
func (s *source) written(t ast.Expr) string {
	if rest, ok := t.(*ast.Ellipsis); ok {
		return "[]" + s.written(rest.Elt)
	}
	file := s.positions.File(t.Pos())
	return s.text[file.Offset(t.Pos()):file.Offset(t.End())]
}

// underlying follows a name to the type that the body has given it.
func (s *source) underlying(t ast.Expr) ast.Expr {
	for range len(s.declared) { // names may form a cycle
		name, ok := t.(*ast.Ident)
		if !ok {
			break
		}
		spec, ok := s.declared[name.Name].(*ast.TypeSpec)
		if !ok {
			break
		}
		t = spec.Type
	}
	return t
}
