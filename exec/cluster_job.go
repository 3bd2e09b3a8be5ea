package exec

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/cluster"
)

// clusterJob is a job as one server has it: its pins, which every server holds, and the shards that it is assigned.
// It is a cluster.Owner and a listedJob, and is safe for concurrent use.
type clusterJob struct {
	cluster.Job
	member    *member
	statement *statement
	// leave returns once its shards have stopped, and the other servers have been told.
	leave func()

	mu     sync.Mutex
	record *catalog.Relation
	// superseded is closed when the record has another generation.
	superseded chan struct{}
	shards     map[int]*shard
	counts     job.Counts
	history    []job.Checkpoint
}

// followJobs brings the server's jobs in line with the catalog. It waits for none.
func (m *member) followJobs() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.jobs == nil {
		return nil
	}
	dropped := maps.Clone(m.jobs)
	for _, record := range inOrderOfCreation(m.engine.catalog.Snapshot().Relations()) {
		if j := m.jobs[record.JobID()]; j != nil {
			delete(dropped, record.JobID())
			err = cmp.Or(err, j.adopt(record))
		} else {
			err = cmp.Or(err, m.addJob(record))
		}
	}
	for id, j := range dropped {
		j.statement.cancel(nil)
		delete(m.jobs, id)
	}
	return err
}

func (m *member) addJob(record *catalog.Relation) error {
	s, err := m.engine.beginStoredJob(record)
	if err != nil {
		return err
	}
	j := &clusterJob{Job: m.Job(record.JobID()), member: m, statement: s, record: record, superseded: make(chan struct{}), shards: map[int]*shard{}}
	leave, err := j.Join(j)
	if err != nil {
		s.abandon()
		return err
	}
	j.leave, m.jobs[record.JobID()] = sync.OnceFunc(leave), j
	s.job.inCluster.Store(j)
	err = jobRunner{s}.Pin(record)
	go s.keepHistory(j)
	context.AfterFunc(s.ctx, func() {
		j.leave()
		j.mu.Lock() // for its pins
		defer j.mu.Unlock()
		m.engine.end(s)
	})
	return err
}

func (j *clusterJob) adopt(record *catalog.Relation) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	before := j.record
	if j.record = record; record.Job.Spread.Generation == before.Job.Spread.Generation {
		return nil
	}
	close(j.superseded)
	j.superseded = make(chan struct{})
	if j.statement.ctx.Err() != nil {
		return nil // its pins are being released
	}
	return jobRunner{j.statement}.Pin(record)
}

func (m *member) job(id uint64) *clusterJob {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.jobs[id]
}

// allJobs returns them in the order of their creation.
func (m *member) allJobs() []*clusterJob {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.jobs), func(a, b *clusterJob) int { return cmp.Compare(a.statement.job.id, b.statement.job.id) })
}

// Take implements cluster.Owner.
func (j *clusterJob) Take(shards []int32) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, n := range shards {
		if j.shards[int(n)] == nil {
			j.shards[int(n)] = j.startShard(int(n))
		}
	}
}

// GiveUp implements cluster.Owner.
func (j *clusterJob) GiveUp(shards []int32, isLost bool) {
	var stops sync.WaitGroup
	j.mu.Lock()
	for _, n := range shards {
		if s := j.shards[int(n)]; s != nil {
			delete(j.shards, int(n))
			stops.Go(func() { s.stop(isLost) })
		}
	}
	j.mu.Unlock()
	stops.Wait()
}

// ownShards returns those that this server has, in order.
func (j *clusterJob) ownShards() []*shard {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.SortedFunc(maps.Values(j.shards), func(a, b *shard) int { return cmp.Compare(a.number, b.number) })
}

// current returns the record, and what is closed when its generation ends.
func (j *clusterJob) current() (*catalog.Relation, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.record, j.superseded
}

// Record implements listedJob.
func (j *clusterJob) Record() *catalog.Relation {
	record, _ := j.current()
	return record
}

// State implements listedJob. A job fails on every server, but is retried by each for itself.
func (j *clusterJob) State() (job.State, error) {
	switch spread := j.Record().Job.Spread; {
	case spread.Failure != nil:
		return job.Failed, spread.Failure.Err()
	case spread.Paused:
		return job.Paused, nil
	}
	var fault error
	for _, s := range j.ownShards() {
		fault = cmp.Or(fault, s.status().fault)
	}
	return job.Running, fault
}

// Stats implements listedJob, for the server's own shards.
func (j *clusterJob) Stats() job.Stats {
	j.mu.Lock()
	defer j.mu.Unlock()
	stats := job.Stats{Counts: j.counts}
	if len(j.history) > 0 {
		stats.LastCheckpoint = j.history[len(j.history)-1]
	}
	return stats
}

// Checkpoints implements listedJob.
func (j *clusterJob) Checkpoints() []job.Checkpoint {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.history)
}

func (j *clusterJob) count(change func(*job.Counts)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.counts)
}

func (j *clusterJob) countCheckpoint(c job.Checkpoint) {
	j.count(func(n *job.Counts) {
		n.Checkpoints, n.CheckpointBytes, n.CheckpointTime = n.Checkpoints+1, n.CheckpointBytes+c.Bytes, n.CheckpointTime+c.Duration
		n.Commits, n.CommitTime, n.LastCommitTime, c.Number = n.Checkpoints, n.CheckpointTime, c.Duration, n.Checkpoints
		j.history = job.WithCheckpoint(j.history, c)
	})
}

// waitForJobs returns when every job has been dropped or has failed, or ctx has ended.
func (m *member) waitForJobs(ctx context.Context) (failure error) {
	for _, j := range m.allJobs() {
		for waits := true; waits; {
			record, superseded := j.current()
			if failed := record.Job.Spread.Failure; failed != nil {
				failure = cmp.Or(failure, failed.Err())
				break
			}
			select {
			case <-superseded:
			case <-j.statement.ctx.Done():
				waits = false
			case <-ctx.Done():
				return failure
			}
		}
	}
	return failure
}
