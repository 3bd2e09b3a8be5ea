package plpgsql

import (
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/subplan"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/lower"
)

// bindRows returns a subplan.Query and its columns.
func (c *compiler) bindRows(r rows) (*expr.Deferred, []types.Field) {
	var variables []expr.Variable
	if !r.executed {
		variables = c.visible()
	}
	bound := must(c.binder.Query(r.query, variables))
	var fields []types.Field
	for _, column := range subplan.Of(bound).Columns {
		fields = append(fields, types.Field{Name: column.Name, Type: column.Typ})
	}
	return bound.(*expr.Deferred), fields
}

// columns returns expressions that read copies of values, so that no assignment changes them.
func (c *compiler) columns(values []ir.Value) []expr.Expr {
	list := make([]expr.Expr, len(values))
	for i, v := range values {
		list[i] = c.Column(c.Copy(v))
	}
	return list
}

func nullRow(fields []types.Field) (row []ir.Value) {
	for _, field := range fields {
		row = append(row, lower.Null(field.Type))
	}
	return row
}

// storeRow assigns a row to one record or struct, or else a value to each target.
func (c *compiler) storeRow(targets []target, fields []types.Field, values []ir.Value) {
	row := c.columns(values)
	if len(targets) == 1 {
		switch v, t := c.targetType(targets[0]); {
		case v.record != nil && t == v.local.Typ:
			c.store(targets[0], construct(types.StructOf(fields), row))
			return
		case t.Kind == types.KindStruct && !isWhole(fields, t):
			c.store(targets[0], c.structOf(targets[0], t, row))
			return
		}
	}
	for i, to := range targets {
		if i < len(row) {
			c.store(to, row[i])
		} else {
			_, t := c.targetType(to)
			c.store(to, expr.Null(t))
		}
	}
}

// isWhole reports whether a row's one column is a value for the struct type t, and not for its first field.
func isWhole(row []types.Field, t types.Type) bool {
	return len(row) == 1 && row[0].Type.Kind == types.KindStruct && (len(t.Fields()) != 1 || t.Part(0).Kind != types.KindStruct)
}

// structOf converts a row to the struct type t. Fields past its end are NULL.
func (c *compiler) structOf(at ast.Node, t types.Type, row []expr.Expr) expr.Expr {
	parts := make([]expr.Expr, len(t.Fields()))
	for i := range parts {
		if parts[i] = expr.Null(t.Part(i)); i < len(row) {
			parts[i] = c.convert(at, row[i], t.Part(i))
		}
	}
	return construct(t, parts)
}

// counted runs a query, sets ROW_COUNT, and returns whether there was a row. each is given the number of the row.
func (c *compiler) counted(bound expr.Expr, each func(row []ir.Value, number ir.Value, done ir.Stmt)) (found ir.Value) {
	rows := c.Copy(lower.BigInt(0))
	c.Block(func(done ir.Stmt) {
		c.Rows(bound, func(row []ir.Value) {
			c.Step(rows, lower.BigInt(1))
			each(row, rows, done)
		})
	})
	c.Set(c.rowCount, rows)
	return c.Compare(rows, ">", lower.BigInt(0))
}

func (s *query) compile(c *compiler) {
	bound, fields := c.bindRows(s.rows)
	var first []ir.Value
	for _, none := range nullRow(fields) {
		first = append(first, c.Copy(none))
	}
	depth := c.LoopDepth()
	found := c.counted(bound, func(row []ir.Value, number ir.Value, done ir.Stmt) {
		if s.targets == nil {
			return
		}
		if s.strict {
			c.If(c.Compare(number, ">", lower.BigInt(1)), ir.IsTrue, func() { c.fail(s, tooManyRows, "query returned more than one row") })
		}
		for i, value := range row {
			c.Set(first[i].(*ir.Local), value)
			c.Carry(first[i].(*ir.Local), depth)
		}
		if !s.strict {
			c.Emit(done)
		}
	})
	if !s.executed {
		c.Set(c.found, found)
	}
	if s.strict {
		c.If(found, ir.IsFalse, func() { c.fail(s, noDataFound, "query returned no rows") })
	}
	c.storeRow(s.targets, fields, first)
}

func (s *queryLoop) compile(c *compiler) {
	bound, fields := c.bindRows(s.rows)
	// The query sees its variables as they were when the loop began.
	fixed := *bound
	fixed.Args = nil
	for _, arg := range bound.Args {
		fixed.Args = append(fixed.Args, c.Column(c.Copy(c.Value(arg))))
	}
	c.iterate(s.loop, true, func(_ ir.Stmt, body func()) {
		c.Rows(&fixed, func(row []ir.Value) {
			c.storeRow(s.targets, fields, row)
			body()
		})
	})
	c.If(c.found, ir.IsFalse, func() { c.storeRow(s.targets, fields, nullRow(fields)) })
}

func (s *returnNext) compile(c *compiler) {
	var row []ir.Value
	switch {
	case c.outputs != nil && s.value != nil:
		panic(errorAt(s.value, sqlerr.DatatypeMismatch, "RETURN NEXT cannot have a parameter in function with OUT parameters"))
	case c.outputs == nil && s.value == nil:
		panic(errorAt(s, sqlerr.SyntaxError, "RETURN NEXT must have a parameter"))
	case s.value != nil:
		row = append(row, c.valueAs(s.value, c.def.Result))
	}
	for _, v := range c.outputs {
		row = append(row, c.Value(v.column))
	}
	c.Yield(c.Line(s.Pos), row...)
}

func (s *returnQuery) compile(c *compiler) {
	bound, fields := c.bindRows(s.rows)
	outputs := c.def.Outputs()
	spread := len(outputs) == 1 && outputs[0].Kind == types.KindStruct && !isWhole(fields, outputs[0])
	expected := len(outputs)
	if spread {
		expected = len(outputs[0].Fields())
	}
	if len(fields) != expected {
		panic(errorAt(s, sqlerr.DatatypeMismatch, "structure of query does not match function result type").
			WithDetail("Number of returned columns (%d) does not match expected column count (%d).", len(fields), expected))
	}
	c.Set(c.found, c.counted(bound, func(values []ir.Value, _ ir.Value, _ ir.Stmt) {
		row := c.columns(values)
		if spread {
			row = []expr.Expr{c.structOf(s, outputs[0], row)}
		}
		converted := make([]ir.Value, len(row))
		for i, value := range row {
			converted[i] = c.Value(c.convert(s, value, outputs[i]))
		}
		c.Yield(c.Line(s.Pos), converted...)
	}))
}
