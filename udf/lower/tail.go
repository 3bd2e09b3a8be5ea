package lower

import (
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/support"
)

// recursion is a body whose calls of itself, where they give its result, are rounds of a loop.
type recursion struct {
	calls map[*expr.UserCall]bool
	// again starts the next round, and done ends the last.
	again, done ir.Stmt
}

// Return evaluates e, which is the whole body of the function self, into the result.
func (b *Builder) Return(self expr.Signature, e expr.Expr) {
	calls := map[*expr.UserCall]bool{}
	if findTailCalls(self, e, calls); len(calls) == 0 {
		b.Assign(b.Func.Result, e)
		return
	}
	// Recursion that does not end is told from a long loop, as it is where calls nest.
	depth := b.Copy(BigInt(0))
	b.Loop(0, func(done ir.Stmt) {
		b.Block(func(again ir.Stmt) {
			b.recursion = recursion{calls: calls, again: again, done: done}
			b.Assign(b.Func.Result, e)
			b.Emit(done)
		})
		b.If(b.Compare(depth, "=", BigInt(guest.MaxCallDepth)), ir.IsTrue, func() { b.Library(0, support.TooDeepFunc, types.Boolean) })
		b.Step(depth, BigInt(1))
	})
}

func findTailCalls(self expr.Signature, e expr.Expr, calls map[*expr.UserCall]bool) {
	switch e := e.(type) {
	case *expr.UserCall:
		if e.Func.Signature.Equal(self) {
			calls[e] = true
		}
	case *expr.Case:
		for _, when := range e.Whens {
			findTailCalls(self, when.Result, calls)
		}
		findTailCalls(self, e.Else, calls)
	case *expr.Coalesce:
		findTailCalls(self, e.Args[len(e.Args)-1], calls)
	case *expr.Let:
		findTailCalls(self, e.Body, calls)
	}
}

// tailCall starts the next round with the given arguments, which are no parameters themselves.
func (b *Builder) tailCall(f *expr.UserFunc, args []ir.Value) {
	for i, param := range b.Func.Params {
		if f.Strict {
			b.When(args[i], ir.IsNull, &ir.Assign{Dst: b.Func.Result, Src: Null(f.Result)}, b.recursion.done)
		}
		b.Set(param, args[i])
		b.Carry(param, 0)
	}
	b.Emit(b.recursion.again)
}
