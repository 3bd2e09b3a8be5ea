package golang

import (
	"cmp"
	"fmt"
	"go/ast"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
)

// prefix starts each name in the glue, which shares a package with the body. In formats it is written as §.
const prefix = "millrace_"

// plainType is an SQL type that a glue.Column reads and writes by itself.
type plainType struct {
	method string
	// params and results are the Go types that need no other conversion than Go's.
	params, results []string
	// widened is the type that a result is converted to first.
	widened string
}

func plainTypeOf(t types.Type) plainType {
	integers, floats := []string{"int16", "int32", "rune", "int64", "int"}, []string{"float32", "float64"}
	switch t.Kind {
	case types.KindBoolean:
		return plainType{"Bool", []string{"bool"}, []string{"bool"}, ""}
	case types.KindSmallInt:
		return plainType{"Int16", integers, integers, "§.Int"}
	case types.KindInteger:
		return plainType{"Int32", integers[1:], integers, "§.Int"}
	case types.KindBigInt:
		return plainType{"Int64", integers[3:], integers, "§.Int"}
	case types.KindReal:
		return plainType{"Float32", floats, floats, "§.Float"}
	case types.KindDouble:
		return plainType{"Float64", floats[1:], floats, "§.Float"}
	case types.KindText:
		return plainType{"Text", []string{"string"}, []string{"string"}, ""}
	}
	return plainType{}
}

// generator writes the glue of one definition. Of the user's text, that holds only the names
// of Go functions and quoted strings. Types are named by aliases that follow the body, whose imports they may need.
type generator struct {
	*source
	def                    *guest.Definition
	aliases, globals, code strings.Builder
	names                  int
	needsJSON              bool
}

// generate returns the files of the main package.
func generate(s *source, def *guest.Definition) (files map[string]string, err error) {
	g := &generator{source: s, def: def}
	switch def.Kind {
	case expr.AggregateFunction:
		err = g.aggregate()
	case expr.ScalarFunction:
		err = g.scalar()
	default:
		err = g.table()
	}
	if err != nil {
		return nil, err
	}
	var glue strings.Builder
	emit(&glue, "package main\nimport § %q", libraryName+"/glue")
	if g.needsJSON {
		emit(&glue, "import _ %q", libraryName+"/glue/jsonb")
	}
	if s.imports("net/http") {
		emit(&glue, "import _ %q", libraryName+"/glue/web")
	}
	if s.imports("time") && strings.Contains(s.text, "LoadLocation") {
		emit(&glue, "import _ %q", "time/tzdata")
	}
	if _, declared := s.declared["main"]; !declared {
		emit(&glue, "func main() {}")
	}
	emit(&glue, "var _ = §.Limit(%d)\n%s\nfunc init() {\n%s}", def.Limits.MemoryBytes, &g.globals, &g.code)
	return map[string]string{
		"main/" + bodyFile: s.text + "\n//line " + glueFile + ":1\n" + g.aliases.String(),
		"main/" + glueFile: glue.String(),
	}, nil
}

func named(format string) string { return strings.ReplaceAll(format, "§", prefix) }

func emit(to *strings.Builder, format string, args ...any) {
	fmt.Fprintf(to, named(format)+"\n", args...)
}

func (g *generator) line(format string, args ...any) { emit(&g.code, format, args...) }

func (g *generator) newName() string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

func (g *generator) alias(t ast.Expr) string { return g.aliasOf(g.written(t)) }

func (g *generator) aliasOf(written string) string {
	name := g.newName()
	emit(&g.aliases, "type %s = %s", name, written)
	return name
}

// global declares a variable, and returns its name.
func (g *generator) global(format string, args ...any) string {
	name := g.newName()
	emit(&g.globals, "var "+name+" = "+format, args...)
	return name
}

// describe returns an expression for the glue.Type of t.
func (g *generator) describe(t types.Type) string {
	g.needsJSON = g.needsJSON || t.Kind == types.KindJSONB
	if t.IsNested() {
		kind := map[types.Kind]string{types.KindArray: "array", types.KindStruct: "struct", types.KindMap: "map"}[t.Kind]
		return g.describeNested(kind, t.String(), t.Fields())
	}
	return fmt.Sprintf(named("&§.Type{Kind: %q, Name: %q}"), t.ShortName(), t)
}

