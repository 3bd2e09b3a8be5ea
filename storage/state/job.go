package state

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/kv"
)

// OperatorID names an operator's state within a job.
type OperatorID uint32

// Reader gives back the state of the last checkpoint.
type Reader interface {
	// Scan visits an operator's entries in one share. The slices are valid only during the visit.
	Scan(operator OperatorID, share Share, visit func(key, value []byte) error) error
	// restore gives a new tree its runs.
	restore(t *tree) error
}

// What follows the job in a key.
const entriesTag, listsTag, runsTag = 'e', 'l', 'r'

// Job is one job's state in the store, for one run of its flow. It is a Reader, and is safe for concurrent use.
type Job struct {
	store *kv.Store
	id    uint64

	// mu guards what follows. No run is released while it is held.
	mu sync.Mutex
	// lists has the runs of the last checkpoint.
	lists map[listID][]extent
	files map[*run]struct{}
	// pending has the checkpoints that have yet to commit.
	pending map[*Checkpoint]struct{}
	// failed is the error of a commit. Whether that took effect is not known, so no file may go.
	failed error
	// unwritten is the error of a run that a checkpoint needed. No later one can commit, but the last still stands.
	unwritten error
}

// listID names a list of runs.
type listID struct {
	operator OperatorID
	part     byte
	timed    bool
}

// listed is the stored form of an extent.
type listed struct {
	runInfo
	bounds
}

func jobPrefix(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte{kv.SpaceState}, id) }

func (j *Job) appendPrefix(dst []byte, tag byte) []byte {
	return append(binary.BigEndian.AppendUint64(append(dst, kv.SpaceState), j.id), tag)
}

func (j *Job) appendEntries(dst []byte, operator OperatorID, group Group) []byte {
	return append(binary.BigEndian.AppendUint32(j.appendPrefix(dst, entriesTag), uint32(operator)), byte(group))
}

func (j *Job) listKey(id listID) []byte {
	key := append(binary.BigEndian.AppendUint32(j.appendPrefix(nil, listsTag), uint32(id.operator)), id.part)
	if id.timed {
		return append(key, 1)
	}
	return append(key, 0)
}

func (j *Job) runKey(r *run) []byte {
	return binary.BigEndian.AppendUint64(j.appendPrefix(nil, runsTag), r.ID)
}

func fileName(job, run uint64) string { return fmt.Sprintf("%d-%d", job, run) }

// OpenJob returns a job's state as of its last checkpoint, and removes what was written after that.
// The caller closes it, and does not open it again before.
func OpenJob(store *kv.Store, id uint64) (*Job, error) {
	j := &Job{store: store, id: id, lists: map[listID][]extent{}, files: map[*run]struct{}{}, pending: map[*Checkpoint]struct{}{}}
	runs := map[uint64]*run{}
	err := scanLists(store, id, func(list listID, stored []listed) error {
		for _, l := range stored {
			if runs[l.ID] == nil {
				runs[l.ID] = &run{runInfo: l.runInfo, job: j}
				if err := j.open(runs[l.ID]); err != nil {
					return err
				}
			}
			runs[l.ID].holders.Add(1)
			j.lists[list] = append(j.lists[list], extent{run: runs[l.ID], bounds: l.bounds, timed: list.timed})
		}
		return nil
	})
	if err == nil {
		err = Sweep(store, id)
	}
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

func scanLists(store *kv.Store, job uint64, visit func(listID, []listed) error) error {
	prefix := append(jobPrefix(job), listsTag)
	return store.Scan(prefix, func(key, value []byte) error {
		var stored []listed
		if err := json.Unmarshal(value, &stored); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "stored state is damaged: %w", err)
		}
		key = key[len(prefix):]
		return visit(listID{OperatorID(binary.BigEndian.Uint32(key)), key[4], key[5] == 1}, stored)
	})
}

func (j *Job) open(r *run) error {
	r.synced.Store(true)
	if !r.Small {
		return j.adopt(r, j.store.OpenFile)
	}
	err := j.store.Scan(j.runKey(r), func(_, value []byte) error {
		r.small = append(r.small, value...)
		return nil
	})
	if err == nil && int64(len(r.small)) != r.End {
		return r.damaged()
	}
	return err
}

func (j *Job) createFile(r *run) error { return j.adopt(r, j.store.CreateFile) }

func (j *Job) adopt(r *run, open func(name string) (kv.File, error)) error {
	file, err := open(fileName(j.id, r.ID))
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	r.file, j.files[r] = file, struct{}{}
	return nil
}

func (j *Job) removeFile(r *run) {
	j.mu.Lock()
	_, open := j.files[r]
	delete(j.files, r)
	failed := j.failed
	j.mu.Unlock()
	if !open {
		return
	}
	_ = r.file.Close() // nothing in it is needed
	if failed == nil {
		j.store.RemoveFile(fileName(j.id, r.ID))
	}
}

// Close frees the job, once its flow and its last commit have ended.
func (j *Job) Close() (err error) {
	j.mu.Lock()
	files, lists, pending := j.files, j.lists, j.pending
	j.files, j.lists, j.pending = map[*run]struct{}{}, nil, nil
	j.mu.Unlock()
	for r := range files {
		_ = r.file.Close() // all that a checkpoint names has been synced
	}
	for _, list := range lists {
		release(list)
	}
	for c := range pending {
		c.release()
		err = errors.Join(err, c.batch.Discard())
	}
	return err
}

// Scan implements Reader.
func (j *Job) Scan(operator OperatorID, share Share, visit func(key, value []byte) error) error {
	prefix := j.appendEntries(nil, operator, 0)
	group := len(prefix) - 1
	return j.store.Scan(prefix[:group], func(key, value []byte) error {
		if !share.Owns(Group(key[group])) {
			return nil
		}
		return visit(key[len(prefix):], value)
	})
}

func (j *Job) restore(t *tree) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	t.job, t.extents = j, within(j.lists[t.id], t.bounds.From, t.bounds.To)
	for i := range t.extents {
		t.extents[i].cold = true
	}
	return j.failed
}

// Drop adds the removal of a job's state to a batch. Its files go in the next Sweep.
func Drop(batch kv.Batch, job uint64) { batch.DeletePrefix(jobPrefix(job)) }

// Sweep removes the files of a job that its last checkpoint does not name. The job must not be open.
func Sweep(store *kv.Store, job uint64) error {
	named := map[string]bool{}
	err := scanLists(store, job, func(_ listID, stored []listed) error {
		for _, l := range stored {
			named[fileName(job, l.ID)] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	names, err := store.ListFiles()
	for _, name := range names {
		if strings.HasPrefix(name, fmt.Sprintf("%d-", job)) && !named[name] {
			store.RemoveFile(name)
		}
	}
	return err
}

// SweepAll is Sweep for every job that has files.
func SweepAll(store *kv.Store) error {
	names, err := store.ListFiles()
	swept := map[uint64]bool{}
	for _, name := range names {
		var job, run uint64
		if _, foreign := fmt.Sscanf(name, "%d-%d", &job, &run); foreign == nil && !swept[job] {
			swept[job], err = true, errors.Join(err, Sweep(store, job))
		}
	}
	return err
}
