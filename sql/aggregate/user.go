package aggregate

import (
	"context"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Run is rows that a user's aggregate takes into one state, in order. It retracts those whose weight is negative.
type Run struct {
	// State is what an earlier run gave, or empty for a new one.
	State string
	Rows  []int32
}

// Folder runs the revision of a user's aggregate that a query has pinned. It returns, for each run over
// rows of args, the result if finish is set and otherwise the state, as TEXT. A failure that is set aside gives NULL.
type Folder func(f expr.Signature, runs []Run, args vector.Batch, finish bool) (*vector.Vector, error)

type folderKey struct{}

// WithFolder returns the context for an Env in which users' aggregates can run.
func WithFolder(ctx context.Context, fold Folder) context.Context {
	return context.WithValue(ctx, folderKey{}, fold)
}

// OfUser returns a user's aggregate. Its code may depend on the order of the rows, so it takes them
// as they come only if that order is fixed and it can follow their changes. Otherwise it is recomputed from kept rows.
func OfUser(user *expr.UserFunc) *Func {
	f := &Func{Name: user.Signature.Name, Args: user.Signature.Args, Result: user.Result, OrderMatters: true, User: user}
	if !user.Strict {
		f.Nullable = len(f.Args)
	}
	f.method = func(c Call) Method {
		call := userCall{c, user.Signature}
		followed := c
		if followed.Retractions = c.Retractions && !user.Retracts; followed.takesRowsAsTheyCome() {
			// Holistic keeps the rows from being combined early, for which two states would have to merge.
			return Method{State: runningState, Holistic: true, FollowsInput: true, New: func() Accumulator { return &running{call: call} }}
		}
		return bagging{layout: sortedLayout(c, codec.Order{}), finishAll: call.recompute}.method(c)
	}
	return f
}

type userCall struct {
	Call
	signature expr.Signature
}

func (c *userCall) fold(runs []Run, args vector.Batch, finish bool) (*vector.Vector, error) {
	if c.Env == nil {
		// The planner asks what stands for a group that a subquery's join does not find. No code runs
		// yet, so the binder has put the result of no rows into the expression that reads this one.
		return vector.Constant(c.Result, types.Null, len(runs)), nil
	}
	fold, ok := c.Env.Context.Value(folderKey{}).(Folder)
	if !ok {
		return nil, sqlerr.New(sqlerr.InternalError, "aggregate %s was called outside a query", c.signature)
	}
	values, err := fold(c.signature, runs, args, finish)
	if err != nil {
		return nil, sqlerr.From(err).At(c.Pos)
	}
	return values, nil
}

// foldBytes is how many bytes of kept rows go into one fold, unless one group has more.
const foldBytes = 1 << 20

// recompute returns the results of groups from their kept rows.
func (c *userCall) recompute(kept bag, groups []int32) (*vector.Vector, error) {
	var parts []*vector.Vector
	var refs []vector.Ref
	var runs []Run
	var rows codec.Encoded
	size := 0
	for i, g := range groups {
		var run Run
		for row, count := range c.rowsOf(kept, g) {
			for range count {
				run.Rows = append(run.Rows, int32(rows.Len()))
			}
			if size += (len(row) + 1) * int(count); size > vector.MaxHeapBytes {
				return nil, vector.ErrTooLarge
			}
			rows.Add(row)
		}
		refs, runs = append(refs, vector.Ref{Source: int32(len(parts)), Row: int32(len(runs))}), append(runs, run)
		if size < foldBytes && i+1 < len(groups) {
			continue
		}
		results, err := c.fold(runs, codec.DecodeRows(c.Args, rows.Len(), rows.At), true)
		if err != nil {
			return nil, err
		}
		parts, runs, size = append(parts, results), runs[:0], 0
		rows.Reset()
	}
	return vector.Interleave(c.Result, parts, refs), nil
}
