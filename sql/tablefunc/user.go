package tablefunc

import (
	"context"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Calls runs a user's table function on a batch of arguments at a time.
type Calls interface {
	// Begin queues a call for each row.
	Begin(args vector.Batch)
	// Next is as for a Generator, but after it has returned false it goes on with the next call.
	Next(row []types.Datum) (bool, error)
}

// Opener starts the revision of a user's table function that a query has pinned.
type Opener func(expr.Signature) (Calls, error)

type openerKey struct{}

// WithOpener returns the context for an Env in which users' table functions can run.
func WithOpener(ctx context.Context, open Opener) context.Context {
	return context.WithValue(ctx, openerKey{}, open)
}

// OfUser returns a user's table function, with the columns that it declares.
func OfUser(user *expr.UserFunc) *Func {
	f := single(user.Signature.Name, user.Signature.Args, user.Result, "", func() Generator { return &queued{} })
	if f.User, f.TakesNulls = user, !user.Strict; user.Columns != nil {
		f.Columns = user.Columns
	}
	return f
}

// queued is the generator of a user's function, which has had its arguments from Prepare.
type queued struct{ Calls }

func (*queued) Start(*builtin.Env, []types.Datum) error { return nil }

// Prepare tells a generator of f the arguments of its next calls, so that a user's function can work on many at once.
// Each call that f does not skip must then be started, and read to its end.
func (f *Func) Prepare(g Generator, env *builtin.Env, args vector.Batch) (err error) {
	if f.User == nil {
		return nil
	}
	q := (*innermost(&g)).(*queued)
	if q.Calls == nil {
		open, ok := env.Context.Value(openerKey{}).(Opener)
		if !ok {
			return sqlerr.New(sqlerr.InternalError, "function %s was called outside a query", f.User.Signature)
		}
		if q.Calls, err = open(f.User.Signature); err != nil {
			return err
		}
	}
	if valid := vector.AllValid(args.Len, args.Columns...); valid != nil && !f.TakesNulls {
		args = args.Take(vector.Bitmap(valid).Indices(args.Len))
	}
	q.Begin(args)
	return nil
}

// innermost returns the place of the generator that a variant's generator reshapes.
func innermost(g *Generator) *Generator {
	switch outer := (*g).(type) {
	case *packing:
		return innermost(&outer.Generator)
	case *spreading:
		return innermost(&outer.Generator)
	}
	return g
}

// Replay returns a function with the columns of f, which is a user's, that gives the rows of an
// earlier call. Its argument is a BYTEA that has their values in turn, from codec.AppendValue.
func (f *Func) Replay() *Func {
	return &Func{Name: "rows", Args: []types.Type{types.Bytea}, Columns: f.Columns, From: f, Step: Replay, New: func() Generator {
		g := f.New()
		*innermost(&g) = &Replaying{}
		return g
	}}
}

// Replaying is the generator of Replay. Rest has the rows that it has yet to give.
type Replaying struct{ Rest string }

// Start implements Generator.
func (r *Replaying) Start(_ *builtin.Env, args []types.Datum) error {
	r.Rest = args[0].Bytes
	return nil
}

// Next implements Generator.
func (r *Replaying) Next(row []types.Datum) (bool, error) {
	if r.Rest == "" {
		return false, nil
	}
	for i := range row {
		row[i], r.Rest = codec.Next(r.Rest)
	}
	return true, nil
}
