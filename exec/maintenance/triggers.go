package maintenance

import (
	"maps"
	"time"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/lake/upkeep"
)

// The wait before a failed task is tried again doubles from firstRetry up to longestRetry.
const firstRetry, longestRetry = 5 * time.Second, 10 * time.Minute

// snapshotColumn is the one column of a monitor that is not summed.
const snapshotColumn = "snapshot_id"

// Trigger says when a task runs.
type Trigger struct {
	Task upkeep.Task
	// Holds evaluates its condition on one row of sums.
	Holds func(sums vector.Batch) (bool, error)
	// Every is zero if it has no interval.
	Every time.Duration
}

// counters has the sum of each of a monitor's columns, by name.
type counters map[string]int64

func (c counters) add(later counters) {
	for name, n := range later {
		if name != snapshotColumn {
			n += c[name]
		}
		c[name] = n
	}
}

func countersOf(columns []*expr.Column, b vector.Batch, row int) counters {
	c := counters{}
	for i, column := range columns {
		if value := b.Columns[i].Datum(row); !value.Null {
			c[column.Name] = value.Int()
		}
	}
	return c
}

func (c counters) row(columns []*expr.Column) vector.Batch {
	b := vector.Batch{Len: 1}
	for _, column := range columns {
		b.Columns = append(b.Columns, vector.Constant(column.Typ, types.NewInt(c[column.Name]), 1).Flat())
	}
	return b
}

// progress is what a checkpoint keeps of a task.
type progress struct {
	// Counters are those since the task last ran.
	Counters counters `json:"counters"`
	// MetAt is when its condition held, if it has.
	MetAt time.Time `json:"met_at,omitzero"`
	// RanAt is when it last ran, or the job was created.
	RanAt time.Time `json:"ran_at"`
}

// followedBy returns the progress of a task whose run, which began on p, does not count.
func (p progress) followedBy(later progress) progress {
	p.Counters = maps.Clone(p.Counters)
	if p.Counters.add(later.Counters); p.MetAt.IsZero() {
		p.MetAt = later.MetAt
	}
	return p
}

// task is a Trigger and how near it is to firing.
type task struct {
	Trigger
	progress
	// inHand is the progress that it is running on, or nil.
	inHand *progress
	// retryAt and retryDelay are set while its last run has failed.
	retryAt    time.Time
	retryDelay time.Duration
}

// due returns since or from when the task wants to run, and why. The time is zero if only more commits can make it.
func (t *task) due() (at time.Time, why Cause) {
	p := t.saved()
	if next := p.RanAt.Add(t.Every); t.Every > 0 && (p.MetAt.IsZero() || next.Before(p.MetAt)) {
		return next, ByInterval
	}
	return p.MetAt, ByCondition
}

// saved returns the progress that stands unless a run that is under way succeeds.
func (t *task) saved() progress {
	if t.inHand != nil {
		return t.inHand.followedBy(t.progress)
	}
	return t.progress
}

func (t *task) begin() {
	t.inHand, t.progress = new(t.progress), progress{Counters: counters{}}
}

func (t *task) succeed(now time.Time) {
	t.inHand, t.RanAt, t.retryAt, t.retryDelay = nil, now, time.Time{}, 0
}

func (t *task) fail(now time.Time) {
	t.progress, t.inHand = t.saved(), nil
	t.retryDelay = min(max(2*t.retryDelay, firstRetry), longestRetry)
	t.retryAt = now.Add(t.retryDelay)
}
