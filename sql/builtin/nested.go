package builtin

import (
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/internal/packed"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// nestedWork is what one instance of a function of nested values keeps from row to row.
type nestedWork struct {
	env   *Env
	types []types.Type
	// out and spare are empty at the start of each call.
	out, spare []byte
	key        []byte
	parts      []types.Datum
	keys       codec.Encoded
	set        map[string]struct{}
	codec.Comparer
}

type nestedFunc func(w *nestedWork, args []types.Datum) (types.Datum, error)

// onNested adapts a function that gives NULL when any argument is NULL.
func onNested(f nestedFunc) body { return adaptNested(strictDatums, f) }

// onNestedOrNull adapts a function that deals with NULL arguments itself.
func onNestedOrNull(f nestedFunc) body { return adaptNested(datums, f) }

// onNestedFirst adapts a function that gives NULL when its first argument is NULL.
func onNestedFirst(f nestedFunc) body {
	return onNestedOrNull(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		if args[0].Null {
			return types.Null, nil
		}
		return f(w, args)
	})
}

func adaptNested(adapter func(RowFunc) body, f nestedFunc) body {
	return stateful(func(args []types.Type) body {
		w := &nestedWork{types: args}
		return adapter(func(env *Env, args []types.Datum) (types.Datum, error) {
			w.env, w.out, w.spare = env, w.out[:0], w.spare[:0]
			return f(w, args)
		})
	})
}

func (w *nestedWork) add(t types.Type, d types.Datum) { w.out = codec.AppendValue(w.out, t, d) }

func (w *nestedWork) result() (types.Datum, error) { return types.NewString(vector.View(w.out)), nil }

// same is IS NOT DISTINCT FROM.
func (w *nestedWork) same(t types.Type, a, b types.Datum) bool {
	return a == b || !t.EqualMeansIdentical() && w.Compare(t, a, b) == 0
}

// bytesOf returns the parts of a nested value. A NULL has none.
func bytesOf(d types.Datum) string {
	if d.Null {
		return ""
	}
	return d.Bytes
}

const syntaxFamily = "syntax"

// special makes a function that the binder asks for by its types, and that has no name to call it by.
func special(id, name string, args []types.Type, result types.Type, b body) *Func {
	return (&Func{Name: name, Args: args, Result: result, id: id, family: syntaxFamily}).implement(b)
}

// Construct returns the function that makes a value of the nested type t from its parts, a map's in any order.
func Construct(t types.Type) *Func {
	name := map[types.Kind]string{types.KindArray: "array", types.KindStruct: "row", types.KindMap: "map"}[t.Kind]
	f := special("make("+t.String()+")", name, takes(types.Unknown), t, onNestedOrNull(func(w *nestedWork, args []types.Datum) (types.Datum, error) {
		if t.Kind == types.KindMap {
			w.spare = codec.AppendParts(w.spare, t, args)
			return w.mapResult(t, false)
		}
		w.out = codec.AppendParts(w.out, t, args)
		return w.result()
	}).withShortcut(func() shortcut { return joinColumns }))
	f.Variadic = true
	return intern(f)
}

// joinColumns is the shortcut of the constructors of arrays and structs, which packs a column at a time.
func joinColumns(args []*vector.Vector, n int, result types.Type) *vector.Vector {
	if n == 1 || result.Kind == types.KindMap {
		return nil
	}
	// This leaves room for what packing adds.
	const mostBytes = vector.MaxHeapBytes / 16
	parts, size := vector.Parts{Columns: make([]*vector.Vector, len(args))}, 0
	for i, arg := range args {
		bytes := vector.Batch{Columns: args[i : i+1]}.Size()
		if arg.IsConstant() {
			bytes *= n
		}
		if size += bytes; size > mostBytes || arg.Type().Layout() != result.Part(i).Layout() {
			return nil
		}
		parts.Columns[i] = arg.Flat()
	}
	return vector.OfStrings(result, packed.Join(&parts, nil), nil)
}

// IsRow reports whether f is the constructor of a struct.
func (f *Func) IsRow() bool { return f.family == syntaxFamily && f.Name == "row" }

// Field returns the function that reads field i of a struct of type t.
func Field(t types.Type, i int) *Func {
	field := t.Fields()[i]
	if field.Type == types.Unknown {
		field.Type = types.Text
	}
	f := special("field "+strconv.Itoa(i)+"("+t.String()+")", "."+field.Name, takes(t), field.Type,
		strictDatums(func(_ *Env, args []types.Datum) (types.Datum, error) { return partAt(args[0].Bytes, i), nil }).withShortcut(func() shortcut {
			return func(args []*vector.Vector, _ int, result types.Type) *vector.Vector {
				return codec.PartsAt(args[0].Flat(), i, result)
			}
		}))
	f.Total = true
	return intern(f)
}

// constantSubscript is the shortcut of a[i].
func constantSubscript() shortcut {
	return func(args []*vector.Vector, _ int, result types.Type) *vector.Vector {
		if at := args[1].Datum(0); args[1].IsConstant() && !at.Null && at.Int() >= 1 {
			return codec.PartsAt(args[0].Flat(), int(at.Int()-1), result)
		}
		return nil
	}
}

func partAt(value string, i int) types.Datum {
	part, _ := codec.Next(codec.Skip(value, i))
	return part
}

// Quantify returns x op ANY (array), or x op ALL (array), for a boolean operator.
func Quantify(op *Func, all bool) *Func {
	word := "any"
	if all {
		word = "all"
	}
	b := stateful(func([]types.Type) body {
		test, pair := op.NewRow(op.Args), make([]types.Datum, 2)
		return datums(func(env *Env, args []types.Datum) (types.Datum, error) {
			if args[1].Null {
				return types.Null, nil
			}
			answer := types.NewBool(all)
			for _, element := range codec.Parts(args[1].Bytes) {
				pair[0], pair[1] = args[0], element
				switch holds, err := test(env, pair); {
				case err != nil || !holds.Null && holds.Bool() != all:
					return holds, err
				case holds.Null:
					answer = types.Null
				}
			}
			return answer, nil
		})
	})
	b.volatility = op.Volatility
	return intern(special(word+" "+op.id, op.Name+" "+word, takes(op.Args[0], types.ArrayOf(op.Args[1])), types.Boolean, b))
}

// defineNestedComparisons compares part by part, with NULL equal to itself and above all else.
func defineNestedComparisons(r *registry) {
	ordered := func(build func(ordering[string]) body) body {
		return stateful(func(args []types.Type) body {
			var c codec.Comparer
			return build(ordering[string]{compare: func(a, b string) int { return c.Compare(args[0], types.NewString(a), types.NewString(b)) }})
		})
	}
	one := takes(types.AnyNested)
	two := slices.Repeat(one, 2)
	for _, rel := range relations {
		r.def(rel.name, two, types.Boolean, ordered(func(o ordering[string]) body { return o.body(rel) }), rel.doc)
	}
	r.def("is distinct from", two, types.Boolean,
		distinct(ordered(func(o ordering[string]) body { return o.body(relation{negate: true}) })), distinctDoc)
	r.def("greatest", one, one[0], ordered(func(o ordering[string]) body { return o.extreme(1) }), greatestDoc).variadic()
	r.def("least", one, one[0], ordered(func(o ordering[string]) body { return o.extreme(-1) }), leastDoc).variadic()
}
