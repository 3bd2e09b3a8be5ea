package udf

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
)

const (
	// maxStepsAhead bounds how far a table function runs ahead of its reader.
	maxStepsAhead = 1024
	// maxKeptBytes bounds the rows of one call that are kept for its retraction.
	maxKeptBytes = 64 << 20
)

var errTooManyKept = sqlerr.New(sqlerr.ProgramLimitExceeded, "one call gave more than 64 MB of rows, which must be kept if the function is async or its input row can be taken back")

// table implements tablefunc.Calls.
type table struct {
	*instance
	args vector.Batch
	// begun says that the guest has args, and call is the row of them whose turn it is.
	begun bool
	call  int

	// steps have been taken, and read up to at. failure, unless it is nil, comes after them.
	steps   guest.Steps
	at      int
	failure error
	// ahead starts small and doubles, so that a LIMIT does not wait for rows that it will not take.
	ahead int
	// cutShort says that the current call has failed, and has given its row of NULLs.
	cutShort bool
	// ctx is set if another function has made the call, and has its time limit.
	ctx context.Context
}

// table returns an instance of its own, since a call is suspended in it between batches.
func (c *Caller) table(signature expr.Signature) (tablefunc.Calls, error) {
	rev, err := c.pins.revision(signature)
	if err != nil {
		return nil, err
	}
	if rev.Async != nil && c.borrows(rev) {
		return &wholeCalls{kernel: c.borrowed(rev), env: c.env}, nil
	}
	return &table{instance: &instance{revision: rev, caller: c}}, nil
}

// wholeCalls implements tablefunc.Calls for an async function, whose rows are final only once an attempt has given them all.
type wholeCalls struct {
	kernel builtin.Kernel
	env    *builtin.Env
	args   vector.Batch
	// made counts the calls that have been made, and rows is what is left of the last, unless it is nil.
	made int
	rows *tablefunc.Replaying
}

func (w *wholeCalls) Begin(args vector.Batch) { w.args, w.made, w.rows = args, 0, nil }

func (w *wholeCalls) Next(row []types.Datum) (bool, error) {
	if w.rows == nil {
		w.made++
		all, err := w.kernel(w.env, w.args.Slice(w.made-1, w.made).Columns, 1)
		if err != nil {
			return false, err
		}
		w.rows = &tablefunc.Replaying{Rest: all.Datum(0).Bytes}
	}
	more, err := w.rows.Next(row)
	if !more {
		w.rows = nil
	}
	return more, err
}

func (t *table) Begin(args vector.Batch) {
	*t = table{instance: t.instance, args: args, ahead: t.ahead}
}

func (t *table) Next(row []types.Datum) (bool, error) {
	if t.cutShort {
		t.cutShort = false
		t.call++
		return false, nil
	}
	if t.at == len(t.steps.Ends) && t.failure == nil {
		if err := t.resume(); err != nil {
			return false, t.attribute(err)
		}
	}
	if t.at == len(t.steps.Ends) {
		return t.fail(row)
	}
	step := t.at
	if t.at++; t.steps.Ends[step] {
		t.call++
		return false, nil
	}
	for i, column := range t.steps.Columns {
		row[i] = column.Datum(step)
	}
	return true, nil
}

func (t *table) resume() error {
	if err := t.start(); err != nil {
		return err
	}
	running := t.guest.(guest.TableInstance)
	if !t.begun {
		running.Begin(t.args.Columns, t.args.Len)
	}
	t.begun, t.ahead = true, min(max(2*t.ahead, 1), maxStepsAhead)
	t.caller.beginCall(t.revision)
	began := time.Now()
	ctx, traced := t.startSpan(cmp.Or(t.ctx, t.caller.env.Context))
	steps, err := running.Resume(ctx, t.ahead)
	_, failed := errors.AsType[*guest.Failure](err)
	rows := 0
	for _, ends := range steps.Ends {
		if !ends {
			rows++
		}
	}
	t.count(began, rows, err)
	endSpan(traced, rows, err)
	if t.steps, t.at = steps, 0; failed {
		t.failure, err = err, nil
	}
	return err
}

// fail ends the current call with its error, or if it may, with a row of NULLs.
func (t *table) fail(row []types.Datum) (bool, error) {
	failed := &vector.RowError{Row: t.call, Err: t.failure}
	if !t.NullOnError {
		return false, t.report(failed, t.args)
	}
	t.reject(failed, t.args)
	t.failure, t.cutShort = nil, true
	for i := range row {
		row[i] = types.Null
	}
	return true, nil
}

// allRows is the kernel of a table function. It gives the rows of each call as one value, as tablefunc.Func.Replay reads them.
func (t *table) allRows(_ *builtin.Env, args []*vector.Vector, n int) (*vector.Vector, error) {
	all, outputs := flatten(args, n), definitionOf(&t.FunctionSpec, nil).Outputs()
	valid := t.accepted(all)
	if valid == nil {
		t.Begin(all)
	} else {
		t.Begin(all.Take(valid.Indices(n)))
	}
	row := make([]types.Datum, len(outputs))
	var kept []byte
	return vector.Generate(types.Bytea, n, func(i int) (types.Datum, error) {
		if valid != nil && !valid.Get(i) {
			return types.Null, nil
		}
		for kept = kept[:0]; len(kept) <= maxKeptBytes; {
			if more, err := t.Next(row); err != nil && t.failure != nil {
				return types.Null, &vector.RowError{Row: i, Err: err}
			} else if !more {
				return types.NewString(vector.View(kept)), err
			}
			for k, typ := range outputs {
				kept = codec.AppendValue(kept, typ, row[k])
			}
		}
		return types.Null, t.report(&vector.RowError{Row: t.call, Err: errTooManyKept}, t.args)
	})
}
