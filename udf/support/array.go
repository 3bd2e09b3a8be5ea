package support

import (
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// maxElements is PostgreSQL's bound on an array.
const maxElements = 1<<27 - 1

var errShifted = sqlerr.Unsupported(sqlerr.Pos{}, "an array whose first subscript is not 1").
	WithHint("Start at 1. A variable of one dimension may start elsewhere, while only its elements and bounds are read.")

// array is an array whose elements can be read and replaced in constant time. A NULL array counts as empty.
type array struct {
	account
	list
	// shift is 1 less than the first subscript. Only an array of one dimension has any other than 0.
	shift  int
	buffer []byte
}

// list is one dimension of an array. Its elements are in the one of words, values and lists that suits their type.
type list struct {
	typ    types.Type
	nulls  []bool
	words  []uint64
	values []types.Datum
	lists  []list
}

func (l *Library) arrayFunc(name string, params []types.Type) builtin.RowFunc {
	on := func(f func(a *array, args []types.Datum) (types.Datum, error)) builtin.RowFunc {
		return func(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
			return f(at(&l.arrays, args[0]), args[1:])
		}
	}
	switch name {
	case ExpandFunc:
		return on(func(a *array, args []types.Datum) (types.Datum, error) {
			return types.Null, a.expand(&l.memory, params[1], args[0])
		})
	case PackFunc:
		return on(func(a *array, _ []types.Datum) (types.Datum, error) { return a.whole() })
	case LowerFunc, UpperFunc:
		isUpper := name == UpperFunc
		return on(func(a *array, dimension []types.Datum) (types.Datum, error) { return a.bound(dimension, isUpper), nil })
	case ElementFunc:
		return on(func(a *array, subscripts []types.Datum) (types.Datum, error) { return a.element(subscripts), nil })
	case LengthFunc:
		return on(func(a *array, args []types.Datum) (types.Datum, error) { return a.length(args), nil })
	case StoreFunc:
		return on(func(a *array, args []types.Datum) (types.Datum, error) { return types.Null, a.store(args[0], args[1:]) })
	case AppendFunc:
		return on(func(a *array, args []types.Datum) (types.Datum, error) {
			return types.Null, a.set(&a.list, len(a.nulls), args[0])
		})
	case ExtendFunc:
		return on(func(a *array, args []types.Datum) (types.Datum, error) { return types.Null, a.extend(&a.list, args[0]) })
	case EditFunc:
		a := new(array)
		return func(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
			err := a.expand(&l.memory, params[0], args[0])
			if err == nil {
				err = a.store(args[1], args[2:])
			}
			if a.reopen(&l.memory); err != nil {
				return types.Null, err
			}
			return a.whole()
		}
	}
	return nil
}

func (a *array) expand(memory *budget, t types.Type, value types.Datum) error {
	a.reopen(memory)
	a.list, a.shift = list{typ: t.Elem(), nulls: a.nulls[:0], words: a.words[:0]}, 0
	return a.extend(&a.list, value)
}

func (a *array) extend(l *list, array types.Datum) error {
	if array.Null {
		return nil
	}
	for _, value := range codec.Parts(array.Bytes) {
		if err := a.set(l, len(l.nulls), value); err != nil {
			return err
		}
	}
	return nil
}

func (l *list) holdsWords() bool {
	layout := l.typ.Layout()
	return layout != types.LayoutBytes && layout != types.LayoutNumeric && layout != types.LayoutInterval
}

// grow adds NULLs until l has the given length.
func (a *array) grow(l *list, length int) (err error) {
	added := length - len(l.nulls)
	switch {
	case length > maxElements:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", maxElements)
	case l.typ.Kind == types.KindArray:
		l.lists, err = lengthen(a, l.lists, added)
	case l.holdsWords():
		l.words, err = lengthen(a, l.words, added)
	default:
		l.values, err = lengthen(a, l.values, added)
	}
	for err == nil && len(l.nulls) < length {
		l.nulls = append(l.nulls, true)
	}
	return err
}

func lengthen[T any](a *array, cells []T, added int) ([]T, error) {
	const nullFlag = 1
	if err := a.charge(added * int(unsafe.Sizeof(*new(T))+nullFlag)); err != nil {
		return cells, err
	}
	return append(cells, make([]T, added)...), nil
}

// set replaces element i, counted from 0, which may be past the end.
func (a *array) set(l *list, i int, value types.Datum) error {
	if i >= len(l.nulls) {
		if err := a.grow(l, i+1); err != nil {
			return err
		}
	}
	switch l.nulls[i] = value.Null; {
	case l.holdsWords():
		l.words[i] = value.Lo
	case l.typ.Kind == types.KindArray:
		if err := a.charge(-l.lists[i].size()); err != nil {
			return err
		}
		l.lists[i] = list{typ: l.typ.Elem()}
		return a.extend(&l.lists[i], value)
	default:
		value = owned(value)
		added := len(value.Bytes) - len(l.values[i].Bytes)
		l.values[i] = value
		return a.charge(added)
	}
	return nil
}

// size returns what l's elements have been charged.
func (l *list) size() int {
	size := len(l.nulls) + len(l.words)*int(unsafe.Sizeof(uint64(0)))
	for _, value := range l.values {
		size += int(unsafe.Sizeof(value)) + len(value.Bytes)
	}
	for i := range l.lists {
		size += int(unsafe.Sizeof(*l)) + l.lists[i].size()
	}
	return size
}

func (a *array) store(value types.Datum, subscripts []types.Datum) error {
	if slices.ContainsFunc(subscripts, func(d types.Datum) bool { return d.Null }) {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "array subscript in assignment must not be null")
	}
	if a.typ.Kind != types.KindArray {
		return a.storeAnywhere(value, int(subscripts[0].Int()))
	}
	// As in PostgreSQL, only an array of one dimension grows, and an empty one.
	mayGrow := len(subscripts) == 1 || len(a.nulls) == 0
	l := &a.list
	for _, subscript := range subscripts {
		switch index, count := int(subscript.Int()), len(l.nulls); {
		case !mayGrow && (index < 1 || index > count):
			return sqlerr.New(sqlerr.ArraySubscriptError, "array subscript out of range")
		case index < 1, count == 0 && index > 1:
			return errShifted
		case index <= len(l.lists):
			l = &l.lists[index-1]
		}
	}
	last := len(subscripts) - 1
	l = &a.list
	for _, subscript := range subscripts[:last] {
		if len(l.nulls) == 0 {
			if err := a.set(l, 0, types.Datum{}); err != nil {
				return err
			}
		}
		l = &l.lists[subscript.Int()-1]
	}
	return a.set(l, int(subscripts[last].Int()-1), value)
}

