package udf

import (
	"errors"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
)

// next returns the caller of what c's instances call.
func (c *Caller) next() *Caller {
	if c.callee == nil {
		c.callee = &Caller{pins: c.pins, env: c.env, rejected: c.rejected, depth: c.depth + 1, role: c.role}
	}
	return c.callee
}

// link implements guest.Host.Link.
func (c *Caller) link(signature expr.Signature) (builtin.RowFunc, error) {
	in, err := c.next().instance(signature)
	if err != nil {
		return nil, err
	}
	if in.caller.borrows(in.revision) {
		kernel := in.caller.borrowed(in.revision)
		return func(env *builtin.Env, args []types.Datum) (types.Datum, error) {
			return in.throughKernel(kernel, env, args)
		}, nil
	}
	return in.callRow, nil
}

func (in *instance) throughKernel(kernel builtin.Kernel, env *builtin.Env, args []types.Datum) (types.Datum, error) {
	if in.caller.depth > guest.MaxCallDepth {
		return types.Null, guest.ErrCallDepth
	}
	result, err := kernel(env, in.batchOf(args).Columns, 1)
	if err != nil {
		return types.Null, sqlerr.From(err)
	}
	return result.Datum(0), nil
}

// callRow is call for one row, which another function gives.
func (in *instance) callRow(env *builtin.Env, args []types.Datum) (types.Datum, error) {
	switch {
	case in.caller.depth > guest.MaxCallDepth:
		return types.Null, guest.ErrCallDepth
	case in.Strict && slices.ContainsFunc(args, func(arg types.Datum) bool { return arg.Null }):
		return types.Null, nil
	}
	if err := in.start(); err != nil {
		return types.Null, in.attribute(err)
	}
	direct, isDirect := in.guest.(guest.RowInstance)
	if !isDirect || in.Async != nil {
		return in.throughKernel(in.call, env, args)
	}
	began := time.Now()
	result, err := direct.CallRow(env.Context, args)
	if in.count(began, 1, err); err == nil {
		return result, nil
	}
	_, failed := errors.AsType[*guest.Failure](err)
	switch {
	case !failed:
		return types.Null, in.attribute(err)
	case !in.NullOnError:
		return types.Null, in.report(&vector.RowError{Err: err}, in.batchOf(args))
	}
	in.reject(&vector.RowError{Err: err}, in.batchOf(args))
	return types.Null, nil
}

func (in *instance) batchOf(args []types.Datum) vector.Batch {
	return vector.FromRows(types.OfFields(in.Args), [][]types.Datum{args})
}

// linkTable implements guest.Host.LinkTable.
func (c *Caller) linkTable(signature expr.Signature) (*tablefunc.Func, error) {
	rev, err := c.pins.revision(signature)
	if err != nil {
		return nil, err
	}
	f := tablefunc.OfUser(rev.registry.Describe(rev.Function))
	calls, err := c.next().table(signature)
	f.New = func() tablefunc.Generator { return linkedTable{Calls: calls, args: signature.Args, depth: c.depth + 1} }
	return f, err
}

// linkedTable is a table function that another function calls.
type linkedTable struct {
	tablefunc.Calls
	args  []types.Type
	depth int
}

func (t linkedTable) Start(env *builtin.Env, args []types.Datum) error {
	if t.depth > guest.MaxCallDepth {
		return guest.ErrCallDepth
	}
	own, isOwn := t.Calls.(*table)
	if isOwn && own.call < own.args.Len {
		own.ahead = 0 // the last call was left before its end, and so may this one be
	}
	if t.Begin(vector.FromRows(t.args, [][]types.Datum{args})); isOwn {
		own.ctx = env.Context
	}
	return nil
}
