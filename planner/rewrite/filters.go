package rewrite

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
)

// pushFilters returns node with conds applied to it, each as early as it can be.
func pushFilters(node plan.Node, conds []expr.Expr) plan.Node {
	var below []expr.Expr
	switch n := node.(type) {
	case *plan.Filter:
		return pushFilters(n.Input, append(termsOf(n.Cond), conds...))
	case *plan.Join:
		return plan.Where(n, pushThroughJoin(n, conds)...)
	case *plan.TemporalJoin:
		// Under the join, a condition on the clock would change when a row arrives.
		if n.Cond == nil || !expr.AnyReadsClock(n.Cond) {
			below, conds = split(conds, func(cond expr.Expr) bool { return !expr.AnyReadsClock(cond) })
			return plan.Where(n, append(pushThroughJoin(&n.Join, below), conds...)...)
		}
	case *plan.AsOfJoin:
		// A condition on the right would change which row is the nearest.
		left := expr.SetOf(n.Sides[0].Columns()...)
		below, conds = split(conds, func(cond expr.Expr) bool {
			return left.Covers(cond) && !expr.AnyReadsClock(cond) && (n.Kind == plan.LeftJoin || isHarmless(cond))
		})
		n.Sides[0].Input, n.Sides[1].Input = pushFilters(n.Sides[0].Input, below), pushFilters(n.Sides[1].Input, nil)
		return plan.Where(n, conds...)
	case *plan.Project:
		values, cheap := n.Values(), expr.ColumnSet{}
		for id, value := range values {
			cheap[id] = len(expr.Children(value)) == 0 && !expr.IsVolatile(value)
		}
		below, conds = split(conds, cheap.Covers)
		below = substitute(below, values)
	case *plan.Upsert:
		// Under it, a condition sees deleted keys too.
		below, conds = split(conds, func(cond expr.Expr) bool {
			return expr.SetOf(n.Key...).Covers(cond) && isHarmless(cond) && !expr.AnyReadsClock(cond) &&
				!slices.ContainsFunc(n.Key, func(c *expr.Column) bool { return !c.Typ.EqualMeansIdentical() })
		})
	case plan.Permeable:
		if permitted := n.Permits(); len(permitted) > 0 {
			below, conds = split(conds, expr.SetOf(permitted...).Covers)
		}
	case *plan.Union:
		for b, sources := range n.Sources {
			values := map[expr.ColumnID]expr.Expr{}
			for i, c := range n.Output {
				values[c.ID] = sources[i]
			}
			n.Branches[b] = pushFilters(n.Branches[b], substitute(conds, values))
		}
		return n
	}
	rewriteInputs(node, func(input plan.Node) plan.Node { return pushFilters(input, below) })
	return plan.Where(node, conds...)
}

// split divides conds into those that can move down and those that stay. One that
// may fail cannot overtake one that stays, as that may be what guards it.
func split(conds []expr.Expr, canMove func(expr.Expr) bool) (move, stay []expr.Expr) {
	for _, cond := range conds {
		if canMove(cond) && !expr.IsVolatile(cond) && (len(stay) == 0 || isHarmless(cond)) {
			move = append(move, cond)
		} else {
			stay = append(stay, cond)
		}
	}
	return move, stay
}

// isHarmless reports whether cond may see any row. LIKE fails only on a pattern that ends in its escape character.
func isHarmless(cond expr.Expr) bool {
	return expr.IsTotal(expr.Replace(cond, func(part expr.Expr) expr.Expr {
		if call, ok := part.(*expr.Call); ok && isLike(call) && len(call.Args) == 2 {
			if pattern, ok := call.Args[1].(*expr.Const); ok && !strings.HasSuffix(pattern.Value.Bytes, `\`) {
				return call.Args[0]
			}
		}
		return nil
	}))
}

func isLike(call *expr.Call) bool { return strings.Trim(call.Func.Name, "!*") == "~~" }

// termsOf returns the terms of a condition, with those that every branch of an OR has taken out of it.
func termsOf(cond expr.Expr) (terms []expr.Expr) {
	for _, term := range expr.Conjuncts(cond) {
		if or, ok := term.(*expr.Logic); ok {
			terms = append(terms, factor(or)...)
		} else if !expr.Equal(term, expr.Bool(true)) {
			terms = append(terms, term)
		}
	}
	return terms
}

func factor(or *expr.Logic) []expr.Expr {
	var common []expr.Expr
	for i, term := range expr.Conjuncts(or.Args[0]) {
		// A term that can fail is taken out only if it is the first that the OR evaluates.
		lacks := func(branch expr.Expr) bool { return !contains(expr.Conjuncts(branch), term) }
		if !slices.ContainsFunc(or.Args[1:], lacks) && !expr.IsVolatile(term) && (i == len(common) || isHarmless(term)) {
			common = append(common, term)
		}
	}
	if len(common) == 0 {
		return []expr.Expr{or}
	}
	rest := &expr.Logic{Or: true}
	for _, branch := range or.Args {
		own := slices.DeleteFunc(expr.Conjuncts(branch), func(term expr.Expr) bool { return contains(common, term) })
		if len(own) == 0 {
			return common
		}
		rest.Args = append(rest.Args, expr.And(own...))
	}
	return append(common, rest)
}

func contains(list []expr.Expr, e expr.Expr) bool {
	return slices.ContainsFunc(list, func(other expr.Expr) bool { return expr.Equal(other, e) })
}

func substitute(conds []expr.Expr, values map[expr.ColumnID]expr.Expr) []expr.Expr {
	out := make([]expr.Expr, len(conds))
	for i, cond := range conds {
		out[i] = expr.Substitute(cond, values)
	}
	return out
}
