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

func (b *Binder) setOperation(op *ast.SetOp, s *scope) relation {
	sides := [2]relation{b.query(op.Left, s), b.query(op.Right, s)}
	union := b.unionOf(op, sides)
	columns := slices.Clone(union.Output)
	var node plan.Node
	switch {
	case op.Op != "UNION":
		node = b.compareCounts(op, union)
	case op.All:
		node = flatten(union, false)
	default:
		node = distinct(flatten(union, true), columns)
	}
	return relationOf(node, columns).inAnyCase(sides[0].anyCase())
}

// unionOf returns the rows of both sides in their common types. Each branch is a Project.
func (b *Binder) unionOf(op *ast.SetOp, sides [2]relation) *plan.Union {
	if len(sides[0].columns) != len(sides[1].columns) {
		fail(op.Right, sqlerr.SyntaxError, "each %s query must have the same number of columns", op.Op)
	}
	branches := [2]*plan.Project{plan.Select(sides[0].node), plan.Select(sides[1].node)}
	union := &plan.Union{Branches: []plan.Node{branches[0], branches[1]}, Sources: make([][]*expr.Column, 2)}
	for col, first := range sides[0].columns {
		pair := []expr.Expr{first.column, sides[1].columns[col].column}
		for side := range sides {
			if literal := sides[side].columns[col].literal; literal != nil {
				pair[side] = literal
			}
		}
		union.Output = append(union.Output, b.newColumn(first.name, b.unify(op, pair, op.Op)))
		for side, branch := range branches {
			union.Sources[side] = append(union.Sources[side], branch.Add(&b.IDs, first.name, pair[side]))
		}
	}
	return union
}

// flatten puts the branches of a union in the place of a branch that is that union. If
// repeats are to be removed anyway, that may be a union that removes its own.
func flatten(union *plan.Union, ignoreRepeats bool) *plan.Union {
	flat := &plan.Union{Output: union.Output}
	for b, branch := range union.Branches {
		input := branch.(*plan.Project).Input
		if n, ok := input.(*plan.Aggregate); ok && ignoreRepeats && len(n.Calls) == 0 && slices.Equal(n.Keys, union.Sources[b]) {
			input = n.Input
		}
		if inner, ok := input.(*plan.Union); ok && slices.Equal(inner.Output, union.Sources[b]) {
			flat.Branches, flat.Sources = append(flat.Branches, inner.Branches...), append(flat.Sources, inner.Sources...)
		} else {
			flat.Branches, flat.Sources = append(flat.Branches, branch), append(flat.Sources, union.Sources[b])
		}
	}
	return flat
}

// compareCounts plans INTERSECT and EXCEPT, which depend only on how often each side has a row.
func (b *Binder) compareCounts(op *ast.SetOp, union *plan.Union) plan.Node {
	columns := slices.Clone(union.Output)
	counts := &plan.Aggregate{Unary: plan.Over(union), Keys: columns}
	for side, name := range []string{"left", "right"} {
		mark := b.newColumn(name, types.Boolean)
		union.Output = append(union.Output, mark)
		for i, branch := range union.Branches {
			union.Sources[i] = append(union.Sources[i], branch.(*plan.Project).Add(&b.IDs, name, expr.Bool(i == side)))
		}
		counts.Calls = append(counts.Calls, plan.AggregateCall{Func: aggregate.CountRows, Filter: mark, Result: b.newColumn(name+"_rows", types.BigInt)})
	}
	left, right, zero := counts.Calls[0].Result, counts.Calls[1].Result, &expr.Const{Value: types.NewInt(0), Typ: types.BigInt}

	keep, copies := b.operator(op, "=", right, zero), b.operator(op, "-", left, right)
	if op.Op == "INTERSECT" {
		keep = expr.And(b.operator(op, ">", left, zero), b.operator(op, ">", right, zero))
		copies = &expr.Case{Whens: []expr.When{{Cond: b.operator(op, "<", left, right), Result: left}}, Else: right, Typ: types.BigInt}
	} else if op.All {
		keep = b.operator(op, ">", left, right)
	}
	project := plan.Select(plan.Where(counts, keep), columns...)
	var rows plan.Node = project
	if op.All {
		rows = &plan.Repeat{Unary: plan.Over(project), Count: project.Add(&b.IDs, "copies", copies)}
	}
	// A change of a count takes back the row and adds it again.
	return &plan.Consolidate{Unary: plan.Over(rows), Settled: slices.Clone(columns)}
}

// distinct returns the different rows that the given columns of input have.
func distinct(input plan.Node, columns []*expr.Column) plan.Node {
	return plan.Distinct(input, columns...)
}
