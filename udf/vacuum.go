package udf

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/storage/catalog"
)

const (
	// DefaultKeep is how many revisions of each function a vacuum leaves, unless it is told.
	DefaultKeep = 10
	// firstVacuum and vacuumPeriod say when the registry vacuums by itself.
	firstVacuum, vacuumPeriod = time.Minute, time.Hour
	// everyHold is the weight of a vacuum in Registry.artifactUse. Any other user's is 1.
	everyHold = math.MaxInt64
)

// HoldArtifacts waits for a vacuum that is under way, and keeps any other from starting until release is called.
func (r *Registry) HoldArtifacts(ctx context.Context) (release func(), _ error) {
	if err := r.artifactUse.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { r.artifactUse.Release(1) }, nil
}

// Vacuumed counts what a vacuum has removed.
type Vacuumed struct{ Revisions, Artifacts int }

// Vacuum removes all but the newest keep revisions of each function, unless they are current or pinned, and
// then every artifact that no revision refers to. In that order, a crash leaves no record without its artifacts.
func (r *Registry) Vacuum(ctx context.Context, keep int) (Vacuumed, error) {
	if err := r.artifactUse.Acquire(ctx, everyHold); err != nil {
		return Vacuumed{}, err
	}
	defer r.artifactUse.Release(everyHold)
	return r.vacuum(keep)
}

func (r *Registry) vacuum(keep int) (removed Vacuumed, err error) {
	needed, gone := map[string]bool{}, map[revisionKey]bool{}
	err = r.catalog.Update(func(tx *catalog.Tx) error {
		// A new pin is of a current revision, or of one that a job's record names. Neither can change during the update.
		pinned := r.pinnedRevisions(tx.Snapshot)
		for _, current := range tx.Functions() {
			history, err := r.catalog.History(current.Signature())
			if err != nil {
				return err
			}
			for i, f := range history {
				if i < len(history)-max(keep, 1) && !slices.ContainsFunc(pinned, f.Is) {
					tx.RemoveRevision(f)
					gone[keyOf(f)] = true
					removed.Revisions++
					continue
				}
				for _, digest := range f.Artifacts() {
					needed[digest] = true
				}
			}
		}
		return nil
	})
	if err != nil {
		return Vacuumed{}, err
	}
	r.mu.Lock()
	r.forgetCounters(func(f *catalog.Function) bool { return gone[keyOf(f)] })
	r.mu.Unlock()
	removed.Artifacts, err = r.artifacts.Retain(needed)
	return removed, err
}

func (r *Registry) pinnedRevisions(snapshot *catalog.Snapshot) (pinned []catalog.Pin) {
	for _, pin := range r.Pins() {
		pinned = append(pinned, catalog.Pin{Function: pin.Function.Signature(), Revision: pin.Function.Revision})
	}
	for _, relation := range snapshot.Relations() {
		if relation.Job != nil {
			pinned = append(pinned, relation.Job.Pins...)
		}
	}
	return pinned
}

// vacuumPeriodically runs until the registry is closed. It makes nothing wait behind it: it skips a turn at which it would have to.
func (r *Registry) vacuumPeriodically() {
	for wait := firstVacuum; ; {
		select {
		case <-r.closed:
			return
		case <-time.After(wait):
		}
		if wait = firstVacuum; !r.artifactUse.TryAcquire(everyHold) {
			continue
		}
		removed, err := r.vacuum(DefaultKeep)
		r.artifactUse.Release(everyHold)
		if wait = vacuumPeriod; err != nil {
			r.log.Warn("could not vacuum functions", "error", err)
		} else if removed != (Vacuumed{}) {
			r.log.Info("vacuumed functions", "revisions", removed.Revisions, "artifacts", removed.Artifacts)
		}
	}
}
