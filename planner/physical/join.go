package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// joining is a Join on its way to a HashJoin.
type joining struct {
	*lowering
	node    *plan.HashJoin
	inputs  [2]stream
	columns [2]expr.ColumnSet
	keys    []plan.Comparison
	// residual holds the other terms of the condition, in order.
	residual []expr.Expr
	// computed adds to each input the values that the join needs as columns.
	computed [2]*plan.Project
}

func (l *lowering) newJoining(n *plan.Join, isDimension [2]bool) *joining {
	j := &joining{lowering: l}
	for side, input := range n.Inputs() {
		j.columns[side] = expr.SetOf((*input).Columns()...)
		j.inputs[side] = l.lowerAs(*input, isDimension[side])
	}
	return j
}

// lowerAs lowers node. A dimension has no windows to close, so it is kept current whenever the query emits.
func (l *lowering) lowerAs(node plan.Node, isDimension bool) stream {
	if emit := l.emit; isDimension && l.live() {
		l.emit = ast.EmitChanges
		defer func() { l.emit = emit }()
	}
	return l.lower(node)
}

// join plans a join as: drop late rows if the watermark frees its state, compute the keys, exchange by them, pair.
func (l *lowering) join(n *plan.Join) stream {
	fixed := [2]bool{isFixed(n.Left), isFixed(n.Right)}
	output, terms := n.Columns(), expr.Conjuncts(n.Cond)
	j := l.newJoining(n, fixed)
	if out, ok := j.lookUpFixed(n, fixed); ok {
		return out
	}
	j.node = &plan.HashJoin{Kind: n.Kind, Output: output}
	j.chooseKeys(terms)
	after := j.takeUnrepeatable()
	lags := j.followWatermark(terms)
	if len(lags) == 0 && len(j.inputs[0].Lags)+len(j.inputs[1].Lags) > 0 {
		l.untied = "A join passes a watermark on only if its condition bounds the time of each side by that of the other. " +
			"To look rows up in a table, join it FOR SYSTEM_TIME AS OF proctime()."
	}

	for side, in := range j.inputs {
		j.computed[side] = plan.Select(in.Node, in.Columns()...)
	}
	for _, key := range j.keys {
		j.node.NullSafe = append(j.node.NullSafe, key.NullSafe)
		for side, column := range j.provide(key) {
			j.node.Sides[side].Keys = append(j.node.Sides[side].Keys, column)
		}
	}
	if j.node.Band == nil {
		j.chooseBand()
	}
	for side, in := range j.inputs {
		j.inputs[side] = l.project(in, j.computed[side])
	}
	j.keepExtremes()
	for side, in := range j.inputs {
		s := &j.node.Sides[side]
		s.Input, s.Retracts = in.exchanged(s.Keys), in.Retracts
	}
	j.node.Residual, j.node.Emit = expr.And(j.residual...), j.emission()
	j.node.Remembers = j.retracts() && slices.ContainsFunc(j.residual, isUnrepeatable)

	takesBackUnmatched := j.node.Emit == plan.OnChange && n.Kind != plan.InnerJoin && n.Kind != plan.SemiJoin
	retracts := j.retracts() || takesBackUnmatched
	out := stream{j.node, Traits{Retracts: retracts, Unsettled: retracts, Lags: lags, Single: len(j.keys) == 0}}
	if len(after) > 0 {
		return l.filterWithClock(out, expr.And(after...))
	}
	return out
}

func (j *joining) retracts() bool { return j.inputs[0].Retracts || j.inputs[1].Retracts }

func (j *joining) compares(term expr.Expr) (plan.Comparison, bool) {
	c, ok := plan.Compares(term, j.columns[0], j.columns[1])
	return c, ok && (!j.live() || !expr.AnyReadsClock(term))
}

func (j *joining) provide(c plan.Comparison) (columns [2]*expr.Column) {
	for side, value := range c.Values {
		columns[side] = j.computed[side].Provide(j.ids, "", value)
	}
	return columns
}

// chooseKeys divides terms into keys and the residual. A key is computed for every
// row, so an equality that is not tame is one only if the join would have no other.
func (j *joining) chooseKeys(terms []expr.Expr) {
	fallible := -1
	for _, term := range terms {
		c, ok := j.compares(term)
		equality := ok && c.Op == "="
		if equality && c.IsTame() {
			j.keys = append(j.keys, j.guarded(c, j.residual))
			continue
		}
		if equality && fallible < 0 {
			fallible = len(j.residual)
		}
		j.residual = append(j.residual, term)
	}
	if len(j.keys) > 0 || fallible < 0 {
		return
	}
	key, _ := j.compares(j.residual[fallible])
	j.keys = append(j.keys, j.guarded(key, j.residual[:fallible]))
	j.residual = slices.Delete(j.residual, fallible, fallible+1)
}

// guarded returns c with each value that can fail NULL for a row that the earlier terms on its own side reject.
func (j *joining) guarded(c plan.Comparison, earlier []expr.Expr) plan.Comparison {
	for side, value := range c.Values {
		guards := slices.DeleteFunc(slices.Clone(earlier), func(e expr.Expr) bool {
			return !j.columns[side].Covers(e) || plan.IsTame(value) && !plan.IsTame(e)
		})
		if len(guards) > 0 && !expr.IsTotal(value) {
			c.Values[side] = &expr.Case{Whens: []expr.When{{Cond: expr.And(guards...), Result: value}}, Else: expr.Null(value.Type()), Typ: value.Type()}
		}
	}
	return c
}

// takeUnrepeatable returns the end of an inner join's residual, from the first term that may judge a pair otherwise the
// next time, or fail on one that is only passing, or whose calls can overlap.
// That becomes a filter after the join. Any other join has to remember its verdicts.
func (j *joining) takeUnrepeatable() (after []expr.Expr) {
	followsClock := func(term expr.Expr) bool { return j.live() && expr.AnyReadsClock(term) }
	if j.node.Kind != plan.InnerJoin {
		if i := slices.IndexFunc(j.residual, followsClock); i >= 0 {
			panic(sqlerr.Unsupported(j.pos, "now() in the condition of a live outer, semi or anti join").
				WithHint("Compute %s in a subquery on one side of the join, or test it in WHERE.", expr.Format(j.residual[i])))
		}
		return nil
	}
	first := slices.IndexFunc(j.residual, func(term expr.Expr) bool {
		return j.retracts() && (isUnrepeatable(term) || !plan.IsTame(term)) || followsClock(term) || expr.IsAsync(term)
	})
	if first < 0 {
		return nil
	}
	terms := j.residual[first:]
	j.residual = slices.Clone(j.residual[:first])
	for _, term := range terms {
		if len(j.bandsOf(term)) > 0 || expr.IsTotal(term) && !isUnrepeatable(term) {
			j.residual = append(j.residual, term)
		} else {
			after = append(after, term)
		}
	}
	return after
}

func (j *joining) emission() plan.Emission {
	if !j.live() {
		return plan.AtEnd
	}
	for side, s := range j.node.Sides {
		if j.emit != ast.EmitOnWindowClose || s.Retracts || j.node.Kind.Alone(side) && s.Expiry == nil {
			return plan.OnChange
		}
	}
	return plan.OnClose
}
