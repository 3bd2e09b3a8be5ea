package plpgsql

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/lower"
)

// exit is a block or a loop, as EXIT and CONTINUE see it.
type exit struct {
	label string
	leave ir.Stmt
	// next ends a round of a loop. It is nil for a block.
	next ir.Stmt
	// setsFound is true of FOR and FOREACH.
	setsFound bool
}

// enter opens a scope that e.leave leaves.
func (c *compiler) enter(e *exit, write func()) {
	c.exits = append(c.exits, e)
	c.Block(func(leave ir.Stmt) {
		e.leave = leave
		c.scoped(write)
	})
	c.exits = c.exits[:len(c.exits)-1]
}

func (b *block) compile(c *compiler) {
	e := &exit{label: b.label}
	c.enter(e, func() {
		c.declarations(b)
		if b.handlers == nil {
			c.statements(b.body)
		} else {
			c.guarded(b, e.leave)
		}
	})
}

func (s *returning) compile(c *compiler) {
	if s.value == nil {
		c.Emit(c.finish)
		return
	}
	result, value := c.Func.Result, c.bind(s.value)
	if converted := c.convert(s.value, value, result.Typ); converted == value || expr.Is[*expr.Const](converted) {
		c.Assign(result, converted)
	} else {
		// The value has left every block by the time that it is converted, so no handler sees that fail.
		returned, outside := c.Column(c.Copy(c.Value(value))), &ir.Block{Exposed: true}
		c.Emit(outside)
		c.Nest(&outside.Body, func() { c.Assign(result, c.convert(s.value, returned, result.Typ)) })
	}
	c.Emit(c.finish)
}

func (s *choice) compile(c *compiler) {
	c.scoped(func() {
		if s.operand != nil {
			c.hold(s.operand)
		}
		c.Block(func(done ir.Stmt) {
			for _, arm := range s.arms {
				c.ifTrue(arm.condition, func() {
					c.statements(arm.body)
					c.Emit(done)
				})
			}
			if s.mustMatch {
				c.fail(s, caseNotFound, "case not found")
			}
			c.statements(s.otherwise)
		})
	})
}

// iterate writes a loop, whose rounds come from what drive emits. That calls body once, and may run leave.
func (c *compiler) iterate(l loop, setsFound bool, drive func(leave ir.Stmt, body func())) {
	e, ran := &exit{label: l.label, setsFound: setsFound}, c.Copy(lower.Bool(false))
	c.enter(e, func() {
		drive(e.leave, func() {
			if setsFound {
				c.Set(ran, lower.Bool(true))
			}
			c.Block(func(next ir.Stmt) {
				e.next = next
				c.statements(l.body)
			})
		})
	})
	if setsFound {
		c.Set(c.found, ran)
	}
}

// repeat is iterate for a loop whose rounds each start with what advance emits.
func (c *compiler) repeat(l loop, setsFound bool, advance func(leave ir.Stmt)) {
	c.iterate(l, setsFound, func(leave ir.Stmt, body func()) {
		c.Loop(c.Line(l.Pos), func(ir.Stmt) {
			advance(leave)
			body()
		})
	})
}

func (s *whileLoop) compile(c *compiler) {
	c.repeat(s.loop, false, func(leave ir.Stmt) {
		if s.condition != nil {
			c.unless(s.condition, func() { c.Emit(leave) })
		}
	})
}

// unless makes the statements that write emits run when a condition is false or NULL.
func (c *compiler) unless(condition ast.Expr, write func()) {
	c.Block(func(holds ir.Stmt) {
		c.When(c.valueAs(condition, types.Boolean), ir.IsTrue, holds)
		write()
	})
}

func (s *forLoop) compile(c *compiler) {
	// Counting in 64 bits, the step past the last value cannot overflow.
	bound := func(node ast.Expr, what string) *ir.Local {
		return c.CopyAs(c.required(node, types.Integer, what+" of FOR loop"), types.BigInt)
	}
	counter, last, step := bound(s.from, "lower bound"), bound(s.to, "upper bound"), lower.BigInt(1)
	if s.step != nil {
		step = bound(s.step, "BY value")
		c.If(c.Compare(step, "<=", lower.BigInt(0)), ir.IsTrue, func() {
			c.fail(s.step, sqlerr.InvalidParameterValue, "BY value of FOR loop must be greater than zero")
		})
	}
	past := ">"
	if s.reverse {
		backward := &ir.Local{Typ: types.BigInt}
		c.Apply(backward, lower.BigInt(0), "-", step)
		past, step = "<", backward
	}
	c.repeat(s.loop, true, func(leave ir.Stmt) {
		c.When(c.Compare(counter, past, last), ir.IsTrue, leave)
		c.declare(s.label, s.name.Name, c.CopyAs(counter, types.Integer))
		c.Step(counter, step)
	})
}

