package operator

import (
	"fmt"
	"log/slog"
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
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
)

// accumulateRig runs count(DISTINCT v), any_value(v) and sum(v) by k over a changing input. It is that operator's sink.
type accumulateRig struct {
	t     *testing.T
	op    *accumulate
	rows  []string
	store *kv.Store
	job   *state.Job
	// restart goes on from the last checkpoint.
	restart func()
}

// forEachBudget runs a test with room for all of its state, and for none.
func forEachBudget(t *testing.T, ttl time.Duration, test func(*accumulateRig)) {
	for _, limit := range []int64{1 << 30, 1} {
		synctest.Test(t, func(t *testing.T) { test(newAccumulateRig(t, ttl, limit)) })
	}
}

func newAccumulateRig(t *testing.T, ttl time.Duration, limit int64) *accumulateRig {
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
		call.Method = f.MethodFor(call.How)
		n.Calls = append(n.Calls, call)
	}
	store, err := kv.Open("", slog.New(slog.DiscardHandler))
	r, memory := &accumulateRig{t: t, store: store}, state.NewBudget(limit, "").NewLease()
	r.must(err)
	start := func() {
		r.job, err = state.OpenJob(store, 1)
		r.must(err)
		r.op, err = newAccumulate(n, &Task{
			Eval: &eval.Context{Env: &builtin.Env{Context: t.Context()}}, BatchRows: 1024, StateTTL: ttl, WatchClock: func() {},
			Scope: func(plan.Node) state.Scope {
				return state.Scope{Share: state.Share{Tasks: 1}, Stored: r.job, Memory: memory}
			},
		}, r)
		r.must(err)
	}
	stop := func() {
		memory.Close()
		r.must(r.job.Close())
	}
	r.restart = func() {
		stop()
		start()
	}
	start()
	t.Cleanup(func() {
		stop()
		r.must(store.Close())
	})
	return r
}

func (r *accumulateRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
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

// entries counts those on the operator's shelves.
func (r *accumulateRig) entries() (count int) {
	for _, shelf := range []*state.Shelf{r.op.table.Shelf(), r.op.distinct[0].Shelf} {
		r.must(shelf.Scan(func(state.Unit, []byte, []byte) error {
			count++
			return nil
		}))
	}
	return count
}

// storedBytes returns the size of the runs that are small enough to be in Pebble, and of their lists.
func (r *accumulateRig) storedBytes() (size int) {
	r.must(r.store.Scan([]byte{kv.SpaceState}, func(_, value []byte) error {
		size += len(value)
		return nil
	}))
	return size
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

// expect ends an epoch with a checkpoint, and checks what it gave and how many entries are stored.
func (r *accumulateRig) expect(entries int, rows ...string) {
	r.t.Helper()
	r.rows = nil
	checkpoint := r.job.NewCheckpoint()
	r.must(r.op.Barrier(dataflow.Barrier{State: checkpoint}))
	r.must(checkpoint.Commit())
	slices.Sort(rows)
	if slices.Sort(r.rows); !slices.Equal(r.rows, rows) || r.entries() != entries {
		r.t.Fatalf("got %q and %d entries, want %q and %d", r.rows, r.entries(), rows, entries)
	}
}

func TestExpiredGroupsAreForgotten(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		forEachBudget(t, time.Minute, func(r *accumulateRig) {
			wait := func() {
				if time.Sleep(40 * time.Second); restarts {
					r.restart()
				}
			}
			r.change(1, 1, 5, 7)
			r.change(2, 1, 5)
			r.expect(11, "+1 1 2 5 12", "+1 2 1 5 5")
			wait()
			r.change(2, 1, 5)
			r.expect(11, "-1 2 1 5 5", "+1 2 1 5 10")
			wait()
			r.expect(4, "-1 1 2 5 12")
			r.change(1, -1, 5)
			r.expect(4)
			r.change(1, -1, 7)
			r.change(1, 1, 9)
			r.expect(8, "+1 1 1 9 9")
			wait()
			wait()
			r.expect(0, "-1 1 1 9 9", "-1 2 1 5 10")
		})
	}
}

func TestCheckpointsHoldOnlyTheChangedValues(t *testing.T) {
	r := newAccumulateRig(t, 0, 1<<30)
	r.change(1, 1, vector.Range(0, 1000)...)
	r.expect(2001, "+1 1 1000 0 499500")
	r.restart()
	before := r.storedBytes()
	r.change(1, -1, 0)
	r.change(1, 1, 1000)
	r.expect(2001, "-1 1 1000 0 499500", "+1 1 1000 1 500500")
	if added := r.storedBytes() - before; added <= 0 || added > 1000 {
		t.Errorf("two changes wrote %d bytes", added)
	}
	r.change(1, -1, vector.Range(1, 1001)...)
	r.expect(0, "-1 1 1000 1 500500")
}

func TestOverflowCountsOnlyAtABarrier(t *testing.T) {
	forEachBudget(t, 0, func(r *accumulateRig) {
		r.change(1, 1<<40, 1<<30)
		r.change(1, 1, 3)
		r.change(1, -1<<40, 1<<30)
		r.expect(3, "+1 1 1 3 3")
		r.change(1, 1<<40, 1<<30)
		if err := r.op.Barrier(dataflow.Barrier{}); err == nil {
			r.t.Error("the sum fits a bigint")
		}
	})
}
