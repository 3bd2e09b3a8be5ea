package stored

import (
	"maps"
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

// encoder fills a document. Its maps have the index of what is in that already.
type encoder struct {
	document
	statement *ast.StatementInfo
	// excerpt is the statement's own part of the script that it came in.
	excerpt *sqlerr.Source
	texts   map[sqlerr.Source]int
	columns map[expr.Column]int
	nodes   map[plan.Node]int
}

// value returns what stands for v in the document, which is nil if nothing need.
func (e *encoder) value(v reflect.Value) any {
	if names, ok := enumerations()[v.Type()]; ok {
		return names[v.Interface()]
	}
	if v.Kind() != reflect.Struct && v.Kind() != reflect.Array && v.IsZero() {
		return nil
	}
	if stored, ok := e.reference(v); ok {
		return stored
	}
	switch v.Kind() {
	case reflect.Interface:
		return e.tagged(v.Interface())
	case reflect.Pointer:
		return e.object(v.Interface())
	case reflect.Struct:
		return e.object(v.Addr().Interface())
	case reflect.Slice, reflect.Array:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = e.value(v.Index(i))
		}
		return list
	case reflect.Bool, reflect.String, reflect.Int, reflect.Int32, reflect.Int64, reflect.Uint64:
		return v.Interface()
	default:
		panic(noForm(v.Type()))
	}
}

// reference is value for the types that are not stored field by field.
func (e *encoder) reference(v reflect.Value) (_ any, ok bool) {
	switch x := v.Interface().(type) {
	case *expr.Column:
		return intern(e.columns, &e.Columns, *x, func() any { return e.object(x) }), true
	case sqlerr.Pos:
		return e.position(x), true
	case types.Type:
		return x.String(), true
	case rawBytes:
		return []byte(x), true
	case expr.ColumnSet:
		return slices.DeleteFunc(slices.Sorted(maps.Keys(x)), func(id expr.ColumnID) bool { return !x[id] }), true
	case *builtin.Func:
		return x.ID(), true
	case *expr.UserFunc:
		return e.object(&userFunction{x.Signature, x.Result, x.PerValue}), true
	case *aggregate.Func:
		return e.object(nameAggregate(x)), true
	case *tablefunc.Func:
		return e.object(nameTableFunction(x)), true
	case plan.Node:
		if v.Kind() != reflect.Struct {
			return intern(e.nodes, &e.Nodes, x, func() any { return e.tagged(x) }), true
		}
	}
	return nil, false
}

// intern returns the index of key in list, to which it adds what encode gives unless key is known.
func intern[Key comparable](known map[Key]int, list *[]any, key Key, encode func() any) int {
	if _, ok := known[key]; !ok {
		stored := encode()
		known[key], *list = len(*list), append(*list, stored)
	}
	return known[key]
}

// object returns the fields of the struct that pointer points to.
func (e *encoder) object(pointer any) object {
	places, stored := shapeOf(reflect.TypeOf(pointer).Elem()).fields(pointer), object{}
	for _, name := range slices.Sorted(maps.Keys(places)) {
		if value := e.value(reflect.ValueOf(places[name]).Elem()); value != nil {
			stored[name] = value
		}
	}
	return stored
}

func (e *encoder) tagged(pointer any) object {
	stored := e.object(pointer)
	stored[tag] = shapeOf(reflect.TypeOf(pointer).Elem()).name
	return stored
}

func (e *encoder) position(p sqlerr.Pos) any {
	start := e.statement.Pos
	if p.IsValid() && p.Source == start.Source {
		// The rest of the script is none of the job's business.
		if e.excerpt == nil {
			line, column := start.LineColumn()
			e.excerpt = &sqlerr.Source{Name: start.Source.Name, Text: e.statement.Text, LinesBefore: line - 1, ColumnsBefore: column - 1}
		}
		p = sqlerr.Pos{Source: e.excerpt, Offset: p.Offset - start.Offset}
	}
	if !p.IsValid() {
		return nil
	}
	return []int{intern(e.texts, &e.Texts, *p.Source, func() any { return e.object(p.Source) }), p.Offset}
}
