package state

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/storage/kv"
)

// Writer takes the changes of one checkpoint. It is safe for concurrent use, and copies what it is given.
type Writer interface {
	Put(operator OperatorID, group Group, key, value []byte)
	// AfterCommit has then called once the changes are durable, if they ever are.
	AfterCommit(then func())
	// keep takes the runs that a tree has now.
	keep(t *tree)
}

// Checkpoint is a Writer whose changes, source positions among them, commit atomically.
type Checkpoint struct {
	job   *Job
	mu    sync.Mutex
	batch *kv.LargeBatch
	key   []byte
	kept  []keptRuns
	after []func()
	// fileBytes is the size of the files that it adds.
	fileBytes int64
	// replica is nil unless the store is only a copy. err is the first failure to tell it of a write.
	replica Replica
	err     error
}

// keptRuns replace a list's runs within some key groups.
type keptRuns struct {
	id      listID
	bounds  bounds
	extents []extent
	// sealing, unless it is nil, has a run that follows the extents, and that is held too.
	sealing *sealing
}

// parallelSyncs is how many files a commit waits for at once.
const parallelSyncs = 16

// NewCheckpoint starts the job's next checkpoint.
func (j *Job) NewCheckpoint() *Checkpoint {
	c := &Checkpoint{job: j, batch: j.store.NewLargeBatch()}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.pending != nil {
		j.pending[c] = struct{}{}
	}
	return c
}

// Write lets write add keys that are not operator state. There may be more than fit in memory, but not in one call.
func (c *Checkpoint) Write(write func(kv.Batch)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.replica == nil {
		c.batch.Write(write)
		return
	}
	c.batch.Write(func(batch kv.Batch) { c.err = cmp.Or(c.err, batch.Observe(write, c.replica.Write)) })
}

// Put implements Writer.
func (c *Checkpoint) Put(operator OperatorID, group Group, key, value []byte) {
	c.Write(func(b kv.Batch) {
		c.key = append(c.job.appendEntries(c.key[:0], operator, group), key...)
		b.Set(c.key, value)
	})
}

// AfterCommit implements Writer.
func (c *Checkpoint) AfterCommit(then func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.after = append(c.after, then)
}

func (c *Checkpoint) keep(t *tree) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept = append(c.kept, keptRuns{t.id, t.bounds, hold(t.extents), t.sealing})
	if t.sealing != nil {
		t.sealing.run.holders.Add(1)
	}
}

// awaitRuns adds the runs that were being sealed to their lists.
func (c *Checkpoint) awaitRuns() (err error) {
	for i := range c.kept {
		kept := &c.kept[i]
		if kept.sealing == nil {
			continue
		}
		sealed, failure := kept.sealing.wait()
		if err = cmp.Or(err, failure); sealed != nil {
			kept.extents = append(kept.extents, extent{run: sealed, bounds: kept.bounds})
		} else {
			kept.sealing.run.release()
		}
		kept.sealing = nil
	}
	return err
}

func (c *Checkpoint) release() {
	_ = c.awaitRuns() // only a commit needs them
	for _, kept := range c.kept {
		release(kept.extents)
	}
	c.kept = nil
}

// Commit makes the checkpoint durable. Checkpoints hold only changes, so they must commit in order, and none can after one has failed.
func (c *Checkpoint) Commit() error {
	j := c.job
	defer c.release()
	err := c.awaitRuns()
	j.mu.Lock()
	j.unwritten = cmp.Or(j.unwritten, err)
	err = cmp.Or(j.failed, j.unwritten)
	before, after := map[listID][]extent{}, map[listID][]extent{}
	for _, kept := range c.kept {
		before[kept.id] = j.lists[kept.id]
	}
	j.mu.Unlock()
	if err != nil {
		return err
	}

	for id, list := range before {
		after[id] = hold(list)
	}
	for _, kept := range c.kept {
		list := after[kept.id]
		after[kept.id] = slices.Concat(within(list, 0, kept.bounds.From), within(list, kept.bounds.To, Groups), hold(kept.extents))
		release(list)
	}
	if err = c.writeLists(before, after); err == nil && c.replica != nil {
		if err = c.err; err == nil {
			err = c.replica.Commit()
		}
	}
	j.mu.Lock()
	if err == nil {
		delete(j.pending, c)
	}
	j.mu.Unlock()
	if err == nil {
		err = c.batch.Commit()
	}

	j.mu.Lock()
	j.failed = err
	for id, list := range after {
		j.lists[id] = list
	}
	j.mu.Unlock()
	for _, list := range before {
		release(list)
	}
	if err != nil {
		return err
	}
	for _, then := range c.after {
		then()
	}
	return nil
}

// Bytes returns how much a checkpoint that has committed has stored.
func (c *Checkpoint) Bytes() int64 { return c.batch.Size() + c.fileBytes }

// writeLists adds the changed lists and their small runs to the batch, and syncs their new files.
func (c *Checkpoint) writeLists(before, after map[listID][]extent) error {
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	hasFiles := false
	// stays has the runs that are stored, and says which are still needed.
	stays := map[*run]bool{}
	for id, list := range after {
		for _, e := range before[id] {
			stays[e.run] = false
		}
		stored := make([]listed, len(list))
		for i, e := range list {
			if _, known := stays[e.run]; !known && e.run.Small {
				c.Write(func(b kv.Batch) { b.Set(c.job.runKey(e.run), e.run.small) })
			} else if !known {
				hasFiles, c.fileBytes = true, c.fileBytes+e.run.End
				syncs.Go(func() error { return c.secure(e.run) })
			}
			stays[e.run], stored[i] = true, listed{e.run.runInfo, e.bounds}
		}
		value, _ := json.Marshal(stored) // numbers cannot fail
		c.Write(func(b kv.Batch) { b.Set(c.job.listKey(id), value) })
	}
	for r, needed := range stays {
		if !needed && r.Small {
			c.Write(func(b kv.Batch) { b.Delete(c.job.runKey(r)) })
		} else if !needed && c.replica != nil {
			c.replica.RemoveRun(r.ID)
		}
	}
	if hasFiles && c.replica == nil {
		syncs.Go(c.job.store.SyncFiles)
	}
	return syncs.Wait()
}