func (g *generator) describeNested(kind, name string, fields []types.Field) string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		parts[i] = fmt.Sprintf("{Name: %q, Type: %s}", field.Name, g.describe(field.Type))
	}
	return fmt.Sprintf(named("&§.Type{Kind: %q, Name: %q, Fields: []§.Field{%s}}"), kind, name, strings.Join(parts, ", "))
}

// arguments returns the expressions that pass row §row to the given parameters
// of f, and the condition that one of them is a NULL which its parameter cannot hold.
func (g *generator) arguments(f *function, params []ast.Expr) (values []string, refused string) {
	var conditions []string
	for i, param := range params {
		t, column := g.def.Args[i].Type, prefix+"arg"+strconv.Itoa(i)
		if plain, name := plainTypeOf(t), g.predeclared(param); slices.Contains(plain.params, name) {
			conditions = append(conditions, column+named(".IsNull(§row)"))
			values = append(values, fmt.Sprintf(named("%s(%s.%s(§row))"), name, column, plain.method))
			continue
		}
		reader := g.global("§.NewReader[%s](%s, %q)", g.alias(param), g.describe(t), fmt.Sprintf("argument %d of %s", i+1, f.name))
		conditions = append(conditions, fmt.Sprintf(named("%s.Refuses(%s, §row)"), reader, column))
		values = append(values, fmt.Sprintf(named("%s.At(%s, §row)"), reader, column))
	}
	return values, cmp.Or(strings.Join(conditions, " || "), "0 != 0")
}

// openColumns declares the columns of the arguments.
func (g *generator) openColumns(count int) {
	for i := range count {
		g.line("§arg%d := §frame.Arg(%d)", i, i)
	}
}

// call calls f, keeps its results in §value, §value1 and so on, and fails the row on its error.
func (g *generator) call(f *function, args ...string) {
	targets := resultNames(f)
	if f.fails {
		targets = append(targets, prefix+"err")
	}
	call := f.name + "(" + strings.Join(args, ", ")
	if f.variadic {
		call += "..."
	}
	if targets != nil {
		call = strings.Join(targets, ", ") + " := " + call
	}
	if g.line("%s)", call); f.fails {
		g.line("§.Check(§err)")
	}
}

func resultNames(f *function) (names []string) {
	for i := range f.results {
		if names = append(names, prefix+"value"); i > 0 {
			names[i] += strconv.Itoa(i)
		}
	}
	return names
}

// give makes value, of the Go type written, the result at a place in a column of the SQL type t.
func (g *generator) give(written ast.Expr, t types.Type, what, column, place, value string) {
	column, place, value = named(column), named(place), named(value)
	if plain := plainTypeOf(t); slices.Contains(plain.results, g.predeclared(written)) {
		g.line("%s.Set%s(%s, %s(%s))", column, plain.method, place, named(plain.widened), value)
		return
	}
	g.line("%s.Set(%s, %s, %s)", g.global("§.NewWriter[%s](%s, %q)", g.alias(written), g.describe(t), what), column, place, value)
}

// eachRow writes the loop of a scalar function or an aggregate around what step writes.
func (g *generator) eachRow(columns int, step func()) {
	g.line("§.Serve(func(§frame *§.Frame) {\n§out, §rows := §frame.Result(), §frame.Rows")
	g.openColumns(columns)
	g.line("for §row := §frame.Row; §row < §rows; §row++ {\n§frame.Row = §row")
	step()
	g.line("}\n§frame.Row = §rows\n})")
}

// find returns a function that the body must have.
func (g *generator) find(name string) (*function, error) {
	f := g.function(name)
	switch {
	case f == nil:
		return nil, sqlerr.New(sqlerr.InvalidFunctionDefinition, "the body does not define the function %s", name)
	case f.syntax.TypeParams != nil:
		return nil, g.mismatch(f, "has type parameters, which only the functions that it calls may have")
	}
	return f, nil
}

func (g *generator) mismatch(f *function, format string, args ...any) error {
	return g.failure(f.syntax, sqlerr.New(sqlerr.InvalidFunctionDefinition, "the Go function %s %s", f.name, fmt.Sprintf(format, args...)))
}

// count checks how many parameters f has, and how many results apart from an error.
func (g *generator) count(f *function, params, leastResults, mostResults int) error {
	switch results := len(f.results); {
	case len(f.params) != params:
		return g.mismatch(f, "has the wrong number of parameters: expected %d, found %d", params, len(f.params))
	case results < leastResults || results > mostResults:
		return g.mismatch(f, "has the wrong number of results: expected %d and optionally an error, found %d", mostResults, results)
	}
	return nil
}
