package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// rowForm binds the forms that mean something else for rows than for other values, and reports whether node was one.
func (e *exprBinder) rowForm(node ast.Expr) (expr.Expr, bool) {
	switch n := node.(type) {
	case *ast.ColumnRef:
		return e.fieldPath(n)
	case *ast.Is:
		if n.Test == "NULL" {
			return e.nullTest(n), true
		}
	case *ast.In:
		if _, isRow := n.Operand.(*ast.Row); isRow && n.Query == nil {
			row, anyOf := e.bind(n.Operand), &expr.Logic{Or: true}
			for _, item := range n.List {
				anyOf.Args = append(anyOf.Args, e.operator(item, "=", row, e.bind(item)))
			}
			return negateIf(n.Not, anyOf), true
		}
	case *ast.Between:
		if _, isRow := n.Operand.(*ast.Row); isRow {
			row, low, high := e.bind(n.Operand), e.bind(n.Low), e.bind(n.High)
			within := expr.And(e.operator(n, ">=", row, low), e.operator(n, "<=", row, high))
			if n.Symmetric {
				within = &expr.Logic{Or: true, Args: []expr.Expr{within, expr.And(e.operator(n, ">=", row, high), e.operator(n, "<=", row, low))}}
			}
			return negateIf(n.Not, within), true
		}
	}
	return nil, false
}

// nullTest binds IS [NOT] NULL. A row is NULL if all its fields are, and NOT NULL if none is.
func (e *exprBinder) nullTest(n *ast.Is) expr.Expr {
	operand := e.settle(e.bind(n.Operand))
	if operand.Type().Kind != types.KindStruct {
		return negateIf(n.Not, &expr.IsNull{Arg: operand})
	}
	return once(0, operand, func(row expr.Expr) expr.Expr {
		all := &expr.Logic{}
		for i := range row.Type().Fields() {
			all.Args = append(all.Args, negateIf(n.Not, &expr.IsNull{Arg: fieldAt(n, row, i)}))
		}
		return all
	})
}

// compareRows compares two row constructors field by field, where a NULL makes
// the answer unknown. Stored structs compare as ORDER BY does, through an operator.
func (b *Binder) compareRows(at ast.Node, op string, args []expr.Expr) (expr.Expr, bool) {
	// NULLIF is a function of two values.
	if _, isCall := at.(*ast.Call); isCall || len(args) != 2 || !isRow(args[0]) || !isRow(args[1]) {
		return nil, false
	}
	left, right := expr.Children(args[0]), expr.Children(args[1])
	if len(left) != len(right) {
		fail(at, sqlerr.SyntaxError, "unequal number of entries in row expressions")
	}
	if len(left) == 0 {
		fail(at, sqlerr.FeatureNotSupported, "cannot compare rows of zero length")
	}
	switch op {
	case "=", "<>", "is distinct from":
		logic := &expr.Logic{Or: op != "="}
		for i := range left {
			logic.Args = append(logic.Args, b.applyOperator(at, op, left[i], right[i]))
		}
		return logic, true
	case "<", "<=", ">", ">=":
		last := len(left) - 1
		answer := b.applyOperator(at, op, left[last], right[last])
		for i := last - 1; i >= 0; i-- {
			answer = once(0, left[i], func(x expr.Expr) expr.Expr {
				return once(1, right[i], func(y expr.Expr) expr.Expr {
					tie := expr.When{Cond: b.applyOperator(at, "=", x, y), Result: answer}
					return &expr.Case{Whens: []expr.When{tie}, Else: b.applyOperator(at, op, x, y), Typ: types.Boolean}
				})
			})
		}
		return answer, true
	}
	return nil, false
}

func isRow(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	return ok && call.Func.IsRow()
}

