package exec

import (
	"fmt"
	"math"
	"strconv"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf"
)

// StartNotices names each job that is on an older revision of a function, and the statement that moves it.
// A program that opens an engine shows them to its user.
func (e *Engine) StartNotices() []Notice {
	return outdatedJobs(e.catalog.Snapshot(), func(*catalog.Function) bool { return true })
}

// outdatedJobs returns a notice for each pin of a job that is not on the current revision of one of the given functions.
func outdatedJobs(snapshot *catalog.Snapshot, concerns func(*catalog.Function) bool) (notices []Notice) {
	for _, r := range snapshot.Relations() {
		if r.Job == nil {
			continue
		}
		for _, pin := range r.Job.Pins {
			if current := snapshot.Function(pin.Function); current != nil && !current.Is(pin) && concerns(current) {
				notices = append(notices, Notice{Severity: "NOTICE", Message: fmt.Sprintf(
					"%s is at revision %d; %s keeps revision %d until %s", current, current.Revision, r, pin.Revision, job.Statement(r, ast.UpgradeJob))})
			}
		}
	}
	return notices
}

// announce names all that keeps an older revision of a function that has a new one.
func (s *statement) announce(current *catalog.Function) {
	engine := s.session.engine
	isSame := func(f *catalog.Function) bool { return f.Signature().Equal(current.Signature()) }
	for _, notice := range outdatedJobs(engine.catalog.Snapshot(), isSame) {
		s.session.notify(notice)
	}
	for _, pin := range engine.functions.Pins() {
		if pin.Function.Revision < current.Revision && isSame(pin.Function) && pin.Holder.QueryID != s.id && !pin.Holder.IsJob {
			s.notice("%s is now at revision %d; %s keeps revision %d until it ends", current, current.Revision, pin.Holder, pin.Function.Revision)
		}
	}
}

func (s *statement) rollbackFunction(rollback *ast.RollbackFunction) error {
	engine := s.session.engine
	found, missing, err := findObject(engine.catalog.Snapshot(), rollback.Kind, rollback.Target)
	if missing != nil {
		return missing
	} else if err != nil {
		return err
	}
	revision, err := countOr(rollback.Revision, udf.Previous)
	if err != nil {
		return err
	}
	current, outcome, err := engine.functions.Rollback(s.ctx, found.(*catalog.Function).Signature(), revision, s.session.User().Name)
	switch {
	case err != nil:
		return err
	case outcome == udf.Unchanged:
		s.notice("%s has that definition already, as revision %d", current, current.Revision)
	default:
		s.announce(current)
	}
	return nil
}

func (s *statement) vacuumFunctions(vacuum *ast.VacuumFunctions) error {
	keep, err := countOr(vacuum.Keep, udf.DefaultKeep)
	if err != nil {
		return err
	}
	removed, err := s.session.engine.functions.Vacuum(s.ctx, keep)
	if removed != (udf.Vacuumed{}) {
		s.notice("removed %d revision(s) and %d artifact(s)", removed.Revisions, removed.Artifacts)
	}
	return err
}

// countOr returns the value of an unsigned integer, or absent if there is none.
func countOr(literal *ast.Literal, absent int) (int, error) {
	if literal == nil {
		return absent, nil
	}
	n, err := strconv.ParseInt(literal.Text, 10, 32)
	if err != nil {
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "%s is more than %d", literal.Text, math.MaxInt32).At(literal.Pos)
	}
	return int(n), nil
}
