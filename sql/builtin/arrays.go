package builtin

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func defineArrays(r *registry) {
	defineArrayShapes(r)
	defineArrayEdits(r)
	defineArraySearches(r)
	defineArrayOrders(r)
	defineArraySums(r)
	defineArrayTexts(r)
}

// element returns the type of the elements of the first argument.
func (w *nestedWork) element() types.Type { return w.types[0].Elem() }

// flatten returns the innermost elements of an array of type t, which may be in w.spare.
func (w *nestedWork) flatten(t types.Type, array string) (types.Type, string) {
	for t = t.Elem(); t.Kind == types.KindArray; t = t.Elem() {
		start := len(w.spare)
		w.spare = appendInner(w.spare, array)
		array = vector.View(w.spare[start:])
	}
	return t, array
}

func appendInner(dst []byte, arrays string) []byte {
	for _, inner := range codec.Parts(arrays) {
		dst = append(dst, inner.Bytes...)
	}
	return dst
}

// lengths returns the length of an array, of its first element, and so on. An array without elements has none.
func lengths(dst []int, t types.Type, array string) []int {
	for ; t.Kind == types.KindArray; t = t.Elem() {
		if array == "" {
			return nil
		}
		dst, array = append(dst, codec.Count(array)), partAt(array, 0).Bytes
	}
	return dst
}

func defineArrayShapes(r *registry) {
	array, integer := types.AnyArray, types.Integer
	shape := func(f func(lengths []int, args []types.Datum) types.Datum) body {
		return stateful(func(declared []types.Type) body {
			var all []int
			return strictDatums(func(_ *Env, args []types.Datum) (types.Datum, error) {
				all = lengths(all[:0], declared[0], args[0].Bytes)
				if len(all) == 0 || len(args) > 1 && (args[1].Int() < 1 || args[1].Int() > int64(len(all))) {
					return types.Null, nil
				}
				return f(all, args), nil
			})
		})
	}
	length := shape(func(all []int, args []types.Datum) types.Datum { return types.NewInt(int64(all[args[1].Int()-1])) })
	r.def("array_length", takes(array), integer, pure1(func(a string) int32 { return int32(codec.Count(a)) }), "The number of elements.")
	r.def("array_length", takes(array, integer), integer, length, "The length of a dimension, or NULL if the array is empty.")
	r.def("array_upper", takes(array, integer), integer, length, "The last index of a dimension, or NULL if the array is empty.")
	r.def("array_lower", takes(array, integer), integer, shape(func([]int, []types.Datum) types.Datum { return types.NewInt(1) }),
		"The first index of a dimension, which is 1, or NULL if the array is empty.")
	r.def("array_ndims", takes(array), integer, shape(func(all []int, _ []types.Datum) types.Datum { return types.NewInt(int64(len(all))) }),
		"The number of dimensions, or NULL if the array is empty.")
	r.def("array_dims", takes(array), types.Text, shape(func(all []int, _ []types.Datum) types.Datum {
		var text []byte
		for _, n := range all {
			text = fmt.Appendf(text, "[1:%d]", n)
		}
		return types.NewString(vector.View(text))
	}), "The bounds of each dimension, as in `[1:2][1:3]`.")
	r.def("cardinality", takes(array), integer, onNested(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		_, all := w.flatten(w.types[0], args[0].Bytes)
		return types.NewInt(int64(codec.Count(all))), nil
	}), "The number of elements in all dimensions.")
	r.def("array_flatten", takes(types.ArrayOf(array)), array,
		append1(func(dst []byte, a string) ([]byte, error) { return appendInner(dst, a), nil }), "Joins the arrays in an array.")
	r.def("array_access", takes(array, integer), types.AnyElement, strictDatums(func(_ *Env, args []types.Datum) (types.Datum, error) {
		if args[1].Int() < 1 {
			return types.Null, nil
		}
		return partAt(args[0].Bytes, int(args[1].Int()-1)), nil
	}).withShortcut(constantSubscript), "`a[i]`: an element, counted from 1, or NULL if there is none.").total()
	r.def("array_range_access", takes(array, integer, integer), array,
		fn3(func(a string, first, last int32) (string, error) { return slice(a, int(first), int(last)), nil }),
		"`a[i:j]`: the elements from one index to another.").total()
	r.def("trim_array", takes(array, integer), array, fn2(func(a string, n int32) (string, error) {
		count := codec.Count(a)
		if n < 0 || int(n) > count {
			return "", sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", count)
		}
		return slice(a, 1, count-int(n)), nil
	}), "Removes the last n elements.")
}

func slice(array string, first, last int) string {
	before := max(first-1, 0)
	array = codec.Skip(array, before)
	return array[:len(array)-len(codec.Skip(array, last-before))]
}

func defineArrayEdits(r *registry) {
	array, element := types.AnyArray, types.AnyElement
	both := func(name string, args []types.Type, f nestedFunc, doc string) {
		r.def(name, args, array, onNestedOrNull(f), doc)
		r.def("||", args, array, onNestedOrNull(f), doc)
	}
	both("array_cat", takes(array, array), func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		if args[0].Null && args[1].Null {
			return types.Null, nil
		}
		w.out = append(append(w.out, bytesOf(args[0])...), bytesOf(args[1])...)
		return w.result()
	}, "Joins two arrays. A NULL array counts as empty, unless both are NULL.")
	both("array_append", takes(array, element), func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		w.out = append(w.out, bytesOf(args[0])...)
		w.add(w.types[1], args[1])
		return w.result()
	}, "Adds an element at the end.")
	both("array_prepend", takes(element, array), func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		w.add(w.types[0], args[0])
		w.out = append(w.out, bytesOf(args[1])...)
		return w.result()
	}, "Adds an element at the start.")

	r.def("array_fill", takes(element, types.ArrayOf(types.Integer)), array, onNestedOrNull(func(w *nestedWork, args []types.Datum) (_ types.Datum, err error) {
		switch length, rest := codec.Next(bytesOf(args[1])); {
		case args[1].Null || length.Null && args[1].Bytes != "":
			return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
		case rest != "":
			return types.Null, sqlerr.Unsupported(sqlerr.Pos{}, "array_fill of several dimensions that are not written as ARRAY[a, b]")
		case length.Int() < 0:
			return types.Null, sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed")
		default:
			w.spare = codec.AppendValue(w.spare, w.types[0], args[0])
			w.out, err = appendRepeated(w.out, vector.View(w.spare), int32(length.Int()))
			return types.NewString(vector.View(w.out)), err
		}
	}), "An array of copies of a value, with the length of each dimension, as in `array_fill(0, ARRAY[3, n])`.")

	replace := onNestedFirst(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		for _, d := range codec.Parts(args[0].Bytes) {
			if !w.same(w.element(), d, args[1]) {
				w.add(w.element(), d)
			} else if len(args) > 2 {
				w.add(w.element(), args[2])
			}
		}
		return w.result()
	})
	r.def("array_remove", takes(array, element), array, replace, "Removes each element that equals a value, which may be NULL.")
	r.def("array_replace", takes(array, element, element), array, replace, "Replaces each element that equals the first value by the second.")
	r.def("array_reverse", takes(array), array, append1(func(dst []byte, a string) ([]byte, error) {
		dst = slices.Grow(dst, len(a))[:len(a)]
		for a != "" {
			rest := codec.Skip(a, 1)
			copy(dst[len(rest):], a[:len(a)-len(rest)])
			a = rest
		}
		return dst, nil
	}), "The elements in reverse order.")
}
