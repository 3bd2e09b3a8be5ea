package operator

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// joinRig drives a join of two inputs of one BIGINT each, whose output is the left one.
type joinRig struct {
	*pager
	join *join
	t    *testing.T
	out  signedValues
}

// signedValues collects a stream of one column, each value times its weight.
type signedValues []int64

func (s *signedValues) Push(b vector.Batch) error {
	for row, value := range vector.Values[int64](b.Columns[0]) {
		*s = append(*s, value*b.Weights.At(row))
	}
	return nil
}

func (*signedValues) Advance(int64) error            { return nil }
func (*signedValues) Barrier(dataflow.Barrier) error { return nil }

// newJoinRig joins on equality, and lets adjust change the plan.
func newJoinRig(t *testing.T, ttl time.Duration, adjust func(n *plan.HashJoin, columns [2]*expr.Column)) *joinRig {
	var ids plan.IDs
	columns := [2]*expr.Column{ids.New("l", types.BigInt), ids.New("r", types.BigInt)}
	n := &plan.HashJoin{Emit: plan.OnChange, Output: columns[:1], NullSafe: []bool{false}}
	for i := range n.Sides {
		n.Sides[i] = plan.JoinSide{Input: &plan.Values{Output: columns[i : i+1]}, Keys: columns[i : i+1], Retracts: true}
	}
	adjust(n, columns)
	r := &joinRig{t: t}
	memory := state.NewBudget(1<<30, t.TempDir()).NewLease()
	t.Cleanup(memory.Close)
	operator, err := newHashJoin(n, &Task{
		Eval: &eval.Context{Env: &builtin.Env{Context: t.Context()}}, BatchRows: 1024, StateTTL: ttl,
		Scope: func(plan.Node) state.Scope { return state.Scope{Memory: memory} }, WatchClock: func() {},
	}, &r.out)
	r.must(err)
	r.pager = operator.(*pager)
	r.join = r.inner.(*join)
	return r
}

func (r *joinRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// change adds each positive value to a side, and takes back the opposite of each negative one.
func (r *joinRig) change(side int, signed ...int64) {
	values, weights := make([]int64, len(signed)), make(vector.Weights, len(signed))
	for i, value := range signed {
		values[i] = max(value, -value)
		weights[i] = value / values[i]
	}
	r.must(r.Push(side, vector.Batch{Columns: []*vector.Vector{vector.Of(types.BigInt, values, nil)}, Len: len(values), Weights: weights}))
}

// expect ends an epoch, and checks what it gave and how many rows are kept.
func (r *joinRig) expect(kept int, want ...int64) {
	r.t.Helper()
	r.must(r.Barrier(dataflow.Barrier{}))
	if !slices.Equal(r.out, want) {
		r.t.Errorf("got %v, want %v", r.out, want)
	}
	if got := len(r.join.sides[0].store.Slots()) + len(r.join.sides[1].store.Slots()); got != kept || r.join.buckets.index.Len() > kept {
		r.t.Errorf("%d rows are kept under %d keys, want %d", got, r.join.buckets.index.Len(), kept)
	}
	r.out = nil
}

func TestOuterJoinPadsOnlyWhatAnEpochLeavesUnmatched(t *testing.T) {
	r := newJoinRig(t, 0, func(n *plan.HashJoin, _ [2]*expr.Column) { n.Kind = plan.AntiJoin })
	r.change(0, 1, 2)
	r.change(1, 1)
	r.expect(3, 2)
	r.change(1, -1)
	r.change(1, 1)
	r.expect(3)
	r.change(0, -2, -1)
	r.change(1, -1)
	r.expect(0, -2)
}

func TestThresholdCostsOnlyTheRowsThatCrossIt(t *testing.T) {
	greater, _ := builtin.ByID(">(bigint, bigint)")
	r := newJoinRig(t, 0, func(n *plan.HashJoin, columns [2]*expr.Column) {
		n.Sides[0].Keys, n.Sides[1].Keys, n.NullSafe = nil, nil, nil
		n.Residual = &expr.Call{Func: greater, Args: []expr.Expr{columns[0], columns[1]}}
		n.Band = &plan.Band{Columns: columns, High: plan.NoHigh, Whole: true}
	})
	for value := range int64(100) {
		r.change(0, value+1)
	}
	r.change(1, 50)
	r.out = nil
	r.change(1, -50, 53)
	r.expect(101, -51, -52, -53)
	r.change(1, -53, 52)
	r.expect(101, 53)
}

func TestWatermarkFreesJoinState(t *testing.T) {
	r := newJoinRig(t, 0, func(n *plan.HashJoin, columns [2]*expr.Column) {
		n.Band = &plan.Band{Columns: columns}
		for i := range n.Sides {
			n.Sides[i].Retracts, n.Sides[i].Expiry = false, &plan.Clock{Column: columns[i], Lag: 1}
		}
	})
	r.change(0, 10, 20, 30)
	r.must(r.Advance(0, 30))
	// The side that lags is not kept at all.
	r.change(1, 10, 15)
	r.expect(3, 10)
	r.must(r.Advance(1, 21))
	r.expect(1)
}

func TestJoinForgetsAnInputThatNothingCanMatchAnyMore(t *testing.T) {
	r := newJoinRig(t, 0, func(*plan.HashJoin, [2]*expr.Column) {})
	r.change(0, 1, 2)
	r.change(1, 1)
	r.must(r.Advance(1, dataflow.EndOfTime))
	r.expect(1, 1)
	r.change(0, -1, 3)
	r.expect(1, -1)
}

func TestJoinStateExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newJoinRig(t, time.Minute, func(*plan.HashJoin, [2]*expr.Column) {})
		r.change(0, 1)
		time.Sleep(40 * time.Second)
		r.change(0, 2)
		time.Sleep(40 * time.Second)
		r.expect(1)
		r.change(1, 1, 2)
		r.change(0, -1)
		r.expect(3, 2)
	})
}
