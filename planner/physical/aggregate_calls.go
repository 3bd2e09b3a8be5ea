package physical

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
)

// accumulation chooses how to compute a call over in.
func (l *lowering) accumulation(call plan.AggregateCall, in stream) plan.Accumulation {
	a := plan.Accumulation{AggregateCall: call, How: call.Use()}
	a.How.Retractions, a.How.InOrder, a.How.Once = in.Retracts, isInOrder(in.Node), !l.live()
	if a.Hashed = call.Distinct && call.Func.TakesAnyOfEqual(a.How.Args); a.Hashed {
		a.How.Distinct = false
	}
	a.Method = call.Func.MethodFor(a.How)
	a.FromRows = a.Hashed || a.Method.Holistic && !a.Method.Packs
	for i, t := range a.Method.State {
		a.State = append(a.State, l.ids.New(fmt.Sprintf("%s_state%d", call.Func.Name, i+1), t))
	}
	return a
}

func (l *lowering) rowCount(in stream) plan.Accumulation {
	return l.accumulation(plan.AggregateCall{Func: aggregate.CountRows, Result: l.ids.New("rows", types.BigInt)}, in)
}

// isInOrder reports whether a physical node's rows come in one order at any number of workers.
func isInOrder(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Sort, *plan.Scan, *plan.Values, *plan.FunctionScan:
		return true
	case *plan.Exchange:
		return len(n.Keys) == 0 && isInOrder(n.Input)
	}
	inputs := node.Inputs()
	return len(inputs) == 1 && isInOrder(*inputs[0])
}

// partial is the first step of an aggregation in two. It computes the states of the calls
// that have small or packed ones. For the others it groups by their inputs too, and counts the rows.
type partial struct {
	calls   []plan.Accumulation
	carried []*expr.Column
	weight  *expr.Column
	// values is how many of carried are not filters.
	values int
}

// partialFor returns nil if some call must see each row as it is.
func (l *lowering) partialFor(calls []plan.Accumulation, keys []*expr.Column, in stream) *partial {
	p, known := &partial{}, expr.SetOf(keys...)
	for _, call := range calls {
		if !call.FromRows {
			p.calls = append(p.calls, call)
			continue
		}
		if call.Method.FollowsInput {
			return nil
		}
		for _, c := range call.Reads() {
			if !call.Hashed && !c.Typ.EqualMeansIdentical() {
				return nil
			}
			if !known[c.ID] {
				if known[c.ID], p.carried = true, append(p.carried, c); c != call.Filter {
					p.values++
				}
			}
		}
	}
	if len(p.calls) < len(calls) {
		i := slices.IndexFunc(p.calls, func(c plan.Accumulation) bool { return c.Func == aggregate.CountRows && c.Filter == nil })
		if i < 0 {
			i, p.calls = len(p.calls), append(p.calls, l.rowCount(in))
		}
		p.weight = p.calls[i].State[0]
	}
	return p
}

func (p *partial) grouping(in stream, keys []*expr.Column) plan.Grouping {
	return plan.Grouping{Unary: plan.Over(in.Node), Keys: slices.Concat(keys, p.carried), Calls: p.calls, ToStates: true}
}

// combine turns rows into states, which have taken in the rows' weights.
func (p *partial) combine(in stream, keys []*expr.Column) stream {
	out := in.then(&plan.Combine{Grouping: p.grouping(in, keys)})
	out.Retracts = false
	return out
}

// sharedDistinct returns the arguments of the DISTINCT calls, if all have the same ones and no other call keeps rows.
func sharedDistinct(calls []plan.Accumulation) (args []*expr.Column) {
	for _, call := range calls {
		switch {
		case !call.FromRows:
		case call.Method.Holistic || args != nil && !call.HasArgs(args):
			return nil
		default:
			args = call.Args
		}
	}
	return args
}

// splitByValue spreads the distinct values of an aggregation without keys over all
// tasks. No two tasks see one value, so final has only to add up their states.
func splitByValue(in stream, values []*expr.Column, final *plan.Accumulate) stream {
	in = exchange(in, values...)
	share := *final
	share.Input, share.ToStates = in.Node, true
	final.Calls, final.FromStates, final.Weight = slices.Clone(final.Calls), true, nil
	for i := range final.Calls {
		final.Calls[i].Hashed, final.Calls[i].FromRows = false, false
	}
	return in.then(&share)
}

// spellKeys adds a call for each key whose equal values may be written differently, as 1.0 and 1.00 are,
// since the row that began a group may be taken back. It returns the value to show for each such key.
func (l *lowering) spellKeys(keys []*expr.Column, calls []plan.AggregateCall) ([]plan.AggregateCall, map[expr.ColumnID]expr.Expr) {
	shown := map[expr.ColumnID]expr.Expr{}
	for _, key := range keys {
		if key.Typ == types.Numeric || key.Typ.Kind == types.KindInterval {
			call := plan.AggregateCall{Func: aggregate.AnyValue, Args: []*expr.Column{key}, Result: l.ids.New(key.Name, key.Typ)}
			calls, shown[key.ID] = append(slices.Clip(calls), call), call.Result
		}
	}
	return calls, shown
}
