package bind

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// named is a column under the names by which a query can refer to it.
type named struct {
	table, name string
	column      *expr.Column
	// literal is set if the column is a quoted literal or a NULL, which a set operation may still give another type.
	literal *expr.Const
	// merged says that JOIN ... USING has put another column in its place, so only its qualified name finds it.
	merged bool
	// rival marks a variable that no column of a query may share a name with.
	rival bool
	// anyCase marks a name that a file has spelled, which a query may write in another letter case.
	anyCase bool
}

// relation is a plan with the names of its columns. The node may have further columns.
type relation struct {
	node    plan.Node
	columns []named
}

func (r relation) outputs() []*expr.Column {
	columns := make([]*expr.Column, len(r.columns))
	for i, c := range r.columns {
		columns[i] = c.column
	}
	return columns
}

func (r relation) fields() []types.Field {
	fields := make([]types.Field, len(r.columns))
	for i, c := range r.columns {
		fields[i] = types.Field{Name: c.name, Type: c.column.Typ}
	}
	return fields
}

// relationOf names node's columns after themselves.
func relationOf(node plan.Node, columns []*expr.Column) relation {
	r := relation{node: node}
	for _, c := range columns {
		r.columns = append(r.columns, named{name: c.Name, column: c})
	}
	return r
}

// as returns r under an alias, or else under the given name.
func (r relation) as(alias ast.Alias, name string) relation {
	if alias.Name != "" {
		name = alias.Name
	}
	if len(alias.Columns) > len(r.columns) {
		fail(alias.Columns[len(r.columns)], sqlerr.InvalidColumnReference, "table %q has %d columns available but %d columns specified",
			name, len(r.columns), len(alias.Columns))
	}
	r.columns = slices.Clone(r.columns)
	for i := range r.columns {
		r.columns[i].table, r.columns[i].literal = name, nil
		if i < len(alias.Columns) {
			r.columns[i].name, r.columns[i].anyCase = alias.Columns[i].Name, false
		}
	}
	return r
}

// scope is the names that a part of a query can see.
type scope struct {
	columns []named
	ctes    []*cte
	// arguments are what $1, $2... mean in the body of a function.
	arguments []*expr.Column
	// given has their values, if the body is being planned for one call.
	given []expr.Expr
	// outer is set within a subquery.
	outer *enclosing
}

// with returns a scope that has other columns.
func (s *scope) with(columns []named) *scope {
	inner := *s
	inner.columns = columns
	return &inner
}

// outermost returns the scope of the outermost query, or of the function whose body that is.
func (s *scope) outermost() *scope {
	for s.outer != nil {
		s = s.outer.scope
	}
	return s
}

// qualified returns the columns that a qualifier, which may be empty, selects.
func (s *scope) qualified(at ast.Node, qualifier []string) []named {
	if len(qualifier) == 0 {
		return slices.DeleteFunc(slices.Clone(s.columns), func(c named) bool { return c.merged })
	}
	table := qualifier[len(qualifier)-1]
	if !s.hasTable(table) {
		fail(at, sqlerr.UndefinedTable, "missing FROM-clause entry for table %q", table)
	}
	return slices.DeleteFunc(slices.Clone(s.columns), func(c named) bool { return c.table != table })
}

func (s *scope) hasTable(name string) bool {
	return slices.ContainsFunc(s.columns, func(c named) bool { return c.table == name })
}

// find returns the column that ref names, or nil.
func (s *scope) find(ref *ast.ColumnRef) *expr.Column {
	if found := s.findBy(ref, func(c named, name string) bool { return c.name == name }); found != nil {
		return found
	}
	return s.findBy(ref, named.resembles)
}

func (s *scope) findBy(ref *ast.ColumnRef, matches func(c named, name string) bool) *expr.Column {
	last := len(ref.Parts) - 1
	var found *expr.Column
	for _, c := range s.columns {
		if !matches(c, ref.Parts[last]) || last == 0 && c.merged || last > 0 && c.table != ref.Parts[last-1] {
			continue
		}
		if found != nil {
			fail(ref, sqlerr.AmbiguousColumn, "column reference %q is ambiguous", strings.Join(ref.Parts, "."))
		}
		found = c.column
	}
	return found
}

func (s *scope) resolve(ref *ast.ColumnRef) *expr.Column {
	if found := s.find(ref); found != nil {
		return found
	}
	err := errorAt(ref, sqlerr.UndefinedColumn, "column %q does not exist", strings.Join(ref.Parts, "."))
	var names []string
	for _, c := range s.qualified(ref, ref.Parts[:len(ref.Parts)-1]) {
		if names = append(names, c.name); c.anyCase {
			err.Hint = lateColumnHint
		}
	}
	panic(spelling.Suggest(err, ref.Parts[len(ref.Parts)-1], names))
}
