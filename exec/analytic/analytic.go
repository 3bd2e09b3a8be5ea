// Package analytic evaluates window functions over rows that are in order.
//
// It works on runs: stretches of a partition that hold the rows whose results are
// wanted, and as many around them as their frames reach. What lies before a run
// is summed up in a carry, so a running total need not start from the first row.
// A plain query hands over whole partitions, and a live one what a change affects.
package analytic

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Run is the rows from Start up to End, of which those from From up to To get results.
type Run struct {
	Start, From, To, End int32
	// Carry sums up the partition's rows before Start. It is empty if there are none, or if the Evaluator does not carry.
	Carry []byte
}

// Mark asks for the carry of a run that would start at Row.
type Mark struct {
	Run, Row int32
	Carry    []byte
}

// Segment is the input of one evaluation.
type Segment struct {
	// Batch has the Evaluator's Inputs.
	vector.Batch
	// Leads says of each row whether it begins a run or a group of peers.
	Leads []bool
	Runs  []Run
	// Marks are in the order of their rows.
	Marks []Mark
}

// Evaluator computes the calls of one node. It belongs to one goroutine.
type Evaluator struct {
	// Inputs are the columns that the calls read.
	Inputs []*expr.Column
	// Behind and Ahead say how far from its row a call looks.
	Behind, Ahead Reach
	// Carries says that results depend on rows beyond Behind, by way of a carry.
	Carries bool
	// CarryGrows says that a carry may be as large as the rows that it sums up.
	CarryGrows bool
	// SeesTies says that the order within a group of peers shows in the results.
	SeesTies bool

	order     plan.Ordering
	env       *builtin.Env
	functions []function
	scratch   scratch
}

// function returns its result for each wanted row. It takes its part from the start of each run's carry, and adds it to each mark's.
type function func(s *segment) (*vector.Vector, error)

// New returns the evaluator of n's calls.
func New(n *plan.OverWindow, env *builtin.Env) *Evaluator {
	e := &Evaluator{order: n.Order, env: env, Behind: Reach{Groups: -1}, Ahead: Reach{Groups: -1}}
	for _, call := range n.Calls {
		e.Ahead.All = e.Ahead.All || call.NeedsWholePartition()
		var f function
		switch call.Kind {
		case plan.Aggregates:
			f = e.newAggregate(call).evaluate
		case plan.Picks, plan.Shifts:
			f = e.newPick(call).evaluate
		default:
			f = e.newRanking(call)
		}
		e.functions = append(e.functions, f)
	}
	return e
}

// input returns where a segment has c, or -1 if c is nil.
func (e *Evaluator) input(c *expr.Column) int {
	if c != nil && expr.IndexOf(e.Inputs, c) < 0 {
		e.Inputs = append(e.Inputs, c)
	}
	return slices.IndexFunc(e.Inputs, func(input *expr.Column) bool { return c != nil && input.ID == c.ID })
}

// Evaluate returns a column for each call, with the wanted rows of each run in turn. It fills in the marks, and uses up the runs' carries.
func (e *Evaluator) Evaluate(in Segment) ([]*vector.Vector, error) {
	s := &segment{Segment: in, scratch: &e.scratch}
	if len(in.Leads) > maxScratchRows {
		s.scratch = &scratch{}
	}
	s.groups, s.starts = reuse(s.groups, len(in.Leads)), reuse(s.starts, len(in.Leads)+1)[:0]
	for row, leads := range in.Leads {
		if leads {
			s.starts = append(s.starts, int32(row))
		}
		s.groups[row] = int32(len(s.starts) - 1)
	}
	s.starts = append(s.starts, int32(len(in.Leads)))
	for _, run := range in.Runs {
		s.wanted += int(run.To - run.From)
	}
	results := make([]*vector.Vector, len(e.functions))
	for i, f := range e.functions {
		var err error
		if results[i], err = f(s); err != nil {
			return nil, err
		}
	}
	return results, nil
}

type segment struct {
	Segment
	*scratch
	wanted int
}

// maxScratchRows is the largest segment whose scratch is kept for the next.
const maxScratchRows = 4096

// scratch is what an evaluation needs for each row.
type scratch struct {
	// groups holds each row's group of peers, and starts each group's first row, and then the end.
	groups, starts []int32
	// The rest belongs to one call at a time.
	frames          []frame
	refs            []vector.Ref
	counted, before []int32
}

// reuse returns n zeros, in the memory of s if that suffices.
func reuse[T any](s []T, n int) []T {
	clear(s[:min(n, cap(s))])
	return vector.Extend(s[:0], n)
}

// peers returns the rows that tie with row, which is one of them.
func (s *segment) peers(row int32) span {
	return span{s.starts[s.groups[row]], s.starts[s.groups[row]+1]}
}

// takeCount removes a number from the start of the run's carry. An empty carry gives 0.
func (r *Run) takeCount() int64 {
	var count types.Datum
	count, r.Carry = codec.ReadValue(r.Carry)
	return count.Int()
}

// takeValues removes n encoded values from the start of the run's carry.
func (r *Run) takeValues(n int) []byte {
	whole := r.Carry
	for range n {
		_, r.Carry = codec.ReadValue(r.Carry)
	}
	return whole[:len(whole)-len(r.Carry)]
}

func (m *Mark) addCount(count int64) {
	m.Carry = codec.AppendValue(m.Carry, types.BigInt, types.NewInt(count))
}
