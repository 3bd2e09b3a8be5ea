package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// accumulators is the state of every call of a plan.Grouping, by slot.
type accumulators struct {
	calls    []*accumulator
	distinct []*distinctValues
	held     []*heldResults
	toStates bool
	weight   int // the column, or -1
}

type accumulator struct {
	aggregate.Accumulator
	inputs     []int // its arguments or its states
	required   []int // the arguments that must not be NULL
	filter     int   // or -1
	fromStates bool
	hashed     bool
	stateTypes []types.Type
	// result is the accumulator's Result, or that of its heldResults.
	result func([]state.Slot) (*vector.Vector, error)
}

func newAccumulators(g *plan.Grouping, env *builtin.Env) *accumulators {
	a := &accumulators{toStates: g.ToStates, weight: -1}
	if g.Weight != nil {
		a.weight = position(g.Input, g.Weight)
	}
	for _, call := range g.Calls {
		if env != nil {
			call.How.Zone, call.How.Env = env.Zone, env
		}
		c := &accumulator{
			Accumulator: call.Func.MethodFor(call.How).New(), filter: -1,
			fromStates: g.FromStates && !call.FromRows, hashed: call.Hashed, stateTypes: call.Method.State,
		}
		c.result = c.Result
		if a.calls = append(a.calls, c); c.fromStates {
			c.inputs = Positions(g.Input, call.State...)
			continue
		}
		c.inputs, c.required = Positions(g.Input, call.Inputs()...), Positions(g.Input, call.Required()...)
		if call.Filter != nil {
			c.filter = position(g.Input, call.Filter)
		}
		if call.Hashed {
			i := slices.IndexFunc(a.distinct, func(d *distinctValues) bool { return slices.Equal(d.args, c.inputs) })
			if i < 0 {
				values := &distinctValues{args: c.inputs, argTypes: call.How.Args, retracts: call.How.Retractions, index: newValueIndex(call.How.Args, len(g.Keys) == 0)}
				i, a.distinct = len(a.distinct), append(a.distinct, values)
			}
			a.distinct[i].calls = append(a.distinct[i].calls, c)
		}
	}
	return a
}

// holdResults makes the users' aggregates among the calls of g repeatable.
func (a *accumulators) holdResults(g *plan.Grouping) {
	for i, call := range g.Calls {
		if call.Func.User != nil {
			h := &heldResults{of: a.calls[i].Accumulator, result: call.Result.Typ}
			a.held, a.calls[i].result = append(a.held, h), h.results
		}
	}
}

func (a *accumulators) forgetResults(slots []state.Slot) {
	for _, h := range a.held {
		h.forget(slots)
	}
}

func (a *accumulators) grow(slots int) {
	for _, h := range a.held {
		h.grow(slots)
	}
	for _, c := range a.calls {
		c.Grow(slots)
	}
}

func (a *accumulators) size() (bytes int) {
	for _, h := range a.held {
		bytes += state.SizeOf(h.values) + h.bytes
	}
	for _, c := range a.calls {
		bytes += c.Size()
	}
	for _, d := range a.distinct {
		bytes += d.size()
	}
	return bytes
}

func (a *accumulators) clear(slots []state.Slot) {
	a.forgetResults(slots)
	for _, c := range a.calls {
		c.Clear(slots)
	}
	for _, d := range a.distinct {
		d.clear(slots)
	}
}

// add takes in row i of b at slots[i].
func (a *accumulators) add(slots []state.Slot, b vector.Batch) error {
	a.forgetResults(slots)
	if a.weight >= 0 {
		b.Weights = vector.Values[int64](b.Columns[a.weight])
	}
	for _, c := range a.calls {
		if err := c.add(slots, b); err != nil {
			return err
		}
	}
	for _, d := range a.distinct {
		if err := d.add(slots, b); err != nil {
			return err
		}
	}
	return nil
}

func (c *accumulator) add(slots []state.Slot, b vector.Batch) error {
	switch {
	case c.fromStates:
		return c.Merge(slots, b.Pick(c.inputs).Columns)
	case c.hashed:
		return nil
	}
	return c.addRows(slots, b)
}

