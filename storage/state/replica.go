package state

import (
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/storage/kv"
)

// Replica is where one checkpoint commits if the store is only a copy of it.
type Replica interface {
	// Write notes a key of the store, with a nil value if it is deleted. It copies what it is given.
	Write(key, value []byte)
	// AddRun stores a large run. Several goroutines call it at once.
	AddRun(id uint64, content io.ReaderAt, size int64) error
	// RemoveRun notes a large run that the checkpoint no longer needs.
	RemoveRun(id uint64)
	// Commit is called last, before the store takes the changes.
	Commit() error
}

// NewReplicatedCheckpoint is NewCheckpoint for one that commits in replica.
func (j *Job) NewReplicatedCheckpoint(replica Replica) *Checkpoint {
	c := j.NewCheckpoint()
	c.replica = replica
	return c
}

// secure makes a large run outlast the process.
func (c *Checkpoint) secure(r *run) error {
	if c.replica == nil {
		return r.sync()
	}
	return c.replica.AddRun(r.ID, r.file, r.End)
}

// FetchRuns has fetch write each large run that a job's keys name and the store lacks. It returns all that they name.
func FetchRuns(store *kv.Store, job uint64, fetch func(id uint64, to io.Writer) error) (named map[uint64]bool, _ error) {
	present, err := store.ListFiles()
	if err != nil {
		return nil, err
	}
	named = map[uint64]bool{}
	err = scanLists(store, job, func(_ listID, stored []listed) error {
		for _, l := range stored {
			if !l.Small {
				named[l.ID] = true
			}
		}
		return nil
	})
	for id := range named {
		if name := fileName(job, id); err == nil && !slices.Contains(present, name) {
			var file kv.File
			if file, err = store.CreateFile(name); err != nil {
				break
			}
			if err = errors.Join(fetch(id, file), file.Close()); err != nil {
				store.RemoveFile(name)
			}
		}
	}
	return named, err
}
