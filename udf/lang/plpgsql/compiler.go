package plpgsql

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/lower"
)

const (
	// maxVariables bounds the names that are in scope at once.
	maxVariables = 2000
	// maxPasses bounds the passes over a body. A chain of records, each read above its assignment, takes one a link.
	maxPasses = 20
)

// compiler makes one pass over a function. A fault is a panic with a *sqlerr.Error.
//
// How a variable is held depends on all of its uses, so a pass that learns something of one is
// thrown away, with its faults, and the next starts from what it learned.
type compiler struct {
	*lower.Builder
	def    *guest.Definition
	binder guest.ExpressionBinder
	// prefersColumns is as in a function.
	prefersColumns bool

	facts   map[declared]*facts
	learned bool
	// fault is the first of this pass.
	fault error

	// names are those in scope, outermost first.
	names     []name
	variables map[*ir.Local]*variable
	// outputs are the OUT parameters, or the columns of RETURNS TABLE.
	outputs []*variable
	// exits are the blocks and loops around the current statement, outermost first.
	exits []*exit
	// handlers counts the exception handlers around the current statement.
	handlers        int64
	expansions      int64
	found, rowCount *ir.Local
	// finish leaves the function.
	finish ir.Stmt
}

// declared identifies a variable from one pass to the next.
type declared struct {
	offset int
	name   string
}

// facts is what the passes have learned of a variable.
type facts struct {
	expands bool
	// shapes are the types of the rows that a record is assigned, in the order of the text.
	shapes []types.Type
}

type variable struct {
	local             *ir.Local
	column            *expr.Column
	constant, notNull bool
	// depth is how many loops were around its declaration.
	depth int
	// facts is nil for a variable that the body does not declare.
	facts     *facts
	expansion *expansion
	record    *record
}

// name is one of the names of a variable, in the block with the given label.
type name struct {
	label, name string
	*variable
}

func compile(def *guest.Definition, f *function, binder guest.ExpressionBinder) ([]byte, error) {
	known := map[declared]*facts{}
	for range maxPasses {
		c := &compiler{
			Builder: lower.NewBuilder(def), def: def, binder: binder, prefersColumns: f.prefersColumns, facts: known, variables: map[*ir.Local]*variable{},
		}
		c.Variables = c
		c.attempt(func() { c.function(f.body) })
		switch {
		case c.learned:
		case c.fault != nil:
			return nil, c.fault
		default:
			return c.Finish()
		}
	}
	return nil, sqlerr.New(sqlerr.StatementTooComplex, "the types of the function's records depend on each other too deeply").At(def.BodyPos)
}

func (c *compiler) function(body *block) {
	label := c.def.Name
	for i, param := range c.Func.Params {
		v := c.declareOwn(label, ast.Ident{Name: "$" + strconv.Itoa(i+1)}, param)
		if own := c.def.Args[i].Name; own != "" {
			c.names = append(c.names, name{label, own, v})
		}
	}
	for _, column := range c.def.Columns {
		v := c.find(reference{name: column.Name}) // an INOUT parameter
		if v == nil {
			v = c.declareOwn(label, ast.Ident{Name: column.Name}, c.Copy(lower.Null(column.Type)))
		} else if v.local.Typ != column.Type {
			panic(sqlerr.New(sqlerr.InvalidFunctionDefinition, "parameter name %q used more than once", column.Name).At(c.def.BodyPos))
		}
		c.outputs = append(c.outputs, v)
	}
	c.found, c.rowCount = c.declare(label, "found", c.Copy(lower.Bool(false))).local, c.Copy(lower.BigInt(0))
	c.Block(func(finish ir.Stmt) {
		c.finish = finish
		body.compile(c)
		if c.def.Kind != expr.TableFunction && c.outputs == nil && !c.def.Void {
			c.fail(body.end, noReturnStatement, "control reached end of function without RETURN")
		}
	})
	if c.def.Void {
		c.Set(c.Func.Result, lower.Text(""))
	}
	if c.def.Kind == expr.TableFunction || c.outputs == nil {
		return
	}
	var row []expr.Expr
	for _, v := range c.outputs {
		row = append(row, v.column)
	}
	if len(row) > 1 {
		row = []expr.Expr{construct(c.def.Result, row)}
	}
	c.Assign(c.Func.Result, row[0])
}

// attempt notes the fault of write, if it has one, and lets the pass go on.
func (c *compiler) attempt(write func()) {
	names, exits, handlers := len(c.names), len(c.exits), c.handlers
	var err error
	func() {
		defer sqlerr.Recover(&err)
		write()
	}()
	if err != nil {
		c.fault, c.names, c.exits, c.handlers = cmp.Or(c.fault, err), c.names[:names], c.exits[:exits], handlers
	}
}

