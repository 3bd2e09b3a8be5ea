package guest

import (
	"context"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Versatile is a Language that has more than scalar functions.
type Versatile interface {
	// Supports reports whether definitions of a kind can be compiled. The instances
	// of such a definition implement that kind's interface, and Call is not used.
	Supports(kind expr.FunctionKind) bool
	// Retracts reports whether an aggregate that has compiled to artifact can take steps with Retract.
	Retracts(def *Definition, artifact []byte) bool
}

// Outputs returns the types of the columns that a table function yields.
func (d *Definition) Outputs() []types.Type {
	if d.Columns == nil {
		return []types.Type{d.Result}
	}
	return types.OfFields(d.Columns)
}

// TableInstance is an Instance of a table function.
type TableInstance interface {
	// Begin queues a call for each of n rows, in place of any calls that are left.
	Begin(args []*vector.Vector, n int)
	// Resume takes from 1 to limit steps through the queued calls, of which one must
	// be left, in one call into the module. The time limit is for each step.
	//
	// When a step fails, Resume returns the steps before it and a *Failure. That call
	// is then over, and the instance goes on with the next. Any other error comes without steps.
	Resume(ctx context.Context, limit int) (Steps, error)
}

// Steps is a stretch of a table function's work. Step i ends the current call if
// Ends[i] is set, and otherwise yields row i of Columns.
type Steps struct {
	Ends    []bool
	Columns []*vector.Vector
}

// AggregateInstance is an Instance of an aggregate. It holds one state at a time, and none between calls.
type AggregateInstance interface {
	// Fold takes the steps of f in order. It returns a value for each, which is NULL unless
	// the step has End. A failing step is reported as by Call, and loses the current state.
	Fold(ctx context.Context, f Fold) (*vector.Vector, error)
}

// Fold is work on the states of some groups, one group after another.
type Fold struct {
	Ops []Op
	// States is TEXT. For a step with Load, it has what an earlier End gave, or NULL for a new state.
	States *vector.Vector
	// Args has a row for each step, which matters to those with Accumulate or Retract.
	Args []*vector.Vector
	// Finish makes End give the aggregate's result. Otherwise that gives the state, as TEXT that is not empty.
	Finish bool
}

// Op is what one step of a Fold does: any of these, in this order.
type Op int32

// The parts of an Op.
const (
	Load Op = 1 << iota
	Accumulate
	Retract
	End
)
