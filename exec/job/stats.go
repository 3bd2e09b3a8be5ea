package job

import (
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
)

// Counts are what a job has done since the engine started, in all its runs.
type Counts struct {
	// Restarts counts the runs that followed a fault.
	Restarts int64
	// Latency is how long the oldest of the input that last became visible had been on its way.
	Latency time.Duration

	Checkpoints, CheckpointFailures, CheckpointBytes int64
	CheckpointTime                                   time.Duration
	// CheckpointBegan is zero unless one is under way.
	CheckpointBegan time.Time

	// Commits counts the checkpoints that a sink has published. Their time is that of staging and publishing.
	Commits                    int64
	CommitTime, LastCommitTime time.Duration
}

// Stats is how a job stands.
type Stats struct {
	Counts
	LastCheckpoint Checkpoint
	// Undelivered is when the oldest input that is still in the dataflow arrived, or a sink began to commit rows that do not show yet, or zero.
	Undelivered time.Time
	// Backlogs has the changes that have not reached the output, of each table and view that the job reads, by its ID.
	Backlogs map[uint64]epoch.Backlog
}

type counters struct {
	mu sync.Mutex
	Counts
	// hasFaulted says that the next run is a restart.
	hasFaulted bool
	// committing is when a sink began to commit rows, or zero.
	committing time.Time
}

func (j *Job) count(change func(*counters)) {
	j.counters.mu.Lock()
	defer j.counters.mu.Unlock()
	change(&j.counters)
}

// Stats never waits for the job.
func (j *Job) Stats() Stats {
	var stats Stats
	j.count(func(c *counters) { stats.Counts, stats.Undelivered = c.Counts, c.committing })
	j.supervisor.mu.Lock()
	r, last := j.run, j.last
	j.supervisor.mu.Unlock()
	var through map[uint64]epoch.Position
	if r != nil {
		var inFlow time.Time
		inFlow, through = r.flow.Undelivered()
		stats.Undelivered = epoch.Earlier(stats.Undelivered, inFlow)
	}
	if len(through) == 0 && last.Progress != nil {
		through = last.Progress.Inputs
	}
	stats.LastCheckpoint, stats.Backlogs = last.Checkpoint, j.supervisor.Epochs.Backlogs(through)
	return stats
}

func (c *counters) beginRun() {
	if c.hasFaulted {
		c.Restarts, c.hasFaulted = c.Restarts+1, false
	}
}

// timeCheckpoint has a checkpoint count as under way until the result is called.
func (j *Job) timeCheckpoint(began time.Time) (end func()) {
	j.count(func(c *counters) { c.CheckpointBegan = began })
	return func() { j.count(func(c *counters) { c.CheckpointBegan = time.Time{} }) }
}

// timeCommit has the job count as behind until the result is called, if the output's share has rows that do not show yet.
func (j *Job) timeCommit(of share) (end func()) {
	if !of.arrived.IsZero() {
		j.count(func(c *counters) { c.committing = time.Now() })
	}
	return func() { j.count(func(c *counters) { c.committing = time.Time{} }) }
}

// countFailure counts a checkpoint that has ended with err, unless that is nil or the run was stopped from outside.
func (r *run) countFailure(err error) {
	if err != nil && r.ctx.Err() == nil && !r.wasInterrupted() {
		r.job.count(func(c *counters) { c.CheckpointFailures++ })
	}
}

func (j *Job) countCheckpoint(taken Checkpoint) {
	j.count(func(c *counters) {
		c.Checkpoints++
		c.CheckpointTime += taken.Duration
		c.CheckpointBytes += taken.Bytes
	})
}

func (j *Job) countCommit(took time.Duration) {
	j.count(func(c *counters) { c.Commits, c.CommitTime, c.LastCommitTime = c.Commits+1, c.CommitTime+took, took })
}

// countVisible notes that input which arrived at the given time, unless that is zero, now shows in the output.
func (j *Job) countVisible(arrived time.Time) {
	if !arrived.IsZero() {
		j.count(func(c *counters) { c.Latency = time.Since(arrived) })
	}
}

// share is an output's part of a checkpoint.
type share struct {
	Pending
	// arrived is when the oldest input that it is to show did, or zero.
	arrived time.Time
}

// prepare cuts the output.
func (r *run) prepare(flush bool) (share, error) {
	pending, err := r.output.Prepare(flush)
	r.countFailure(err)
	cut := share{pending, r.uncut}
	r.uncut = time.Time{}
	return cut, err
}

// delivered notes that the output has all the input before a barrier.
func (r *run) delivered(barrier uint64, isFinal bool) {
	if arrived := r.flow.Delivered(barrier, isFinal); r.view != nil || r.output.IsImmediate() {
		r.job.countVisible(arrived)
	} else {
		r.uncut = epoch.Earlier(r.uncut, arrived)
	}
}
