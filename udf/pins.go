package udf

import (
	"maps"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// Pins is the set of revisions that one statement holds, and the instances that
// it has made of them. Until it resolves a user function, it takes no lock.
//
// One goroutine resolves names, while planning. After that, any may make Callers.
type Pins struct {
	registry *Registry
	holder   Holder
	held     map[string]*revision // by signature
	// direct has the functions that the statement names itself, and defaulted those whose defaults it takes.
	direct, defaulted map[string]bool

	mu        sync.Mutex
	instances []*instance
	pools     map[*revision]*pool
}

// NewPins returns an empty set. The caller must Release it.
func (r *Registry) NewPins(holder Holder) *Pins { return &Pins{registry: r, holder: holder} }

// Resolve offers choose the user functions with the given name, and pins the one
// that it picks, with every function that that one calls. It returns nil if there
// is none to offer or choose returns -1. A function that the statement already
// holds is offered in the revision that it holds. choose must be quick.
func (p *Pins) Resolve(name string, choose func([]*expr.UserFunc) int) *expr.UserFunc {
	r := p.registry
	if len(r.catalog.Snapshot().Overloads(name)) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	snapshot := r.catalog.Snapshot()
	records := slices.DeleteFunc(slices.Clone(snapshot.Overloads(name)), func(f *catalog.Function) bool { return r.dropping[f] })
	offered := make([]*expr.UserFunc, len(records))
	for i, f := range records {
		if held := p.held[f.Signature().String()]; held != nil {
			f = held.Function
		}
		offered[i] = r.Describe(f)
	}
	chosen := choose(offered)
	if chosen < 0 {
		return nil
	}
	p.pin(snapshot, records[chosen])
	p.direct[records[chosen].Signature().String()] = true
	*offered[chosen] = *p.describe(p.held[records[chosen].Signature().String()]) // choose may have kept the pointer
	return offered[chosen]
}

// Function returns a function that the statement holds, as a plan sees it.
func (p *Pins) Function(signature expr.Signature) (*expr.UserFunc, error) {
	rev, err := p.revision(signature)
	if err != nil {
		return nil, err
	}
	return p.describe(rev), nil
}

func (p *Pins) describe(rev *revision) *expr.UserFunc {
	f := p.registry.Describe(rev.Function)
	f.Overlap, f.Upgradable = p.overlap(rev), p.holder.IsJob
	return f
}

// NoteDefaults records that the statement leaves an argument of a function to its default.
func (p *Pins) NoteDefaults(signature expr.Signature) {
	if p.held[signature.String()] != nil {
		p.defaulted[signature.String()] = true
	}
}

// pin holds f and its callees. They exist and are not being dropped, since f depends on them and is not.
func (p *Pins) pin(snapshot *catalog.Snapshot, f *catalog.Function) {
	if p.held[f.Signature().String()] != nil {
		return
	}
	p.hold(f)
	for _, callee := range f.Uses.Functions {
		p.pin(snapshot, snapshot.Function(callee))
	}
}

func (p *Pins) hold(f *catalog.Function) {
	r := p.registry
	if r.revisions[f] == nil {
		r.revisions[f] = &revision{Function: f, counters: r.countersOf(f), registry: r, holders: map[*Pins]bool{}}
	}
	rev := r.revisions[f]
	rev.holders[p] = true
	if p.held == nil {
		p.held, p.direct, p.defaulted = map[string]*revision{}, map[string]bool{}, map[string]bool{}
	}
	p.held[f.Signature().String()] = rev
}

func (p *Pins) revision(signature expr.Signature) (*revision, error) {
	if rev := p.held[signature.String()]; rev != nil {
		return rev, nil
	}
	return nil, sqlerr.New(sqlerr.InternalError, "function %s was called without a pin", signature)
}

// IsEmpty reports whether the statement calls no user function.
func (p *Pins) IsEmpty() bool { return len(p.held) == 0 }

// Held lists the pinned revisions, for a job to store.
func (p *Pins) Held() (pins []catalog.Pin) {
	for _, key := range slices.Sorted(maps.Keys(p.held)) {
		pins = append(pins, catalog.Pin{
			Function: p.held[key].Signature(), Revision: p.held[key].Revision, Nested: !p.direct[key], Defaults: p.defaulted[key],
		})
	}
	return pins
}

// Restore pins what Held listed, which a job's record or another statement must keep from a vacuum meanwhile.
func (p *Pins) Restore(pins []catalog.Pin) error {
	r := p.registry
	for _, pin := range pins {
		f, err := r.catalog.Revision(pin)
		if err != nil {
			return err
		}
		r.mu.Lock()
		// All who hold a revision share its loaded code and its counters.
		for known := range r.revisions {
			if known.Is(pin) && known.CreatedAt.Equal(f.CreatedAt) {
				f = known
			}
		}
		p.hold(f)
		r.mu.Unlock()
		p.direct[pin.Function.String()], p.defaulted[pin.Function.String()] = !pin.Nested, pin.Defaults
	}
	return nil
}

// Verify fails with catalog.ErrOvertaken if a revision that p holds is gone. Only another server of a cluster can have removed it.
func (p *Pins) Verify() error {
	for _, rev := range p.held {
		stored, err := p.registry.catalog.Revision(catalog.Pin{Function: rev.Signature(), Revision: rev.Revision})
		if err != nil && sqlerr.From(err).Code != sqlerr.DataCorrupted {
			return err
		} else if err != nil || !stored.CreatedAt.Equal(rev.CreatedAt) {
			return catalog.ErrOvertaken
		}
	}
	return nil
}

// Release closes the statement's instances and lets go of its revisions. No call may be running.
func (p *Pins) Release() {
	if p.held == nil {
		return
	}
	for _, in := range p.instances {
		in.close()
	}
	p.registry.sweep(func() {
		for _, rev := range p.held {
			delete(rev.holders, p)
		}
	})
	p.held, p.instances, p.pools = nil, nil, nil
}
