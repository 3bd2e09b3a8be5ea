package golang

import (
	"cmp"
	"fmt"
	"go/ast"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// yielder is a function that takes rows: the one that an iterator is given, or a last parameter.
type yielder struct {
	// values are a whole row, or one for each column.
	values []ast.Expr
	// fails says that an error follows them.
	fails bool
	// answers says that it returns whether to go on.
	answers bool
}

func (g *generator) newYielder(params []ast.Expr, answers bool) *yielder {
	y := &yielder{answers: answers}
	y.values, y.fails = g.withoutError(params)
	return y
}

// yielderOf returns the yielder of a function type, or nil.
func (g *generator) yielderOf(t ast.Expr) *yielder {
	syntax, ok := g.underlying(t).(*ast.FuncType)
	if !ok {
		return nil
	}
	return g.newYielder(typesOf(syntax.Params), syntax.Results.NumFields() > 0)
}

// iteratorOf returns the yielder that an iterator of type t takes, or nil.
func (g *generator) iteratorOf(t ast.Expr) *yielder {
	switch t := g.underlying(t).(type) {
	case *ast.IndexExpr: // iter.Seq
		return g.newYielder([]ast.Expr{t.Index}, true)
	case *ast.IndexListExpr: // iter.Seq2
		return g.newYielder(t.Indices, true)
	case *ast.FuncType:
		if params := typesOf(t.Params); len(params) == 1 {
			return g.yielderOf(params[0])
		}
	}
	return nil
}

// elementOf returns the element of a slice, an array or a channel, or nil.
func (g *generator) elementOf(t ast.Expr) (element ast.Expr, indexed bool) {
	switch t := g.underlying(t).(type) {
	case *ast.ArrayType:
		return t.Elt, true
	case *ast.ChanType:
		return t.Value, false
	}
	return nil, false
}

func (g *generator) table() error {
	f, err := g.find(cmp.Or(g.def.Handler, g.def.Name))
	if err != nil {
		return err
	}
	arity := len(g.def.Args)
	var last *yielder
	if len(f.params) > 0 {
		last = g.yielderOf(f.params[len(f.params)-1])
	}
	oneRow := len(f.results) > 1 && len(f.results) == len(g.def.Columns)
	switch {
	case last != nil:
		err = g.count(f, arity+1, 0, 0)
	case oneRow:
		err = g.count(f, arity, len(f.results), len(f.results))
	default:
		err = g.count(f, arity, 1, 1)
	}
	if err != nil {
		return err
	}

	g.line("§.ServeTable(%d, func(§table *§.Table, §frame *§.Frame, §row §.Row) {", len(g.def.Outputs()))
	g.openColumns(arity)
	args, refused := g.arguments(f, f.params[:arity])
	g.line("if %s {\nreturn\n}", refused)
	defer g.line("})")
	if last != nil {
		err = g.declareYield(f, last)
		g.call(f, append(args, prefix+"yield")...)
		return err
	}
	g.call(f, args...)
	if oneRow {
		err = g.declareYield(f, &yielder{values: f.results})
		g.line("§yield(%s)", strings.Join(resultNames(f), ", "))
		return err
	}
	if y := g.iteratorOf(f.results[0]); y != nil {
		err = g.declareYield(f, y)
		g.line("if §value != nil {\n§value(§yield)\n}")
		return err
	}
	element, indexed := g.elementOf(f.results[0])
	if element == nil {
		return g.mismatch(f, "must return an iterator, a slice or a channel, or take a yield function, to give a set of rows")
	}
	err = g.declareYield(f, &yielder{values: []ast.Expr{element}})
	if indexed {
		g.line("for _, §element := range §value {\n§yield(§element)\n}")
	} else {
		g.line("for §element := range §value {\n§yield(§element)\n}")
	}
	return err
}

// declareYield declares §yield, which gives a row.
func (g *generator) declareYield(f *function, y *yielder) error {
	columns := g.def.Columns
	if columns == nil {
		columns = []types.Field{{Type: g.def.Result}}
	}
	if len(y.values) != 1 && len(y.values) != len(columns) {
		return g.mismatch(f, "yields the wrong number of values: expected one for each of %d columns, or a struct, found %d", len(columns), len(y.values))
	}
	var params []string
	for i, value := range y.values {
		params = append(params, fmt.Sprintf("%svalue%d %s", prefix, i, g.alias(value)))
	}
	if y.fails {
		params = append(params, named("§err §.Error"))
	}
	result, last := "", "§table.Yield()"
	if y.answers {
		result, last = "§.Bool", "return "+last
	}
	if g.line("§yield := func(%s) "+result+" {\n§step := §table.Step()", strings.Join(params, ", ")); y.fails {
		g.line("§.Check(§err)")
	}
	// A lone value may be a struct that holds the one column.
	if len(y.values) == 1 && (len(columns) > 1 || g.def.Columns != nil && g.predeclared(y.values[0]) == "") {
		name := "TABLE" + strings.TrimPrefix(types.StructOf(columns).String(), "struct")
		rows := g.global("§.NewRows[%s](%s)", g.alias(y.values[0]), g.describeNested("struct", name, columns))
		g.line("%s.Set(§table, §step, §value0)", rows)
	} else {
		for i, value := range y.values {
			g.give(value, columns[i].Type, fmt.Sprintf("column %d", i+1), fmt.Sprintf("§table.Column(%d)", i), "§step", fmt.Sprintf("§value%d", i))
		}
	}
	g.line(last + "\n}")
	return nil
}
