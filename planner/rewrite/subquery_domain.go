package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// domain is the different values of the outer columns that a subplan reads. Joining it to the
// subplan's leaves, and keeping its values apart from there up, computes the subplan for all at once.
type domain struct {
	*correlation
	params []*expr.Column
	// rows has a column for each of params.
	rows *plan.Shared
	// guarded says that nothing may fail while the domain is empty.
	guarded bool
}

// overDomain returns right for every outer row under guard, and the conditions that pair the two.
func (c *correlation) overDomain(right plan.Node, guard *expr.Column) (plan.Node, []expr.Expr) {
	read := expr.ColumnSet{}
	plan.Walk(right, func(node plan.Node) {
		for _, e := range plan.ExprsOf(node) {
			read.Add(*e)
		}
	})
	d := &domain{correlation: c, guarded: guard != nil}
	for _, column := range c.input.Columns() {
		if !read[column.ID] || expr.IndexOf(d.params, column) >= 0 {
			continue
		}
		d.params = append(d.params, column)
		// The subplan could tell apart values that are equal, as 1.0 and 1.00 are.
		if asText, _, ok := builtin.Cast(column.Typ.Base(), types.Text); ok && !column.Typ.EqualMeansIdentical() {
			d.params = append(d.params, c.column(&expr.Call{Func: asText, Args: []expr.Expr{column}}, nil))
		}
	}
	if len(d.params) == 0 {
		d.params = []*expr.Column{guard}
	}
	if c.unsettled && !c.isHarmlessPlan(right) {
		c.settle()
	}

	columns := c.input.Columns()
	outer := &plan.Shared{Unary: plan.Over(c.input), Name: "outer rows", Once: true, Untimed: true}
	c.planned[outer] = true
	again := outer.Read(c.ids, columns)
	c.input = plan.Rename(again, again.Output, columns)

	scan := outer.Read(c.ids, columns)
	renamed := func(column *expr.Column) *expr.Column { return scan.Output[expr.IndexOf(columns, column)] }
	values := &plan.Aggregate{Unary: plan.Over(scan)}
	if guard != nil {
		values.Input = plan.Where(scan, renamed(guard))
	}
	for _, param := range d.params {
		values.Keys = append(values.Keys, renamed(param))
	}
	d.rows = &plan.Shared{Unary: plan.Over(values), Name: "outer values", Once: true}

	markPerValue(right, expr.SetOf(d.params...))
	right, params := d.push(right)
	conds := sameValues(d.params, params)
	for i, param := range params {
		// Only a plain equality lets the watermark free a join's state.
		if isNeverNull(right, param) {
			conds[i] = compare("=", d.params[i], param)
		}
	}
	return right, conds
}

// isNeverNull reports whether a filter that column has passed on its way to the output of node rejects a NULL in it.
func isNeverNull(node plan.Node, column *expr.Column) bool {
	switch n := node.(type) {
	case *plan.Filter:
		return rejectsNulls(n.Cond, expr.SetOf(column)) || isNeverNull(n.Input, column)
	case *plan.Project, *plan.Aggregate, *plan.Sort, *plan.TopN:
		return isNeverNull(*n.Inputs()[0], column)
	}
	return false
}

func (d *domain) read() *plan.SharedScan { return d.rows.Read(d.ids, d.rows.Columns()) }

func sameValues(a, b []*expr.Column) (terms []expr.Expr) {
	for i := range a {
		terms = append(terms, &expr.Not{Arg: compare("is distinct from", a[i], b[i])})
	}
	return terms
}

// push returns the rows of node for each value of the domain, and the columns that hold that value.
func (d *domain) push(node plan.Node) (plan.Node, []*expr.Column) {
	if !d.dependsOn(node) {
		values := d.read()
		return &plan.Join{Left: values, Right: d.gate(node)}, slices.Clone(values.Output)
	}
	switch n := node.(type) {
	case *plan.Join:
		return d.pushJoin(n)
	case *plan.Union:
		return d.pushUnion(n)
	case *plan.Limit:
		return d.push(limitAsTopN(n))
	case *plan.Values:
		return d.push(d.computeValues(n, d.outer.Meets))
	}

	var params []*expr.Column
	input := node.Inputs()[0]
	*input, params = d.push(*input)
	d.substitute(node, params)
	switch n := node.(type) {
	case *plan.Filter, *plan.Sort, *plan.Consolidate, *plan.Repeat, *plan.OneSuffices, *plan.Windows, *plan.Cumulate, *plan.ApplyFunctions:
	case *plan.Lateral:
		plan.Walk(n.Right, func(inner plan.Node) { d.substitute(inner, params) })
	case *plan.Project:
		n.Pass(params...)
	case plan.Partitioner:
		n.PartitionBy(params)
	case *plan.Aggregate:
		return d.pushAggregate(n, params)
	default:
		panic(sqlerr.Unsupported(d.pos, "a reference to an outer query from under this operation").WithDetail("The operation is: %s.", node))
	}
	return node, params
}

