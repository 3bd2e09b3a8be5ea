package bind

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// nested binds an array, a map, a row, a subscript, a field, or ANY or ALL over an array.
func (e *exprBinder) nested(node ast.Expr) expr.Expr {
	switch n := node.(type) {
	case *ast.Array:
		elements := e.bindAll(n.Elements)
		return construct(n, types.ArrayOf(e.unifyParts(n, elements, "ARRAY")), elements)
	case *ast.Map:
		keys, values := e.bindAll(n.Keys), e.bindAll(n.Values)
		t := types.MapOf(e.unifyParts(n, keys, "MAP"), e.unifyParts(n, values, "MAP"))
		var entries []expr.Expr
		for i := range keys {
			entries = append(entries, keys[i], values[i])
		}
		return construct(n, t, entries)
	case *ast.Row:
		return e.row(n)
	case *ast.Star:
		return e.wholeRow(n, n.Qualifier)
	case *ast.FieldAccess:
		return fieldNamed(n, e.bind(n.Operand), n.Field)
	case *ast.Subscript:
		return e.subscript(n)
	case *ast.Quantified:
		return e.quantifiedArray(n)
	}
	panic(errorAt(node, sqlerr.SyntaxError, "DEFAULT or a grouping set is not allowed in this context"))
}

func construct(at ast.Node, t types.Type, parts []expr.Expr) expr.Expr {
	check(at, t.CheckSize())
	return &expr.Call{Func: builtin.Construct(t), Args: parts, Pos: at.Position()}
}

// unifyParts is unify for the parts of a value. What only NULLs or the literals
// in a row have is left unknown, for the value's context to settle.
func (b *Binder) unifyParts(at ast.Node, parts []expr.Expr, what string) types.Type {
	t := matchedType(at, parts, what)
	if t == types.Unknown && slices.ContainsFunc(parts, func(part expr.Expr) bool { return !expr.Equal(part, expr.Null(t)) }) {
		t = types.Text
	}
	for i, part := range parts {
		if part.Type() != t {
			parts[i] = b.coerce(at, part, t)
		}
	}
	return t
}

func (e *exprBinder) subscript(n *ast.Subscript) expr.Expr {
	operand := e.bind(n.Operand)
	index := func(node ast.Expr, otherwise int64) expr.Expr {
		if node == nil {
			return &expr.Const{Value: types.NewInt(otherwise), Typ: types.Integer}
		}
		bound := e.bind(node)
		if !canCast(bound.Type(), types.Integer, builtin.Assignment) {
			fail(node, sqlerr.DatatypeMismatch, "array subscript must have type integer")
		}
		return e.coerce(node, bound, types.Integer)
	}
	switch t := operand.Type(); {
	case t.Kind == types.KindArray && n.Slice:
		return e.applyOperator(n, "array_range_access", operand, index(n.Index, 1), index(n.Upper, math.MaxInt32))
	case t.Kind == types.KindArray:
		return e.applyOperator(n, "array_access", operand, index(n.Index, 0))
	case t.Kind != types.KindMap && t != types.JSONB:
		fail(n, sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t)
	case n.Slice:
		fail(n, sqlerr.DatatypeMismatch, "%s subscript does not support slices", t.ShortName())
	}
	key := e.bind(n.Index)
	if operand.Type().Kind == types.KindMap {
		if _, ok := commonOf([]types.Type{operand.Type().Key(), key.Type()}); !ok {
			fail(n.Index, sqlerr.DatatypeMismatch, "map subscript must have type %s", operand.Type().Key())
		}
		return e.applyOperator(n, "map_access", operand, key)
	}
	if !key.Type().IsInteger() && !canCast(key.Type(), types.Text, builtin.Implicit) {
		fail(n.Index, sqlerr.DatatypeMismatch, "subscript type %s is not supported", key.Type())
	}
	return e.applyOperator(n, "jsonb_extract_path", operand, e.coerce(n, key, types.Text))
}

// quantifiedArray binds x op ANY (array) or x op ALL (array).
func (e *exprBinder) quantifiedArray(n *ast.Quantified) expr.Expr {
	left, array := e.bind(n.Left), e.bind(n.Array)
	element := types.Unknown
	if t := array.Type(); t != types.Unknown {
		if t.Kind != types.KindArray {
			fail(n, sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
		}
		for element = t.Elem(); element.Kind == types.KindArray && left.Type().Kind != types.KindArray; element = element.Elem() {
			array = e.applyOperator(n, "array_flatten", array)
		}
	}
	test := e.applyOperator(n, n.Op, left, expr.Null(element)).(*expr.Call)
	if test.Type() != types.Boolean {
		fail(n, sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	f := builtin.Quantify(test.Func, n.All)
	left, array = test.Args[0], e.coerce(n, array, f.Args[1])
	if (n.Op == "=" && !n.All || n.Op == "<>" && n.All) && left.Type().Base() == f.Args[1].Elem() {
		if values := e.constantElements(array); len(values) >= minHashedList && !slices.Contains(values, types.Null) {
			return negateIf(n.All, &expr.In{Arg: left, Values: values})
		}
	}
	return &expr.Call{Func: f, Args: []expr.Expr{left, array}, Pos: n.Pos}
}

// constantElements returns the elements of an array that is known at plan time, and none of any other.
func (b *Binder) constantElements(array expr.Expr) (values []types.Datum) {
	if c, ok := (rewrite.Folder{Env: b.Builtins, Upto: builtin.Immutable}).Fold(array).(*expr.Const); ok {
		for _, element := range codec.Parts(c.Value.Bytes) {
			values = append(values, element)
		}
	}
	return values
}

func resolveType(name *ast.TypeName) (t types.Type) {
	switch {
	case name.Key != nil:
		t = types.MapOf(resolveType(name.Key), resolveType(name.Element))
	case name.Element != nil:
		t = types.ArrayOf(resolveType(name.Element))
	case name.Fields != nil:
		fields, seen := make([]types.Field, len(name.Fields)), map[string]bool{}
		for i, f := range name.Fields {
			if seen[f.Name] {
				fail(name, sqlerr.DuplicateColumn, "field %q specified more than once", f.Name)
			}
			fields[i], seen[f.Name] = types.Field{Name: f.Name, Type: resolveType(f.Type)}, true
		}
		t = types.StructOf(fields)
	default:
		var err error
		t, err = types.Lookup(name.Name, name.Modifiers...)
		check(name, suggestType(err, name.Name))
	}
	check(name, t.CheckSize())
	return t
}

// suggestType adds a hint to the error for a type that does not exist. It returns any other as it is.
func suggestType(err error, name string) error {
	if err == nil || sqlerr.From(err).Code != sqlerr.UndefinedObject {
		return err
	}
	known := []string{"varchar", "decimal", "double", "float"}
	for _, t := range types.All {
		known = append(known, t.String(), t.ShortName())
	}
	return spelling.Suggest(sqlerr.From(err), name, known)
}
