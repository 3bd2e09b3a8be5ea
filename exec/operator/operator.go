// Package operator holds the operators that physical plan nodes become.
//
// Each is a dataflow.Sink that pushes to the next, or a dataflow.Operator if it has
// several inputs. After any barrier, summing an operator's output gives what its
// node would return if it were run afresh on the input so far.
package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// Task is what the operators of one task share.
type Task struct {
	Eval *eval.Context
	// NewLane returns what another goroutine evaluates a node with, until ctx ends. Any goroutine may call it.
	// later is given what is to be done when the row in hand leaves the operator, and so has its place among the checkpoints.
	NewLane func(ctx context.Context, node plan.Node, later func(func())) *eval.Context
	// Probe, unless it is nil, returns a new meter for a node in this task.
	Probe func(plan.Node) *meter.Probe
	// BatchRows is the most rows that an operator which makes rows puts in one batch.
	BatchRows int
	// Workers is how many cores an operator may use while it is all that its query has left to do.
	Workers int
	// Scope says where a node's state belongs.
	Scope func(plan.Node) state.Scope
	// StateTTL, unless it is zero, is how long a live query keeps state that no watermark frees, after its last update.
	StateTTL time.Duration
	// WatchClock asks for a barrier a few times a second, even when there is no input. It is for constructors.
	WatchClock func()
	// CheckpointBeforeEnd, for a node that would end while the rest of its job goes on, returns
	// what asks for the checkpoint that it must wait for. Otherwise it is nil, or returns nil.
	CheckpointBeforeEnd func(plan.Node) func()
	// Late sets aside a row that came too late. ordinal is from the row's plan.Arrival.
	Late func(ordinal int, message string, row func() string)
}

func (t *Task) probe(node plan.Node) *meter.Probe {
	if t.Probe == nil {
		return nil
	}
	return t.Probe(node)
}

// New returns the operator of a node that has one input.
func New(node plan.Node, task *Task, next dataflow.Sink) (dataflow.Sink, error) {
	sink, err := newUnary(node, task, next)
	if err != nil {
		return nil, err
	}
	return dataflow.Metered(task.probe(node), sink), nil
}

func newUnary(node plan.Node, task *Task, next dataflow.Sink) (dataflow.Sink, error) {
	switch n := node.(type) {
	case *plan.Filter:
		return newCalc(n, plan.Select(n, n.Columns()...), task, next)
	case *plan.Project:
		return newCalc(nil, n, task, next)
	case *plan.SharedScan:
		return newCalc(nil, plan.Rename(n.Of, n.Sources, n.Output), task, next)
	case *plan.Remember:
		return newRemember(n, task, next)
	case *plan.Async:
		return newAsync(n, task, next), nil
	case *plan.Windows:
		return newWindows(n, task, next), nil
	case *plan.Panes:
		return newPanes(n, next), nil
	case *plan.Spread:
		return newSpread(n, task, next), nil
	case *plan.DropLate:
		return newDropLate(n, task, next), nil
	case *plan.Combine:
		return newCombine(n, next), nil
	case *plan.Sort:
		return newSort(n, task.Scope(n).Memory, task, next), nil
	case *plan.Limit:
		return newLimit(n, task, next)
	case *plan.Changelog:
		return changelog(next), nil
	case *plan.Accumulate:
		return newAccumulate(n, task, next)
	case *plan.Expand:
		return newExpand(n, next), nil
	case *plan.Cumulate:
		return newSpread(&n.Spread, task, next), nil
	case *plan.Sessions:
		return newSessions(n, task, next)
	case *plan.ClockFilter:
		return newClockFilter(n, task, next)
	case *plan.ClosingSort:
		return newClosingSort(n, task, next)
	case *plan.TopN:
		if sortsAtEnd(n) {
			return newTopAtEnd(n, task, next), nil
		}
		return newTopN(n, task, next)
	case *plan.FirstN:
		return newFirstN(n, task, next)
	case *plan.Shortlist:
		return newShortlist(n, task, next), nil
	case *plan.OverWindow:
		return newOverWindow(n, task, next)
	case *plan.ApplyFunctions:
		return newApplyFunctions(n, task, next), nil
	case *plan.Consolidate:
		return newConsolidate(n, task, next)
	case *plan.Upsert:
		return newUpsert(n, task, next)
	case *plan.KeyChanges:
		return newKeyChanges(n, task, next)
	case *plan.Repeat:
		return newRepeat(n, task, next), nil
	}
	return nil, fmt.Errorf("no operator for %s", node)
}

// NewMultiInput returns the operator of a node that has several inputs, each of them an exchange.
func NewMultiInput(node plan.Node, task *Task, next dataflow.Sink) (dataflow.Operator, error) {
	operator, err := newMultiInput(node, task, next)
	if err != nil {
		return nil, err
	}
	return dataflow.MeteredInputs(task.probe(node), operator, len(node.Inputs())), nil
}

func newMultiInput(node plan.Node, task *Task, next dataflow.Sink) (dataflow.Operator, error) {
	switch n := node.(type) {
	case *plan.Union:
		return newUnion(n, next), nil
	case *plan.HashJoin:
		return newHashJoin(n, task, next)
	case *plan.LookupJoin:
		return newLookup(n, task, next)
	case *plan.AsOfJoin:
		return newAsOf(n, task, next)
	}
	return nil, fmt.Errorf("no operator for %s", node)
}

// stateless is an operator that only transforms batches.
type stateless struct {
	dataflow.Sink
	push func(vector.Batch) error
}

func (s stateless) Push(b vector.Batch) error { return s.push(b) }

// Stateless implements dataflow.Stateless.
func (stateless) Stateless() {}

// mapBatches returns an operator that gives one batch, which may be empty, for each.
func mapBatches(next dataflow.Sink, transform func(vector.Batch) (vector.Batch, error)) dataflow.Sink {
	return stateless{next, func(b vector.Batch) error {
		out, err := transform(b)
		if err != nil {
			return err
		}
		return emit(next, out)
	}}
}

// emit pushes b unless it is empty.
func emit(next dataflow.Sink, b vector.Batch) error {
	if b.Len == 0 {
		return nil
	}
	return next.Push(b)
}

// Positions returns where each of the wanted columns is in the output of node.
func Positions(node plan.Node, wanted ...*expr.Column) []int {
	columns, positions := node.Columns(), make([]int, len(wanted))
	for i, c := range wanted {
		positions[i] = expr.IndexOf(columns, c)
	}
	return positions
}

func position(node plan.Node, c *expr.Column) int { return Positions(node, c)[0] }

// closeTime returns the watermark at which row i of a clock's column closes.
func closeTime(clock plan.Clock, values []int64, valid vector.Validity, i int) int64 {
	sum := values[i] + clock.Lag
	switch {
	case valid.IsNull(i) || clock.Lag > 0 && sum < values[i]:
		return dataflow.EndOfTime
	case clock.Lag < 0 && sum > values[i]:
		return dataflow.StartOfTime
	}
	return sum
}
