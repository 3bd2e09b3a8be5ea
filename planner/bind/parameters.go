package bind

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/goform"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// DeclareParameters prepares b for a statement that is described and not run, so that its
// parameters have no values. As in PostgreSQL, one of type Unknown takes the first type that a place asks of it.
func (b *Binder) DeclareParameters(declared []types.Type) {
	b.Params, b.placeholders = make([]expr.Const, len(declared)), map[*expr.Const]int{}
	b.untyped = make([]bool, len(declared))
	for i, t := range declared {
		b.Params[i] = *expr.Null(t)
	}
}

// ParameterTypes returns the types of the declared parameters after binding. One that no place has decided is TEXT.
func (b *Binder) ParameterTypes() []types.Type {
	list := make([]types.Type, len(b.Params))
	for i, p := range b.Params {
		list[i] = settled(p.Typ)
	}
	return list
}

// MentionsUntypedTwice reports whether a parameter that was declared Unknown has been met in
// two places. Given as text, it could have been read as a different type in each.
func (b *Binder) MentionsUntypedTwice() bool { return b.untypedTwice }

// ReadParametersFrom prepares b for a plan that is run many times. The parameters are no constants
// in it, but calls that give what values holds at that moment, of the given types.
func (b *Binder) ReadParametersFrom(values []types.Datum, of []types.Type) {
	b.Params, b.slots = make([]expr.Const, len(of)), make([]*builtin.Func, len(of))
	for i, t := range of {
		kernel := func(_ *builtin.Env, _ []*vector.Vector, n int) (*vector.Vector, error) { //nolint:unparam // it is a Kernel
			return vector.Constant(t, values[i], n), nil
		}
		// Being volatile keeps it from being folded.
		b.slots[i] = &builtin.Func{
			Name: "parameter", Args: []types.Type{types.Integer}, Result: t, Volatility: builtin.Volatile, Total: true,
			NewKernel: func([]types.Type) builtin.Kernel { return kernel },
		}
	}
}

// isReused reports whether the plan is to run many times. Binding then fails on what would fix a value of one run in it.
func (b *Binder) isReused() bool { return b.slots != nil }

// readsClock reports whether the value of a literal of type t may depend on when it is read.
func readsClock(t types.Type, text string) bool {
	return t.Contains(func(part types.Type) bool { return part.Category() == types.CategoryDatetime }) && datetime.MayBeRelative(text)
}

// bytesAsText returns e, which is to be stored as a t, as an untyped literal if it is a parameter that BytesMayBeText is about.
func (b *Binder) bytesAsText(at ast.Node, e expr.Expr, t types.Type) expr.Expr {
	if !b.BytesMayBeText || e.Type() != types.Bytea || t.Kind != types.KindText && t.Kind != types.KindJSONB {
		return e
	}
	if b.isReused() {
		fail(at, sqlerr.FeatureNotSupported, "a plan that is run again cannot read bytes as text")
	}
	value, ok := e.(*expr.Const)
	if !ok || !b.places[value].IsValid() {
		return e
	}
	check(at, goform.CheckText(value.Value.Bytes))
	return &expr.Const{Value: value.Value, Typ: types.Unknown}
}

func (b *Binder) slot(p *ast.Param) expr.Expr {
	number := &expr.Const{Value: types.NewInt(int64(p.Number)), Typ: types.Integer}
	return &expr.Call{Func: b.slots[p.Number-1], Args: []expr.Expr{number}, Pos: p.Pos}
}

// IsFixed reports whether e has one value throughout a run of a plan that reads its parameters as it runs.
func (b *Binder) IsFixed(e expr.Expr) bool {
	return !expr.Any(e, func(part expr.Expr) bool {
		call, isCall := part.(*expr.Call)
		return expr.Is[*expr.Column](part) || isCall && call.Func.Volatility == builtin.Volatile && !slices.Contains(b.slots, call.Func)
	})
}

// placeholder notes the mention of a parameter that has no value.
func (b *Binder) placeholder(value *expr.Const, index int) {
	b.untypedTwice = b.untypedTwice || b.untyped[index]
	if value.Typ == types.Unknown {
		b.placeholders[value], b.untyped[index] = index, true
	}
}

// inferParameter notes that an untyped constant is read as a t, in case it stands for a parameter.
func (b *Binder) inferParameter(literal *expr.Const, t types.Type) {
	// The statement's parameters are out of sight within a definition.
	if i, ok := b.placeholders[literal]; ok && i < len(b.Params) && b.Params[i].Typ == types.Unknown {
		b.Params[i].Typ = t.Base()
	}
}

// standIn returns a value for a parameter that shapes the plan, such as a window's size. No column's type depends on it.
func (b *Binder) standIn(t types.Type) types.Datum {
	if one, err := textform.Parse(t.Base(), "1", b.Builtins.Zone); err == nil {
		return one
	}
	return types.Null
}

// Argument evaluates an argument of EXECUTE, for a parameter of the type t.
func (b *Binder) Argument(value ast.Expr, t types.Type) (_ types.Datum, err error) {
	defer sqlerr.Recover(&err)
	const what = "an argument of EXECUTE"
	return b.constant(value, b.assign(value, b.rowExprs(&scope{}, what).bind(value), t, "the parameter"), what), nil
}
