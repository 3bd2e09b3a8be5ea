package maintenance

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/lake/upkeep"
)

// Config is what a Scheduler works with.
type Config struct {
	// Columns are those of the monitor's rows.
	Columns  []*expr.Column
	Triggers []Trigger
	// RateLimit is the least time from the end of one task to the start of the next.
	RateLimit time.Duration
	// Run runs a task, and records how that went.
	Run func(context.Context, upkeep.Task, Cause) error
	// Feed is nil unless the job follows a sink.
	Feed *Feed
}

// Scheduler is the job.Output and job.Follower of one run of a maintenance.
type Scheduler struct {
	config Config

	mu    wait.Mutex
	tasks []*task
	// endedAt is when the last task did.
	endedAt time.Time
	// isUnsaved says that the last checkpoint is behind, and hasEnded that no more tasks are to start.
	isUnsaved, hasEnded bool
}

// checkpoint is the stored form of a Scheduler.
type checkpoint struct {
	Tasks   map[upkeep.Task]progress `json:"tasks"`
	EndedAt time.Time                `json:"ended_at,omitzero"`
}

// NewScheduler returns a scheduler that goes on from what a checkpoint has saved, if anything.
func NewScheduler(config Config, saved []byte) (*Scheduler, error) {
	var from checkpoint
	if saved != nil {
		if err := json.Unmarshal(saved, &from); err != nil {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "the counters of the tasks are damaged: %w", err)
		}
	}
	now := time.Now()
	// A clock that has been set back must not put tasks off for as long.
	upToNow := func(t time.Time) time.Time { return slices.MinFunc([]time.Time{t, now}, time.Time.Compare) }
	s := &Scheduler{config: config, endedAt: upToNow(from.EndedAt), isUnsaved: saved == nil}
	for _, trigger := range config.Triggers {
		p, found := from.Tasks[trigger.Task]
		if !found {
			p = progress{Counters: counters{}, RanAt: now}
		}
		p.MetAt, p.RanAt = upToNow(p.MetAt), upToNow(p.RanAt)
		s.tasks = append(s.tasks, &task{Trigger: trigger, progress: p})
	}
	return s, nil
}

// Push adds a monitor's rows to the counters of every task, and evaluates the conditions that have yet to hold.
func (s *Scheduler) Push(b vector.Batch) (err error) {
	s.mu.Update(func() {
		now := time.Now()
		for row := 0; row < b.Len && err == nil; row++ {
			err = s.count(countersOf(s.config.Columns, b, row), now)
		}
	})
	return err
}

func (s *Scheduler) count(commits counters, now time.Time) error {
	s.isUnsaved = true
	for _, t := range s.tasks {
		if t.Counters.add(commits); !t.MetAt.IsZero() {
			continue
		}
		holds, err := t.Holds(t.Counters.row(s.config.Columns))
		if err != nil {
			// The job goes back to its checkpoint, so nothing may start on this row.
			s.hasEnded = true
			return sqlerr.From(err).Within("could not evaluate the condition of %s", t.Task)
		}
		if holds {
			t.MetAt = now
		}
	}
	return nil
}

// next returns the task that is to run next and when it may, or nil. Of those that may, it is the one that has waited longest.
func (s *Scheduler) next() (first *task, at time.Time) {
	for _, t := range s.tasks {
		due, _ := t.due()
		if due.IsZero() {
			continue
		}
		if due = later(due, t.retryAt); first == nil || due.Before(at) {
			first, at = t, due
		}
	}
	return first, later(at, s.freeAt())
}

// freeAt returns when the rate limit lets a task start.
func (s *Scheduler) freeAt() time.Time { return s.endedAt.Add(s.config.RateLimit) }

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// Work implements job.Follower.
func (s *Scheduler) Work(ctx context.Context) {
	for ctx.Err() == nil {
		var t *task
		var why Cause
		if s.mu.AwaitTimed(ctx, func() (bool, time.Time) {
			var at time.Time
			if t, at = s.next(); t == nil || s.hasEnded {
				return false, time.Time{}
			}
			if at.After(time.Now()) {
				return false, at
			}
			_, why = t.due()
			t.begin()
			return true, at
		}) != nil {
			return
		}
		err := s.config.Run(ctx, t.Task, why)
		if ctx.Err() != nil {
			return
		}
		s.mu.Update(func() {
			if s.endedAt, s.isUnsaved = time.Now(), true; err == nil {
				t.succeed(s.endedAt)
			} else {
				t.fail(s.endedAt)
			}
		})
	}
}

// owed tells whether any task that was due at asOf has yet to be tried since, and whether any is running.
func (s *Scheduler) owed(asOf time.Time) (isOwed, isRunning bool) {
	for _, t := range s.tasks {
		due, _ := t.due()
		isOwed = isOwed || !due.IsZero() && !due.After(asOf) && t.retryAt.IsZero()
		isRunning = isRunning || t.inHand != nil
	}
	return isOwed && !s.hasEnded, isRunning
}

// retryNow ends the wait of the tasks that have failed, and returns the time.
func (s *Scheduler) retryNow() (now time.Time) {
	s.mu.Update(func() {
		now = time.Now()
		for _, t := range s.tasks {
			t.retryAt = time.Time{}
		}
	})
	return now
}

// Settle implements job.Follower.
func (s *Scheduler) Settle(ctx context.Context) (isIdle bool, _ error) {
	asOf := s.retryNow()
	err := s.mu.Await(ctx, func() bool {
		isOwed, isRunning := s.owed(asOf)
		isIdle = !isOwed
		return isIdle || !isRunning && s.freeAt().After(time.Now())
	})
	return isIdle, err
}

// Drain implements job.Follower.
func (s *Scheduler) Drain(ctx context.Context) error {
	asOf := s.retryNow()
	return s.mu.Await(ctx, func() bool {
		isOwed, _ := s.owed(asOf)
		return !isOwed
	})
}

// Leader implements job.Follower.
func (s *Scheduler) Leader() uint64 {
	if s.config.Feed == nil {
		return 0
	}
	return s.config.Feed.sinkID
}

// End implements job.Follower.
func (s *Scheduler) End() {
	s.mu.Update(func() { s.hasEnded = true })
	s.config.Feed.end()
}

// Prepare implements job.Output.
func (s *Scheduler) Prepare(bool) (job.Pending, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := checkpoint{Tasks: map[upkeep.Task]progress{}, EndedAt: s.endedAt}
	for _, t := range s.tasks {
		next.Tasks[t.Task] = t.saved()
	}
	s.isUnsaved = false
	encoded, err := json.Marshal(next)
	return pending(encoded), err
}

// HoldsBack implements job.Output.
func (s *Scheduler) HoldsBack() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isUnsaved
}

// Advance implements job.Output.
func (*Scheduler) Advance(int64) error { return nil }

// EndEpoch implements job.Output.
func (*Scheduler) EndEpoch(uint64) error { return nil }

// IsImmediate implements job.Output.
func (*Scheduler) IsImmediate() bool { return false }

// Close implements job.Output.
func (*Scheduler) Close() error { return nil }

// pending is a checkpoint, for which the commit is all that it takes.
type pending []byte

func (p pending) Stage() ([]byte, error) { return p, nil }
func (pending) Publish() error           { return nil }
