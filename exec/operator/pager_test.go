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

// starvedRig drives an operator of one BIGINT column, and evicts all of its state after each epoch.
type starvedRig struct {
	pagedSink
	t   *testing.T
	out signedValues
}

func newStarvedRig(t *testing.T, ttl time.Duration, node func(input plan.Unary, column *expr.Column) plan.Node) *starvedRig {
	var ids plan.IDs
	column, memory := ids.New("n", types.BigInt), state.NewBudget(1, t.TempDir()).NewLease()
	t.Cleanup(memory.Close)
	r := &starvedRig{t: t}
	sink, err := New(node(plan.Unary{Input: &plan.Values{Output: []*expr.Column{column}}}, column), &Task{
		Eval: &eval.Context{Env: &builtin.Env{Context: t.Context()}, Live: true}, BatchRows: 1024, StateTTL: ttl,
		Scope: func(plan.Node) state.Scope { return state.Scope{Memory: memory} }, WatchClock: func() {},
	}, &r.out)
	if err != nil {
		t.Fatal(err)
	}
	r.pagedSink = sink.(pagedSink)
	return r
}

// epoch pushes values, and checks what they give and how many entries are then on the first shelf.
func (r *starvedRig) epoch(values []int64, entries int, want ...int64) {
	r.t.Helper()
	must := func(err error) {
		if err != nil {
			r.t.Fatal(err)
		}
	}
	if len(values) > 0 {
		must(r.Push(vector.Batch{Columns: []*vector.Vector{vector.Of(types.BigInt, values, nil)}, Len: len(values)}))
	}
	must(r.Barrier(dataflow.Barrier{}))
	r.floor = 0
	must(r.relieve())
	found := 0
	must(r.shelves[0].Scan(func(state.Unit, []byte, []byte) error {
		found++
		return nil
	}))
	if slices.Sort(r.out); !slices.Equal(r.out, want) || found != entries {
		r.t.Errorf("got %v and %d entries, want %v and %d", r.out, found, want, entries)
	}
	r.out = nil
}

func TestPartitionsExpireOnTheShelf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newStarvedRig(t, time.Minute, func(input plan.Unary, column *expr.Column) plan.Node {
			return &plan.TopN{Count: 1, Partitioned: plan.Partitioned{
				Unary: input, Partition: []*expr.Column{column}, Order: plan.Ordering{{Column: column}}, Emit: plan.OnChange,
			}}
		})
		// A partition has its row and its deadline.
		r.epoch([]int64{1, 2, 3}, 6, 1, 2, 3)
		time.Sleep(40 * time.Second)
		r.epoch([]int64{2}, 6)
		time.Sleep(40 * time.Second)
		r.epoch(nil, 2)
		r.epoch([]int64{1, 2}, 4, 1)
	})
}
