package udf

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// Upgrade is the move of a job's pins to the current revisions.
type Upgrade struct {
	// Pins are those that the job is to store.
	Pins []catalog.Pin
	// Changed are the functions that the job calls and that may now give other results.
	Changed []expr.Signature
}

// Upgrade makes an empty p hold the current revision of each function that a job with the given pins calls,
// and of all that those call now. It fails if the job's plan or state is bound up with an older revision.
func (p *Pins) Upgrade(pins []catalog.Pin) (*Upgrade, error) {
	r, old := p.registry, p.registry.NewPins(p.holder)
	defer old.Release()
	if err := old.Restore(pins); err != nil {
		return nil, err
	}
	called := slices.DeleteFunc(slices.Clone(pins), func(pin catalog.Pin) bool { return pin.Nested })
	for _, pin := range called {
		found := p.Resolve(pin.Function.Name, func(offered []*expr.UserFunc) int {
			return slices.IndexFunc(offered, func(f *expr.UserFunc) bool { return f.Signature.Equal(pin.Function) })
		})
		if found == nil {
			return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", pin.Function)
		}
		if pin.Defaults {
			p.NoteDefaults(pin.Function)
		}
	}

	upgrade := &Upgrade{Pins: p.Held()}
	differs := func(was *revision) bool {
		now := p.held[was.Signature().String()]
		return now == nil || !sameCode(was.FunctionSpec, now.FunctionSpec)
	}
	for _, pin := range called {
		was, now := old.held[pin.Function.String()], p.held[pin.Function.String()]
		changed := slices.ContainsFunc(old.reach(was), differs)
		var reason string
		switch {
		case was.Kind == expr.AggregateFunction && (changed || r.Describe(was.Function).Retracts != r.Describe(now.Function).Retracts):
			reason = "the states that it has were made by other code"
		case (was.Planned || now.Planned) && differs(was):
			reason = "a body that is planned as a subquery is part of the job's plan"
		case pin.Defaults && !slices.Equal(was.Defaults, now.Defaults[len(now.Defaults)-min(len(was.Defaults), len(now.Defaults)):]):
			reason = "the defaults of its arguments are part of the job's plan"
		case changed:
			upgrade.Changed = append(upgrade.Changed, pin.Function)
		}
		if reason != "" {
			return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s has changed, and %s", was.Function, reason)
		}
	}
	return upgrade, nil
}

// sameCode reports whether two revisions compute the same, whatever their labels, limits and grants.
func sameCode(a, b catalog.FunctionSpec) bool {
	code := func(f catalog.FunctionSpec) catalog.FunctionSpec {
		return catalog.FunctionSpec{
			Args: f.Args, Language: f.Language, Body: f.Body, Handler: f.Handler, Strict: f.Strict,
			Digest: f.Digest, Pack: f.Pack, Attached: f.Attached, Uses: f.Uses, Planned: f.Planned,
		}
	}
	return sameSpec(code(a), code(b))
}
