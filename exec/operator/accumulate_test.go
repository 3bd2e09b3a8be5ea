package operator

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// accumulateRig runs count(DISTINCT v), any_value(v) and sum(v) by k over a changing input. It is that operator's sink and its store.
type accumulateRig struct {
	state.Reader
	state.Writer
	t      *testing.T
	op     *accumulate
	rows   []string
	stored map[string]bool
	writes int
}

func newAccumulateRig(t *testing.T, ttl time.Duration) *accumulateRig {
	var ids plan.IDs
	k, v := ids.New("k", types.Integer), ids.New("v", types.Integer)
	n := &plan.Accumulate{Emit: plan.OnChange, Routed: 1, Counted: true}
	n.Input, n.Keys = &plan.Values{Output: []*expr.Column{k, v}}, []*expr.Column{k}
	sums := aggregate.Lookup("sum")
	sum := sums[slices.IndexFunc(sums, func(f *aggregate.Func) bool { return f.Args[0] == v.Typ })]
	for i, f := range []*aggregate.Func{aggregate.Lookup("count")[1], aggregate.AnyValue.For([]types.Type{v.Typ}), sum, aggregate.CountRows} {
		call := plan.Accumulation{AggregateCall: plan.AggregateCall{Func: f, Args: []*expr.Column{v}[:len(f.Args)], Result: ids.New("", f.Result)}, Hashed: i == 0}
		call.How = call.Use()
		call.How.Retractions = true
		n.Calls = append(n.Calls, call)
	}
	r := &accumulateRig{t: t, stored: map[string]bool{}}
	var err error
	r.op, err = newAccumulate(n, &Task{
		Eval: &eval.Context{Env: &builtin.Env{Context: t.Context()}}, BatchRows: 1024, StateTTL: ttl, WatchClock: func() {},
		Scope: func(plan.Node) state.Scope { return state.Scope{Stored: r} },
	}, r)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *accumulateRig) Push(b vector.Batch) error {
	for row := range b.Len {
		text := fmt.Sprintf("%+d", b.Weights.At(row))
		for _, column := range b.Columns {
			text += fmt.Sprint(" ", column.Datum(row).Int())
		}
		r.rows = append(r.rows, text)
	}
	return nil
}

func (*accumulateRig) Advance(int64) error            { return nil }
func (*accumulateRig) Barrier(dataflow.Barrier) error { return nil }

func (*accumulateRig) Scan(state.OperatorID, state.Share, func(key, value []byte) error) error {
	return nil
}

func (r *accumulateRig) Put(_ state.OperatorID, _ state.Group, key, value []byte) {
	r.stored[string(key)], r.writes = true, r.writes+len(key)+len(value)
}

func (r *accumulateRig) Delete(_ state.OperatorID, _ state.Group, key []byte) {
	delete(r.stored, string(key))
	r.writes += len(key)
}

// change gives key each of values with a weight.
func (r *accumulateRig) change(key int32, weight int64, values ...int32) {
	r.t.Helper()
	n := len(values)
	columns := []*vector.Vector{vector.Of(types.Integer, slices.Repeat([]int32{key}, n), nil), vector.Of(types.Integer, values, nil)}
	if err := r.op.Push(vector.Batch{Columns: columns, Len: n, Weights: slices.Repeat(vector.Weights{weight}, n)}); err != nil {
		r.t.Fatal(err)
	}
}

// expect ends an epoch, and checks what it gave and how many entries are stored.
func (r *accumulateRig) expect(entries int, rows ...string) {
	r.t.Helper()
	r.rows, r.writes = nil, 0
	if err := r.op.Barrier(dataflow.Barrier{State: r}); err != nil || !slices.Equal(r.rows, rows) || len(r.stored) != entries {
		r.t.Fatalf("got %q and %d entries (%v), want %q and %d", r.rows, len(r.stored), err, rows, entries)
	}
}

func TestExpiredGroupsAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newAccumulateRig(t, time.Minute)
		r.change(1, 1, 5, 7)
		r.change(2, 1, 5)
		r.expect(8, "+1 1 2 5 12", "+1 2 1 5 5")
		time.Sleep(40 * time.Second)
		r.change(2, 1, 5)
		r.expect(8, "-1 2 1 5 5", "+1 2 1 5 10")
		time.Sleep(40 * time.Second)
		r.expect(3, "-1 1 2 5 12")
		r.change(1, -1, 5)
		r.expect(3)
		r.change(1, -1, 7)
		r.change(1, 1, 9)
		r.expect(6, "+1 1 1 9 9")
	})
}

func TestCheckpointsHoldOnlyTheChangedValues(t *testing.T) {
	r := newAccumulateRig(t, 0)
	r.change(1, 1, vector.Range(0, 1000)...)
	r.expect(2001, "+1 1 1000 0 499500")
	r.change(1, -1, 0)
	r.change(1, 1, 1000)
	if r.expect(2001, "-1 1 1000 0 499500", "+1 1 1000 1 500500"); r.writes > 200 {
		t.Errorf("two changes wrote %d bytes", r.writes)
	}
	r.change(1, -1, vector.Range(1, 1001)...)
	r.expect(0, "-1 1 1000 1 500500")
}

func TestOverflowCountsOnlyAtABarrier(t *testing.T) {
	r := newAccumulateRig(t, 0)
	r.change(1, 1<<40, 1<<30)
	r.change(1, 1, 3)
	r.change(1, -1<<40, 1<<30)
	r.expect(3, "+1 1 1 3 3")
	r.change(1, 1<<40, 1<<30)
	if err := r.op.Barrier(dataflow.Barrier{}); err == nil {
		t.Error("the sum fits a bigint")
	}
}
