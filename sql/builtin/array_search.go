package builtin

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/internal/packed"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func defineArraySearches(r *registry) {
	array, element := types.AnyArray, types.AnyElement
	position := onNestedFirst(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		start := types.NewInt(math.MinInt32)
		if len(args) > 2 {
			start = args[2]
		}
		if start.Null && args[0].Bytes != "" {
			return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
		}
		for i, d := range codec.Parts(args[0].Bytes) {
			if index := int64(i + 1); index >= start.Int() && w.same(w.element(), d, args[1]) {
				return types.NewInt(index), nil
			}
		}
		return types.Null, nil
	})
	const positionDoc = "The first index of a value, which may be NULL, perhaps from a given index on."
	r.def("array_position", takes(array, element), types.Integer, position.withShortcut(identicalPositions), positionDoc)
	r.def("array_position", takes(array, element, types.Integer), types.Integer, position, positionDoc)
	r.def("array_positions", takes(array, element), types.ArrayOf(types.Integer), onNestedFirst(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		for i, d := range codec.Parts(args[0].Bytes) {
			if w.same(w.element(), d, args[1]) {
				w.add(types.Integer, types.NewInt(int64(i+1)))
			}
		}
		return w.result()
	}), "Every index of a value.")

	// finds gives whether any element of one argument is, or else is not, found in the other.
	finds := func(needles int, found bool) body {
		return onNested(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
			t, wanted := w.flatten(w.types[0], args[needles].Bytes)
			_, offered := w.flatten(w.types[0], args[1-needles].Bytes)
			w.clearSet()
			for _, d := range codec.Parts(offered) {
				w.insert(t, d)
			}
			for _, d := range codec.Parts(wanted) {
				if has := !d.Null && w.has(t, d); has == found {
					return types.NewBool(found), nil
				}
			}
			return types.NewBool(!found), nil
		})
	}
	two := takes(array, array)
	for _, name := range []string{"@>", "array_contains"} {
		r.def(name, two, types.Boolean, finds(1, false), "Whether each element of the second array is in the first.")
	}
	for _, name := range []string{"<@", "array_contained"} {
		r.def(name, two, types.Boolean, finds(0, false), "Whether each element of the first array is in the second.")
	}
	r.def("&&", two, types.Boolean, finds(0, true), "Whether the arrays have an element in common.")
	r.def("array_distinct", takes(array), array, onNested(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		w.clearSet()
		for _, d := range codec.Parts(args[0].Bytes) {
			if !w.has(w.element(), d) {
				w.insert(w.element(), d)
				w.add(w.element(), d)
			}
		}
		return w.result()
	}), "Removes each element that equals an earlier one.")
}

// identicalPositions is the shortcut of array_position, for elements that are equal only if their bytes are.
func identicalPositions() shortcut {
	var wanted vector.Strings
	return func(args []*vector.Vector, n int, result types.Type) *vector.Vector {
		if !args[0].Type().EqualMeansIdentical() {
			return nil
		}
		arrays, values, maskA, maskV := args[0].Strings(), args[1], args[0].Mask(), args[1].Mask()
		if values.IsConstant() {
			values = values.Repeat(1).Flat()
		}
		wanted = packed.Column(wanted, values)
		positions, found, valid := make([]int32, n), vector.NewBitmap(n), vector.AllValid(n, args[0])
		for i := range positions {
			rest, value := arrays.At(i&maskA), wanted.At(i&maskV)
			for position := int32(1); rest != "" && !valid.IsNull(i); position++ {
				size := packed.Size(rest)
				if rest[:size] == value {
					positions[i] = position
					found.Set(i)
					break
				}
				rest = rest[size:]
			}
		}
		return vector.Of(result, positions, vector.Validity(found))
	}
}

func (w *nestedWork) clearSet() {
	// Clearing costs as much as the most that a map has held.
	const largeSet = 256
	if w.set == nil || len(w.set) > largeSet {
		w.set = map[string]struct{}{}
	}
	clear(w.set)
	w.keys.Reset()
}

func (w *nestedWork) keyOf(t types.Type, d types.Datum, order codec.Order) []byte {
	w.key = codec.AppendKey(w.key[:0], t, d, order)
	return w.key
}

func (w *nestedWork) insert(t types.Type, d types.Datum) {
	w.keys.Add(w.keyOf(t, d, codec.Order{}))
	w.set[vector.View(w.keys.At(w.keys.Len()-1))] = struct{}{}
}

func (w *nestedWork) has(t types.Type, d types.Datum) bool {
	_, found := w.set[string(w.keyOf(t, d, codec.Order{}))]
	return found
}

func defineArrayOrders(r *registry) {
	array := types.AnyArray
	sorted := onNested(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		var order codec.Order
		if len(args) > 1 {
			order = codec.Order{Descending: args[1].Bool(), NullsFirst: args[len(args)-1].Bool()}
		}
		w.keys.Reset()
		w.parts = w.parts[:0]
		for _, d := range codec.Parts(args[0].Bytes) {
			w.keys.Add(w.keyOf(w.element(), d, order))
			w.parts = append(w.parts, d)
		}
		for _, i := range w.keys.Sorted() {
			w.add(w.element(), w.parts[i])
		}
		return w.result()
	})
	for args := takes(array); len(args) <= 3; args = append(slices.Clip(args), types.Boolean) {
		r.def("array_sort", args, array, sorted, "The elements in order. Two more arguments may say: descending, and NULLs first.")
	}
	extreme := func(direction int) body {
		return onNested(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
			best := types.Null
			for _, d := range codec.Parts(args[0].Bytes) {
				if best.Null || !d.Null && w.Compare(w.element(), d, best) == direction {
					best = d
				}
			}
			return best, nil
		})
	}
	r.def("array_min", takes(array), types.AnyElement, extreme(-1), "The least element that is not NULL.")
	r.def("array_max", takes(array), types.AnyElement, extreme(1), "The greatest element that is not NULL.")
}

func defineArraySums(r *registry) {
	for _, pair := range [][2]types.Type{
		{types.SmallInt, types.BigInt}, {types.Integer, types.BigInt}, {types.BigInt, types.Numeric}, {types.Numeric, types.Numeric},
		{types.Real, types.Real}, {types.Double, types.Double}, {types.Interval, types.Interval},
	} {
		r.def("array_sum", takes(types.ArrayOf(pair[0])), pair[1], stateful(func([]types.Type) body { return r.arraySum(pair[0], pair[1]) }),
			"The sum of the elements that are not NULL, in the type that sum gives.")
	}
}

func (r *registry) arraySum(element, total types.Type) body {
	cast, sums := r.casts[castKey{element.Kind, total.Kind}].fn, r.byName["+"]
	plus := sums[slices.IndexFunc(sums, func(f *Func) bool { return slices.Equal(f.Args, takes(total, total)) })]
	widen, add, pair := cast.NewRow(cast.Args), plus.NewRow(plus.Args), make([]types.Datum, 2)
	return strictDatums(func(env *Env, args []types.Datum) (_ types.Datum, err error) {
		sum := types.Null
		for _, d := range codec.Parts(args[0].Bytes) {
			if d.Null {
				continue
			}
			pair[0], pair[1] = sum, d
			if pair[1], err = widen(env, pair[1:]); err != nil || sum.Null {
				sum = pair[1]
			} else {
				sum, err = add(env, pair)
			}
			if err != nil {
				break
			}
		}
		return sum, err
	})
}