// storeAnywhere is store for an array of one dimension, which grows at either end.
func (a *array) storeAnywhere(value types.Datum, subscript int) error {
	count := len(a.nulls)
	if count == 0 {
		a.shift = subscript - 1
	}
	if before := a.shift + 1 - subscript; before > 0 {
		if err := a.grow(&a.list, count+before); err != nil {
			return err
		}
		a.shift -= before
		moveUp(a.nulls, before, true)
		moveUp(a.words, before, 0)
		moveUp(a.values, before, types.Datum{})
	}
	return a.set(&a.list, subscript-1-a.shift, value)
}

func moveUp[T any](cells []T, by int, vacant T) {
	if len(cells) > 0 {
		copy(cells[by:], cells)
		for i := range by {
			cells[i] = vacant
		}
	}
}

func (a *array) bound(dimension []types.Datum, isUpper bool) types.Datum {
	switch length := a.length(dimension); {
	case length.Null:
		return length
	case isUpper:
		return types.NewInt(int64(a.shift) + length.Int())
	}
	return types.NewInt(int64(a.shift) + 1)
}

func (a *array) whole() (types.Datum, error) {
	if a.shift != 0 && len(a.nulls) > 0 {
		return types.Null, errShifted
	}
	return a.packed(&a.list), nil
}

func (a *array) element(subscripts []types.Datum) types.Datum {
	l := &a.list
	for _, subscript := range subscripts {
		i := int(subscript.Int()) - 1 - a.shift
		if subscript.Null || i < 0 || i >= len(l.nulls) || l.nulls[i] {
			return types.Null
		}
		if l.lists == nil {
			return l.scalar(i)
		}
		l = &l.lists[i]
	}
	return a.packed(l)
}

func (a *array) length(dimension []types.Datum) types.Datum {
	if len(dimension) == 0 {
		return types.NewInt(int64(len(a.nulls)))
	}
	length := types.Null
	for l, level := &a.list, int64(1); len(l.nulls) > 0; l, level = &l.lists[0], level+1 {
		if !dimension[0].Null && dimension[0].Int() == level {
			length = types.NewInt(int64(len(l.nulls)))
		}
		if l.lists == nil {
			return length
		}
	}
	return types.Null // an array without elements has no dimensions
}

func (l *list) scalar(i int) types.Datum {
	if l.values != nil {
		return l.values[i]
	}
	return types.Datum{Lo: l.words[i]}
}

// packed returns l as a value, whose bytes last until the next call.
func (a *array) packed(l *list) types.Datum {
	a.buffer = l.appendTo(a.buffer[:0])
	return types.NewString(vector.View(a.buffer))
}

func (l *list) appendTo(dst []byte) []byte {
	for i, isNull := range l.nulls {
		switch {
		case isNull:
			dst = codec.AppendValue(dst, l.typ, types.Null)
		case l.lists != nil:
			dst = codec.AppendValue(dst, l.typ, types.NewString(vector.View(l.lists[i].appendTo(nil))))
		default:
			dst = codec.AppendValue(dst, l.typ, l.scalar(i))
		}
	}
	return dst
}
