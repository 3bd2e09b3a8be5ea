package eval

import (
	"errors"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// compiler reports a fault by panicking with a *sqlerr.Error, which Compile recovers.
type compiler struct {
	*Context
	slots   map[expr.ColumnID]int
	width   int
	repeats repeats
}

func (c *compiler) compileAll(list []expr.Expr) []node {
	nodes := make([]node, len(list))
	for i, e := range list {
		nodes[i] = c.compile(e)
	}
	return nodes
}

func (c *compiler) compile(e expr.Expr) node {
	switch e := e.(type) {
	case *expr.Column:
		slot, ok := c.slots[e.ID]
		if !ok {
			panic(sqlerr.New(sqlerr.InternalError, "column %s is not in the operator's input", e.Name))
		}
		return func(f *frame) (*vector.Vector, error) { return f.column(slot), nil }
	case *expr.Const:
		value := vector.Constant(e.Typ, e.Value, 1)
		return func(f *frame) (*vector.Vector, error) { return value.Repeat(f.n), nil }
	case *expr.Call:
		return c.shared(e, c.call(e.Func.NewKernel(expr.TypesOf(e.Args)), e.Args, e.Pos))
	case *expr.UserCall:
		kernel, err := c.UserFunction(e.Func.Signature)
		if err != nil {
			panic(sqlerr.From(err))
		}
		return c.call(kernel, e.Args, e.Pos)
	case *expr.Not:
		return c.unary(e.Arg, not)
	case *expr.IsNull:
		return c.unary(e.Arg, isNull)
	case *expr.In:
		return c.unary(e.Arg, memberOf(e.Arg.Type(), e.Values))
	case *expr.Logic:
		return c.logic(e)
	case *expr.Case:
		return c.caseOf(e)
	case *expr.Coalesce:
		return c.coalesce(e)
	default:
		return c.let(e.(*expr.Let))
	}
}

func (c *compiler) call(kernel builtin.Kernel, args []expr.Expr, pos sqlerr.Pos) node {
	nodes, env := c.compileAll(args), c.Env
	return func(f *frame) (_ *vector.Vector, err error) {
		values := make([]*vector.Vector, len(nodes))
		for i, arg := range nodes {
			if values[i], err = arg(f); err != nil {
				return nil, err
			}
		}
		result, err := kernel(env, values, f.n)
		if failed, ok := errors.AsType[*vector.RowError](err); ok {
			return nil, &vector.RowError{Row: failed.Row, Err: sqlerr.From(failed.Err).At(pos)}
		} else if err != nil {
			return nil, sqlerr.From(err).At(pos)
		}
		return result, nil
	}
}

func (c *compiler) unary(arg expr.Expr, apply func(*vector.Vector) *vector.Vector) node {
	operand := c.compile(arg)
	return func(f *frame) (*vector.Vector, error) {
		v, err := operand(f)
		if err != nil {
			return nil, err
		}
		return apply(v.Flat()), nil
	}
}

func not(v *vector.Vector) *vector.Vector {
	return vector.OfBools(v.Len(), complement(v.Bools()), v.Validity())
}

func isNull(v *vector.Vector) *vector.Vector {
	if v.Validity() == nil {
		return vector.Constant(types.Boolean, types.NewBool(false), v.Len())
	}
	return vector.OfBools(v.Len(), complement(vector.Bitmap(v.Validity())), nil)
}

func complement(bits vector.Bitmap) vector.Bitmap {
	out := make(vector.Bitmap, len(bits))
	words := out.Words()
	for i, word := range bits.Words() {
		words[i] = ^word
	}
	return out
}

func memberOf(t types.Type, values []types.Datum) func(*vector.Vector) *vector.Vector {
	var set state.Index
	var keys codec.Encoded
	for _, value := range values {
		keys.Add(codec.AppendKey(nil, t, value, codec.Order{}))
	}
	set.Upsert(&keys, nil)
	return func(v *vector.Vector) *vector.Vector {
		keys.Reset()
		keys.AddKeys([]*vector.Vector{v}, nil, v.Len())
		found := vector.NewBitmap(v.Len())
		for row, slot := range set.Find(&keys) {
			if slot != state.Missing {
				found.Set(row)
			}
		}
		return vector.OfBools(v.Len(), found, v.Validity())
	}
}

func (c *compiler) let(e *expr.Let) node {
	value, slot := c.compile(e.Value), c.width
	c.width++
	outer := c.slots[e.Column.ID]
	c.slots[e.Column.ID] = slot
	body := c.compile(e.Body)
	c.slots[e.Column.ID] = outer
	return func(f *frame) (_ *vector.Vector, err error) {
		if f.columns[slot], err = value(f); err != nil {
			return nil, err
		}
		return body(f)
	}
}
