package udf

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// Previous stands for the newest revision before the current one.
const Previous = -1

// Rollback makes an earlier revision of a function current, as a new one with the very same artifacts.
// It returns the revision that is current afterwards.
func (r *Registry) Rollback(ctx context.Context, signature expr.Signature, revision int, by string) (current *catalog.Function, outcome Outcome, err error) {
	release, err := r.HoldArtifacts(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer release()
	err = r.catalog.Update(func(tx *catalog.Tx) error {
		history, err := r.catalog.History(signature)
		if current = tx.Function(signature); err != nil {
			return err
		} else if current == nil {
			return sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", signature)
		}
		i, err := findRevision(history, revision)
		if err != nil {
			return err
		}
		if sameSpec(history[i].FunctionSpec, current.FunctionSpec) {
			outcome = Unchanged
			return nil
		}
		if err := r.checkRestorable(tx.Snapshot, history[i], current); err != nil {
			return sqlerr.From(err).Within("cannot roll %s back to revision %d", current, history[i].Revision)
		}
		record := *history[i]
		succeed(&record, current)
		record.CreatedBy, record.Restores = by, history[i].Revision
		for _, left := range history[i+1:] {
			record.RolledBack[fingerprint(left.FunctionSpec)] = left.Revision
		}
		delete(record.RolledBack, fingerprint(record.FunctionSpec))
		current = &record
		tx.PutFunction(current)
		return nil
	})
	r.sweep(func() {})
	return current, outcome, err
}

// findRevision returns the index of a revision in a history, which is not empty.
func findRevision(history []*catalog.Function, revision int) (int, error) {
	const hint = "sys.function_revisions lists the revisions that VACUUM FUNCTIONS has left."
	if revision == Previous && len(history) == 1 {
		return 0, sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s has no earlier revision", history[0]).WithHint(hint)
	} else if revision == Previous {
		return len(history) - 2, nil
	}
	i := slices.IndexFunc(history, func(f *catalog.Function) bool { return f.Revision == revision })
	if i < 0 {
		return 0, sqlerr.New(sqlerr.UndefinedObject, "revision %d of %s does not exist", revision, history[0]).WithHint(hint)
	}
	return i, nil
}

// checkRestorable makes sure that an old revision can run, and that what relies on the current one can rely on it.
func (r *Registry) checkRestorable(snapshot *catalog.Snapshot, old, current *catalog.Function) error {
	gone := func(noun string, name any) error {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "it uses %s %s, which has been dropped since", noun, name).
			WithHint("Run its definition, which is in sys.function_revisions, again with CREATE OR REPLACE.")
	}
	for _, signature := range old.Uses.Functions {
		// Another function with the same signature may have another result, which the old code would misread.
		if callee := snapshot.Function(signature); callee == nil || callee.Since.After(old.CreatedAt) {
			return gone("function", signature)
		} else if callee.Planned && !old.Planned && callee != current {
			return sqlerr.New(sqlerr.ObjectNotInRequiredState, "it calls %s a row at a time, which is now planned as a subquery", callee)
		}
	}
	for _, name := range old.Uses.Relations {
		if snapshot.Relation(name) == nil {
			return gone("relation", name)
		}
	}
	if caller := snapshot.ModuleCaller(current); old.Planned && caller != nil {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "it is planned as a subquery, and %s calls it a row at a time", caller)
	}
	if dependents := snapshot.Dependents(current); len(old.Defaults) < len(current.Defaults) && len(dependents) > 0 {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "it lacks parameter defaults that %s may rely on", dependents[0].Object)
	}
	for _, digest := range old.Artifacts() {
		if _, err := r.artifacts.Get(digest); err != nil {
			return err
		}
	}
	grants := r.policy.Grants(old.Grants)
	defer grants.Close()
	return grants.Check()
}

// succeed makes record the revision after current, or the first if that is nil.
func succeed(record, current *catalog.Function) {
	record.CreatedAt, record.RolledBack = time.Now().UTC(), map[string]int{}
	record.Revision, record.Since = 1, record.CreatedAt
	if current != nil {
		record.Revision, record.Since = current.Revision+1, current.Since
		maps.Copy(record.RolledBack, current.RolledBack)
	}
}

// fingerprint identifies what a definition says, apart from what compiling it gave.
func fingerprint(spec catalog.FunctionSpec) string {
	spec.Digest, spec.Pack, spec.Compiler, spec.Uses, spec.Planned, spec.Retracts = "", "", 0, catalog.Uses{}, false, false
	stored, _ := json.Marshal(spec) // it has been stored, or is about to be
	return artifact.Digest(stored)
}
