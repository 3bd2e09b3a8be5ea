package builtin

import (
	"errors"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
)

// The adapters turn a plain Go function into a body. The digit is its number of arguments.
//
//	pure2       func(a A, b B) R
//	fn2         func(a A, b B) (R, error)
//	env2        func(env *Env, a A, b B) (R, error)
//	append2     func(dst []byte, a A, b B) ([]byte, error)
//	appendEnv2  func(env *Env, dst []byte, a A, b B) ([]byte, error)
//	datums      func(env *Env, args []types.Datum) (types.Datum, error)
//
// All but datums are strict: a NULL argument gives NULL without a call. Those
// that take an Env make the function Stable. dst is empty scratch space.
// A string argument is valid only during the call, and a string result needs
// to be valid only until the next one.
//
// They are not to be inlined, since the compiler then inlines nothing into the copies of their closures.

// value is the Go type of one value of a layout.
type value interface {
	bool | int16 | int32 | int64 | float32 | float64 | string | numeric.Value | datetime.Interval
}

// errNull, returned as the error of any adapted function, makes its result NULL.
var errNull = errors.New("null result")

// body is the implementation of a function, apart from its name and SQL types.
type body struct {
	kernel     func(args []types.Type, result types.Type) Kernel
	row        func(args []types.Type) RowFunc
	volatility Volatility
}

func (b body) stable() body {
	b.volatility = Stable
	return b
}

// stateful calls build for each instance with the actual argument types, so
// that the body's closure can keep scratch space or a compiled pattern. The
// function is Immutable unless its definition says otherwise.
func stateful(build func(args []types.Type) body) body {
	return body{
		kernel: func(args []types.Type, result types.Type) Kernel { return build(args).kernel(args, result) },
		row:    func(args []types.Type) RowFunc { return build(args).row(args) },
	}
}

//go:noinline
func pure1[A, R value](f func(A) R) body {
	return strict(func(in *inputs) step[R] {
		a := next[A](in)
		return func(_ *Env, i int) (R, error) { return f(a.at(i)), nil }
	})
}

//go:noinline
func pure2[A, B, R value](f func(A, B) R) body {
	return strict(func(in *inputs) step[R] {
		a, b := next[A](in), next[B](in)
		return func(_ *Env, i int) (R, error) { return f(a.at(i), b.at(i)), nil }
	})
}

//go:noinline
func fn1[A, R value](f func(A) (R, error)) body {
	return strict(func(in *inputs) step[R] {
		a := next[A](in)
		return func(_ *Env, i int) (R, error) { return f(a.at(i)) }
	})
}

//go:noinline
func fn2[A, B, R value](f func(A, B) (R, error)) body {
	return strict(func(in *inputs) step[R] {
		a, b := next[A](in), next[B](in)
		return func(_ *Env, i int) (R, error) { return f(a.at(i), b.at(i)) }
	})
}

//go:noinline
func fn3[A, B, C, R value](f func(A, B, C) (R, error)) body {
	return strict(func(in *inputs) step[R] {
		a, b, c := next[A](in), next[B](in), next[C](in)
		return func(_ *Env, i int) (R, error) { return f(a.at(i), b.at(i), c.at(i)) }
	})
}

//go:noinline
func fn4[A, B, C, D, R value](f func(A, B, C, D) (R, error)) body {
	return strict(func(in *inputs) step[R] {
		a, b, c, d := next[A](in), next[B](in), next[C](in), next[D](in)
		return func(_ *Env, i int) (R, error) { return f(a.at(i), b.at(i), c.at(i), d.at(i)) }
	})
}

func env0[R value](f func(*Env) (R, error)) body {
	return strict(func(*inputs) step[R] {
		return func(env *Env, _ int) (R, error) { return f(env) }
	}).stable()
}

//go:noinline
func env1[A, R value](f func(*Env, A) (R, error)) body {
	return strict(func(in *inputs) step[R] {
		a := next[A](in)
		return func(env *Env, i int) (R, error) { return f(env, a.at(i)) }
	}).stable()
}

//go:noinline
func env2[A, B, R value](f func(*Env, A, B) (R, error)) body {
	return strict(func(in *inputs) step[R] {
		a, b := next[A](in), next[B](in)
		return func(env *Env, i int) (R, error) { return f(env, a.at(i), b.at(i)) }
	}).stable()
}

//go:noinline
func append1[A value](f func([]byte, A) ([]byte, error)) body {
	return strict(func(in *inputs) step[string] {
		s, a := &in.scratch, next[A](in)
		return func(_ *Env, i int) (string, error) { return s.keep(f(s.dst(), a.at(i))) }
	})
}

//go:noinline
func append2[A, B value](f func([]byte, A, B) ([]byte, error)) body {
	return strict(func(in *inputs) step[string] {
		s, a, b := &in.scratch, next[A](in), next[B](in)
		return func(_ *Env, i int) (string, error) { return s.keep(f(s.dst(), a.at(i), b.at(i))) }
	})
}

//go:noinline
func append3[A, B, C value](f func([]byte, A, B, C) ([]byte, error)) body {
	return strict(func(in *inputs) step[string] {
		s, a, b, c := &in.scratch, next[A](in), next[B](in), next[C](in)
		return func(_ *Env, i int) (string, error) { return s.keep(f(s.dst(), a.at(i), b.at(i), c.at(i))) }
	})
}

//go:noinline
func append4[A, B, C, D value](f func([]byte, A, B, C, D) ([]byte, error)) body {
	return strict(func(in *inputs) step[string] {
		s, a, b, c, d := &in.scratch, next[A](in), next[B](in), next[C](in), next[D](in)
		return func(_ *Env, i int) (string, error) { return s.keep(f(s.dst(), a.at(i), b.at(i), c.at(i), d.at(i))) }
	})
}

//go:noinline
func appendEnv2[A, B value](f func(*Env, []byte, A, B) ([]byte, error)) body {
	return strict(func(in *inputs) step[string] {
		s, a, b := &in.scratch, next[A](in), next[B](in)
		return func(env *Env, i int) (string, error) { return s.keep(f(env, s.dst(), a.at(i), b.at(i))) }
	}).stable()
}

// datums adapts a function of any number of arguments that deals with NULLs
// itself. The function is Immutable unless its definition says otherwise.
func datums(f RowFunc) body { return ofDatums(f, false) }

// strictDatums is datums for a function that gives NULL when any argument is NULL.
func strictDatums(f RowFunc) body { return ofDatums(f, true) }

func ofDatums(f RowFunc, isStrict bool) body {
	row := func(env *Env, args []types.Datum) (types.Datum, error) {
		for i := 0; isStrict && i < len(args); i++ {
			if args[i].Null {
				return types.Null, nil
			}
		}
		d, err := f(env, args)
		if err != nil {
			return types.Null, unlessNull(err)
		}
		return d, nil
	}
	return body{
		row:    func([]types.Type) RowFunc { return row },
		kernel: func(_ []types.Type, result types.Type) Kernel { return rowByRow(f, isStrict, result) },
	}
}

func unlessNull(err error) error {
	if errors.Is(err, errNull) {
		return nil
	}
	return err
}
