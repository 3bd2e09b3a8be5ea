// Package udf owns the life of user functions: their revisions, the pins that
// queries hold on them, and the calls into them.
//
// The catalog says which revision is current. The Registry says who holds which:
// resolving a name and pinning what it names happen under one short lock, which
// a DROP takes too, so a query either holds a function or never saw it. That lock
// is never held while compiling, instantiating or writing to disk.
//
// A job stores its pins, and keeps them until an Upgrade. A vacuum removes the old
// revisions that nothing pins, and then the artifacts that no revision names.
package udf

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf/grant"
	"github.com/millrace-sql/millrace/udf/guest"
)

// Registry is safe for concurrent use.
type Registry struct {
	catalog   *catalog.Catalog
	artifacts artifact.Store
	languages map[string]guest.Language
	policy    *grant.Policy
	log       *slog.Logger

	// artifactUse is shared by all that need an artifact which no record may refer to. A vacuum takes all of it.
	artifactUse *semaphore.Weighted
	closed      chan struct{}
	vacuuming   sync.WaitGroup

	mu sync.Mutex
	// revisions holds those that are pinned, and the current ones that have been.
	revisions map[*catalog.Function]*revision
	counters  map[revisionKey]*counters
	// dropping hides functions from the moment that a DROP finds them free until it has committed.
	dropping map[*catalog.Function]bool
}

// NewRegistry returns a registry of the functions in cat, written in the given languages. The caller closes it.
func NewRegistry(
	cat *catalog.Catalog, artifacts artifact.Store, languages map[string]guest.Language, policy *grant.Policy, log *slog.Logger,
) *Registry {
	r := &Registry{
		catalog: cat, artifacts: artifacts, languages: languages, policy: policy, log: log,
		revisions: map[*catalog.Function]*revision{}, counters: map[revisionKey]*counters{}, dropping: map[*catalog.Function]bool{},
		artifactUse: semaphore.NewWeighted(everyHold), closed: make(chan struct{}),
	}
	r.vacuuming.Go(r.vacuumPeriodically)
	return r
}

// Holder is a statement that holds pins.
type Holder struct {
	QueryID int64
	Name    string
	// IsJob says that the pins are stored, and can be upgraded.
	IsJob bool
}

func (h Holder) String() string { return fmt.Sprintf("query %d (%s)", h.QueryID, h.Name) }

// Pin says that a query holds a revision.
type Pin struct {
	Function *catalog.Function
	Holder   Holder
}

// Pins lists every pin, by query.
func (r *Registry) Pins() []Pin {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pinsLocked()
}

func (r *Registry) pinsLocked() []Pin {
	var pins []Pin
	for f, rev := range r.revisions {
		for holder := range rev.holders {
			pins = append(pins, Pin{Function: f, Holder: holder.holder})
		}
	}
	slices.SortFunc(pins, func(a, b Pin) int {
		return cmp.Or(cmp.Compare(a.Holder.QueryID, b.Holder.QueryID), cmp.Compare(a.Function.String(), b.Function.String()))
	})
	return slices.Compact(pins) // the shards of a job each hold its pins
}

// Retire starts the drop of functions. It fails if a query holds any revision of
// one, or if remove, which edits the catalog's transaction, does. Otherwise no query
// can pin them any more, and the caller must call finish once the catalog has
// committed the drop, or has failed to.
func (r *Registry) Retire(functions []*catalog.Function, remove func() error) (finish func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pins := r.pinsLocked()
	for _, f := range functions {
		var holders []string
		for _, pin := range pins {
			if pin.Function.Signature().Equal(f.Signature()) {
				holders = append(holders, fmt.Sprintf("%s holds revision %d", pin.Holder, pin.Function.Revision))
			}
		}
		if len(holders) > 0 {
			return nil, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because it is in use: %s",
				f, strings.Join(holders, "; ")).WithHint("Stop a query with TERMINATE and its id, and a materialized view or a sink with DROP.")
		}
	}
	if err := remove(); err != nil {
		return nil, err
	}
	for _, f := range functions {
		r.dropping[f] = true
	}
	return func() {
		r.sweep(func() {
			for _, f := range functions {
				delete(r.dropping, f)
				if now := r.catalog.Snapshot().Function(f.Signature()); now == nil || now.Revision <= f.Revision && now != f {
					r.forgetCounters(func(counted *catalog.Function) bool {
						return counted != now && counted.Signature().Equal(f.Signature())
					})
				}
			}
		})
	}, nil
}

// UnloadUnused is for after a change to the catalog that the registry has not made itself.
func (r *Registry) UnloadUnused() { r.sweep(func() {}) }

// sweep makes a change under the lock, and then unloads the revisions that are neither held nor current.
func (r *Registry) sweep(change func()) {
	var unused []*revision
	r.mu.Lock()
	change()
	snapshot := r.catalog.Snapshot()
	for f, rev := range r.revisions {
		if len(rev.holders) == 0 && !slices.Contains(snapshot.Overloads(f.Name), f) {
			unused = append(unused, rev)
			delete(r.revisions, f)
		}
	}
	r.mu.Unlock()
	for _, rev := range unused {
		if err := rev.unload(); err != nil {
			r.log.Warn("could not unload a function", "function", rev.Name, "revision", rev.Revision, "error", err)
		}
	}
}

// Execution says whether f is "compiled" or "interpreted".
func (r *Registry) Execution(f *catalog.Function) string {
	if f.Translated {
		return "compiled"
	} else if language, ok := r.languages[f.Language]; ok {
		return language.Execution()
	}
	return "unavailable"
}

// ExecutionDetail says why f is interpreted, if its language could compile it.
func (r *Registry) ExecutionDetail(f *catalog.Function) string {
	switch _, isHybrid := r.languages[f.Language].(guest.Hybrid); {
	case !isHybrid || f.Translated || f.Obstacle != "":
		return f.Obstacle
	case f.Interpret:
		return "compile is false"
	}
	return "an earlier release created it"
}

// Close unloads every revision. All pins must have been released.
func (r *Registry) Close() error {
	close(r.closed)
	r.vacuuming.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	for _, rev := range r.revisions {
		err = errors.Join(err, rev.unload())
	}
	clear(r.revisions)
	return err
}

func (r *Registry) language(name string) (guest.Language, error) {
	if language, ok := r.languages[name]; ok {
		return language, nil
	}
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "language %q is not supported", name).
		WithHint("The languages are %s.", strings.Join(slices.Sorted(maps.Keys(r.languages)), ", "))
}
