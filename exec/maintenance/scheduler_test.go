package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/lake/upkeep"
)

// rig runs a scheduler on a fake clock, with tasks that take a second each.
type rig struct {
	*Scheduler
	t      *testing.T
	config Config
	stop   func()
	fails  atomic.Bool

	mu   sync.Mutex
	runs []string
}

func atLeast(commits int64) func(vector.Batch) (bool, error) {
	return func(sums vector.Batch) (bool, error) { return sums.Columns[0].Datum(0).Int() >= commits, nil }
}

func withRig(t *testing.T, config Config, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r, began := &rig{t: t, config: config}, time.Now()
		r.config.Columns = []*expr.Column{{Name: "commit_count", Typ: types.BigInt}}
		r.config.Run = func(ctx context.Context, task upkeep.Task, why Cause) error {
			r.mu.Lock()
			r.runs = append(r.runs, fmt.Sprintf("%s %s %s", time.Since(began), task, why))
			r.mu.Unlock()
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			if r.fails.Load() {
				return errors.New("it fails")
			}
			return ctx.Err()
		}
		r.start(nil)
		defer func() { r.stop() }()
		test(r)
	})
}

func (r *rig) must(err error) {
	if r.t.Helper(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start(saved []byte) {
	s, err := NewScheduler(r.config, saved)
	r.must(err)
	ctx, cancel := context.WithCancel(r.t.Context())
	r.Scheduler, r.stop = s, func() { cancel(); synctest.Wait() }
	go s.Work(ctx)
}

func (r *rig) restart() {
	pending, err := r.Prepare(true)
	r.must(err)
	saved, err := pending.Stage()
	r.must(err)
	r.stop()
	r.start(saved)
}

func (r *rig) commit(n int64) {
	r.must(r.Push(counters{"commit_count": n}.row(r.config.Columns)))
	synctest.Wait()
}

func (r *rig) expectAfter(wait time.Duration, want ...string) {
	r.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.runs, want) {
		r.t.Fatalf("got runs %q, want %q", r.runs, want)
	}
	r.runs = nil
}

func TestConditionOrIntervalWhicheverComesFirst(t *testing.T) {
	withRig(t, Config{Triggers: []Trigger{{Task: "a", Holds: atLeast(2), Every: time.Minute}}}, func(r *rig) {
		r.commit(1)
		r.expectAfter(30 * time.Second)
		r.restart()
		r.expectAfter(40*time.Second, "1m0s a interval")
		r.commit(1)
		r.expectAfter(10 * time.Second)
		r.commit(1)
		r.expectAfter(70*time.Second, "1m20s a condition", "2m21s a interval")
	})
}

func TestCommitsDuringARunCountForTheNext(t *testing.T) {
	withRig(t, Config{Triggers: []Trigger{{Task: "a", Holds: atLeast(2)}}}, func(r *rig) {
		r.commit(2)
		r.commit(1)
		r.expectAfter(time.Minute, "0s a condition")
		r.commit(1)
		r.expectAfter(time.Minute, "1m0s a condition")
	})
}

func TestInterruptedRunIsRepeated(t *testing.T) {
	withRig(t, Config{Triggers: []Trigger{{Task: "a", Holds: atLeast(1)}}}, func(r *rig) {
		r.commit(1)
		r.restart()
		r.expectAfter(time.Minute, "0s a condition", "0s a condition")
		r.restart()
		r.expectAfter(time.Minute)
	})
}

func TestRateLimitStarvesNoTask(t *testing.T) {
	triggers := []Trigger{{Task: "a", Holds: atLeast(1)}, {Task: "b", Holds: atLeast(1)}}
	withRig(t, Config{Triggers: triggers, RateLimit: time.Minute}, func(r *rig) {
		r.commit(1)
		if isIdle, err := r.Settle(r.t.Context()); isIdle || err != nil {
			r.t.Fatal(isIdle, err)
		}
		r.commit(1)
		r.restart()
		r.must(r.Drain(r.t.Context()))
		r.expectAfter(0, "0s a condition", "1m1s b condition", "2m2s a condition")
	})
}

func TestFailedTaskBacksOff(t *testing.T) {
	withRig(t, Config{Triggers: []Trigger{{Task: "a", Holds: atLeast(1)}}}, func(r *rig) {
		r.fails.Store(true)
		r.commit(1)
		r.expectAfter(20*time.Second, "0s a condition", "6s a condition", "17s a condition")
		r.fails.Store(false)
		r.expectAfter(time.Hour, "38s a condition")
	})
}

func TestSettleEndsUnderATaskThatIsAlwaysDue(t *testing.T) {
	withRig(t, Config{Triggers: []Trigger{{Task: "a", Holds: atLeast(1), Every: time.Millisecond}}}, func(r *rig) {
		r.expectAfter(time.Second/2, "1ms a interval")
		_, err := r.Settle(r.t.Context())
		r.must(err)
		r.expectAfter(0)
	})
}

func TestHistoryIsBoundedAndTellsOfACrash(t *testing.T) {
	store, err := kv.Config{}.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var history *History
	for _, life := range [][]string{{"a", "b", "c"}, {"d"}} {
		history = NewHistory(store)
		history.kept = 3
		for _, name := range life {
			if err := history.put(&Run{Table: name, State: Running}); err != nil {
				t.Fatal(err)
			}
		}
	}
	runs, err := history.Runs()
	var got []string
	for _, run := range runs {
		got = append(got, run.Table+" "+string(run.State))
	}
	if want := []string{"b interrupted", "c interrupted", "d running"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
