// Package expr defines typed expressions: what the binder makes of the AST, and
// what the evaluator and the compiler to WebAssembly both consume.
//
// Every conversion is an explicit Call, so the branches of a Case, for example,
// already have its type, up to modifiers. Expressions are immutable, and compared with Equal.
package expr

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// Expr is one of the pointer types of this package.
type Expr interface {
	Type() types.Type
}

// ColumnID identifies a column throughout one query, wherever the plan puts it.
// In a function's body, the IDs below the number of arguments are the arguments.
type ColumnID int32

// Column reads an input column, or the value that an enclosing Let bound.
type Column struct {
	ID   ColumnID
	Name string
	Typ  types.Type
}

// Const is a value known at plan time.
type Const struct {
	Value types.Datum
	Typ   types.Type
}

// Call applies a built-in function, operator or cast.
type Call struct {
	Func *builtin.Func
	Args []Expr
	Pos  sqlerr.Pos
}

// Signature identifies a user function across its revisions.
type Signature struct {
	Name string       `json:"name"`
	Args []types.Type `json:"args"`
}

// String returns the signature as in DROP FUNCTION.
func (s Signature) String() string { return s.Name + "(" + types.Join(s.Args) + ")" }

// Equal reports whether s and other name the same function.
func (s Signature) Equal(other Signature) bool {
	return s.Name == other.Name && slices.Equal(s.Args, other.Args)
}

// FunctionKind says how a user function maps rows to rows. The values are stored.
type FunctionKind uint8

// The kinds of user function.
const (
	ScalarFunction FunctionKind = iota
	TableFunction
	AggregateFunction
)

func (k FunctionKind) String() string { return [...]string{"scalar", "table", "aggregate"}[k] }

// UserFunc is a user function as a plan sees it. The query's pins say which code it runs.
type UserFunc struct {
	Signature Signature
	Kind      FunctionKind
	Result    types.Type
	// Columns are those of RETURNS TABLE.
	Columns    []types.Field
	Volatility builtin.Volatility
	Strict     bool
	// Retracts says that an aggregate can take a row back out of a state.
	Retracts bool
	// Params are the declared arguments, for a call that names them.
	Params []types.Field
	// Defaults holds the SQL text of the defaults of the last len(Defaults) arguments.
	Defaults []string
	// Planned is set if each call becomes a subquery, and no module runs.
	Planned *PlannedBody
	// Description is what EXPLAIN says of the pinned revision.
	Description string
	Overlap     Overlap
	// Upgradable says that another revision may take over while the plan runs, as in a job.
	Upgradable bool
	// PerValue says that a subquery calls it once for all the outer rows that agree in what the subquery reads.
	PerValue bool
}

// Overlap says how the calls of an async function, or of one that calls such, run beside each other.
type Overlap struct {
	// Calls is how many may be in flight. It is zero for any other function.
	Calls int
	// Ordered says that rows must stay in their order.
	Ordered bool
}

// UserCall applies a user function to all of its arguments.
type UserCall struct {
	Func *UserFunc
	Args []Expr
	Pos  sqlerr.Pos
}

// Logic is AND or OR of its arguments, in three-valued logic. An argument is
// not evaluated for a row that the earlier ones have decided.
type Logic struct {
	Or   bool
	Args []Expr
}

// Not is logical negation.
type Not struct{ Arg Expr }

// IsNull is never NULL itself.
type IsNull struct{ Arg Expr }

// In tests Arg against a set of constants of Arg's type, none of them NULL.
type In struct {
	Arg    Expr
	Values []types.Datum
}

// When is one arm of a Case.
type When struct{ Cond, Result Expr }

// Case evaluates only the first arm whose condition is true, or else Else.
type Case struct {
	Whens []When
	Else  Expr
	Typ   types.Type
	// IsFilter says that the one condition is the FILTER of the aggregate that takes the result.
	IsFilter bool
}

// Filtered returns an argument of an aggregate, such that it is evaluated only for the rows that meet its FILTER, which may be nil.
func Filtered(arg, filter Expr) Expr {
	if filter == nil || IsTotal(arg) {
		return arg
	}
	return &Case{Whens: []When{{Cond: filter, Result: arg}}, Else: Null(arg.Type()), Typ: arg.Type(), IsFilter: true}
}

// Coalesce evaluates its arguments until one is not NULL.
type Coalesce struct {
	Args []Expr
	Typ  types.Type
}

// FirstLocal is the lowest ID of a column that a Let binds.
const FirstLocal ColumnID = 1 << 30

// Let evaluates Value once, and lets Body read it as Column. Lets reuse a few
// IDs, so that equal expressions look equal; an inner one hides an outer one.
type Let struct {
	Column *Column
	Value  Expr
	Body   Expr
}

// Deferred is a value that one row alone does not give, such as a subquery or a
// window function. The planner turns each into plan nodes, so none is ever evaluated.
type Deferred struct {
	// Op says what is computed from Args. It is a pointer, and equal only to itself.
	Op   fmt.Stringer
	Args []Expr
	Typ  types.Type
	Pos  sqlerr.Pos
}

// Type implements Expr.
func (e *Column) Type() types.Type { return e.Typ }

// Type implements Expr.
func (e *Const) Type() types.Type { return e.Typ }

// Type implements Expr.
func (e *Call) Type() types.Type { return e.Func.Result }

// Type implements Expr.
func (e *UserCall) Type() types.Type { return e.Func.Result }

// Type implements Expr.
func (*Logic) Type() types.Type { return types.Boolean }

// Type implements Expr.
func (*Not) Type() types.Type { return types.Boolean }

// Type implements Expr.
func (*IsNull) Type() types.Type { return types.Boolean }

// Type implements Expr.
func (*In) Type() types.Type { return types.Boolean }

// Type implements Expr.
func (e *Case) Type() types.Type { return e.Typ }

// Type implements Expr.
func (e *Coalesce) Type() types.Type { return e.Typ }

// Type implements Expr.
func (e *Let) Type() types.Type { return e.Body.Type() }

// Type implements Expr.
func (e *Deferred) Type() types.Type { return e.Typ }

// TypesOf returns the type of each expression.
func TypesOf[E Expr](list []E) []types.Type {
	out := make([]types.Type, len(list))
	for i, e := range list {
		out[i] = e.Type()
	}
	return out
}

// Bool returns a BOOLEAN constant.
func Bool(value bool) *Const { return &Const{Value: types.NewBool(value), Typ: types.Boolean} }

// Null returns the NULL of type t.
func Null(t types.Type) *Const { return &Const{Value: types.Null, Typ: t} }