func errorAt(at ast.Node, code sqlerr.Code, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(code, format, args...).At(at.Position())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(sqlerr.From(err))
	}
	return value
}

// declare makes a variable of a local that has been assigned.
func (c *compiler) declare(label, called string, local *ir.Local) *variable {
	v := &variable{local: local, column: c.Column(local), depth: c.LoopDepth()}
	c.names = append(c.names, name{label, called, v})
	return v
}

// declareOwn is declare for a variable of the user's, of which the passes may learn.
func (c *compiler) declareOwn(label string, called ast.Ident, local *ir.Local) *variable {
	v, key := c.declare(label, called.Name, local), declared{called.Pos.Offset, called.Name}
	if c.facts[key] == nil {
		c.facts[key] = new(facts)
	}
	if v.facts, c.variables[local] = c.facts[key], v; v.facts.expands {
		v.expansion = &expansion{site: lower.BigInt(c.expansions), packed: c.Copy(lower.Bool(true)), expanded: c.Copy(lower.Bool(false))}
		c.expansions++
	}
	return v
}

// scoped ends the names that write declares.
func (c *compiler) scoped(write func()) {
	outer := len(c.names)
	write()
	c.names = c.names[:outer]
}

// find returns the variable that r names, or nil.
func (c *compiler) find(r reference) *variable {
	for _, n := range slices.Backward(c.names) {
		if n.name == r.name && (r.label == "" || r.label == n.label) {
			return n.variable
		}
	}
	return nil
}

// visible lists the variables for the binder.
func (c *compiler) visible() (list []expr.Variable) {
	bare, qualified := map[string]bool{}, map[[2]string]bool{}
	for _, n := range slices.Backward(c.names) {
		if full := [2]string{n.label, n.name}; !qualified[full] {
			list = append(list, expr.Variable{Block: n.label, Name: n.name, Column: n.column, Hidden: bare[n.name], Yields: c.prefersColumns})
			bare[n.name], qualified[full] = true, true
		}
	}
	return list
}

// bind gives NULL for an expression that has a fault, so that the statements that depend on it are still seen.
func (c *compiler) bind(node ast.Expr) expr.Expr {
	value, err := c.binder.Bind(node, c.visible())
	if err != nil {
		c.fault = cmp.Or(c.fault, err)
		return expr.Null(types.Text)
	}
	return value
}

func (c *compiler) convert(at ast.Node, value expr.Expr, t types.Type) expr.Expr {
	return must(c.binder.Convert(at, value, t))
}

// valueAs evaluates node as a t. The result may be a variable's own local.
func (c *compiler) valueAs(node ast.Expr, t types.Type) ir.Value {
	return c.Value(c.convert(node, c.bind(node), t))
}

// required is valueAs for what must not be NULL.
func (c *compiler) required(node ast.Expr, t types.Type, what string) ir.Value {
	v := c.valueAs(node, t)
	c.refuseNull(node, v, what+" cannot be null")
	return v
}

func (c *compiler) refuseNull(at ast.Node, v ir.Value, message string) {
	if constant, isConst := v.(*ir.Const); !isConst || constant.Datum.Null {
		c.If(v, ir.IsNull, func() { c.fail(at, sqlerr.NullValueNotAllowed, message) })
	}
}

// ifTrue makes the statements that write emits depend on a condition, if there is one.
func (c *compiler) ifTrue(condition ast.Expr, write func()) {
	if condition == nil {
		write()
		return
	}
	c.If(c.valueAs(condition, types.Boolean), ir.IsTrue, write)
}

// call emits a call of the library, and returns its result.
func (c *compiler) call(at ast.Node, function string, result types.Type, args ...ir.Value) *ir.Local {
	return c.Library(c.Line(at.Position()), function, result, args...)
}

// fail emits a statement that raises an error.
func (c *compiler) fail(at ast.Node, code sqlerr.Code, message string) {
	c.raiseAt(c.Line(at.Position()), code, lower.Text(message))
}

func (c *compiler) raiseAt(line int, code sqlerr.Code, message ir.Value) {
	c.Library(line, raiseFunc, types.Boolean, lower.Text(errorLevel), lower.Text(string(code)), message, lower.Null(types.Text), lower.Null(types.Text))
}

func (c *compiler) statements(list []statement) {
	for _, s := range list {
		c.attempt(func() { s.compile(c) })
	}
}
