package physical

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
)

var emissions = [...]plan.Emission{ast.EmitOnce: plan.AtEnd, ast.EmitOnWindowClose: plan.OnClose, ast.EmitChanges: plan.OnChange}

func (l *lowering) aggregate(n *plan.Aggregate) stream {
	return l.aggregateSets(&plan.GroupingSets{Aggregate: *n})
}

// aggregation is one aggregation on its way to a physical plan.
type aggregation struct {
	*lowering
	sets  plan.Sets
	final *plan.Accumulate
	// hop, unless it is nil, is windows that the input does not have yet.
	hop *plan.Windows
	// partial is nil if final takes rows.
	partial *partial
}

// aggregateSets plans an aggregation as: drop late rows, repeat them for each grouping set, combine on
// the worker that has them, exchange by key, accumulate. Hopping windows are aggregated in panes
// first, so that each row is handled once and not once a window.
func (l *lowering) aggregateSets(n *plan.GroupingSets) stream {
	a := &aggregation{lowering: l, sets: n.Sets, hop: liftHop(n), final: &plan.Accumulate{Emit: emissions[l.emit], Totals: n.Totals()}}
	in, keys, calls := l.lowerWithBins(n.Input), slices.Concat(n.Keys, n.Output), n.Calls
	var shown map[expr.ColumnID]expr.Expr
	if in.Retracts {
		calls, shown = l.spellKeys(keys, calls)
	}
	in = a.chooseMethods(in, keys, calls)
	lags := a.chooseKeys(in, keys)
	if a.hop != nil {
		in = a.panes(in)
	} else {
		if a.final.Clock != nil {
			in = l.dropLate(in, *a.final.Clock, nil)
			maps.DeleteFunc(lags, func(key expr.ColumnID, _ int64) bool { _, judged := in.Lags[key]; return !judged })
		}
		in = a.route(in)
	}
	a.final.Input = in.Node

	out := stream{a.final, Traits{Retracts: a.final.Retracts(), Single: in.Single, Lags: lags}}
	if len(shown) == 0 {
		return out
	}
	project := plan.Select(out.Node, n.Columns()...)
	for _, value := range project.Exprs() {
		*value = expr.Substitute(*value, shown)
	}
	return l.project(out, project)
}

// chooseMethods settles the calls, and whether there is a partial step. Without one, it gives in its windows back.
func (a *aggregation) chooseMethods(in stream, keys []*expr.Column, calls []plan.AggregateCall) stream {
	final := a.final
	for _, call := range calls {
		final.Calls = append(final.Calls, a.accumulation(call, in))
	}
	if final.Counted = in.Retracts && len(keys) > 0; final.Counted {
		final.Calls = append(final.Calls, a.rowCount(in))
	}
	// Rows seldom repeat in several values at once, but panes pay even then.
	if p := a.partialFor(final.Calls, keys, in); p != nil && (p.values <= 1 || a.hop != nil) {
		a.partial, final.FromStates, final.Weight = p, true, p.weight
	} else if a.hop != nil {
		in, a.hop = a.windows(in, a.hop), nil
	}
	return in
}

// chooseKeys settles which keys decide the task, and which one closes the groups. It returns the lags of the output.
// A window does not decide the task, so that all of a key's panes and windows meet.
func (a *aggregation) chooseKeys(in stream, keys []*expr.Column) map[expr.ColumnID]int64 {
	final, traits := a.final, in.Traits
	if a.hop != nil {
		traits = a.windows(in, a.hop).Traits
	}
	final.Clock = closingClock(traits, keys)
	if final.Emit == plan.OnChange && final.Clock != nil && final.Clock.Lag == eventTimeLag {
		// Grouping by the event time itself asks for no window, so it must lose no row.
		final.Clock, traits.Lags = nil, nil
	}
	if final.Emit == plan.OnClose && final.Clock == nil {
		panic(a.errNoWindow())
	}
	var bounds []*expr.Column
	lags := map[expr.ColumnID]int64{}
	for _, key := range keys {
		clock := traits.clock(key)
		if clock == nil && !a.isHopBound(key) {
			final.Keys = append(final.Keys, key)
			continue
		}
		if bounds = append(bounds, key); clock != nil && (a.hop == nil || a.isHopBound(key)) {
			lags[key.ID] = clock.Lag
		}
	}
	final.Routed, final.Keys = len(final.Keys), append(final.Keys, bounds...)
	return lags
}

func (a *aggregation) isHopBound(c *expr.Column) bool {
	return a.hop != nil && (c.ID == a.hop.Start.ID || c.ID == a.hop.End.ID)
}

func (a *aggregation) expand(in stream) stream {
	if len(a.sets.Output) == 0 {
		return in
	}
	return in.then(&plan.Expand{Unary: plan.Over(in.Node), Sets: a.sets})
}

