package plpgsql

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/lower"
	"github.com/millrace-sql/millrace/udf/support"
)

// expansion is the second form of an array variable whose elements are assigned, or read in a loop: the library holds
// it, and reaches any element at once. Each form is made from the other when it is needed and stale.
type expansion struct {
	site ir.Value
	// These say which forms are current. A stale local still says whether the array is NULL.
	packed, expanded *ir.Local
}

// expands reports whether v has an expansion. If it lacks one that is needed, or in a loop, it gets one in the next pass.
func (c *compiler) expands(v *variable, needed bool) bool {
	if v == nil || v.facts == nil || v.local.Typ.Kind != types.KindArray {
		return false
	}
	if !v.facts.expands && (needed || c.LoopDepth() > 0) {
		v.facts.expands, c.learned = true, true
	}
	return v.expansion != nil
}

// onExpanded calls a function of the library on the expansion of v.
func (c *compiler) onExpanded(line int, v *variable, function string, result types.Type, args ...ir.Value) ir.Value {
	x := v.expansion
	c.If(x.expanded, ir.IsFalse, func() {
		c.Library(line, support.ExpandFunc, types.Boolean, x.site, v.local)
		c.Set(x.expanded, lower.Bool(true))
	})
	return c.Library(line, function, result, append([]ir.Value{x.site}, args...)...)
}

// editExpanded is onExpanded for a function that changes the array.
func (c *compiler) editExpanded(at ast.Node, v *variable, function string, args ...ir.Value) {
	c.onExpanded(c.Line(at.Position()), v, function, types.Boolean, args...)
	c.Set(v.expansion.packed, lower.Bool(false))
	c.Set(v.local, &ir.Const{Typ: v.local.Typ})
}

func (c *compiler) pack(v *variable) {
	x := v.expansion
	c.If(x.packed, ir.IsFalse, func() {
		c.Set(v.local, c.Library(0, support.PackFunc, v.local.Typ, x.site))
		c.Set(x.packed, lower.Bool(true))
		c.Carry(v.local, v.depth)
	})
}

// Shortcut implements lower.Variables, for the elements and the bounds of an array.
func (c *compiler) Shortcut(dst *ir.Local, call *expr.Call) bool {
	if len(call.Args) == 0 {
		return false
	}
	array, args, function := call.Args[0], call.Args[1:], support.LengthFunc
	switch call.Func.Name {
	case "array_access":
		function = support.ElementFunc
		for inner, ok := array.(*expr.Call); ok && inner.Func.Name == call.Func.Name; inner, ok = array.(*expr.Call) {
			array, args = inner.Args[0], slices.Concat(inner.Args[1:], args)
		}
	case "cardinality":
		if _, dimensions := array.Type().Innermost(); dimensions > 1 {
			return false
		}
	case "array_lower":
		function = support.LowerFunc
	case "array_upper":
		function = support.UpperFunc
	case "array_length":
	default:
		return false
	}
	v := c.variables[c.LocalOf(array)]
	if !c.expands(v, false) {
		return false
	}
	values := make([]ir.Value, len(args))
	for i, arg := range args {
		values[i] = c.Value(arg)
	}
	c.Set(dst, lower.Null(dst.Typ))
	c.If(v.local, ir.IsNotNull, func() { c.Set(dst, c.onExpanded(c.Line(call.Pos), v, function, dst.Typ, values...)) })
	return true
}

// appendInPlace compiles v := value if that only adds to the end of v, and reports whether it did.
func (c *compiler) appendInPlace(at ast.Node, v *variable, value expr.Expr) bool {
	call, ok := value.(*expr.Call)
	if !ok || !slices.Contains([]string{"||", "array_append", "array_cat"}, call.Func.Name) || call.Type() != v.local.Typ.Base() {
		return false
	}
	if c.LocalOf(call.Args[0]) != v.local || !c.expands(v, false) {
		return false
	}
	added, t := call.Args[1], v.local.Typ
	if added.Type().Base() != t.Base() {
		c.editExpanded(at, v, support.AppendFunc, c.Value(c.convert(at, added, t.Elem())))
		return true
	}
	elements := c.Value(c.convert(at, added, t))
	c.If(elements, ir.IsNotNull, func() { c.editExpanded(at, v, support.ExtendFunc, elements) })
	return true
}
