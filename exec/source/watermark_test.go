package source

import (
	"slices"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/datetime"
)

func expectCombined(t *testing.T, tr *tracker, when string, want int64) {
	t.Helper()
	if tr.combined != want {
		t.Fatalf("%s, the watermark is %d, want %d", when, tr.combined, want)
	}
}

func (t *tracker) deliver(partition string, watermark int64, now time.Time) (before int64) {
	before, _ = t.observe(partition, watermark, now)
	t.combine(now)
	return before
}

func TestSlowestPartitionHoldsTheWatermark(t *testing.T) {
	tr, now := newTracker(0), time.Unix(0, 0)
	tr.open("a", dataflow.StartOfTime, now)
	tr.open("b", dataflow.StartOfTime, now)
	tr.deliver("a", 50, now)
	tr.caughtUp(now.Add(time.Hour))
	expectCombined(t, tr, "while one partition has had no row", dataflow.StartOfTime)
	tr.deliver("b", 20, now)
	expectCombined(t, tr, "once both have", 20)

	tr.open("new", dataflow.StartOfTime, now)
	if before := tr.deliver("new", 5, now); before != 20 {
		t.Errorf("a new partition starts at %d, want 20", before)
	}
	expectCombined(t, tr, "after older rows", 20)
	tr.end("new", now)
	tr.end("b", now)
	expectCombined(t, tr, "once the slower partitions have ended", 50)
}

func TestIdlePartitionsLetTheWatermarkGo(t *testing.T) {
	tr, start := newTracker(time.Minute), time.Unix(0, 0)
	tr.open("quiet", 10, start)
	tr.open("busy", 10, start)
	tr.deliver("busy", 70, start.Add(30*time.Second))
	tr.caughtUp(start.Add(59 * time.Second))
	expectCombined(t, tr, "before the timeout", 10)
	tr.caughtUp(start.Add(time.Minute))
	expectCombined(t, tr, "with one partition idle", 70)

	now, followed := start.Add(150*time.Second), 70+(2*time.Minute).Microseconds()
	tr.caughtUp(now)
	expectCombined(t, tr, "two minutes after the last row", followed)
	tr.deliver("quiet", 11, now)
	tr.caughtUp(now.Add(time.Second))
	expectCombined(t, tr, "once a partition has woken", followed)
}

func TestWildTimesDoNotMoveTheWatermark(t *testing.T) {
	now := time.Unix(0, 0)
	future := datetime.FromTime(now.Add(maxAhead)) + 1
	times := []int64{30, future, dataflow.StartOfTime, 25, 40}
	before, after := rowWatermarks(&plan.Watermark{Delay: 10}, times, 0, now)
	if want := []int64{0, 20, 20, 20, 20}; !slices.Equal(before, want) || after != 30 {
		t.Errorf("got %v and then %d, want %v and then 30", before, after, want)
	}
}

func TestAPartitionGoesIdleWhileAnotherHasABacklog(t *testing.T) {
	tr, start := newTracker(time.Minute), time.Unix(0, 0)
	for _, partition := range []string{"quiet", "behind", "busy"} {
		tr.open(partition, 10, start)
	}
	tr.deliver("busy", 70, start)
	tr.partitionCaughtUp("quiet", start.Add(time.Hour))
	expectCombined(t, tr, "while a partition with a backlog waits for its turn", 10)
	tr.deliver("behind", 40, start.Add(time.Hour))
	expectCombined(t, tr, "once that has been read from", 40)
}
