package builtin

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

type (
	integer interface{ int16 | int32 | int64 }
	float   interface{ float32 | float64 }
	number  interface{ integer | float }
)

// shortcut computes a whole batch in a loop that ignores NULLs and knows no
// errors. It returns nil if a row is in doubt, and then the general kernel decides.
type shortcut func(args []*vector.Vector, n int, result types.Type) *vector.Vector

// withShortcut makes each kernel of b first try an instance of the shortcut.
func (b body) withShortcut(newShortcut func() shortcut) body {
	newGeneral := b.kernel
	b.kernel = func(args []types.Type, result types.Type) Kernel {
		quick, general := newShortcut(), newGeneral(args, result)
		return func(env *Env, args []*vector.Vector, n int) (*vector.Vector, error) {
			if out := quick(args, n, result); out != nil {
				return out, nil
			}
			return general(env, args, n)
		}
	}
	return b
}

// unlessNulls makes the kernel of b that of a strict body, for batches in which only the first argument has NULLs.
// b must give NULL for those.
func (b body) unlessNulls(quick body) body {
	newGeneral := b.kernel
	b.kernel = func(args []types.Type, result types.Type) Kernel {
		strict, general := quick.kernel(args, result), newGeneral(args, result)
		return func(env *Env, args []*vector.Vector, n int) (*vector.Vector, error) {
			if vector.AllValid(n, args[1:]...) == nil {
				return strict(env, args, n)
			}
			return general(env, args, n)
		}
	}
	return b
}

// operand spreads a constant over a slice that it keeps from batch to batch,
// so that one loop without masks or bounds checks serves columns and constants.
type operand[T number] struct {
	constant types.Datum
	spread   []T
}

func (o *operand[T]) values(v *vector.Vector, n int) []T {
	values := vector.Values[T](v)
	if !v.IsConstant() {
		return values[:n]
	}
	if d := toDatum(values[0]); d != o.constant || len(o.spread) < n {
		o.constant, o.spread = d, slices.Repeat(values[:1], n)
	}
	return o.spread[:n]
}

// checked is the body of a binary operator that reports whether its result is
// right. all applies it to slices.
func checked[T number](op func(a, b T) (T, bool), all func(out, a, b []T) bool) body {
	return fn2(func(a, b T) (T, error) {
		r, ok := op(a, b)
		if !ok {
			return 0, arithmeticError(b, r)
		}
		return r, nil
	}).withShortcut(func() shortcut {
		var a, b operand[T]
		return func(args []*vector.Vector, n int, result types.Type) *vector.Vector {
			out := make([]T, n)
			if !all(out, a.values(args[0], n), b.values(args[1], n)) {
				return nil
			}
			return vector.Of(result, out, vector.AllValid(n, args...))
		}
	})
}

// ofDoubles is the body of a function f that is quick with some checks, which only a result that is zero or not finite can fail.
func ofDoubles(f func(float64) (float64, error), quick func(float64) float64) body {
	all := func(args []*vector.Vector, n int, result types.Type) *vector.Vector {
		out, valid := make([]float64, n), args[0].Validity()
		for i, x := range vector.Values[float64](args[0])[:n] {
			if valid.IsNull(i) {
				continue
			}
			if out[i] = quick(x); out[i] == 0 || out[i]*0 != 0 {
				if _, err := f(x); err != nil {
					return nil
				}
			}
		}
		return vector.Of(result, out, valid)
	}
	return fn1(f).withShortcut(func() shortcut { return all })
}

// typeOf returns the SQL number type that is held as T.
func typeOf[T number]() types.Type {
	switch any(T(0)).(type) {
	case int16:
		return types.SmallInt
	case int32:
		return types.Integer
	case int64:
		return types.BigInt
	case float32:
		return types.Real
	}
	return types.Double
}
