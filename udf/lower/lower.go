// Package lower turns typed expressions into the statements of package ir, for
// every language whose expressions are SQL.
//
// A front end writes a function through a Builder: its own control flow with
// Emit, Nest, Block and Loop, its expressions with Value and Assign, and its queries with Rows.
package lower

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
)

// Builder appends statements to a function.
type Builder struct {
	// Func has a parameter for each argument. Column i of an expression is argument i.
	Func *ir.Func
	// Variables, unless it is nil, has a say in how locals are read.
	Variables Variables

	columns map[expr.ColumnID]ir.Value
	lines   lineIndex
	// loops are those around the next statement, outermost first.
	loops            []*ir.Loop
	carried          int
	cursors, created int64
	recursion        recursion
	// out is the list of statements that is being written.
	out *[]ir.Stmt
	// err is the first failure. What is written after one is thrown away.
	err error
}

// Variables is a front end some of whose locals need code before they are read.
type Variables interface {
	// Refresh comes before the value of a local is read.
	Refresh(local *ir.Local)
	// Shortcut may evaluate a call into dst in a way of its own, and reports whether it has.
	Shortcut(dst *ir.Local, call *expr.Call) bool
}

// firstCreated is the lowest ID that Column gives. The binder counts up from the arguments.
const firstCreated = expr.FirstLocal / 2

// NewBuilder starts the function that def declares.
func NewBuilder(def *guest.Definition) *Builder {
	fn := &ir.Func{Result: &ir.Local{Typ: def.Result}}
	b := &Builder{Func: fn, columns: map[expr.ColumnID]ir.Value{}, lines: newLineIndex(def), out: &fn.Body}
	if def.Kind == expr.TableFunction {
		fn.Result.Typ = ir.TableResult
		b.Set(fn.Result, Null(ir.TableResult))
	}
	for i, arg := range def.Args {
		param := &ir.Local{Typ: arg.Type}
		fn.Params, b.columns[expr.ColumnID(i)] = append(fn.Params, param), param
	}
	return b
}

// Column returns a new column through which expressions read a local.
func (b *Builder) Column(local *ir.Local) *expr.Column {
	column := &expr.Column{ID: firstCreated + expr.ColumnID(b.created), Typ: local.Typ}
	b.created++
	b.columns[column.ID] = local
	return column
}

// LocalOf returns the local that e reads, if e is a column that has one, or else nil.
func (b *Builder) LocalOf(e expr.Expr) *ir.Local {
	if column, ok := e.(*expr.Column); ok {
		local, _ := b.columns[column.ID].(*ir.Local)
		return local
	}
	return nil
}

// Line returns the line of the body that pos is in, or 0.
func (b *Builder) Line(pos sqlerr.Pos) int { return b.lines.at(pos) }

// Finish returns the function as a module.
func (b *Builder) Finish() ([]byte, error) {
	if b.err != nil {
		return nil, b.err
	}
	return ir.Emit(b.Func)
}