func (d *domain) dependsOn(node plan.Node) bool { return plan.AnyExpr(node, d.outer.Meets) }

func (d *domain) substitute(node plan.Node, params []*expr.Column) {
	values := map[expr.ColumnID]expr.Expr{}
	for i, param := range d.params {
		values[param.ID] = params[i]
	}
	for _, e := range plan.ExprsOf(node) {
		*e = expr.Substitute(*e, values)
	}
}

// gate returns node, which reads no outer column, such that what can fail in it gets no row while the domain has none.
func (d *domain) gate(node plan.Node) plan.Node {
	if !d.guarded || d.isHarmlessPlan(node) {
		return node
	}
	switch n := node.(type) {
	case *plan.SharedScan:
		if n.Of.Once {
			return n
		}
		return d.gate(n.Inline(d.ids))
	case *plan.Values:
		return d.gate(d.computeValues(n, d.isHarmful))
	}
	rewriteInputs(node, d.gate)
	if len(node.Inputs()) > 0 && !d.isHarmlessNode(node) {
		needed, _ := d.anyRow(d.read())
		input := node.Inputs()[0]
		*input = &plan.Join{Kind: plan.SemiJoin, Left: *input, Right: needed}
	}
	return node
}

func (d *domain) pushJoin(n *plan.Join) (plan.Node, []*expr.Column) {
	// A side needs the domain if it reads it, or if its rows are kept without a match.
	var params [2][]*expr.Column
	needs := [2]bool{d.dependsOn(n.Left) || n.Kind.Alone(0), d.dependsOn(n.Right) || n.Kind.Alone(1)}
	needs[0] = needs[0] || !needs[1] || !n.Kind.Pairs()
	for side, input := range n.Inputs() {
		if needs[side] {
			*input, params[side] = d.push(*input)
		} else {
			*input = d.gate(*input)
		}
	}
	own := params[0]
	if !needs[0] || n.Kind == plan.RightJoin {
		own = params[1]
	}
	d.substitute(n, own)
	if needs[0] && needs[1] {
		n.Cond = expr.And(append(sameValues(params[0], params[1]), expr.Conjuncts(n.Cond)...)...)
	}
	if n.Kind != plan.FullJoin {
		return n, own
	}
	project, merged := plan.Select(n, n.Columns()...), make([]*expr.Column, len(own))
	for i, c := range own {
		merged[i] = project.Add(d.ids, c.Name, &expr.Coalesce{Args: []expr.Expr{c, params[1][i]}, Typ: c.Typ})
	}
	return project, merged
}

func (d *domain) pushUnion(n *plan.Union) (plan.Node, []*expr.Column) {
	for b, branch := range n.Branches {
		pushed, params := d.push(branch)
		n.Branches[b], n.Sources[b] = pushed, append(n.Sources[b], params...)
	}
	params := plan.NewCopier(d.ids).Columns(d.params)
	n.Output = append(n.Output, params...)
	return n, params
}

// pushAggregate groups by the domain too. An aggregate without keys has a row even for a value that has no input.
func (d *domain) pushAggregate(n *plan.Aggregate, params []*expr.Column) (plan.Node, []*expr.Column) {
	always := len(n.Keys) == 0 && n != d.sparse
	if n.Keys = slices.Concat(n.Keys, params); !always {
		return n, params
	}
	values := d.read()
	project := plan.Select(&plan.Join{Kind: plan.LeftJoin, Left: values, Right: n, Cond: expr.And(sameValues(values.Output, params)...)}, values.Output...)
	for i, call := range n.Calls {
		n.Calls[i].Result = d.ids.New(call.Result.Name, call.Result.Typ)
		project.Assignments = append(project.Assignments, plan.Assignment{Column: call.Result, Expr: orOfNoRows(n.Calls[i])})
	}
	return &plan.Consolidate{Unary: plan.Over(project), Settled: slices.Clone(values.Output)}, slices.Clone(values.Output)
}

// valuesOfNoRows returns what stands for each result of n where an outer join has found no group.
func valuesOfNoRows(n *plan.Aggregate) map[expr.ColumnID]expr.Expr {
	values := map[expr.ColumnID]expr.Expr{}
	for _, call := range n.Calls {
		values[call.Result.ID] = orOfNoRows(call)
	}
	return values
}

// orOfNoRows returns the call's result, or in the place of a NULL its value for no rows, as 0 is that of a count.
func orOfNoRows(call plan.AggregateCall) expr.Expr {
	accumulator := call.Func.MethodFor(call.Use()).New()
	accumulator.Grow(1)
	empty, err := accumulator.Result([]int32{0})
	if err != nil {
		panic(sqlerr.From(err))
	}
	if empty.IsNull(0) {
		return call.Result
	}
	return &expr.Coalesce{Args: []expr.Expr{call.Result, &expr.Const{Value: empty.Datum(0), Typ: call.Result.Typ}}, Typ: call.Result.Typ}
}
