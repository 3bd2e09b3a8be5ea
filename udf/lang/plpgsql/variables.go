package plpgsql

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/lower"
	"github.com/millrace-sql/millrace/udf/support"
)

func (c *compiler) declarations(b *block) {
	outer := len(c.names)
	for _, d := range b.declarations {
		switch {
		case len(c.names) >= maxVariables:
			panic(errorAt(d.name, sqlerr.ProgramLimitExceeded, "a function cannot have more than %d variables in scope", maxVariables))
		case slices.ContainsFunc(c.names[outer:], func(n name) bool { return n.name == d.name.Name }):
			panic(errorAt(d.name, sqlerr.SyntaxError, "duplicate declaration of %q", d.name.Name))
		case d.aliasFor != nil:
			v := c.find(*d.aliasFor)
			if v == nil {
				panic(errorAt(d.aliasFor, sqlerr.UndefinedObject, "variable %q does not exist", d.aliasFor.name))
			}
			c.names = append(c.names, name{b.label, d.name.Name, v})
		default:
			c.declaration(b.label, d)
		}
	}
}

func (c *compiler) declaration(label string, d declaration) {
	// The value is bound first, since it does not see the variable.
	var value expr.Expr
	if d.value != nil {
		value = c.bind(d.value)
	}
	var v *variable
	if d.record {
		v = c.declareRecord(label, d)
	} else {
		v = c.declareOwn(label, d.name, c.Copy(lower.Null(c.declaredType(d))))
	}
	if v.notNull = d.notNull; value != nil {
		c.store(target{reference: reference{Place: d.name.Place, name: d.name.Name}}, value)
	}
	v.constant = d.constant
}

func (c *compiler) declaredType(d declaration) types.Type {
	switch {
	case d.typ != nil:
		return must(c.binder.Type(d.typ))
	case d.rowOf != nil:
		return must(c.binder.RowType(ast.ObjectName{Place: d.rowOf.Place, Schema: d.rowOf.label, Name: d.rowOf.name}))
	}
	r := *d.typeOf
	if v := c.find(r); v != nil {
		return v.local.Typ
	}
	if r.label == "" {
		panic(unknownVariable(r))
	}
	var row types.Type
	if v := c.find(reference{name: r.label}); v != nil {
		row = v.local.Typ
	} else {
		row = must(c.binder.RowType(ast.ObjectName{Place: r.Place, Name: r.label}))
	}
	return row.Part(fieldIndex(r, row, r.name))
}

func fieldIndex(at ast.Node, t types.Type, name string) int {
	if t.Kind != types.KindStruct {
		panic(errorAt(at, sqlerr.DatatypeMismatch, "type %s has no field %q, because it is not a composite type", t, name))
	}
	index := slices.IndexFunc(t.Fields(), func(f types.Field) bool { return f.Name == name })
	if index < 0 {
		panic(errorAt(at, sqlerr.UndefinedColumn, "type %s has no field %q", t, name))
	}
	return index
}

func unknownVariable(r reference) *sqlerr.Error {
	if r.label != "" {
		r.name = r.label + "." + r.name
	}
	return errorAt(r, sqlerr.SyntaxError, "%q is not a known variable", r.name)
}

// assignable returns the variable that a statement is to assign, and the way to the part that it assigns.
func (c *compiler) assignable(to target) (*variable, []step) {
	v, path := c.find(to.reference), to.path
	if v == nil && to.label != "" {
		v, path = c.find(reference{name: to.label}), slices.Concat([]step{{field: to.name}}, path)
	}
	switch {
	case v == nil:
		panic(unknownVariable(to.reference))
	case v.constant:
		panic(errorAt(to, errorInAssignment, "variable %q is declared CONSTANT", to.name))
	}
	return v, path
}

// targetType returns the variable that is assigned, and the type of the part that is.
func (c *compiler) targetType(to target) (*variable, types.Type) {
	v, path := c.assignable(to)
	t := v.local.Typ
	for _, s := range path {
		switch {
		case s.index == nil:
			t = t.Part(fieldIndex(to, t, s.field))
		case t.Kind == types.KindArray:
			t = t.Elem()
		case t.Kind == types.KindMap || t == types.JSONB:
			panic(sqlerr.Unsupported(to.Pos, "assignment to a part of a map or of JSON").WithHint("Assign the result of map_insert or jsonb_set."))
		default:
			panic(errorAt(s.index, sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t))
		}
	}
	return v, t
}