// combineSets repeats in for each grouping set, and takes the partial step if there is one.
// Where it can, it first combines by the keys of all sets together, so that states are repeated and not rows.
func (a *aggregation) combineSets(in stream, keys []*expr.Column) stream {
	switch {
	case a.partial == nil:
		return a.expand(in)
	case len(a.sets.Output) == 0 || in.Retracts: // a retraction must stay a row of its own
		return a.partial.combine(a.expand(in), keys)
	}
	varying, known := expr.SetOf(a.sets.Output...), expr.SetOf(a.partial.carried...)
	var finest []*expr.Column
	for _, key := range slices.Concat(keys, a.sets.Sources()) {
		if !varying[key.ID] && !known[key.ID] {
			known[key.ID], finest = true, append(finest, key)
		}
	}
	in = a.expand(a.partial.combine(in, finest))
	rolled := &plan.Combine{Grouping: a.partial.grouping(in, keys)}
	rolled.FromStates = true
	return in.then(rolled)
}

// route brings rows, or their states, to the tasks that have their groups.
func (a *aggregation) route(in stream) stream {
	final := a.final
	in = a.combineSets(in, final.Keys)
	if values := sharedDistinct(final.Calls); values != nil && len(final.Keys) == 0 && !a.live() {
		in = splitByValue(in, values, final)
	}
	return exchange(in, final.Keys[:final.Routed]...)
}

// panes returns the states of the groups, by way of the panes of the hopping windows.
func (a *aggregation) panes(in stream) stream {
	hop, final := a.hop, a.final
	pane := plan.Pane{Grid: hop.Grid, First: a.ids.New("first_window_end", hop.End.Typ), Last: a.ids.New("last_window_end", hop.End.Typ)}
	keys := append(slices.DeleteFunc(slices.Clone(final.Keys), a.isHopBound), pane.First, pane.Last)
	time := in.clock(hop.Time)

	in = in.then(&plan.Panes{Unary: plan.Over(in.Node), Pane: pane, Time: hop.Time})
	var clock *plan.Clock
	if final.Clock != nil {
		clock = &plan.Clock{Column: pane.First, Lag: time.Lag - eventTimeLag}
		in = a.dropLate(in, *clock, &pane)
	}
	in = exchange(a.combineSets(in, keys), keys[:final.Routed]...)
	if final.Emit != plan.OnChange {
		sum := &plan.Accumulate{Grouping: a.partial.grouping(in, keys), Emit: final.Emit, Routed: final.Routed, Clock: clock}
		sum.FromStates = true
		in = in.then(sum)
	}
	return in.then(&plan.Spread{Unary: plan.Over(in.Node), Pane: pane, Start: hop.Start, End: hop.End})
}

// liftHop takes the hopping windows that n groups by out of its input, and returns
// them, if nothing on the way, and no aggregate, looks at the windows' bounds.
func liftHop(n *plan.GroupingSets) *plan.Windows {
	var between []plan.Node
	place := &n.Input
	for isRowWise(*place) {
		between = append(between, *place)
		place = (*place).Inputs()[0]
	}
	hop, ok := (*place).(*plan.Windows)
	if !ok || hop.Tumbles() {
		return nil
	}
	bounds := expr.SetOf(hop.Start, hop.End)
	isBound := func(c *expr.Column) bool { return bounds[c.ID] }
	arguments := (&plan.GroupingSets{Aggregate: plan.Aggregate{Calls: n.Calls}, Sets: n.Sets}).Reads()
	if !slices.ContainsFunc(n.Keys, isBound) || slices.ContainsFunc(arguments, isBound) || slices.ContainsFunc(between, dependsOn(bounds)) {
		return nil
	}
	for _, node := range between {
		if p, ok := node.(*plan.Project); ok {
			p.Assignments = slices.DeleteFunc(p.Assignments, func(a plan.Assignment) bool { return isBound(a.Column) || a.Column.ID == hop.Time.ID })
			p.Pass(hop.Time)
		}
	}
	*place = hop.Input
	return hop
}

func isRowWise(node plan.Node) bool {
	switch node.(type) {
	case *plan.Filter, *plan.Project:
		return true
	}
	return false
}

// dependsOn returns a test of whether a Filter or a Project does more with columns than pass them through.
func dependsOn(columns expr.ColumnSet) func(plan.Node) bool {
	return func(node plan.Node) bool {
		if p, ok := node.(*plan.Project); ok {
			return slices.ContainsFunc(p.Assignments, func(a plan.Assignment) bool { return !a.PassesThrough() && columns.Meets(a.Expr) })
		}
		return columns.Meets(node.(*plan.Filter).Cond)
	}
}
