package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
)

func (l *lowering) temporalJoin(n *plan.TemporalJoin) stream {
	if !l.live() {
		return l.join(&n.Join)
	}
	return l.newJoining(&n.Join, [2]bool{1: true}).lookUp(n.Kind, n.Cond)
}

// isFixed reports whether node gives rows that are all there at the start, and have no event time.
func isFixed(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		source, knows := n.Source.(connector.Ending)
		return knows && source.Ends() && n.Watermark == nil
	case *loweredScan:
		return n.fixed
	}
	if len(node.Inputs()) == 0 {
		_, isValues := node.(*plan.Values)
		return isValues
	}
	return !slices.ContainsFunc(plan.ExprsOf(node), func(e *expr.Expr) bool { return expr.AnyReadsClock(*e) }) &&
		!slices.ContainsFunc(node.Inputs(), func(input *plan.Node) bool { return !isFixed(*input) })
}

// lookUpFixed plans the join of a stream in event time with fixed rows as a lookup.
// That gives the same rows, keeps none of the stream, and passes its watermark on.
func (j *joining) lookUpFixed(n *plan.Join, fixed [2]bool) (_ stream, ok bool) {
	side, kind := slices.Index(fixed[:], false), n.Kind
	if side < 0 || !fixed[1-side] || kind.Alone(1-side) || j.inputs[side].Retracts || len(j.inputs[side].Lags) == 0 || n.Cond != nil && expr.AnyReadsClock(n.Cond) {
		return stream{}, false
	}
	if side == 1 {
		slices.Reverse(j.inputs[:])
		slices.Reverse(j.columns[:])
	}
	if kind == plan.RightJoin {
		kind = plan.LeftJoin
	}
	return j.lookUp(kind, n.Cond), true
}

func (j *joining) lookUp(kind plan.JoinKind, cond expr.Expr) stream {
	for side, in := range j.inputs {
		j.computed[side] = plan.Select(in.Node, in.Columns()...)
	}
	preload(j.inputs[1].Node, map[*plan.Shared]bool{})
	j.chooseKeys(expr.Conjuncts(cond))
	var after []expr.Expr // calls overlap across batches only in a filter
	if first := slices.IndexFunc(j.residual, expr.IsAsync); first >= 0 && kind == plan.InnerJoin {
		j.residual, after = j.residual[:first], j.residual[first:]
	}
	node := &plan.LookupJoin{KeyedJoin: plan.KeyedJoin{Kind: kind}, Residual: expr.And(j.residual...)}
	for _, key := range j.keys {
		node.AddKey(j.ids, key, j.computed)
	}
	for side, in := range j.inputs {
		feed(&node.Sides[side], j.project(in, j.computed[side]), plan.OnChange)
	}
	out := j.inputs[0].then(node)
	if out.Single = len(j.keys) == 0; out.Retracts {
		node.Identity = slices.Clone(node.Sides[0].Columns())
	}
	if after != nil {
		return j.filter(out, expr.And(after...))
	}
	return out
}

// preload has the sources under node catch up before their first barrier.
func preload(node plan.Node, seen map[*plan.Shared]bool) {
	plan.Walk(node, func(node plan.Node) {
		switch n := node.(type) {
		case *plan.Scan:
			n.Preload = true
		case *plan.FunctionScan:
			n.Preload = true
		case *plan.SharedScan:
			if !seen[n.Of] {
				seen[n.Of] = true
				preload(n.Of, seen)
			}
		}
	})
}

// feed makes in the input of one side of a join.
func feed(side *plan.Partitioned, in stream, emit plan.Emission) {
	side.Input, side.Retracts, side.Emit = in.exchanged(side.Partition), in.Retracts, emit
}

func (l *lowering) asOfJoin(n *plan.AsOfJoin) stream {
	var inputs [2]stream
	var clocks [2]*plan.Clock
	for i, side := range n.Sides {
		if inputs[i] = l.lower(side.Input); !inputs[i].Retracts {
			clocks[i] = inputs[i].clock(side.Order[0].Column)
		}
	}
	if n.Versioned && inputs[1].Retracts {
		panic(sqlerr.Unsupported(n.Pos, "FOR SYSTEM_TIME AS OF an event time, on a right side whose rows change").
			WithHint("Read every version as a row of its own, from a source without a PRIMARY KEY or an APPEND ONLY table."))
	}
	n.Emit = emissions[l.emit]
	if n.Closes = clocks[0] != nil && clocks[1] != nil && (n.Emit == plan.OnClose || n.Versioned); !n.Closes && l.live() {
		n.Emit = plan.OnChange
	}
	out := stream{n, Traits{Retracts: n.Emit == plan.OnChange, Single: len(n.NullSafe) == 0}}
	if n.Closes {
		n.Lag = max(0, clocks[0].Lag, clocks[1].Lag)
		// A pair is final once the later of its two times has closed.
		later := clocks[0]
		if n.Forward() {
			later = clocks[1]
		}
		out.Lags = map[expr.ColumnID]int64{later.Column.ID: n.Lag}
	}
	for i, in := range inputs {
		if n.Closes {
			in = l.dropLate(in, *clocks[i], nil)
		}
		feed(&n.Sides[i], in, n.Emit)
	}
	return out
}
