package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

var joinKinds = map[ast.JoinKind]plan.JoinKind{
	ast.CrossJoin: plan.InnerJoin, ast.InnerJoin: plan.InnerJoin,
	ast.LeftJoin: plan.LeftJoin, ast.RightJoin: plan.RightJoin, ast.FullJoin: plan.FullJoin,
	ast.LeftSemiJoin: plan.SemiJoin, ast.RightSemiJoin: plan.SemiJoin, ast.LeftAntiJoin: plan.AntiJoin, ast.RightAntiJoin: plan.AntiJoin,
}

func (b *Binder) join(j *ast.Join, s *scope) relation {
	left := b.from(j.Left, s)
	if joined, ok := b.lateralJoin(j, left, s); ok {
		return joined
	}
	right := b.from(j.Right, s)
	if j.Kind == ast.RightSemiJoin || j.Kind == ast.RightAntiJoin {
		left, right = right, left
	}
	return b.joinRelations(j, left, right, s, func(cond expr.Expr) plan.Node {
		if node, ok := b.timeJoin(j, left, right, cond); ok {
			return node
		}
		return &plan.Join{Kind: joinKinds[j.Kind], Left: left.node, Right: right.node, Cond: cond}
	})
}

// joinRelations binds the condition of j, which is nil if it has none, has build
// make the node that joins left and right on it, and names that node's columns.
func (b *Binder) joinRelations(j *ast.Join, left, right relation, s *scope, build func(cond expr.Expr) plan.Node) relation {
	checkTableNames(j, left, right)
	columns := slices.Concat(left.columns, right.columns)
	var terms []expr.Expr
	if j.On != nil {
		terms = append(terms, b.exprs(s.with(columns), "JOIN conditions").condition(j.On, "JOIN/ON"))
	}
	using := usingNames(j, left, right)
	values := make([]expr.Expr, len(using))
	for i, name := range using {
		l, r := &columns[usingColumn(name, left, "left")], &columns[len(left.columns)+usingColumn(name, right, "right")]
		l.merged, r.merged = true, true
		values[i] = b.mergedValue(name, joinKinds[j.Kind], l.column, r.column)
		terms = append(terms, b.exprs(s, "JOIN/USING").operator(name, "=", l.column, r.column))
	}
	node := build(expr.And(terms...))
	joined := relation{node: node, columns: left.columns}
	if joinKinds[j.Kind].Pairs() {
		joined.columns = columns
		joined = b.withMerged(joined, using, values)
	}
	if j.Alias.Name == "" {
		return joined
	}
	joined.columns = slices.DeleteFunc(slices.Clone(joined.columns), func(c named) bool { return c.merged })
	return joined.as(j.Alias, "")
}

// withMerged puts the merged columns of USING before those of r.
func (b *Binder) withMerged(r relation, names []ast.Ident, values []expr.Expr) relation {
	if len(names) == 0 {
		return r
	}
	project := plan.Select(r.node, r.node.Columns()...)
	merged := make([]named, len(names))
	for i, name := range names {
		resembled := func(c named) bool { return c.resembles(name.Name) }
		merged[i] = named{name: name.Name, column: project.Provide(&b.IDs, name.Name, values[i]), anyCase: slices.ContainsFunc(r.columns, resembled)}
	}
	if len(project.Assignments) > len(r.node.Columns()) {
		r.node = project
	}
	r.columns = append(merged, r.columns...)
	return r
}

func checkTableNames(j *ast.Join, left, right relation) {
	tables := map[string]bool{}
	for _, c := range left.columns {
		tables[c.table] = c.table != ""
	}
	for _, c := range right.columns {
		if tables[c.table] {
			fail(j.Right, sqlerr.DuplicateAlias, "table name %q specified more than once", c.table)
		}
	}
}

// usingNames returns the names of the columns that USING or NATURAL merges.
func usingNames(j *ast.Join, left, right relation) []ast.Ident {
	for i, name := range j.Using {
		if slices.ContainsFunc(j.Using[:i], func(earlier ast.Ident) bool { return earlier.Name == name.Name }) {
			fail(name, sqlerr.DuplicateColumn, "column name %q appears more than once in USING clause", name.Name)
		}
	}
	if !j.Natural {
		return j.Using
	}
	var common []ast.Ident
	for _, c := range left.columns {
		if !c.merged && slices.ContainsFunc(right.columns, answersTo(c.name)) {
			common = append(common, ast.Ident{Place: j.Place, Name: c.name})
		}
	}
	return common
}

func answersTo(name string) func(named) bool {
	return func(c named) bool { return (c.name == name || c.resembles(name)) && !c.merged }
}

// usingColumn returns the position in r of its one column with the given name.
func usingColumn(name ast.Ident, r relation, side string) int {
	i := slices.IndexFunc(r.columns, answersTo(name.Name))
	if i < 0 {
		fail(name, sqlerr.UndefinedColumn, "column %q specified in USING clause does not exist in %s table", name.Name, side)
	}
	if slices.ContainsFunc(r.columns[i+1:], answersTo(name.Name)) {
		fail(name, sqlerr.AmbiguousColumn, "common column name %q appears more than once in %s table", name.Name, side)
	}
	return i
}

// mergedValue returns the column that stands for left and right: one that the join never pads with NULL.
func (b *Binder) mergedValue(at ast.Node, kind plan.JoinKind, left, right *expr.Column) expr.Expr {
	both := []expr.Expr{left, right}
	t := b.unify(at, both, "JOIN/USING")
	switch kind {
	case plan.FullJoin:
		return &expr.Coalesce{Args: both, Typ: t}
	case plan.RightJoin:
		return both[1]
	}
	return both[0]
}
