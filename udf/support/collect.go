package support

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

const (
	// rowOverhead and groupOverhead are about what a row and a group take besides their values.
	rowOverhead   = 24
	groupOverhead = 96
	// An aggregate takes in its rows when it has this many, or this many bytes of them.
	pendingRows  = 1024
	pendingBytes = 1 << 20
)

// spool keeps rows, and gives them back in order.
type spool struct {
	*account
	order      []Order
	rows, keys codec.Encoded
	sorted     []int32
	read       int
	buffer     []byte
}

func (s *spool) reset() {
	s.rows.Reset()
	s.keys.Reset()
	s.sorted = nil
}

func (s *spool) add(row []types.Datum, of []types.Type) error {
	s.buffer = s.buffer[:0]
	for i, order := range s.order {
		s.buffer = codec.AppendKey(s.buffer, of[i], row[i], codec.Order(order))
	}
	key := len(s.buffer)
	for i, value := range row {
		s.buffer = codec.AppendValue(s.buffer, of[i], value)
	}
	if err := s.charge(len(s.buffer) + rowOverhead); err != nil {
		return err
	}
	s.keys.Add(s.buffer[:key])
	s.rows.Add(s.buffer[key:])
	return nil
}

func (s *spool) rewind() error {
	if s.read = 0; s.order != nil && s.sorted == nil {
		s.sorted = s.keys.Sorted()
	}
	return nil
}

func (s *spool) Next(row []types.Datum) (bool, error) {
	index := s.read
	if index == s.rows.Len() {
		return false, nil
	}
	if s.read++; s.sorted != nil {
		index = int(s.sorted[index])
	}
	rest := s.rows.At(index)
	for i := range row {
		row[i], rest = codec.ReadValue(rest)
	}
	return true, nil
}

// Groups describes an aggregation. It is given the keys, and then for each aggregate whether the
// row counts, the arguments and the sort keys. It gives the keys and each aggregate's result.
type Groups struct {
	Keys       int         `json:"keys"`
	Aggregates []Aggregate `json:"aggregates,omitempty"`
}

// Aggregate is a call of the built-in aggregate that has Signature.
type Aggregate struct {
	expr.Signature
	// Inputs are the types of the arguments and the sort keys.
	Inputs   []types.Type `json:"inputs,omitempty"`
	Order    []Order      `json:"order,omitempty"`
	Distinct bool         `json:"distinct,omitempty"`
	// Direct has the constant arguments, as codec.AppendValue writes them.
	Direct []byte `json:"direct,omitempty"`
}

type grouper struct {
	// keys has a row for each group.
	keys    spool
	width   int
	numbers map[string]int32
	key     []byte
	folds   []*fold
	results []*vector.Vector
}

// fold is one aggregate of a grouper.
type fold struct {
	inputs []types.Type
	// required is how many of the first inputs must not be NULL.
	required int
	method   aggregate.Method
	state    aggregate.Accumulator
	pending  codec.Encoded
	groups   []int32
}

func newGrouper(env *builtin.Env, memory *account, spec Spec) (collector, error) {
	g := &grouper{keys: spool{account: memory}, width: spec.Groups.Keys, numbers: map[string]int32{}}
	for i, a := range spec.Groups.Aggregates {
		f, err := overload(a.Signature, aggregate.Lookup(a.Name), func(f *aggregate.Func) []types.Type { return f.Args })
		if err != nil {
			return nil, err
		}
		call := aggregate.Call{
			Args: a.Inputs[:len(a.Inputs)-len(a.Order)], Result: spec.Columns[g.width+i], Distinct: a.Distinct,
			InOrder: true, Once: true, Zone: env.Zone, Env: env,
		}
		for _, order := range a.Order {
			call.OrderBy = append(call.OrderBy, codec.Order(order))
		}
		for _, value := range codec.Parts(string(a.Direct)) {
			call.Direct = append(call.Direct, value)
		}
		g.folds = append(g.folds, &fold{inputs: a.Inputs, required: len(call.Args) - f.Nullable, method: f.MethodFor(call)})
	}
	return g, nil
}

func (g *grouper) reset() {
	g.keys.reset()
	clear(g.numbers)
	for _, f := range g.folds {
		f.state, f.groups = f.method.New(), f.groups[:0]
		f.pending.Reset()
	}
}

// number returns that of the group with the given keys.
func (g *grouper) number(keys []types.Datum, of []types.Type) (int32, error) {
	if len(keys) == 0 && len(g.numbers) > 0 {
		return 0, nil
	}
	g.key = g.key[:0]
	for i, value := range keys {
		g.key = codec.AppendKey(g.key, of[i], value, codec.Order{})
	}
	if number, known := g.numbers[string(g.key)]; known {
		return number, nil
	}
	number := int32(len(g.numbers))
	g.numbers[string(g.key)] = number
	if err := g.keys.charge(len(g.key) + groupOverhead*(1+len(g.folds))); err != nil {
		return 0, err
	}
	return number, g.keys.add(keys, of)
}

func (g *grouper) add(row []types.Datum, of []types.Type) error {
	group, err := g.number(row[:g.width], of)
	if err != nil {
		return err
	}
	row = row[g.width:]
	for _, f := range g.folds {
		counts, values := row[0], row[1:][:len(f.inputs)]
		row = row[1+len(f.inputs):]
		if counts.Null || !counts.Bool() || slices.ContainsFunc(values[:f.required], func(d types.Datum) bool { return d.Null }) {
			continue
		}
		g.key = g.key[:0]
		for i, value := range values {
			g.key = codec.AppendValue(g.key, f.inputs[i], value)
		}
		if f.method.Holistic {
			if err := g.keys.charge(len(g.key) + rowOverhead); err != nil {
				return err
			}
		}
		f.pending.Add(g.key)
		if f.groups = append(f.groups, group); len(f.groups) == pendingRows || f.pending.Size() > pendingBytes {
			if err := f.flush(len(g.numbers)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fold) flush(groups int) error {
	f.state.Grow(groups)
	if len(f.groups) == 0 {
		return nil
	}
	err := f.state.Add(f.groups, codec.DecodeRows(f.inputs, len(f.groups), f.pending.At))
	f.groups = f.groups[:0]
	f.pending.Reset()
	return err
}

func (g *grouper) rewind() error {
	if g.width == 0 {
		if _, err := g.number(nil, nil); err != nil {
			return err
		}
	}
	g.results = g.results[:0]
	for _, f := range g.folds {
		if err := f.flush(len(g.numbers)); err != nil {
			return err
		}
		result, err := f.state.Result(vector.Range(0, len(g.numbers)))
		if err != nil {
			return err
		}
		g.results = append(g.results, result)
	}
	return g.keys.rewind()
}

func (g *grouper) Next(row []types.Datum) (bool, error) {
	group := g.keys.read
	more, err := g.keys.Next(row[:g.width])
	if more {
		for i, result := range g.results {
			row[g.width+i] = result.Datum(group)
		}
	}
	return more, err
}
