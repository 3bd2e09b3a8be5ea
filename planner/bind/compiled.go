package bind

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/subplan"
	"github.com/millrace-sql/millrace/sql/types"
)

// maxCompiledNodes bounds the queries of one body, in which each use of a WITH query is a copy.
const maxCompiledNodes = 20_000

// compilation is the state of a body that is being bound for the compiler to WebAssembly.
type compilation struct {
	// limits has the clauses of each plan.Limit by its place, since they need not be constants here.
	limits map[sqlerr.Pos]subplan.Limit
	// read has the WITH queries that must run only once, and have.
	read  map[*plan.Shared]bool
	nodes int
	// needsPlan says that the binding has failed on what only a query's plan can do.
	needsPlan bool
}

func newCompilation() *compilation {
	return &compilation{limits: map[sqlerr.Pos]subplan.Limit{}, read: map[*plan.Shared]bool{}}
}

// refuseCompiling fails, if the body is to be compiled, on something that a module cannot do.
func (b *Binder) refuseCompiling(pos sqlerr.Pos, what string) {
	if b.compiling != nil {
		b.compiling.needsPlan = true
		panic(sqlerr.Unsupported(pos, what+" in a plpgsql function").
			WithHint("Pass the function what it needs as arguments, or write it in LANGUAGE sql."))
	}
}

// compiled returns e as the compiler takes it: folded, and with a subplan.Query for each subquery.
func (b *Binder) compiled(e expr.Expr) expr.Expr {
	return rewrite.Folder{Env: b.Builtins, Upto: builtin.Immutable}.Fold(b.withSubplans(e))
}

func (b *Binder) withSubplans(e expr.Expr) expr.Expr {
	if !expr.Any(e, expr.Is[*expr.Deferred]) {
		return e
	}
	e = expr.MapChildren(e, b.withSubplans)
	s := plan.SubqueryOf(e)
	if s == nil {
		return e
	}
	query := &subplan.Query{Root: b.compiledNode(s.Root, s.Pos), Params: s.Params, Use: subplan.Exists, Pos: s.Pos}
	if s.Value != nil {
		query.Columns, query.Use = []*expr.Column{s.Value}, subplan.OnlyRow
	}
	return &expr.Deferred{Op: query, Args: expr.Children(e), Typ: e.Type()}
}

// compiledRows returns the query whose rows s has bound.
func (s subqueryPlan) compiledRows(rows relation) expr.Expr {
	e := s.withSubplans(s.deferred(rows.node, nil))
	query := subplan.Of(e)
	query.Use = subplan.AllRows
	for _, c := range rows.columns {
		query.Columns = append(query.Columns, &expr.Column{ID: c.column.ID, Name: c.name, Typ: c.column.Typ})
	}
	return e
}

func (b *Binder) compiledNode(node plan.Node, pos sqlerr.Pos) subplan.Node {
	if b.compiling.nodes++; b.compiling.nodes > maxCompiledNodes {
		panic(sqlerr.New(sqlerr.StatementTooComplex, "the queries of the function have more than %d steps once they are expanded", maxCompiledNodes).At(pos))
	}
	switch n := node.(type) {
	case *plan.Values:
		return b.compiledValues(n)
	case *plan.Project:
		project := &subplan.Project{Input: b.compiledNode(n.Input, pos), Output: n.Columns()}
		for _, a := range n.Assignments {
			project.Values = append(project.Values, b.compiled(a.Expr))
		}
		return project
	case *plan.Filter:
		return &subplan.Filter{Input: b.compiledNode(n.Input, pos), Cond: b.compiled(n.Cond)}
	case *plan.Consolidate:
		return b.compiledNode(n.Input, pos)
	case *plan.Limit:
		limit := b.compiling.limits[n.Pos]
		limit.Input = b.compiledNode(n.Input, pos)
		return &limit
	case *plan.Sort:
		columns := slices.Concat(n.Keys.Columns(), n.Columns())
		branch := subplan.Branch{Input: b.compiledNode(n.Input, pos), Values: subplan.Exprs(columns)}
		return &subplan.Gather{Branches: []subplan.Branch{branch}, Output: columns, Order: n.Keys.Orders()}
	case *plan.Union:
		gather := &subplan.Gather{Output: n.Output}
		for i, branch := range n.Branches {
			gather.Branches = append(gather.Branches, subplan.Branch{Input: b.compiledNode(branch, pos), Values: subplan.Exprs(n.Sources[i])})
		}
		return gather
	case *plan.SharedScan:
		if n.Of.Once && b.compiling.read[n.Of] {
			b.refuseCompiling(pos, "reading a WITH query more than once that calls a volatile function")
		}
		b.compiling.read[n.Of] = true
		return &subplan.Project{Input: b.compiledNode(n.Of.Input, pos), Output: n.Output, Values: subplan.Exprs(n.Sources)}
	case *plan.FunctionScan:
		return &subplan.Apply{Calls: []subplan.TableCall{{Func: n.Func, Args: b.compiledAll(n.Args), Output: n.Output}}}
	case *plan.ApplyFunctions:
		return b.compiledApply(n, pos)
	case *plan.Aggregate:
		return b.compiledGroup(n, pos)
	case *plan.Join:
		return b.compiledJoin(n, false, pos)
	case *plan.Lateral:
		return b.compiledJoin(&plan.Join{Kind: n.Kind, Left: n.Left, Right: n.Right}, true, pos)
	}
	b.refuseCompiling(pos, "a query with windows, grouping sets, DISTINCT ON, INTERSECT ALL or EXCEPT ALL")
	return nil
}

