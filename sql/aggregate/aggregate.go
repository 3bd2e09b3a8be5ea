// Package aggregate defines the built-in aggregate functions, and gives users' the same shape.
//
// An Accumulator holds the state of one aggregate for many groups, which are
// numbered densely. Its state can leave as columns and be merged into another
// accumulator; that one mechanism combines rows before an exchange, sums panes
// into windows, and writes checkpoints. No result depends on how the rows were
// split or combined, so it is the same at any batch size and worker count.
//
// Most states are a few exact sums, from which a row can be subtracted. The holistic
// aggregates keep their rows as items in a bag: a forest of search trees if results
// are read as they change, and otherwise a pile that is sorted once. A percentile
// of numbers in a plain SELECT keeps only a word for each row.
package aggregate

import (
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Accumulator belongs to one goroutine. In each method, groups[i] is the group of row i.
type Accumulator interface {
	// Grow makes sure that there are at least n groups.
	Grow(n int)
	// Clear empties groups, so that their numbers can be reused.
	Clear(groups []int32)
	// Add takes in rows of arguments. Only those that are Func.Nullable may be NULL.
	Add(groups []int32, args vector.Batch) error
	// State returns the groups' states, as columns of the Method's State types.
	State(groups []int32) []*vector.Vector
	// Merge takes in what State returned.
	Merge(groups []int32, states []*vector.Vector) error
	// Result returns the groups' values, and leaves their states as they are.
	Result(groups []int32) (*vector.Vector, error)
	// Size returns about how many bytes of memory the states hold. It is quick.
	Size() int
}

// Method is one way of computing an aggregate.
type Method struct {
	State []types.Type
	New   func() Accumulator
	// Holistic says that the state grows with the rows, so combining them early gains nothing.
	Holistic bool
	// Packs says that a Holistic state is worth making early even so, as it is cheaper to move than its rows.
	Packs bool
	// FollowsInput says that rows and states must be given in the order of the input.
	FollowsInput bool
}

// Direct is an Accumulator that can turn rows into states without a group for each.
type Direct interface {
	// RowStates returns the state of each row alone. The rows are as Add takes them, and have no weights.
	RowStates(args vector.Batch) []*vector.Vector
}

// Masking is an Accumulator that passes over rows for less than it costs to remove them.
type Masking interface {
	// AddMasked is Add for the rows whose bits are set. They have no weights.
	AddMasked(groups []int32, args vector.Batch, mask vector.Bitmap)
}

// Itemized is an Accumulator whose state is items with counts. It can be saved an
// item at a time, where State would give all of a group for a change to one.
type Itemized interface {
	// Track starts to note changes, or with nil stops. removed is told of each item as it goes.
	Track(removed func(group int32, item []byte))
	// Changed visits the items that have come, or whose counts have changed, since the last call; or else all.
	Changed(all bool, visit func(group int32, item []byte, count int64))
	// Load takes in saved items.
	Load(groups []int32, items *codec.Encoded, counts []int64) error
}

// Listed is an Accumulator whose state is a list for each group, which only grows. It can be saved a piece at a time.
type Listed interface {
	// Unsaved returns what a group's list has gained since the last call, or since Restore.
	Unsaved(group int32) []byte
	// Restore adds a piece that Unsaved returned.
	Restore(group int32, piece []byte)
}

// Func is one overload of an aggregate function.
type Func struct {
	Name string
	// Args are types without modifiers. types.Unknown accepts any type.
	Args   []types.Type
	Result types.Type
	Doc    string
	// Nullable is how many of the last Args may be NULL. A row with a NULL in any other is ignored.
	Nullable int
	// OrderMatters says that the result depends on the order of the rows.
	OrderMatters bool
	// NeedsOrderBy says that a call must give that order.
	NeedsOrderBy bool
	// WithinGroup says that the last of Args is written in WITHIN GROUP. Those before it are constants.
	WithinGroup bool
	// User is set for a user's aggregate.
	User *expr.UserFunc

	// ignoresRepeats says that DISTINCT changes nothing.
	ignoresRepeats bool
	// ignoresValues says that only the number of rows matters.
	ignoresValues bool
	method        func(Call) Method
}

// Call is one use of a Func.
type Call struct {
	// Args are the types of the arguments that come with each row.
	Args []types.Type
	// OrderBy is the call's ORDER BY. A batch holds its columns after the arguments.
	OrderBy []codec.Order
	// Direct holds the constant arguments of a function that takes WITHIN GROUP.
	Direct   []types.Datum
	Result   types.Type
	Distinct bool
	// Retractions says that rows may be taken back.
	Retractions bool
	// InOrder says that the rows come in an order that stands in for a missing ORDER BY.
	// Otherwise, and under Retractions, the order is that of the arguments' values.
	InOrder bool
	// Once says that a group's result is read only after its last row. No checkpoint has such a state.
	Once bool
	// Zone is the session's time zone. Nil means UTC.
	Zone *time.Location
	// Env is where a user's aggregate runs. It is nil while planning.
	Env *builtin.Env
	// Pos is where the call was written.
	Pos sqlerr.Pos
}

// takesRowsAsTheyCome reports whether each row follows the one before it in the call's order, and stays.
func (c *Call) takesRowsAsTheyCome() bool {
	return c.InOrder && !c.Retractions && !c.Distinct && len(c.OrderBy) == 0
}

// For returns the instance of a polymorphic f whose parameters have the given types.
func (f *Func) For(params []types.Type) *Func {
	instance := *f
	instance.Args, instance.Result = params, types.Derive(f.Result, f.Args, params)
	return &instance
}

// MethodFor returns how to compute a call of f.
func (f *Func) MethodFor(c Call) Method {
	if !c.Distinct || f.ignoresRepeats || f.OrderMatters {
		return f.method(c)
	}
	c.Retractions = c.Retractions || !allIdentical(c.Args) // a row may give way to an equal one
	return distinctMethod(f.method(c), c.Args)
}

// TakesAnyOfEqual reports whether a DISTINCT call can be computed as one without DISTINCT, by a
// caller that passes on whichever comes first of equal rows, and takes back whichever goes last.
func (f *Func) TakesAnyOfEqual(args []types.Type) bool {
	return !f.ignoresRepeats && !f.OrderMatters && (f.ignoresValues || allIdentical(args))
}

func allIdentical(args []types.Type) bool {
	return !slices.ContainsFunc(args, func(t types.Type) bool { return !t.EqualMeansIdentical() })
}

// always is the method of a function that has only one.
func always(m Method) func(Call) Method { return func(Call) Method { return m } }

// All returns every overload of every aggregate.
var All = sync.OnceValue(func() []*Func {
	return slices.Concat(countFuncs(), sumFuncs(), extremeFuncs(), bitFuncs(), collectFuncs(),
		varianceFuncs(), regressionFuncs(), percentileFuncs(), approximateFuncs())
})

var byName = sync.OnceValue(func() map[string][]*Func {
	funcs := map[string][]*Func{}
	for _, f := range All() {
		funcs[f.Name] = append(funcs[f.Name], f)
	}
	return funcs
})

// Lookup returns the overloads with the given name. The slice is shared.
func Lookup(name string) []*Func { return byName()[name] }
