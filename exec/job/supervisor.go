package job

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/storage/table"
)

// Config is what a Supervisor works with.
type Config struct {
	Store  *kv.Store
	Epochs *epoch.Coordinator
	Logger *slog.Logger
	// EventLevel is that of the lines which tell of a job's life.
	EventLevel slog.Level
	// Durable says that the store outlives the process.
	Durable bool
	// Paused has every job start out paused, which is not stored.
	Paused bool
	// Inert has no job ever run, nor open a source or an output.
	Inert bool
	// Interval is between the checkpoints of a job that sets none. Zero is a second.
	Interval time.Duration
	// RecentBytes is how much of a view's changes may stay in memory.
	RecentBytes int
}

// Supervisor has an engine's jobs. It is safe for concurrent use.
type Supervisor struct {
	Config

	// mu guards the state of every job too. It is taken before the coordinator's lock, and never held while waiting.
	mu   wait.Mutex
	jobs map[uint64]*Job
}

// NewSupervisor returns a supervisor without jobs.
func NewSupervisor(config Config) *Supervisor {
	return &Supervisor{Config: config, jobs: map[uint64]*Job{}}
}

// Job returns the job with the given ID, or nil.
func (s *Supervisor) Job(id uint64) *Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jobs[id]
}

// Jobs returns the jobs in the order of their creation, so each comes after those that it reads.
func (s *Supervisor) Jobs() []*Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(inOrder(slices.Collect(maps.Values(s.jobs))), func(j *Job) bool { return !j.isListed })
}

func inOrder(jobs []*Job) []*Job {
	return slices.SortedFunc(slices.Values(jobs), func(a, b *Job) int { return cmp.Compare(a.id, b.id) })
}

// ResumeAll is called once, when the jobs of all the stored relations have been added. It removes what
// no relation has a claim to, starts the jobs without waiting for them, and returns the highest ID in use.
func (s *Supervisor) ResumeAll(relations []*catalog.Relation) (lastID uint64, err error) {
	tables, logs, jobs, storage := map[uint64]bool{}, map[uint64]bool{}, map[uint64]bool{}, map[uint64]bool{}
	for _, r := range relations {
		if r.Kind == catalog.KindTable {
			tables[r.Rows.ID], lastID = true, max(lastID, r.Rows.ID)
		}
	}
	jobs[witnessID], storage[witnessID] = true, true
	all := inOrder(slices.Collect(maps.Values(s.jobs)))
	for _, j := range all {
		jobs[j.id], storage[j.last.Storage], lastID = true, true, max(lastID, j.id, j.last.Storage)
		if j.last.Progress == nil {
			continue
		}
		for id := range j.last.Progress.Inputs {
			logs[id] = true
		}
		progress := *j.last.Progress
		if failure := j.stored.Failure; failure != nil {
			// Its salvage is to reach that epoch, so none before it may be given out again.
			progress.Epoch = max(progress.Epoch, failure.Completed)
		}
		if j.release, err = s.Epochs.Keep(progress); err != nil {
			return 0, err
		}
	}
	batch := s.Store.NewBatch()
	for space, claimed := range map[kv.Space]map[uint64]bool{
		kv.SpaceTables: tables, kv.SpaceLogs: logs, kv.SpaceJobs: jobs, kv.SpaceViews: storage, kv.SpaceUndo: storage, kv.SpaceState: storage,
	} {
		err = cmp.Or(err, table.Sweep(s.Store, batch, space, claimed))
	}
	if err = cmp.Or(err, batch.Apply(), state.SweepAll(s.Store)); err != nil {
		return 0, err
	}
	for _, j := range all {
		s.mu.Update(func() { j.isListed = true })
		close(j.admitted)
		j.tellRecovery()
		if state, _ := j.State(); (state != Running || j.last.Finished) && !s.Inert {
			j.show(j.ctx)
		}
		j.start()
	}
	return lastID, nil
}

// Flush returns when each of jobs that runs has taken in all the input that exists now, and
// has checkpointed and published; or else with the error of the first that has failed or is being retried.
func (s *Supervisor) Flush(ctx context.Context, jobs []*Job) error {
	jobs = inOrder(jobs)
	// Followers come last, as their input is what the others publish.
	followers := slices.DeleteFunc(slices.Clone(jobs), func(j *Job) bool { return !j.isFollower() })
	return cmp.Or(flush(ctx, slices.DeleteFunc(jobs, (*Job).isFollower), (*run).takeInAll), flush(ctx, followers, (*run).settle))
}

// flush has each of jobs catch up in turn, and then all take a checkpoint.
func flush(ctx context.Context, jobs []*Job, catchUp func(*run, context.Context) error) error {
	failures := make([]error, len(jobs))
	for i, j := range jobs {
		j.retryNow()
		failures[i] = j.withRun(ctx, func(r *run) error { return catchUp(r, ctx) })
	}
	var flushes sync.WaitGroup
	for i, j := range jobs {
		if failures[i] == nil {
			flushes.Go(func() { failures[i] = j.withRun(ctx, func(r *run) error { return r.ask(ctx, AtFlush) }) })
		}
	}
	flushes.Wait()
	return cmp.Or(failures...)
}

// Close stops every job at a checkpoint, if that serves any purpose. The caller then ends their contexts.
func (s *Supervisor) Close() {
	// Sinks go first, while the views that they read can still commit for them.
	for _, views := range []bool{false, true} {
		var stops sync.WaitGroup
		for _, j := range s.Jobs() {
			if (j.view != nil) == views && (s.Durable || !views) {
				stops.Go(j.close)
			}
		}
		stops.Wait()
	}
}