func (c *accumulator) addRows(slots []state.Slot, b vector.Batch) error {
	counted := c.countedRows(b)
	if counted == nil {
		return c.Add(slots, b.Pick(c.inputs))
	}
	if masking, ok := c.Accumulator.(aggregate.Masking); ok && b.Weights == nil {
		masking.AddMasked(slots, b.Pick(c.inputs), counted)
		return nil
	}
	rows := counted.Indices(b.Len)
	return c.Add(vector.Gather(slots, rows), b.Pick(c.inputs).Keep(rows))
}

// countedRows returns the rows that pass the call's filter and have the arguments that it requires, or nil if that is all.
func (c *accumulator) countedRows(b vector.Batch) vector.Bitmap {
	valid := vector.AllValid(b.Len, b.Pick(c.required).Columns...)
	if c.filter >= 0 {
		return vector.OfBools(b.Len, b.Columns[c.filter].True(), valid).True()
	}
	return vector.Bitmap(valid)
}

// output returns the node's columns after its keys.
func (a *accumulators) output(slots []state.Slot) (columns []*vector.Vector, _ error) {
	for _, c := range a.calls {
		if a.toStates {
			columns = append(columns, c.State(slots)...)
			continue
		}
		result, err := c.result(slots)
		if err != nil {
			return nil, err
		}
		columns = append(columns, result)
	}
	return columns, nil
}

// savedWithGroup returns the calls whose states are not saved an item at a time.
func (a *accumulators) savedWithGroup() []*accumulator {
	return slices.DeleteFunc(slices.Clone(a.calls), (*accumulator).hasParts)
}

func (c *accumulator) hasParts() bool {
	_, itemized := c.Accumulator.(aggregate.Itemized)
	_, listed := c.Accumulator.(aggregate.Listed)
	return itemized || listed
}

func (a *accumulators) save(slots []state.Slot, out *codec.Encoded) {
	var columns []*vector.Vector
	for _, c := range a.savedWithGroup() {
		columns = append(columns, c.State(slots)...)
	}
	for _, h := range a.held {
		columns = append(columns, h.save(slots))
	}
	out.AddRows(columns, len(slots))
}

func (a *accumulators) load(slots []state.Slot, saved *codec.Encoded) error {
	var stateTypes []types.Type
	for _, c := range a.savedWithGroup() {
		stateTypes = append(stateTypes, c.stateTypes...)
	}
	for range a.held {
		stateTypes = append(stateTypes, types.Bytea)
	}
	columns, err := mergeStates(a.savedWithGroup(), slots, codec.DecodeRows(stateTypes, len(slots), saved.At).Columns)
	if err != nil {
		return err
	}
	for i, h := range a.held {
		h.load(slots, columns[i])
	}
	return nil
}

// mergeStates gives each call its states from the start of columns, and returns the rest.
func mergeStates(calls []*accumulator, slots []state.Slot, columns []*vector.Vector) ([]*vector.Vector, error) {
	for _, c := range calls {
		if err := c.Merge(slots, columns[:len(c.stateTypes)]); err != nil {
			return nil, err
		}
		columns = columns[len(c.stateTypes):]
	}
	return columns, nil
}

func newExpand(n *plan.Expand, next dataflow.Sink) dataflow.Sink {
	input := n.Input.Columns()
	return stateless{next, func(b vector.Batch) error {
		nulls := map[*expr.Const]*vector.Vector{}
		for _, set := range n.Values {
			keys := make([]*vector.Vector, len(set))
			for i, value := range set {
				switch value := value.(type) {
				case *expr.Column:
					keys[i] = b.Columns[expr.IndexOf(input, value)]
				case *expr.Const:
					if keys[i] = nulls[value]; keys[i] == nil {
						keys[i] = vector.Constant(value.Typ, value.Value, b.Len).Flat()
					}
					if value.Value.Null {
						nulls[value] = keys[i] // the sets that lack a key share its NULL
					}
				}
			}
			if err := next.Push(b.With(keys...)); err != nil {
				return err
			}
		}
		return nil
	}}
}
