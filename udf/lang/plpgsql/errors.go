package plpgsql

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/lower"
)

// guarded writes the statements and the handlers of a block, which done leaves.
func (c *compiler) guarded(b *block, done ir.Stmt) {
	attempt := &ir.Block{Catches: true}
	c.Emit(attempt)
	c.Nest(&attempt.Body, func() {
		c.statements(b.body)
		c.Emit(done)
	})

	depth := lower.BigInt(c.handlers)
	c.declare(b.label, "sqlstate", c.call(b.end, catchFunc, types.Text, depth)).constant = true
	c.declare(b.label, "sqlerrm", c.call(b.end, messageFunc, types.Text, depth)).constant = true
	c.handlers++
	for _, h := range b.handlers {
		c.If(c.call(b.end, coversFunc, types.Boolean, depth, lower.Text(strings.Join(h.codes, " "))), ir.IsTrue, func() {
			c.statements(h.body)
			c.Emit(done)
		})
	}
	c.handlers--
	c.call(b.end, reraiseFunc, types.Boolean, depth)
}

func (s *reraise) compile(c *compiler) {
	if c.handlers == 0 {
		panic(errorAt(s, noActiveHandler, "RAISE without parameters cannot be used outside an exception handler"))
	}
	c.call(s, reraiseFunc, types.Boolean, lower.BigInt(c.handlers-1))
}

func (s *raise) compile(c *compiler) {
	args := []ir.Value{lower.Text(s.level)}
	for _, option := range raiseOptions {
		value := lower.Null(types.Text)
		if node := s.options[option]; node != nil {
			given := c.Value(c.bind(node))
			c.refuseNull(node, given, "RAISE statement option cannot be null")
			value = c.call(s, formatFunc, types.Text, given)
		} else if option == "message" && s.format != nil {
			var pieces []ir.Value
			for _, piece := range s.format {
				pieces = append(pieces, c.Value(c.bind(piece)))
			}
			value = c.call(s, formatFunc, types.Text, pieces...)
		}
		args = append(args, value)
	}
	c.call(s, raiseFunc, types.Boolean, args...)
}

func (s *assertion) compile(c *compiler) {
	c.unless(s.condition, func() {
		if s.message != nil {
			message := c.valueAs(s.message, types.Text)
			c.If(message, ir.IsNotNull, func() { c.raiseAt(c.Line(s.Pos), assertFailure, message) })
		}
		c.fail(s, assertFailure, "assertion failed")
	})
}

func (s *diagnostics) compile(c *compiler) {
	if s.stacked && c.handlers == 0 {
		panic(errorAt(s, noActiveHandler, "GET STACKED DIAGNOSTICS cannot be used outside an exception handler"))
	}
	for _, item := range s.items {
		var value ir.Value
		switch item.name {
		case rowCountItem:
			value = c.rowCount
		case contextItem:
			value = lower.Text(contextOf(c.def.Name, c.Line(s.Pos)))
		default:
			value = c.call(s, diagnosticFunc, types.Text, lower.BigInt(c.handlers-1), lower.Text(item.name), lower.Text(c.def.Name))
		}
		c.store(item.target, c.Column(c.Copy(value)))
	}
}