func (e *exprBinder) row(n *ast.Row) expr.Expr {
	var fields []expr.Expr
	for _, node := range n.Fields {
		if values, _, ok := e.allFields(node); ok {
			fields = append(fields, values...)
		} else {
			fields = append(fields, e.bind(node))
		}
	}
	if len(fields) > maxRowFields {
		fail(n, sqlerr.ProgramLimitExceeded, "ROW expressions can have at most %d entries", maxRowFields)
	}
	return construct(n, types.RowOf(expr.TypesOf(fields)), fields)
}

// maxRowFields is PostgreSQL's limit.
const maxRowFields = 1664

// allFields expands t.* or (x).*, and reports whether node was one of them.
func (e *exprBinder) allFields(node ast.Expr) (values []expr.Expr, fields []types.Field, ok bool) {
	var row expr.Expr
	switch n := node.(type) {
	case *ast.Star:
		row = e.wholeRow(n, n.Qualifier)
		return expr.Children(row), row.Type().Fields(), true
	case *ast.FieldAccess:
		if n.Field != "*" {
			return nil, nil, false
		}
		if row = e.bind(n.Operand); row.Type().Kind != types.KindStruct {
			fail(n, sqlerr.WrongObjectType, "type %s is not composite", row.Type())
		}
	default:
		return nil, nil, false
	}
	for i := range row.Type().Fields() {
		values = append(values, fieldAt(node, row, i))
	}
	return values, row.Type().Fields(), true
}

// wholeRow returns the columns of a table as one struct.
func (e *exprBinder) wholeRow(at ast.Node, table []string) expr.Expr {
	row := relation{columns: e.scope.qualified(at, table)}
	values := make([]expr.Expr, len(row.columns))
	for i, c := range row.columns {
		values[i] = e.reference(at, c.column)
		e.noteShown(c.column, options.WholeRows)
	}
	return construct(at, types.StructOf(row.fields()), values)
}

// fieldPath binds col.field, t.col.field and the like, or the bare name of a table.
// It leaves alone a name that is a column's, or nothing's.
func (e *exprBinder) fieldPath(ref *ast.ColumnRef) (expr.Expr, bool) {
	// A table's name hides a column's, which hides a schema's.
	for _, length := range []int{2, 1, 3} {
		if length > len(ref.Parts) {
			continue
		}
		head := &ast.ColumnRef{Place: ref.Place, Parts: ref.Parts[:length]}
		column := e.visible(head)
		if column != nil && length == len(ref.Parts) {
			return nil, false
		}
		if column != nil && column.Typ.Kind == types.KindStruct {
			value := e.column(head)
			for _, name := range ref.Parts[length:] {
				value = fieldNamed(ref, value, name)
			}
			return value, true
		}
	}
	if len(ref.Parts) == 1 && e.scope.hasTable(ref.Parts[0]) {
		return e.wholeRow(ref, ref.Parts), true
	}
	return nil, false
}

// visible returns the nearest column that ref could name, or nil.
func (e *exprBinder) visible(ref *ast.ColumnRef) *expr.Column {
	for s := e.scope; ; s = s.outer.scope {
		if found := s.find(ref); found != nil || s.outer == nil {
			return found
		}
	}
}

func fieldNamed(at ast.Node, row expr.Expr, name string) expr.Expr {
	t := row.Type()
	switch {
	case name == "*":
		fail(at, sqlerr.FeatureNotSupported, "row expansion via \"*\" is not supported here")
	case t.Kind != types.KindStruct:
		fail(at, sqlerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, t)
	}
	names := namesOf(t.Fields())
	i := indexOfName(names, name)
	if i < 0 {
		panic(spelling.Suggest(errorAt(at, sqlerr.UndefinedColumn, "column %q not found in data type %s", name, t), name, names))
	}
	if slices.Contains(names[i+1:], name) {
		fail(at, sqlerr.AmbiguousColumn, "column reference %q is ambiguous", name)
	}
	return fieldAt(at, row, i)
}

func fieldAt(at ast.Node, row expr.Expr, i int) expr.Expr {
	return &expr.Call{Func: builtin.Field(row.Type(), i), Args: []expr.Expr{row}, Pos: at.Position()}
}
