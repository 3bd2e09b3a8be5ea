package meter

import (
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
)

const projectID, sourceID = 1, 2

// chain is a run of a source, a projection and the output, whose time moves only when it is told to.
type chain struct {
	*Run
	time time.Duration
}

func newChain(previous *Run) *chain {
	c := &chain{Run: NewRun(), time: time.Hour}
	c.now = func() time.Duration { return c.time }
	c.Add(2)
	c.Output().Inputs, c.Operator(projectID).Inputs = []int{projectID}, []int{sourceID}
	for id, kind := range []string{"Sink", "Project", "Scan"} {
		c.Operator(id).Kind = kind
	}
	c.Begin(previous)
	return c
}

func (c *chain) work(p *Probe, d time.Duration) {
	defer p.Leave(p.Enter())
	c.time += d
}

func (c *chain) newTask(id int) *Probe { return c.NewTask().Probe(c.Operator(id)) }

func (c *chain) bottleneck(span Span) string {
	for _, r := range c.Read(span) {
		if r.IsBottleneck {
			return r.Kind
		}
	}
	return ""
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

var threeRows = vector.Batch{Columns: []*vector.Vector{vector.Of(types.BigInt, []int64{1, 2, 3}, nil)}, Len: 3}

func TestTimeIsEachOperatorsOwnAndShowsBeforeACallReturns(t *testing.T) {
	c := newChain(nil)
	clock := c.NewWorker(c.Operator(sourceID))
	source, project := clock.Probe(c.Operator(sourceID)), clock.Probe(c.Operator(projectID))
	c.time += time.Minute
	source.Enter()
	c.time += time.Second
	project.Receive(threeRows)
	clock.SetBlocked(true)
	c.time += 2 * time.Second
	clock.SetBlocked(false)
	c.time += 4 * time.Second
	clock.BeginCall(&catalog.Function{})
	c.time += 8 * time.Second

	all, traffic := c.Read(Recent), Traffic{Rows: 3, Bytes: 24, Batches: 1}
	expect(t, all[sourceID].Counts, Counts{Received: traffic, Sent: traffic, Busy: time.Second, Blocked: 2 * time.Second})
	expect(t, all[projectID].Counts, Counts{Received: traffic, Busy: 12 * time.Second, Blocked: 2 * time.Second, InFunctions: 8 * time.Second})
	expect(t, all[projectID].Load, 1)
}

func TestBottleneckFollowsRecentTime(t *testing.T) {
	c := newChain(nil)
	project, commits := c.newTask(projectID), c.Beside(c.Output())
	c.work(project, time.Millisecond)
	expect(t, c.bottleneck(Recent), "")
	expect(t, c.bottleneck(Analyzed), "Project")
	c.work(project, time.Hour)
	expect(t, c.bottleneck(Recent), "Project")
	for range 7 {
		c.work(project, 10*time.Millisecond)
		c.work(commits, 300*time.Millisecond)
		c.time += 700 * time.Millisecond
	}
	expect(t, c.bottleneck(Recent), "Sink")
	c.time += 2 * period
	expect(t, c.bottleneck(Recent), "")
	expect(t, c.bottleneck(Finished), "Project")
}

func TestBottleneckIsOfOneTaskAndNoSum(t *testing.T) {
	c := newChain(nil)
	for range 4 {
		c.work(c.newTask(sourceID), 200*time.Millisecond)
	}
	c.work(c.newTask(projectID), 500*time.Millisecond)
	expect(t, c.bottleneck(Recent), "Project")
}

func TestTotalsAreTheSameBeforeAndAfterARunRetires(t *testing.T) {
	var totals Totals
	for runs := range int64(3) {
		c := newChain(nil)
		totals.Add(c.Run)
		project := c.newTask(projectID)
		project.Receive(threeRows)
		c.time += time.Second
		running := totals.Read()["Project"]
		expect(t, running.Received.Rows, 3*(runs+1))
		project.Leave(nil)
		totals.Retire(c.Run)
		expect(t, totals.Read()["Project"], running)
	}
}

func TestRunGoesOnFromThePreviousCounts(t *testing.T) {
	var previous *Run
	for runs := range int64(3) {
		c := newChain(previous)
		c.newTask(projectID).Receive(threeRows)
		expect(t, c.Read(Recent)[projectID].Received.Rows, 3*(runs+1))
		previous = c.Run
	}
}
