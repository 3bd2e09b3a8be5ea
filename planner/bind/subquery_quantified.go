package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

var oppositeComparisons = map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

// quantifier is a comparison with ANY row of a subquery.
type quantifier struct {
	subqueryPlan
	rows *reusable
	op   string
	// negated asks for a row of which op is false.
	negated bool
	// operands are the left side, as the subquery sees it.
	operands []expr.Expr
}

// quantified restates ANY as "some comparison is true, or else NULL if some comparison is", and ALL
// as NOT ANY of the opposite. Each half can be had without comparing every pair of rows.
func (e *exprBinder) quantified(n *ast.Quantified) expr.Expr {
	fields := []ast.Expr{n.Left}
	if row, ok := n.Left.(*ast.Row); ok {
		fields = row.Fields
	}
	operands := e.bindAll(fields)
	s, rows := e.newSubplan(n, n.Query)
	q := &quantifier{subqueryPlan: s, rows: newReusable("subquery", rows), op: n.Op}
	opposite, isComparison := oppositeComparisons[n.Op]
	switch {
	case len(rows.columns) > len(operands):
		fail(n, sqlerr.SyntaxError, "subquery has too many columns")
	case len(rows.columns) < len(operands):
		fail(n, sqlerr.SyntaxError, "subquery has too few columns")
	case len(operands) > 1 && !isComparison:
		unsupported(n, "the operator "+n.Op+" between rows")
	case n.All && isComparison:
		q.op = opposite
	case n.All:
		q.negated = true
	}
	return negateIf(n.All, q.over(operands))
}

// over returns the result, for which each operand is evaluated once.
func (q *quantifier) over(operands []expr.Expr) expr.Expr {
	slot := len(q.operands)
	if slot < len(operands) {
		return once(slot, operands[slot], func(x expr.Expr) expr.Expr {
			q.operands = append(q.operands, q.outer.pass(x))
			return q.over(operands)
		})
	}
	match := q.someTrue()
	return once(slot, q.someNull(), func(unknown expr.Expr) expr.Expr {
		return or(match, expr.And(unknown, expr.Null(types.Boolean)))
	})
}

func or(terms ...expr.Expr) expr.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return &expr.Logic{Or: true, Args: terms}
}

func isTrue(e expr.Expr) expr.Expr {
	return &expr.Coalesce{Args: []expr.Expr{e, expr.Bool(false)}, Typ: types.Boolean}
}

// compare applies the operator to the operands and a row of the subquery.
func (q *quantifier) compare(row ...*expr.Column) expr.Expr {
	field := func(op string, i int) expr.Expr { return q.operator(q.at, op, q.operands[i], row[i]) }
	terms := make([]expr.Expr, len(row))
	for i := range terms {
		if terms[i] = field(q.op, i); terms[i].Type() != types.Boolean {
			fail(q.at, sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", terms[i].Type())
		}
	}
	switch q.op {
	case "=":
		return expr.And(terms...)
	case "<>":
		return or(terms...)
	}
	// The first pair of fields that are not equal decides.
	result := terms[len(terms)-1]
	for i := len(terms) - 2; i >= 0; i-- {
		result = &expr.Case{Whens: []expr.When{{Cond: field("=", i), Result: result}}, Else: terms[i], Typ: types.Boolean}
	}
	return negateIf(q.negated, result)
}

// extremes names the aggregates among whose results an operator finds a match if it finds any.
var extremes = map[string][]string{"<": {"max"}, "<=": {"max"}, ">": {"min"}, ">=": {"min"}, "<>": {"min", "max"}}

func (q *quantifier) someTrue() expr.Expr {
	rows := q.read(q.rows)
	row := rows.outputs()
	node := &plan.Aggregate{Unary: plan.Over(rows.node)}
	var tests []expr.Expr
	for _, name := range extremes[q.op] {
		if f := exactAggregate(name, row[0].Typ); f != nil && len(row) == 1 {
			tests = append(tests, q.compare(q.addCall(node, f, f.Result, row[0])))
		}
	}
	if len(tests) > 0 {
		return q.computed(node, isTrue(or(tests...)))
	}
	return q.deferred(plan.Where(rows.node, q.compare(row...)), nil)
}

func (q *quantifier) someNull() expr.Expr {
	var operandIsNull []expr.Expr
	for _, x := range q.operands {
		operandIsNull = append(operandIsNull, &expr.IsNull{Arg: q.settle(x)})
	}
	if len(q.operands) == 1 {
		return q.someNullValue(operandIsNull[0])
	}
	// Only the few rows that have a NULL, on either side, are compared with all of the other.
	among := func(having func([]*expr.Column) []expr.Expr) expr.Expr {
		rows := q.read(q.rows)
		return q.deferred(plan.Where(rows.node, or(having(rows.outputs())...), &expr.IsNull{Arg: q.compare(rows.outputs()...)}), nil)
	}
	return or(among(func([]*expr.Column) []expr.Expr { return operandIsNull }), among(func(row []*expr.Column) (tests []expr.Expr) {
		for _, c := range row {
			tests = append(tests, &expr.IsNull{Arg: c})
		}
		return tests
	}))
}

// someNullValue sums the subquery up as NULL if it is empty, and else as whether it has a NULL. Few changes alter that.
func (q *quantifier) someNullValue(operandIsNull expr.Expr) expr.Expr {
	rows := q.read(q.rows)
	flags := plan.Select(rows.node)
	flag := flags.Add(&q.IDs, "", q.coerce(q.at, &expr.IsNull{Arg: rows.columns[0].column}, types.Integer))
	node := &plan.Aggregate{Unary: plan.Over(flags)}
	highest := q.addCall(node, exactAggregate("max", types.Integer), types.Integer, flag)
	return q.computed(node, expr.And(&expr.Not{Arg: &expr.IsNull{Arg: highest}}, or(operandIsNull, q.coerce(q.at, highest, types.Boolean))))
}

// exactAggregate returns the overload that is declared for the type t, or nil.
func exactAggregate(name string, t types.Type) *aggregate.Func {
	overloads := aggregate.Lookup(name)
	if i := slices.IndexFunc(overloads, func(f *aggregate.Func) bool { return f.Args[0] == t.Base() }); i >= 0 {
		return overloads[i]
	}
	return nil
}
