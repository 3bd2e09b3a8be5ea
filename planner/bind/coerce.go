package bind

import (
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

// canCast reports whether a value of one type becomes another in the given context.
func canCast(from, to types.Type, context builtin.CastContext) bool {
	if from == types.Unknown || from.Base() == to.Base() {
		return true
	}
	_, needs, ok := builtin.Cast(from.Base(), to.Base())
	return ok && needs <= context
}

// coerce converts e to t, which canCast allows. An untyped literal is read as a t on the spot.
func (b *Binder) coerce(at ast.Node, e expr.Expr, t types.Type) expr.Expr {
	if literal, ok := e.(*expr.Const); ok && literal.Typ == types.Unknown {
		b.inferParameter(literal, t)
		value := types.Null
		if !literal.Value.Null {
			if b.isReused() && readsClock(t, literal.Value.Bytes) {
				fail(at, sqlerr.FeatureNotSupported, "a plan that is run again cannot hold the time of one run")
			}
			var err error
			if value, err = textform.Parse(t.Base(), literal.Value.Bytes, b.Builtins.Zone); err != nil {
				panic(sqlerr.From(err).At(b.places[literal]).At(at.Position()))
			}
		}
		e = &expr.Const{Value: value, Typ: t.Base()}
	}
	if from := e.Type(); from == t || from.Base() == t {
		return e
	}
	cast, _, _ := builtin.Cast(e.Type().Base(), t)
	return &expr.Call{Func: cast, Args: []expr.Expr{e}, Pos: at.Position()}
}

// settle gives an untyped literal, which nothing else has given a type, the type TEXT,
// also where it is a part of a row.
func (b *Binder) settle(e expr.Expr) expr.Expr {
	if literal, ok := e.(*expr.Const); ok && literal.Typ == types.Unknown {
		return &expr.Const{Value: literal.Value, Typ: types.Text}
	}
	if t := settled(e.Type()); t != e.Type() && t.IsNested() {
		cast, _, _ := builtin.Cast(e.Type(), t)
		return &expr.Call{Func: cast, Args: []expr.Expr{e}}
	}
	return e
}

// assign converts e for storing in target, which has the type t.
func (b *Binder) assign(at ast.Node, e expr.Expr, t types.Type, target string) expr.Expr {
	e = b.bytesAsText(at, e, t)
	if !canCast(e.Type(), t, builtin.Assignment) {
		panic(errorAt(at, sqlerr.DatatypeMismatch, "%s is of type %s but expression is of type %s", target, t, e.Type()).
			WithHint("You will need to rewrite or cast the expression."))
	}
	if e = b.coerce(at, e, t.Base()); !t.Constrained || e.Type() == t {
		return e
	}
	return &expr.Call{Func: builtin.Fit(t), Args: []expr.Expr{e}, Pos: at.Position()}
}

// commonType chooses one type for values that stand in one column, as PostgreSQL
// does. If there is none, it returns the first type that does not fit the others.
func commonType(values []expr.Expr) (_ types.Type, ok bool) {
	t, ok := commonOf(expr.TypesOf(values))
	return settled(t), ok
}

// commonOf is commonType, but leaves unknown what is unknown in all of list.
func commonOf(list []types.Type) (_ types.Type, ok bool) {
	common := types.Unknown
	for _, t := range list {
		switch {
		case t == types.Unknown || t == common:
		case common == types.Unknown:
			common = t
		case t.Category() != common.Category():
			return t, false
		case t.SameShape(common):
			common = commonParts(common, t)
		case !common.Preferred() && canCast(common, t, builtin.Implicit) && !canCast(t, common, builtin.Implicit):
			common = t.Base()
		default:
			common = common.Base()
		}
	}
	for _, t := range list {
		if !canCast(t, common, builtin.Implicit) {
			return t, false
		}
		if t == types.Unknown {
			common = common.Base()
		}
	}
	return common, true
}

// commonParts merges two nested types of one shape. The fields are named as in the first that is not a bare row.
func commonParts(a, b types.Type) types.Type {
	if a.Kind == types.KindStruct && a == types.RowOf(types.OfFields(a.Fields())) {
		a = b.MapParts(func(i int, _ types.Type) types.Type { return a.Part(i) })
	}
	return a.MapParts(func(i int, part types.Type) types.Type {
		if common, ok := commonOf([]types.Type{part, b.Part(i)}); ok {
			return common
		}
		return part
	})
}

// unify converts values, in place, to their common type, and returns that.
func (b *Binder) unify(at ast.Node, values []expr.Expr, construct string) types.Type {
	t := settled(matchedType(at, values, construct))
	for i, value := range values {
		values[i] = b.coerce(at, value, t)
	}
	return t
}

// matchedType is commonOf for values that must have a common type.
func matchedType(at ast.Node, values []expr.Expr, construct string) types.Type {
	t, ok := commonOf(expr.TypesOf(values))
	for _, value := range values {
		if !ok && value.Type() != types.Unknown && value.Type().Base() != t.Base() {
			code := sqlerr.DatatypeMismatch
			if value.Type().Category() == t.Category() {
				code = sqlerr.CannotCoerce
			}
			fail(at, code, "%s types %s and %s cannot be matched", construct, value.Type(), t)
		}
	}
	return t
}
