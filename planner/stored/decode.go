package stored

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

// decoder has the lists of a document, as far as they have been read.
type decoder struct {
	Environment
	texts   []sqlerr.Source
	columns []expr.Column
	nodes   []plan.Node
}

func as[T any](stored any) T {
	value, ok := stored.(T)
	if !ok {
		panic(unreadable("%v is out of place", stored))
	}
	return value
}

// at returns the element of list whose index is stored.
func at[T any](list []T, stored any) *T {
	i, err := strconv.Atoi(string(as[json.Number](stored)))
	if err != nil || i < 0 || i >= len(list) {
		panic(unreadable("%v refers to nothing", stored))
	}
	return &list[i]
}

func read[T any](d *decoder, stored any) (value T) {
	d.into(&value, stored)
	return value
}

// into sets what place points to.
func (d *decoder) into(place, stored any) {
	if stored == nil || d.reference(place, stored) {
		return
	}
	v := reflect.ValueOf(place).Elem()
	if names, ok := enumerations()[v.Type()]; ok {
		for value, name := range names {
			if name == as[string](stored) {
				v.Set(reflect.ValueOf(value))
				return
			}
		}
		panic(unreadable("%q is not known", stored))
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.into(v.Interface(), stored)
	case reflect.Struct:
		d.object(place, as[object](stored))
	case reflect.Slice, reflect.Array:
		list := as[[]any](stored)
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), len(list), len(list)))
		}
		for i, element := range list {
			d.into(v.Index(i).Addr().Interface(), element)
		}
	case reflect.Bool:
		v.SetBool(as[bool](stored))
	case reflect.String:
		v.SetString(as[string](stored))
	case reflect.Uint64:
		v.SetUint(must(strconv.ParseUint(string(as[json.Number](stored)), 10, 64)))
	default:
		v.SetInt(must(as[json.Number](stored).Int64()))
	}
}

// reference is into for the types that are not stored field by field. It reports whether place points to one.
func (d *decoder) reference(place, stored any) bool {
	switch p := place.(type) {
	case **expr.Column:
		*p = at(d.columns, stored)
	case *expr.Expr:
		if _, isColumn := stored.(json.Number); isColumn {
			*p = at(d.columns, stored)
		} else {
			*p = as[expr.Expr](d.tagged(stored))
		}
	case *plan.Node:
		*p = *at(d.nodes, stored)
	case **plan.Shared:
		*p = as[*plan.Shared](*at(d.nodes, stored))
	case *sqlerr.Pos:
		pair := read[[2]int](d, stored)
		*p = sqlerr.Pos{Source: at(d.texts, as[[]any](stored)[0]), Offset: pair[1]}
	case *types.Type:
		if err := p.UnmarshalText([]byte(as[string](stored))); err != nil {
			panic(unreadable("type %s is not known", stored))
		}
	case *rawBytes:
		*p = rawBytes(must(base64.StdEncoding.DecodeString(as[string](stored))))
	case *expr.ColumnSet:
		*p = expr.ColumnSet{}
		for _, id := range read[[]expr.ColumnID](d, stored) {
			(*p)[id] = true
		}
	case **builtin.Func:
		*p = builtinFunction(as[string](stored))
	case **expr.UserFunc:
		*p = d.userFunction(read[userFunction](d, stored))
	case **aggregate.Func:
		*p = read[aggregateName](d, stored).resolve()
	case **tablefunc.Func:
		*p = read[tableFunctionName](d, stored).resolve()
	default:
		return false
	}
	return true
}

func (d *decoder) object(pointer any, stored object) {
	shape := shapeOf(reflect.TypeOf(pointer).Elem())
	places := shape.fields(pointer)
	for name, value := range stored {
		if place, ok := places[name]; ok {
			d.into(place, value)
		} else if name != tag {
			panic(unreadable("field %q of %q is not known", name, shape.name))
		}
	}
	d.complete(pointer)
}

// tagged returns a pointer to the node or the expression that is stored.
func (d *decoder) tagged(stored any) any {
	name := as[string](as[object](stored)[tag])
	for t, shape := range shapes() {
		if shape.name == name {
			pointer := reflect.New(t).Interface()
			d.object(pointer, as[object](stored))
			return pointer
		}
	}
	panic(unreadable("%q is not known", name))
}

func (d *decoder) addNode(stored any) { d.nodes = append(d.nodes, as[plan.Node](d.tagged(stored))) }

// complete sets the fields that are not stored, because they follow from the environment.
func (d *decoder) complete(pointer any) {
	switch n := pointer.(type) {
	case *plan.Scan:
		if err := d.Connect(n); err != nil {
			panic(sqlerr.From(err))
		}
	case *plan.Async:
		var calls []expr.Expr
		for _, a := range n.Assignments {
			calls = append(calls, a.Expr)
		}
		pinned := expr.OverlapOf(calls...)
		n.Overlap = expr.Overlap{Calls: max(pinned.Calls, 1), Ordered: n.Overlap.Ordered || pinned.Ordered}
	case *plan.Accumulation:
		n.Method = n.Func.MethodFor(n.How)
		if !slices.Equal(n.Method.State, expr.TypesOf(n.State)) {
			panic(unreadable("aggregate %s keeps another kind of state", n.Func.Name))
		}
	}
}
