package bind

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/subplan"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// plannedCall returns e if it calls a function that is planned as a subquery, and otherwise nil.
func plannedCall(e expr.Expr) *expr.UserCall {
	if call, ok := e.(*expr.UserCall); ok && call.Func.Planned != nil {
		return call
	}
	return nil
}

// plannedRows binds the body of a planned function for one call. The plan reads the arguments as values of an enclosing query.
func (b *Binder) plannedRows(call *expr.UserCall) (s subqueryPlan, rows relation) {
	f, at := call.Func, ast.Place{Pos: call.Pos}
	b.refuseCompiling(call.Pos, fmt.Sprintf("calling %s, which is planned as a subquery,", f.Signature))
	if f == b.self {
		unsupported(at, "recursion in a function that is planned as a subquery")
	}
	body := f.Planned
	// A job keeps this revision, so it needs these relations whatever becomes of the function.
	b.plannedReads = append(b.plannedReads, body.Relations...)
	arguments := b.argumentScope(f.Signature.Name, f.Params)
	arguments.given = call.Args
	b.expand(at, &catalog.Uses{Functions: body.Functions}, func() {
		source := &sqlerr.Source{Name: fmt.Sprintf("function %s (revision %d)", f.Signature.Name, body.Revision), Text: body.Text}
		s, rows = b.bodyRows(f, parseBody(body.Text, sqlerr.Pos{Source: source}), arguments)
	})
	for _, arg := range arguments.arguments {
		if f.Strict {
			rows.node = plan.Where(rows.node, &expr.Not{Arg: &expr.IsNull{Arg: s.outer.pass(arg)}})
		}
	}
	// Each argument is computed once, in a row that the body is joined to.
	computed, values := plan.Select(plan.OneRow()), map[expr.ColumnID]expr.Expr{}
	site := subqueryPlan{Binder: b, at: at, outer: &enclosing{}}
	for i, arg := range arguments.arguments {
		value, volatile := call.Args[i], expr.IsVolatile(call.Args[i])
		// A subquery takes equal values for one, which f(random(), random()) must not.
		for volatile && slices.ContainsFunc(site.outer.values, func(v *outerValue) bool { return expr.Equal(v.value, value) }) {
			value = &expr.Coalesce{Args: []expr.Expr{value}, Typ: value.Type()}
		}
		if values[arg.ID] = site.outer.pass(value); volatile && f.Kind == expr.TableFunction {
			values[arg.ID] = computed.Add(&b.IDs, arg.Name, values[arg.ID])
		}
	}
	s.outer.close(rows.node, func(value expr.Expr) expr.Expr { return expr.Substitute(value, values) })
	if len(computed.Assignments) > 0 {
		rows.node = &plan.Lateral{Kind: plan.InnerJoin, Left: computed, Right: rows.node, Pos: call.Pos}
	}
	return site, rows
}

// withPlannedBody returns bound, or the subquery that stands for it if it calls a planned scalar function.
func (e *exprBinder) withPlannedBody(bound expr.Expr) (result expr.Expr) {
	if user := asUserCall(bound, expr.ScalarFunction); user != nil && user.Func.Columns != nil {
		defer func() { e.outputs[result] = user.Func.Columns }()
	}
	call := plannedCall(bound)
	if call == nil {
		return bound
	}
	if e.perRow {
		unsupported(ast.Place{Pos: call.Pos}, fmt.Sprintf("calling %s, which is planned as a subquery, in %s", call.Func.Signature, e.clause))
	}
	// Equal calls get equal subqueries, so that GROUP BY knows one when it sees it again.
	if i := slices.IndexFunc(e.plannedCalls, func(p plannedScalar) bool { return expr.Equal(p.call, call) }); i >= 0 {
		return e.plannedCalls[i].subquery
	}
	s, rows := e.plannedRows(call)
	if !hasOneRowAtMost(rows.node) {
		rows.node = firstRow(rows.node, call.Pos)
	}
	result = s.deferred(rows.node, rows.columns[0].column)
	e.plannedCalls = append(e.plannedCalls, plannedScalar{call, result})
	return result
}

// plannedScalar is a call of a planned function, and what stands for it.
type plannedScalar struct{ call, subquery expr.Expr }

// firstRow puts a limit right over the sort that root may end in.
func firstRow(root plan.Node, pos sqlerr.Pos) plan.Node {
	switch n := root.(type) {
	case *plan.Project:
		n.Input = firstRow(n.Input, pos)
	case *plan.Filter:
		if len(expr.SetOf(n.Cond)) > 0 || expr.IsVolatile(n.Cond) {
			return &plan.Limit{Unary: plan.Over(root), Count: 1, Pos: pos}
		}
		n.Input = firstRow(n.Input, pos)
	case *plan.Limit:
		n.Count = min(n.Count, 1)
	default:
		return &plan.Limit{Unary: plan.Over(root), Count: 1, Pos: pos}
	}
	return root
}

// plannedFrom returns the rows of a call of a planned table function in FROM.
func (b *Binder) plannedFrom(call *expr.UserCall) relation {
	s, rows := b.plannedRows(call)
	s.outer.close(rows.node, func(value expr.Expr) expr.Expr { return value })
	if row := rows.columns[0].column; len(rows.columns) == 1 && row.Typ.Kind == types.KindStruct {
		project := plan.Select(rows.node)
		return relationOf(project, b.addFields(s.at, project, row))
	}
	return rows
}

// plannedSet returns a call of a built-in table function that gives the rows of a call of a planned one, in their order.
func (b *Binder) plannedSet(call *expr.UserCall, shape func(*tablefunc.Func) *tablefunc.Func) expr.Expr {
	s, rows := b.plannedRows(call)
	declared := tablefunc.OfUser(call.Func)
	project := plan.Select(rows.node)
	order := sortOf(rows.node)
	value := construct(s.at, types.StructOf(declared.Columns), subplan.Exprs(rows.outputs()))
	row := project.Add(&b.IDs, "row", value)
	var root plan.Node = project
	if order != nil {
		passUp(project, order)
		root = &plan.Sort{Unary: plan.Over(project), Keys: order.Keys, Keep: plan.NoLimit, Pos: call.Pos}
	}
	return deferTableCall(shape(tablefunc.OfArray(declared)), []expr.Expr{s.array(root, row)}, call.Pos)
}

// sortOf returns the sort that gives root its order, or nil.
func sortOf(root plan.Node) *plan.Sort {
	switch n := root.(type) {
	case *plan.Sort:
		return n
	case *plan.Project, *plan.Filter, *plan.Limit:
		return sortOf(*n.Inputs()[0])
	}
	return nil
}

// passUp makes the keys of sort, which is under root, columns of root.
func passUp(root plan.Node, sort *plan.Sort) {
	for node := root; node != sort; node = *node.Inputs()[0] {
		if project, ok := node.(*plan.Project); ok {
			project.Pass(slices.DeleteFunc(sort.Keys.Columns(), func(c *expr.Column) bool { return expr.IndexOf(project.Columns(), c) >= 0 })...)
		}
	}
}
