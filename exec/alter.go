package exec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/table"
)

// alterTarget returns what an ALTER names, or nil if that is missing and IF EXISTS allows it.
func (s *statement) alterTarget(snapshot *catalog.Snapshot, target ast.AlterTarget) (*catalog.Relation, error) {
	found, missing, err := findObject(snapshot, target.Kind, ast.DropTarget{Place: target.Name.Place, Name: target.Name})
	switch {
	case err != nil:
		return nil, err
	case missing == nil:
		return found.(*catalog.Relation), nil
	case target.IfExists:
		s.skipped = true
		s.notice("%s, skipping", missing.Message)
		return nil, nil
	}
	return nil, missing
}

func (s *statement) alterJob(alter *ast.AlterJob) error {
	engine := s.session.engine
	record, err := s.alterTarget(engine.catalog.Snapshot(), alter.AlterTarget)
	if record != nil && !record.Kind.IsReadable() {
		s.session.namedSinks.Store(record.Name, true)
	}
	switch {
	case record == nil:
		return err
	case alter.Action == ast.PauseJob:
		return engine.pauseJob(s.ctx, record)
	case alter.Action == ast.ResumeJob:
		return engine.resumeJob(s.ctx, record)
	case alter.Action == ast.UpgradeJob:
		return s.upgradeJob(record)
	}
	return s.rebuildJob(record)
}

// positionBound lists the options of sources that say which input there is, or what a position in it means.
var positionBound = []string{
	"connector", "path", "topic", "table", "format", "follow", "header", "skip", "seed", "events",
	"catalog_name", "prefix", "ref", "snapshot_id", "as_of",
}

func (s *statement) alterSource(alter *ast.AlterOptions) error {
	binder := s.newBinder()
	old, err := s.alterTarget(binder.Catalog, alter.AlterTarget)
	if old == nil {
		return err
	}
	record, changed, err := binder.SetOptions(old, alter.Options)
	if err != nil {
		return err
	}
	check := func(snapshot *catalog.Snapshot) error {
		jobs := snapshot.JobsReading(old)
		i := slices.IndexFunc(changed, func(o ast.Option) bool { return slices.Contains(positionBound, o.Name) })
		if i < 0 || len(jobs) == 0 {
			return nil
		}
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change option %q of %s because %s has a position in it", changed[i].Name, old, jobs[0]).
			At(changed[i].Pos).WithHint("Under a job, these options cannot change: %s. Create another source for other input.", strings.Join(positionBound, ", "))
	}
	if err := check(binder.Catalog); err != nil || len(changed) == 0 {
		return err
	}
	return s.session.engine.changeJobs(s.ctx, binder.Catalog.JobsReading(old), func(tx *catalog.Tx) error {
		if err := cmp.Or(check(tx.Snapshot), s.checkInCluster(record)); err != nil {
			return err
		}
		return tx.Alter(old, record)
	})
}

func (s *statement) addColumns(alter *ast.AddColumns) error {
	engine, binder := s.session.engine, s.newBinder()
	old, err := s.alterTarget(binder.Catalog, alter.AlterTarget)
	if old == nil {
		return err
	}
	if old.Kind == catalog.KindTable {
		unlock, err := engine.tables.of(old).lock(s.ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	record := old
	for _, added := range alter.Columns {
		if record, err = s.addColumn(binder, record, added); err != nil {
			return err
		}
	}
	edit := func(tx *catalog.Tx) error { return tx.Alter(old, record) }
	switch {
	case record == old:
		return nil
	case old.Kind == catalog.KindSource:
		// Its jobs must be ready for input that has the new columns.
		return engine.changeJobs(s.ctx, binder.Catalog.JobsReading(old), edit)
	}
	return engine.catalog.Update(edit)
}

func (s *statement) addColumn(binder *bind.Binder, r *catalog.Relation, added ast.AddedColumn) (*catalog.Relation, error) {
	record, existing, err := binder.AddColumn(r, added)
	switch {
	case err != nil && added.IfNotExists && sqlerr.From(err).Code == sqlerr.DuplicateColumn:
		s.notice("%s, skipping", sqlerr.From(err).Message)
		return r, nil
	case err != nil:
		return nil, err
	}
	record.NoteAdded(existing)
	if existing != nil || r.Kind != catalog.KindTable {
		return record, nil
	}
	hasRows := errors.New("the table has rows")
	switch err := s.session.engine.store.Scan(table.Prefix(r), func(_, _ []byte) error { return hasRows }); {
	case !errors.Is(err, hasRows):
		return record, err
	case added.NotNull && added.Default == nil && added.Computed == nil:
		return nil, sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", added.Name, r.Name).At(added.Pos).
			WithHint("Give the column a DEFAULT.")
	}
	return nil, sqlerr.Unsupported(added.Pos, "adding a computed column, or one without a constant default, to a table that has rows").
		WithHint("Add a plain column and fill it with UPDATE, or compute the value in a view.")
}