func (b *Binder) compiledAll(list []expr.Expr) []expr.Expr {
	out := make([]expr.Expr, len(list))
	for i, e := range list {
		out[i] = b.compiled(e)
	}
	return out
}

func (b *Binder) compiledValues(n *plan.Values) subplan.Node {
	if len(n.Rows) == 1 {
		return &subplan.Project{Output: n.Output, Values: b.compiledAll(n.Rows[0])}
	}
	gather := &subplan.Gather{Output: n.Output}
	for _, row := range n.Rows {
		gather.Branches = append(gather.Branches, subplan.Branch{Values: b.compiledAll(row)})
	}
	return gather
}

func (b *Binder) compiledApply(n *plan.ApplyFunctions, pos sqlerr.Pos) subplan.Node {
	apply, input := &subplan.Apply{Ordinality: n.Ordinality}, b.compiledNode(n.Input, pos)
	for _, call := range n.Calls {
		apply.Calls = append(apply.Calls, subplan.TableCall{Func: call.Func, Args: subplan.Exprs(call.Args), Output: call.Output})
	}
	return &subplan.Join{Left: input, Right: apply, Output: n.Added(), Lateral: true, Outer: n.Outer}
}

func (b *Binder) compiledGroup(n *plan.Aggregate, pos sqlerr.Pos) subplan.Node {
	group := &subplan.Group{Input: b.compiledNode(n.Input, pos), Keys: n.Keys}
	for _, call := range n.Calls {
		if call.Func.User != nil {
			b.refuseCompiling(pos, "a user's aggregate")
		}
		group.Calls = append(group.Calls, subplan.AggregateCall{Func: call.Func, How: call.Use(), Inputs: call.Inputs(), Filter: call.Filter, Result: call.Result})
	}
	return group
}

func (b *Binder) compiledJoin(n *plan.Join, lateral bool, pos sqlerr.Pos) subplan.Node {
	left, right := n.Left, n.Right
	if n.Kind == plan.RightJoin {
		left, right = right, left
	} else if n.Kind != plan.InnerJoin && n.Kind != plan.LeftJoin {
		b.refuseCompiling(pos, "a FULL, SEMI or ANTI join")
	}
	join := &subplan.Join{
		Left: b.compiledNode(left, pos), Right: b.compiledNode(right, pos), Output: right.Columns(), Lateral: lateral, Outer: n.Kind != plan.InnerJoin,
	}
	if n.Cond != nil {
		join.Cond = b.compiled(n.Cond)
	}
	return join
}

// compiledLimit binds the LIMIT and the OFFSET of q, which may read the arguments and variables of the function.
func (b *Binder) compiledLimit(q *ast.Query, input plan.Node, s *scope) plan.Node {
	bound := func(count ast.Expr, clause string) expr.Expr {
		if count == nil {
			return nil
		}
		return b.compiled(b.exprs(s.outermost(), clause).bindAs(count, types.BigInt, clause))
	}
	pos := cmp.Or(q.Limit, q.Offset).Position()
	b.compiling.limits[pos] = subplan.Limit{Count: bound(q.Limit, "LIMIT"), Offset: bound(q.Offset, "OFFSET")}
	return &plan.Limit{Unary: plan.Over(input), Count: plan.NoLimit, Pos: pos}
}
