package lower

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/ir"
)

// maxCarried bounds the pairs of a loop and an outer variable that it assigns, each of which needs code.
const maxCarried = 10_000

// Bool returns a constant.
func Bool(b bool) ir.Value { return &ir.Const{Typ: types.Boolean, Datum: types.NewBool(b)} }

// BigInt returns a constant.
func BigInt(i int64) ir.Value { return &ir.Const{Typ: types.BigInt, Datum: types.NewInt(i)} }

// Text returns a constant.
func Text(s string) ir.Value { return &ir.Const{Typ: types.Text, Datum: types.NewString(s)} }

// Null returns a constant.
func Null(t types.Type) ir.Value { return &ir.Const{Typ: t, Datum: types.Null} }

// Set copies v, which has the words of dst.
func (b *Builder) Set(dst *ir.Local, v ir.Value) { b.Emit(&ir.Assign{Dst: dst, Src: v}) }

// Copy returns a new local that holds v.
func (b *Builder) Copy(v ir.Value) *ir.Local { return b.CopyAs(v, v.Type()) }

// CopyAs is Copy to a type that has the same words.
func (b *Builder) CopyAs(v ir.Value, t types.Type) *ir.Local {
	local := &ir.Local{Typ: t}
	b.Set(local, v)
	return local
}

// Compare applies a comparison of the type of x.
func (b *Builder) Compare(x ir.Value, operator string, y ir.Value) ir.Value {
	result := &ir.Local{Typ: types.Boolean}
	b.Apply(result, x, operator, y)
	return result
}

// Step adds to a BIGINT that cannot overflow.
func (b *Builder) Step(counter *ir.Local, by ir.Value) {
	b.Emit(&ir.Call{Dst: counter, Op: ir.Advance, Args: []ir.Value{counter, by}})
}

// If makes the statements that write emits run when arg passes test.
func (b *Builder) If(arg ir.Value, test ir.Test, write func()) {
	s := &ir.If{Arg: arg, Test: test}
	b.Emit(s)
	b.Nest(&s.Then, write)
}

// Library emits a call of a function of the ir.Library, and returns its result.
func (b *Builder) Library(line int, function string, result types.Type, args ...ir.Value) *ir.Local {
	dst := &ir.Local{Typ: result}
	b.Emit(&ir.Call{Dst: dst, Callee: ir.Callee{Name: function, Library: true}, Args: args, Line: line})
	return dst
}

// Loop repeats what round emits, until that runs exit.
func (b *Builder) Loop(line int, round func(exit ir.Stmt)) {
	loop, outer := &ir.Loop{Line: line}, b.loops
	defer func() { b.loops = outer }()
	b.loops = append(b.loops, loop)
	b.Block(func(exit ir.Stmt) {
		b.Emit(loop)
		b.Nest(&loop.Body, func() { round(exit) })
	})
}

// LoopDepth returns how many loops are around the next statement.
func (b *Builder) LoopDepth() int { return len(b.loops) }

// Carry says that a local, which was declared at the given LoopDepth, is assigned here and must outlast this round.
func (b *Builder) Carry(local *ir.Local, depth int) {
	for _, loop := range b.loops[depth:] {
		if b.carried <= maxCarried && !slices.Contains(loop.Carried, local) {
			loop.Carried = append(loop.Carried, local)
			b.carried++
		}
	}
	if b.carried > maxCarried {
		b.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "the loops of a function cannot assign more than %d variables in all", maxCarried))
	}
}
