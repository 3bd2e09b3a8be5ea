package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// timeJoin returns the node of an ASOF join, or of a join whose right side has FOR SYSTEM_TIME AS OF. It reports false for any other.
func (b *Binder) timeJoin(j *ast.Join, left, right relation, cond expr.Expr) (plan.Node, bool) {
	at, kind := systemTime(j.Right), joinKinds[j.Kind]
	switch {
	case at == nil && !j.AsOf:
		return nil, false
	case at == nil:
		return b.asOfJoin(j, left, right, cond), true
	case j.AsOf || kind != plan.InnerJoin && kind != plan.LeftJoin:
		unsupported(at, "FOR SYSTEM_TIME AS OF in a join other than an inner or a left one")
	}
	time := b.exprs(&scope{columns: left.columns}, "FOR SYSTEM_TIME AS OF").bind(at)
	if value, _ := origin(left.node, time); isProcessingTime(value) {
		return &plan.TemporalJoin{Join: plan.Join{Kind: kind, Left: left.node, Right: right.node, Cond: cond}, Identity: left.outputs()}, true
	}
	return b.versionedJoin(j, left, right, cond, time), true
}

func systemTime(item ast.TableExpr) ast.Expr {
	switch item := item.(type) {
	case *ast.TableRef:
		return item.AsOf
	case *ast.DerivedTable:
		return item.AsOf
	}
	return nil
}

// isProcessingTime reports whether e is a call such as proctime() or now(), as any kind of timestamp.
func isProcessingTime(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	return ok && call.Type().IsTimestamp() && (len(call.Args) == 0 || plan.IsClock(call) || len(call.Args) == 1 && isProcessingTime(call.Args[0]))
}

// origin returns what e is computed as under node, through any number of new names, and whether it is a source's event time.
func origin(node plan.Node, e expr.Expr) (_ expr.Expr, isEventTime bool) {
	plan.Walk(node, func(node plan.Node) {
		var assignments []plan.Assignment
		switch n := node.(type) {
		case *plan.Project:
			assignments = n.Assignments
		case *plan.Scan:
			assignments, isEventTime = n.Computed, isEventTime || n.Watermark != nil && expr.Equal(n.Watermark.EventTime, e)
		case *plan.SharedScan:
			if i := slices.IndexFunc(n.Output, func(c *expr.Column) bool { return expr.Equal(c, e) }); i >= 0 {
				e, isEventTime = origin(n.Of, n.Sources[i])
			}
		}
		if i := slices.IndexFunc(assignments, func(a plan.Assignment) bool { return expr.Equal(a.Column, e) }); i >= 0 {
			e = assignments[i].Expr
		}
	})
	return e, isEventTime
}

// eventTime returns the column of r that carries a source's watermark, or nil.
func eventTime(r relation) *expr.Column {
	for _, c := range r.outputs() {
		if _, ok := origin(r.node, c); ok {
			return c
		}
	}
	return nil
}

// asOfParts is an AsOfJoin with the projections under it, and the terms of its condition that are not keys.
type asOfParts struct {
	node    *plan.AsOfJoin
	inputs  [2]*plan.Project
	columns [2]expr.ColumnSet
	rest    []expr.Expr
}

func (b *Binder) newAsOf(j *ast.Join, left, right relation, cond expr.Expr) *asOfParts {
	p := &asOfParts{node: &plan.AsOfJoin{KeyedJoin: plan.KeyedJoin{Kind: joinKinds[j.Kind]}, Pos: j.Position()}}
	for side, input := range []plan.Node{left.node, right.node} {
		p.inputs[side], p.columns[side] = plan.Select(input, input.Columns()...), expr.SetOf(input.Columns()...)
		p.node.Sides[side].Input = p.inputs[side]
	}
	for _, term := range expr.Conjuncts(cond) {
		if c, ok := p.compares(term); ok && c.Op == "=" {
			p.node.AddKey(&b.IDs, c, p.inputs)
		} else {
			p.rest = append(p.rest, term)
		}
	}
	return p
}

func (p *asOfParts) compares(term expr.Expr) (plan.Comparison, bool) {
	return plan.Compares(term, p.columns[0], p.columns[1])
}

