package udf

import (
	"errors"
	"time"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
)

// fold implements aggregate.Folder. No state stays in the instance, so a trap loses only that of the failing run.
func (c *Caller) fold(signature expr.Signature, runs []aggregate.Run, args vector.Batch, finish bool) (*vector.Vector, error) {
	in, err := c.instance(signature)
	if err != nil {
		return nil, err
	}
	t := types.Text
	if finish {
		t = in.Result
	}
	// Every run starts out as the NULL of the first part.
	parts, refs := []*vector.Vector{vector.Constant(t, types.Null, 1)}, make([]vector.Ref, len(runs))
	for next, offered := 0, len(runs); next < len(runs); {
		work, ends := layOut(runs[next:min(next+offered, len(runs))], args, finish)
		values, err := in.runFold(work)
		failed, isRowError := errors.AsType[*vector.RowError](err)
		if err != nil && !isRowError {
			return nil, in.attribute(err)
		}
		done := 0
		for ; done < len(ends) && int(ends[done]) < values.Len(); done++ {
			refs[next+done] = vector.Ref{Source: int32(len(parts)), Row: ends[done]}
		}
		if isRowError {
			if err := in.failFold(failed, work); err != nil {
				return nil, err
			}
			done++
		}
		// As for scalar calls, a failure must not cost a copy of all that is still to come.
		parts, next, offered = append(parts, values), next+done, 2*done+8
	}
	return vector.Interleave(t, parts, refs), nil
}

func (in *instance) ofNoRows(_ *builtin.Env, _ []*vector.Vector, n int) (*vector.Vector, error) {
	return in.caller.fold(in.Signature(), make([]aggregate.Run, n), vector.FromRows(types.OfFields(in.Args), nil), true)
}

// layOut returns the steps of runs, and the last step of each, which is one of its own.
func layOut(runs []aggregate.Run, args vector.Batch, finish bool) (work guest.Fold, ends []int32) {
	const noRow, ofArgs = 0, 1
	var rows []vector.Ref
	states := vector.NewBuilder(types.Text, len(runs)+args.Len)
	for _, run := range runs {
		first := len(rows)
		states.AppendDatum(types.Datum{Bytes: run.State, Null: run.State == ""})
		for _, row := range run.Rows {
			op := guest.Accumulate
			if args.Weights.At(int(row)) < 0 {
				op = guest.Retract
			}
			work.Ops, rows = append(work.Ops, op), append(rows, vector.Ref{Source: ofArgs, Row: row})
			states.AppendNull()
		}
		ends = append(ends, int32(len(rows)))
		work.Ops, rows = append(work.Ops, guest.End), append(rows, vector.Ref{Source: noRow})
		work.Ops[first] |= guest.Load
	}
	for _, arg := range args.Columns {
		work.Args = append(work.Args, vector.Interleave(arg.Type(), []*vector.Vector{vector.Constant(arg.Type(), types.Null, 1), arg}, rows))
	}
	work.States, work.Finish = states.Finish(), finish
	return work, ends
}

// runFold makes one call into the guest, and counts the rows that it takes.
func (in *instance) runFold(work guest.Fold) (*vector.Vector, error) {
	if err := in.start(); err != nil {
		return nil, err
	}
	in.caller.beginCall(in.revision)
	began, taken, rows := time.Now(), work.Ops, 0
	ctx, traced := in.startSpan(in.caller.env.Context)
	values, err := in.guest.(guest.AggregateInstance).Fold(ctx, work)
	failed, isRowError := errors.AsType[*vector.RowError](err)
	if isRowError {
		taken = taken[:failed.Row+1]
	}
	for _, op := range taken {
		if op&guest.End == 0 {
			rows++
		}
	}
	in.count(began, rows, err)
	endSpan(traced, rows, err)
	return values, err
}

// failFold returns the error of a failed step, or sets it aside if it may.
func (in *instance) failFold(failed *vector.RowError, work guest.Fold) error {
	var args vector.Batch
	if work.Ops[failed.Row]&guest.End == 0 {
		args.Columns = work.Args
	}
	if !in.NullOnError {
		return in.report(failed, args)
	}
	in.reject(failed, args)
	return nil
}
