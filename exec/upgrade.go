package exec

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// upgradeJob moves a job to the current revisions, and restarts it if it has failed.
//
// The plan stays as it is, so the state fits it. Wherever a row can be taken back, the plan remembers what each
// call gave for it, so no retraction meets the new code.
func (s *statement) upgradeJob(record *catalog.Relation) error {
	upgrade, err := s.pins.Upgrade(record.Job.Pins)
	if err == nil {
		err = s.checkPlanCarries(record, upgrade.Changed)
	}
	if err != nil && record.Kind == catalog.KindMaintenance {
		return sqlerr.From(err).Within("cannot upgrade %s", record).WithHint("Drop it, and create it again.")
	} else if err != nil {
		refusal := sqlerr.From(err).Within("cannot upgrade %s without a REBUILD", record)
		return refusal.WithHint("%s computes it anew with the current functions.", job.Statement(record, ast.RebuildJob))
	}
	return s.session.engine.changeJobs(s.ctx, []*catalog.Relation{record}, func(tx *catalog.Tx) error {
		current := tx.Relation(record.Name)
		if current == nil || current.Job == nil || current.JobID() != record.JobID() || !slices.EqualFunc(current.Job.Pins, record.Job.Pins, catalog.Pin.Equal) {
			return catalog.Changed(record)
		}
		if err := s.checkInCluster(current); err != nil {
			return err
		}
		next, settings := *current, *current.Job
		settings.Pins, next.Job = upgrade.Pins, &settings
		tx.PutRelation(&next)
		return nil
	})
}

func (s *statement) checkPlanCarries(record *catalog.Relation, changed []expr.Signature) error {
	view, err := s.loadPlan(record)
	if err != nil {
		return err
	}
	return physical.CheckUpgrade(view.Root, changed)
}
