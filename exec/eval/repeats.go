package eval

import (
	"hash/maphash"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/vector"
)

// repeats gives the calls that occur more than once a slot in the frame, which is the same for equal ones.
type repeats map[*expr.Call]int

// findRepeats looks for equal calls of immutable built-ins over the input's columns.
func (c *compiler) findRepeats(list []expr.Expr) {
	seed, seen := maphash.MakeSeed(), map[uint64]*expr.Call{}
	var visit func(e expr.Expr) (hash uint64, ok bool)
	visit = func(e expr.Expr) (hash uint64, ok bool) {
		if let, isLet := e.(*expr.Let); isLet {
			visit(let.Value) // in its body, a column may stand for something else
			return 0, false
		}
		ok = true
		for _, child := range expr.Children(e) {
			part, isPure := visit(child)
			hash, ok = maphash.Comparable(seed, [2]uint64{hash, part}), ok && isPure
		}
		switch e := e.(type) {
		case *expr.Column:
			_, isInput := c.slots[e.ID]
			return maphash.Comparable(seed, e.ID), isInput
		case *expr.Const:
			return maphash.Comparable(seed, e.Value), true
		case *expr.Call:
			hash, ok = hash^maphash.Comparable(seed, e.Func), ok && e.Func.Volatility == builtin.Immutable
			if first := seen[hash]; ok && first == nil {
				seen[hash] = e
			} else if ok && first.Type() == e.Type() && expr.Equal(first, e) {
				c.repeat(first, e)
			}
			return hash, ok
		}
		return hash, false
	}
	for _, e := range list {
		visit(e)
	}
}

func (c *compiler) repeat(first, again *expr.Call) {
	if c.repeats == nil {
		c.repeats = repeats{}
	}
	if _, ok := c.repeats[first]; !ok {
		c.repeats[first] = c.width
		c.width++
	}
	c.repeats[again] = c.repeats[first]
}

// shared makes a repeated call use the result of an equal one, if that has run on the frame or one that it is a part of.
// So no call sees a row that it would not have seen alone.
func (c *compiler) shared(e *expr.Call, compute node) node {
	slot, ok := c.repeats[e]
	if !ok {
		return compute
	}
	return func(f *frame) (_ *vector.Vector, err error) {
		for whole := f; whole != nil; whole = whole.parent {
			if whole.columns[slot] != nil {
				return f.column(slot), nil
			}
		}
		f.columns[slot], err = compute(f)
		return f.columns[slot], err
	}
}
