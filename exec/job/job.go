package job

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
)

// Runner turns a job's record into what runs. No two of its methods, or a Pipeline's Start, run at once.
type Runner interface {
	// Pin holds the revisions that record names, in place of those that were held, and frees their instances.
	Pin(record *catalog.Relation) error
	// Plan prepares one run, which lasts until ctx ends.
	Plan(ctx context.Context, record *catalog.Relation) (Pipeline, error)
	// Mask returns the outcome of a run without the secrets that it has used.
	Mask(err error) error
	// Log returns the log for what concerns the job. It may be called at any time.
	Log() *slog.Logger
}

// Pipeline is the dataflow of one run.
type Pipeline interface {
	// Output returns how a sink's output is opened, or else the order of a view's rows.
	Output() (OpenOutput, []codec.Order)
	// Start runs the dataflow from a checkpoint into out, after it has completed flow and had it join. wait returns when it has stopped.
	Start(flow *epoch.Flow, stored state.Reader, isRestart bool, out dataflow.Sink) (wait func() error, err error)
	// Follows reports whether it reads, without end, input that can go away once it has been read.
	Follows() bool
	// Save adds to the commit of the run's nth checkpoint. After the end of the input, n is the largest number.
	Save(n uint64, batch kv.Batch) (committed func())
	// AsOutput calls work, which the output does beside the flow, and counts its time as the output's.
	AsOutput(work func() error) error
	// SavePositions writes, once the dataflow has stopped, how far each source was read.
	SavePositions(w state.Writer)
	// CheckReplay fails unless the input that a checkpoint has taken in can be read again. It is called in place of Start.
	CheckReplay(stored state.Reader) error
	// Show has the operators and sources listed, as they are at a checkpoint. It is called in place of Start, and opens no input.
	Show(stored state.Reader) error
	// Close is called last.
	Close()
}

// Job is a materialized view's, a sink's or a maintenance's. It is safe for concurrent use.
type Job struct {
	supervisor *Supervisor
	ctx        context.Context
	id         uint64
	runner     Runner
	view       *epoch.View // nil for a sink
	// control is held by whoever stops and starts the job.
	control chan struct{}
	// admitted is closed once the job may commit.
	admitted chan struct{}
	// shadowed, which is set before its first run, is the job for whose rebuild it computes the result, if any.
	shadowed *Job
	origins  origins
	counters counters
	// isShown says that its operators have been listed.
	isShown atomic.Bool

	// The supervisor's lock guards the rest.
	record  *catalog.Relation
	last    checkpoint
	history []Checkpoint
	// published counts the checkpoints whose output this process has shown.
	published uint64
	// release lets go of the log entries that last needs.
	release func()
	stored  status
	// paused is stored.Paused, or what the supervisor was opened with.
	paused bool
	// isListed is set once the job's record is in the catalog, and isNew until its first run.
	isListed, isNew bool
	refusal         error
	// reads has the views that its last run read.
	reads []*Job

	// keeper is nil once the job has come to rest. It is set while run is, and isHalted says that another is to follow.
	keeper   *keeper
	run      *run
	isHalted bool
	// fault is why the last run ended, while that is to pass. waits says that the next has yet to begin, and blockedBy for which job.
	fault     error
	waits     bool
	blockedBy *Job
}

// Add adds the job of a record, as it is stored. It runs until ctx ends, from Create or ResumeAll on. The caller must End it.
func (s *Supervisor) Add(ctx context.Context, record *catalog.Relation, runner Runner) (*Job, error) {
	j := &Job{
		supervisor: s, ctx: ctx, id: record.JobID(), runner: runner, control: make(chan struct{}, 1), admitted: make(chan struct{}),
		record: record, last: noCheckpoint(record.JobID()), release: func() {}, origins: origins{bySource: map[string][]byte{}},
	}
	if err := cmp.Or(load(s.Store, j.id, checkpointTag, &j.last), load(s.Store, j.id, statusTag, &j.stored),
		load(s.Store, j.id, originsTag, &j.origins.bySource)); err != nil {
		return nil, err
	}
	if j.paused = s.Paused || j.stored.Paused; j.last.Number > 0 {
		j.history = []Checkpoint{j.last.Checkpoint}
	}
	if record.Rows != nil {
		j.view = s.Epochs.NewView(j.id, j.last.View.Entries, j.last.epoch())
	}
	s.mu.Update(func() { s.jobs[j.id] = j })
	return j, nil
}