func (p *asOfParts) orderBy(ids *plan.IDs, c plan.Comparison) {
	p.node.Strict = len(c.Op) == 1
	for side, value := range c.Values {
		p.node.Sides[side].Order = plan.Ordering{{Column: p.inputs[side].Provide(ids, "", value), Order: codec.Order{Descending: c.Op[0] == '<'}}}
	}
}

func (b *Binder) asOfJoin(j *ast.Join, left, right relation, cond expr.Expr) plan.Node {
	p := b.newAsOf(j, left, right, cond)
	// USING names the keys, and then the column of the inequality.
	if last := len(j.Using) - 1; last >= 0 {
		terms := expr.Conjuncts(cond)
		p = b.newAsOf(j, left, right, expr.And(terms[:last]...))
		p.rest = append(p.rest, b.operator(j.Using[last], ">=", expr.Children(terms[last])...))
	}
	if len(p.rest) == 1 {
		if c, ok := p.compares(p.rest[0]); ok {
			p.orderBy(&b.IDs, c)
			return p.node
		}
	}
	panic(errorAt(j, sqlerr.FeatureNotSupported, "the condition of an ASOF join must be one inequality between its two sides, and any equalities").
		WithHint("Test anything else in WHERE, or in a subquery on one side."))
}

// versionedJoin pairs each left row with the version of its key that was the latest at time. The rest of cond then judges that pair.
func (b *Binder) versionedJoin(j *ast.Join, left, right relation, cond, time expr.Expr) plan.Node {
	at, version := systemTime(j.Right), eventTime(right)
	if len(expr.SetOf(time)) == 0 {
		panic(errorAt(at, sqlerr.FeatureNotSupported, "FOR SYSTEM_TIME AS OF takes proctime(), or a time from the left side of the join"))
	}
	if version == nil {
		panic(errorAt(j.Right, sqlerr.FeatureNotSupported, "FOR SYSTEM_TIME AS OF an event time needs a right side with a watermark").
			WithHint("Declare WATERMARK FOR the time of each version, or use ASOF JOIN, or AS OF proctime()."))
	}
	cond, judging := versionsOf(j, &right, cond)
	p := b.newAsOf(j, left, right, cond)
	p.rest = append(p.rest, judging...)
	c, ok := p.compares(b.operator(at, ">=", time, version))
	if !ok {
		fail(at, sqlerr.DatatypeMismatch, "FOR SYSTEM_TIME AS OF needs a value of type %s", version.Typ)
	}
	p.orderBy(&b.IDs, c)
	if p.node.Versioned = true; p.node.Kind == plan.InnerJoin || len(p.rest) == 0 {
		return plan.Where(p.node, p.rest...)
	}
	return b.padUnless(p, right.node.Columns())
}

// padUnless returns the left join of p with NULL in its right columns wherever the rest of its condition is not met.
func (b *Binder) padUnless(p *asOfParts, padded []*expr.Column) plan.Node {
	// The join has the right columns under other names, as the query knows the padded ones by theirs.
	renamed, side := map[expr.ColumnID]expr.Expr{}, &p.node.Sides[1]
	for i, a := range p.inputs[1].Assignments {
		p.inputs[1].Assignments[i].Column = b.newColumn(a.Column.Name, a.Column.Typ)
		renamed[a.Column.ID] = p.inputs[1].Assignments[i].Column
	}
	for i, key := range side.Partition {
		side.Partition[i] = renamed[key.ID].(*expr.Column)
	}
	side.Order[0].Column = renamed[side.Order[0].Column.ID].(*expr.Column)

	judged := plan.Select(p.node, p.node.Columns()...)
	matched := &expr.Not{Arg: &expr.IsNull{Arg: side.Order[0].Column}}
	met := judged.Add(&b.IDs, "met", expr.And(matched, expr.Substitute(expr.And(p.rest...), renamed)))
	out := plan.Select(judged, p.inputs[0].Columns()...)
	for _, c := range padded {
		value := &expr.Case{Whens: []expr.When{{Cond: met, Result: renamed[c.ID]}}, Else: expr.Null(c.Typ), Typ: c.Typ}
		out.Assignments = append(out.Assignments, plan.Assignment{Column: c, Expr: value})
	}
	return out
}
