package job

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/rejected"
	"github.com/millrace-sql/millrace/storage/state"
)

// witnessID is no relation's. It has an empty record among the jobs, and one among the views' rows. The first
// release, which knows no checkpoints, clears the rows of all views when it opens a store, and so leaves only the first.
const witnessID = 0

// ForgetStaleCheckpoints is called before any job is added, with the records of all, each after those that it reads. If the first
// release has had the store since they last ran, their views start again from nothing, and so do the sinks of those, once resumed.
func (s *Supervisor) ForgetStaleCheckpoints(records []*catalog.Relation) error {
	witnesses := [][]byte{keyPrefix(witnessID), binary.BigEndian.AppendUint64([]byte{kv.SpaceViews}, witnessID)}
	found := 0
	for _, key := range witnesses {
		if err := s.Store.Scan(key, func(_, _ []byte) error { found++; return nil }); err != nil {
			return err
		}
	}
	if found == len(witnesses) {
		return nil
	}
	if found > 0 {
		if err := s.forgetViews(records); err != nil {
			return err
		}
	}
	batch := s.Store.NewBatch()
	for _, key := range witnesses {
		batch.Set(key, nil)
	}
	// A full disk must not keep the store from opening.
	if err := batch.Apply(); err != nil && sqlerr.From(err).Code != sqlerr.DiskFull {
		return err
	}
	return nil
}

func (s *Supervisor) forgetViews(records []*catalog.Relation) error {
	batch, views := s.Store.NewBatch(), map[uint64]bool{}
	batch.Delete(keyPrefix(witnessID))
	for _, r := range records {
		id, last := r.JobID(), checkpoint{}
		if err := load(s.Store, id, checkpointTag, &last); err != nil {
			return err
		}
		views[id] = r.Rows != nil
		switch {
		case views[id]:
			s.Logger.Warn("an earlier release has opened the data directory, so a view is computed again", "query", r.Name)
			batch.DeletePrefix(keyPrefix(id))
		case last.readsAny(views):
			s.Logger.Warn("a sink's view is computed again, so the sink is paused, and RESUME writes all its rows again", "query", r.Name)
			blank := noCheckpoint(id)
			blank.Output = last.Output
			put(batch, id, checkpointTag, blank)
			StorePaused(batch, id)
		default:
			continue
		}
		state.Drop(batch, id)
		rejected.Drop(batch, id)
	}
	return batch.Commit()
}

func (c checkpoint) readsAny(relations map[uint64]bool) bool {
	if c.Progress != nil {
		for id := range c.Progress.Inputs {
			if relations[id] {
				return true
			}
		}
	}
	return false
}