// write gives a variable a value of its type. It comes after all that can fail, so that a handler sees the old value.
func (c *compiler) write(r reference, v *variable, value ir.Value) {
	if v.notNull {
		c.refuseNull(r, value, fmt.Sprintf("null value cannot be assigned to variable %q declared NOT NULL", r.name))
	}
	c.Set(v.local, value)
	c.Carry(v.local, v.depth)
	if x := v.expansion; x != nil {
		c.Set(x.packed, lower.Bool(true))
		c.Set(x.expanded, lower.Bool(false))
	}
	if v.record != nil {
		c.Set(v.record.held, lower.BigInt(int64(1+slices.Index(v.record.locals, v.local))))
	}
}

// Refresh implements lower.Variables.
func (c *compiler) Refresh(local *ir.Local) {
	switch v := c.variables[local]; {
	case v == nil:
	case v.expansion != nil:
		c.pack(v)
	case v.record != nil:
		c.checkShape(v.record, local)
	}
}

// store converts a value and assigns it.
func (c *compiler) store(to target, value expr.Expr) {
	v, path := c.assignable(to)
	_, t := c.targetType(to)
	switch {
	case path == nil && v.record != nil:
		c.storeRecord(to, v, value)
	case path == nil && c.appendInPlace(to, v, value):
	case path != nil && c.expands(v, true):
		converted := c.Value(c.convert(to, value, t))
		subscripts, rest := c.subscripts(path)
		if len(rest) > 0 {
			old := c.onExpanded(c.Line(to.Pos), v, support.ElementFunc, elementType(v.local.Typ, len(subscripts)), subscripts...)
			converted = c.edited(to, old, rest, converted)
		}
		c.editExpanded(to, v, support.StoreFunc, append([]ir.Value{converted}, subscripts...)...)
	case path == nil:
		c.write(to.reference, v, c.Value(c.convert(to, value, t)))
	default:
		c.write(to.reference, v, c.edited(to, c.Value(v.column), path, c.Value(c.convert(to, value, t))))
	}
}

// subscripts evaluates those that path starts with.
func (c *compiler) subscripts(path []step) (subscripts []ir.Value, rest []step) {
	for ; len(path) > 0 && path[0].index != nil; path = path[1:] {
		subscripts = append(subscripts, c.valueAs(path[0].index, types.Integer))
	}
	return subscripts, path
}

func elementType(t types.Type, dimensions int) types.Type {
	for range dimensions {
		t = t.Elem()
	}
	return t
}

// edited returns whole with value in the place that path leads to.
func (c *compiler) edited(at ast.Node, whole ir.Value, path []step, value ir.Value) ir.Value {
	if len(path) == 0 {
		return value
	}
	t, old := whole.Type(), expr.Expr(c.Column(c.Copy(whole)))
	if path[0].index == nil {
		fields, index := fieldsOf(old), fieldIndex(at, t, path[0].field)
		fields[index] = c.Column(c.Copy(c.edited(at, c.Value(fields[index]), path[1:], value)))
		return c.Value(construct(t, fields))
	}
	subscripts, rest := c.subscripts(path)
	if len(rest) > 0 {
		for _, subscript := range c.columns(subscripts) {
			access := builtin.Lookup("array_access")[0].For([]types.Type{old.Type().Base(), types.Integer})
			old = &expr.Call{Func: access, Args: []expr.Expr{old, subscript}}
		}
		value = c.edited(at, c.Value(old), rest, value)
	}
	return c.call(at, support.EditFunc, t, append([]ir.Value{whole, value}, subscripts...)...)
}

func fieldsOf(row expr.Expr) (fields []expr.Expr) {
	for i := range row.Type().Fields() {
		fields = append(fields, &expr.Call{Func: builtin.Field(row.Type(), i), Args: []expr.Expr{row}})
	}
	return fields
}

func (s *assignment) compile(c *compiler) { c.store(s.target, c.bind(s.value)) }

// hold evaluates node once, for expressions in the current scope to read as the temporary.
func (c *compiler) hold(node ast.Expr) *ir.Local {
	return c.declare("", temporaryName, c.Copy(c.Value(c.bind(node)))).local
}