func (b *Builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// Emit appends statements.
func (b *Builder) Emit(stmts ...ir.Stmt) { *b.out = append(*b.out, stmts...) }

// Nest sends the statements that write emits to list.
func (b *Builder) Nest(list *[]ir.Stmt, write func()) {
	outer := b.out
	b.out = list
	write()
	b.out = outer
}

// Block emits a block, whose body may run exit to leave it.
func (b *Builder) Block(body func(exit ir.Stmt)) {
	block := new(ir.Block)
	b.Emit(block)
	b.Nest(&block.Body, func() { body(&ir.Break{Block: block}) })
}

// When emits statements that run if arg passes test.
func (b *Builder) When(arg ir.Value, test ir.Test, then ...ir.Stmt) {
	b.Emit(&ir.If{Arg: arg, Test: test, Then: then})
}

func setBool(dst *ir.Local, d types.Datum) ir.Stmt {
	return &ir.Assign{Dst: dst, Src: &ir.Const{Typ: types.Boolean, Datum: d}}
}

// Value evaluates e, and returns where the result is.
func (b *Builder) Value(e expr.Expr) ir.Value {
	if local := b.LocalOf(e); local != nil && b.Variables != nil {
		b.Variables.Refresh(local)
	}
	return b.operand(e)
}

// operand is Value without Variables.Refresh, for a value that is only passed on or tested for NULL.
func (b *Builder) operand(e expr.Expr) ir.Value {
	t := e.Type()
	if t == types.Unknown {
		t = types.Text // as an untyped literal is to a function that takes any type
	}
	switch e := e.(type) {
	case *expr.Const:
		return &ir.Const{Typ: t, Datum: e.Value}
	case *expr.Column:
		if v, ok := b.columns[e.ID]; ok {
			return v
		}
		b.fail(sqlerr.New(sqlerr.InternalError, "column %q is not an argument of the function", e.Name))
		return &ir.Const{Typ: t, Datum: types.Null}
	}
	dst := &ir.Local{Typ: t}
	b.Assign(dst, e)
	return dst
}

func (b *Builder) values(list []expr.Expr) []ir.Value {
	out := make([]ir.Value, len(list))
	for i, e := range list {
		out[i] = b.Value(e)
	}
	return out
}

// Assign evaluates e into dst, which e does not read.
func (b *Builder) Assign(dst *ir.Local, e expr.Expr) {
	switch e := e.(type) {
	case *expr.Const, *expr.Column:
		b.Emit(&ir.Assign{Dst: dst, Src: b.Value(e)})
	case *expr.Call:
		if b.Variables != nil && b.Variables.Shortcut(dst, e) {
			return
		}
		callee := ir.Callee{Name: e.Func.ID()}
		b.Emit(&ir.Call{Dst: dst, Callee: callee, Args: b.values(e.Args), Op: Operation(e.Func), Line: b.Line(e.Pos)})
	case *expr.UserCall:
		b.userCall(dst, e)
	case *expr.Logic:
		b.logic(dst, e)
	case *expr.Not:
		b.Emit(&ir.Call{Dst: dst, Callee: b.callee("=", types.Boolean), Op: ir.Equal,
			Args: []ir.Value{b.Value(e.Arg), &ir.Const{Typ: types.Boolean, Datum: types.NewBool(false)}}})
	case *expr.IsNull:
		b.Emit(setBool(dst, types.NewBool(false)))
		b.When(b.operand(e.Arg), ir.IsNull, setBool(dst, types.NewBool(true)))
	case *expr.In:
		b.in(dst, e)
	case *expr.Case:
		b.caseOf(dst, e)
	case *expr.Coalesce:
		b.Block(func(exit ir.Stmt) {
			for _, arg := range e.Args {
				b.Assign(dst, arg)
				b.When(dst, ir.IsNotNull, exit)
			}
		})
	case *expr.Let:
		b.let(dst, e)
	case *expr.Deferred:
		b.subquery(dst, e)
	default:
		b.fail(sqlerr.Unsupported(sqlerr.Pos{}, fmt.Sprintf("an expression of kind %T in a function's body", e)))
	}
}

func (b *Builder) userCall(dst *ir.Local, e *expr.UserCall) {
	signature := e.Func.Signature
	call := &ir.Call{Dst: dst, Callee: ir.Callee{Name: signature.Name, User: true}, Line: b.Line(e.Pos)}
	// The callee is linked by the types of the arguments, so they must be exactly the declared ones.
	for i, declared := range signature.Args {
		arg := &ir.Local{Typ: declared}
		b.Assign(arg, e.Args[i])
		call.Args = append(call.Args, arg)
	}
	if b.recursion.calls[e] {
		b.tailCall(e.Func, call.Args)
	} else {
		b.Emit(call)
	}
}

func (b *Builder) logic(dst *ir.Local, e *expr.Logic) {
	decides := ir.IsFalse
	if e.Or {
		decides = ir.IsTrue
	}
	b.Emit(setBool(dst, types.NewBool(!e.Or)))
	b.Block(func(exit ir.Stmt) {
		for _, arg := range e.Args {
			v := b.Value(arg)
			b.When(v, decides, setBool(dst, types.NewBool(e.Or)), exit)
			b.When(v, ir.IsNull, setBool(dst, types.Null))
		}
	})
}

func (b *Builder) let(dst *ir.Local, e *expr.Let) {
	id := e.Column.ID
	outer, shadows := b.columns[id]
	b.columns[id] = b.operand(e.Value)
	b.Assign(dst, e.Body)
	if delete(b.columns, id); shadows {
		b.columns[id] = outer
	}
}

func (b *Builder) in(dst *ir.Local, e *expr.In) {
	arg, t := b.Value(e.Arg), e.Arg.Type()
	if len(e.Values) == 0 {
		b.Emit(setBool(dst, types.NewBool(false)))
		b.When(arg, ir.IsNull, setBool(dst, types.Null))
		return
	}
	sorted := slices.Clone(e.Values)
	slices.SortFunc(sorted, b.ordering(t))
	b.Emit(&ir.Member{Dst: dst, Arg: arg, Sorted: sorted, Less: b.callee("<", t), Equal: b.callee("=", t)})
}
