package job

import "sync"

const originsTag = 'o'

// origins holds where a job began in the sources for which that depends on when it did, by their names.
// They are apart from its checkpoints, since they must outlast a crash before the first, and a rebuild.
type origins struct {
	mu       sync.Mutex
	bySource map[string][]byte
	// isUnsaved says that the store lacks some.
	isUnsaved bool
}

// Origin returns where the job began in a source. The first time, that is the proposed place.
func (j *Job) Origin(source string, proposed []byte) ([]byte, error) {
	if j.shadowed != nil {
		return j.shadowed.Origin(source, proposed)
	}
	o := &j.origins
	o.mu.Lock()
	if o.bySource[source] == nil {
		o.bySource[source], o.isUnsaved = proposed, true
	}
	origin := o.bySource[source]
	o.mu.Unlock()
	return origin, j.saveOrigins()
}

// saveOrigins stores nothing for a job that is not in the catalog, as a crash would leave its ID to another.
func (j *Job) saveOrigins() error {
	o := &j.origins
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.isUnsaved || !j.IsListed() {
		return nil
	}
	batch := j.supervisor.Store.NewBatch()
	put(batch, j.id, originsTag, o.bySource)
	err := batch.Commit()
	o.isUnsaved = err != nil
	return err
}