func (s *foreachLoop) compile(c *compiler) {
	var array *ir.Local
	c.scoped(func() { array = s.elements(c) })
	// The elements that are left are a part of the array's bytes, so no round copies them.
	rest := c.CopyAs(array, types.Bytea)
	depth := c.LoopDepth()
	c.repeat(s.loop, true, func(leave ir.Stmt) {
		c.When(c.Compare(rest, "=", &ir.Const{Typ: types.Bytea}), ir.IsTrue, leave)
		element := c.Column(c.call(s, firstFunc, array.Typ.Elem(), rest))
		switch {
		case len(s.targets) == 1:
			c.store(s.targets[0], element)
		case element.Typ.Kind != types.KindStruct:
			panic(errorAt(s.array, sqlerr.DatatypeMismatch, "cannot assign non-composite value to a row variable"))
		default:
			var fields []ir.Value
			for _, field := range fieldsOf(element) {
				fields = append(fields, c.Value(field))
			}
			c.storeRow(s.targets, element.Typ.Fields(), fields)
		}
		c.Set(rest, c.call(s, restFunc, types.Bytea, rest))
		c.Carry(rest, depth)
	})
}

// elements returns an array with an element for each round.
func (s *foreachLoop) elements(c *compiler) *ir.Local {
	array := c.hold(s.array)
	_, dimensions := array.Typ.Innermost()
	_, t := c.targetType(s.targets[0])
	switch takesArrays := t.Kind == types.KindArray; {
	case dimensions == 0:
		panic(errorAt(s.array, sqlerr.DatatypeMismatch, "FOREACH expression must yield an array, not type %s", array.Typ))
	case s.slice > dimensions:
		panic(errorAt(s.array, sqlerr.ArraySubscriptError, "slice dimension (%d) is out of the valid range 0..%d", s.slice, dimensions))
	case s.slice > 0 && !takesArrays:
		panic(errorAt(s.targets[0], sqlerr.DatatypeMismatch, "FOREACH ... SLICE loop variable must be of an array type"))
	case s.slice == 0 && takesArrays:
		panic(errorAt(s.targets[0], sqlerr.DatatypeMismatch, "FOREACH loop variable must not be of an array type"))
	}
	c.refuseNull(s.array, array, "FOREACH expression must not be null")
	var elements ast.Expr = &ast.Array{Place: s.Place, Elements: []ast.Expr{temporaryAt(s.Place)}}
	if s.slice < dimensions {
		elements = temporaryAt(s.Place)
	}
	for range dimensions - s.slice - 1 {
		elements = &ast.Call{Place: s.Place, Name: ast.ObjectName{Schema: "pg_catalog", Name: "array_flatten"}, Args: []ast.Expr{elements}}
	}
	return c.hold(elements)
}

func (s *jump) compile(c *compiler) {
	index := s.destination(c)
	c.ifTrue(s.condition, func() {
		if slices.ContainsFunc(c.exits[index+1:], func(e *exit) bool { return e.setsFound }) {
			c.Set(c.found, lower.Bool(true))
		}
		if s.continues {
			c.Emit(c.exits[index].next)
		} else {
			c.Emit(c.exits[index].leave)
		}
	})
}

// destination returns an index into c.exits.
func (s *jump) destination(c *compiler) int {
	label := s.label.Name
	for i, e := range slices.Backward(c.exits) {
		if label == "" && e.next == nil || label != "" && label != e.label {
			continue
		}
		if s.continues && e.next == nil {
			panic(errorAt(s.label, sqlerr.SyntaxError, "block label %q cannot be used in CONTINUE", label))
		}
		return i
	}
	switch {
	case label != "":
		panic(errorAt(s.label, sqlerr.SyntaxError, "there is no label %q attached to any block or loop enclosing this statement", label))
	case s.continues:
		panic(errorAt(s, sqlerr.SyntaxError, "CONTINUE cannot be used outside a loop"))
	}
	panic(errorAt(s, sqlerr.SyntaxError, "EXIT cannot be used outside a loop, unless it has a label"))
}