// End returns, after the job's context has ended, when nothing of it runs.
func (j *Job) End() {
	j.control <- struct{}{}
	defer j.unlock()
	j.abort()
	if j.view != nil {
		j.view.Fail(context.Cause(j.ctx))
	}
	j.supervisor.mu.Update(func() { j.isHalted = false })
}

// State is what a job is doing.
type State string

// The states. A job whose passing fault is being retried is Running.
const (
	Running  State = "running"
	Paused   State = "paused"
	Failed   State = "failed"
	Finished State = "finished"
)

// State returns the job's state, and the error that it has failed with or is being retried for.
func (j *Job) State() (State, error) {
	j.supervisor.mu.Lock()
	defer j.supervisor.mu.Unlock()
	return j.state()
}

func (j *Job) state() (State, error) {
	switch {
	case j.stored.Failure != nil:
		return Failed, j.stored.Failure.Err()
	case j.last.Finished && j.last.Output == nil:
		return Finished, nil
	case j.paused:
		return Paused, j.fault
	case j.blockedBy != nil:
		if state, _ := j.blockedBy.state(); state == Failed {
			return Failed, j.fault
		}
	}
	return Running, j.fault
}

// trouble returns the error that the job's readers get now, or nil.
func (j *Job) trouble() error {
	if _, err := j.state(); j.waits || j.stored.Failure != nil {
		return err
	}
	return nil
}

// IsListed reports whether the job's record has been put in the catalog.
func (j *Job) IsListed() bool {
	j.supervisor.mu.Lock()
	defer j.supervisor.mu.Unlock()
	return j.isListed
}

// Record returns the record that the job runs from.
func (j *Job) Record() *catalog.Relation {
	j.supervisor.mu.Lock()
	defer j.supervisor.mu.Unlock()
	return j.record
}

// Checkpoints returns the job's latest checkpoints, the oldest first.
func (j *Job) Checkpoints() []Checkpoint {
	j.supervisor.mu.Lock()
	defer j.supervisor.mu.Unlock()
	return slices.Clone(j.history)
}

// Wait returns when the job has finished, failed or been dropped, or ctx has ended. It returns the error of a job that has failed.
func (j *Job) Wait(ctx context.Context) (failure error) {
	_ = j.supervisor.mu.Await(ctx, func() bool {
		state, err := j.state()
		if state == Failed {
			failure = err
		}
		return state == Failed || state == Finished || j.ctx.Err() != nil
	})
	return failure
}

// withRun calls use with the job's run, and again with the next if that one ends
// first. It returns at once for a job that rests, with the error of one that has any.
func (j *Job) withRun(ctx context.Context, use func(*run) error) error {
	var r *run
	for {
		var trouble error
		if err := j.supervisor.mu.Await(ctx, func() bool {
			if trouble = j.trouble(); trouble != nil || j.keeper == nil && !j.isHalted {
				r = nil
				return true
			} else if j.run == nil || j.run == r {
				return false
			}
			r = j.run
			return true
		}); err != nil || r == nil {
			return cmp.Or(err, trouble)
		}
		if err := use(r); err != errRunEnded { //nolint:errorlint // it is never wrapped
			return err
		}
	}
}

// failed returns err as the job's readers get it.
func (j *Job) failed(err error) *sqlerr.Error {
	return sqlerr.From(err).Within("%s has failed", j.Record())
}
