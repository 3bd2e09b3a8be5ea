package exec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

func (s *statement) drop(drop *ast.Drop) error {
	engine := s.session.engine
	// A query that has been cancelled is as good as gone, so it is waited for and not reported.
	for _, other := range engine.runningStatements() {
		if other != s && other.ctx.Err() != nil {
			select {
			case <-other.done:
			case <-s.ctx.Done():
				return s.ctx.Err()
			}
		}
	}
	if engine.cluster != nil {
		if err := engine.cluster.expireHolds(s.ctx); err != nil {
			return err
		}
	}
	var notices, cascaded []string
	var stored, feeders []*catalog.Relation
	finish := func() {}
	err := engine.catalog.Update(func(tx *catalog.Tx) error {
		var targets []catalog.Object
		for _, target := range drop.Targets {
			found, missing, err := findObject(tx.Snapshot, drop.Kind, target)
			switch {
			case err != nil:
				return err
			case missing == nil:
				targets = append(targets, found)
			case drop.IfExists:
				notices = append(notices, missing.Message+", skipping")
			default:
				return missing
			}
		}
		dependents := tx.Dependents(targets...)
		doomed := slices.Clone(targets)
		for _, d := range dependents {
			if drop.Cascade {
				doomed, cascaded = append(doomed, d.Object), append(cascaded, fmt.Sprint(d.Object))
			}
		}
		var functions []*catalog.Function
		for _, object := range doomed {
			if f, ok := object.(*catalog.Function); ok {
				functions = append(functions, f)
			} else if r := object.(*catalog.Relation); r.Rows != nil || r.Job != nil {
				stored = append(stored, r)
			}
		}
		retired, err := engine.functions.Retire(functions, func() error { return tx.Drop(targets, dependents, drop.Cascade) })
		if err == nil {
			finish = retired
			feeders, err = removeFeeds(tx, stored)
		}
		return err
	})
	finish()
	if err != nil {
		return err
	}
	for _, notice := range notices {
		s.notice("%s", notice)
	}
	for _, object := range cascaded {
		s.notice("drop cascades to %s", object)
	}
	s.auditCascade(cascaded)
	if engine.cluster != nil {
		s.deleteJobs(stored, feeders)
		return nil
	}
	// Each job goes before what it reads.
	slices.SortFunc(stored, func(a, b *catalog.Relation) int { return cmp.Compare(b.JobID(), a.JobID()) })
	for _, r := range stored {
		err = cmp.Or(err, engine.dropRows(r))
	}
	return err
}

// findObject returns what a statement names, or else why that is missing, or why the name is wrong.
func findObject(snapshot *catalog.Snapshot, kind ast.ObjectKind, target ast.DropTarget) (_ catalog.Object, missing *sqlerr.Error, _ error) {
	name := target.Name.Name
	if !bind.InDefaultSchema(target.Name) {
		name = ""
	}
	if !kind.IsRoutine() {
		wanted := catalog.Kind(strings.ToLower(string(kind)))
		switch r := snapshot.Relation(name); {
		case r == nil:
			var known []string
			for _, other := range snapshot.Relations() {
				if other.Kind == wanted {
					known = append(known, other.Name)
				}
			}
			return nil, spelling.Suggest(sqlerr.New(sqlerr.UndefinedTable, "%s %q does not exist", wanted, target.Name).At(target.Pos), name, known), nil
		case r.Kind != wanted:
			return nil, nil, wrongKind(r, wanted).At(target.Pos)
		default:
			return r, nil, nil
		}
	}

	overloads, shown := snapshot.Overloads(name), fmt.Sprintf("%q", target.Name)
	if target.HasArgs {
		signature := expr.Signature{Name: target.Name.Name}
		for _, arg := range target.Args {
			t, err := bind.Type(arg)
			if err != nil && sqlerr.From(err).Code == sqlerr.UndefinedObject {
				return nil, sqlerr.From(err), nil
			} else if err != nil {
				return nil, nil, err
			}
			signature.Args = append(signature.Args, t.Base())
		}
		overloads = slices.DeleteFunc(slices.Clone(overloads), func(f *catalog.Function) bool { return !f.Signature().Equal(signature) })
		shown = signature.String()
	}
	switch len(overloads) {
	case 0:
		var known []string
		for _, f := range snapshot.Functions() {
			known = append(known, f.Name)
		}
		missing = sqlerr.New(sqlerr.UndefinedFunction, "%s %s does not exist", strings.ToLower(string(kind)), shown).At(target.Pos)
		return nil, spelling.Suggest(missing, name, known), nil
	case 1:
		if err := checkRoutineKind(overloads[0], kind); err != nil {
			return nil, nil, err.At(target.Pos)
		}
		return overloads[0], nil, nil
	}
	return nil, nil, sqlerr.New(sqlerr.AmbiguousFunction, "function name %s is not unique", shown).At(target.Pos).
		WithHint("Specify the argument list to select the function unambiguously.")
}

func checkRoutineKind(f *catalog.Function, kind ast.ObjectKind) *sqlerr.Error {
	switch isAggregate := f.Kind == expr.AggregateFunction; {
	case isAggregate && kind == ast.FunctionObject:
		return sqlerr.New(sqlerr.WrongObjectType, "%q is an aggregate function", f.Name).WithHint("Use DROP AGGREGATE to drop aggregate functions.")
	case !isAggregate && kind == ast.AggregateObject:
		return sqlerr.New(sqlerr.WrongObjectType, "%s is not an aggregate", f)
	}
	return nil
}
