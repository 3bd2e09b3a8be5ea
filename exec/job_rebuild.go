package exec

import (
	"cmp"
	"context"
	"reflect"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/rejected"
	"github.com/millrace-sql/millrace/storage/secret"
)

// rebuildJob computes a job's result again with the current functions, and swaps it in.
func (s *statement) rebuildJob(record *catalog.Relation) error {
	if err := s.rebuild(record); err != nil {
		return sqlerr.From(err).Within("cannot rebuild %s", record)
	}
	return nil
}

func (s *statement) rebuild(record *catalog.Relation) (err error) {
	engine := s.session.engine
	jobs, err := engine.jobsOf(record)
	if err == nil {
		err = engine.checkReplaceable(s.ctx, record)
	}
	if err != nil {
		return err
	}
	// The shadow is the job as it is to be, under an ID that no relation has.
	next, settings := *record, *record.Job
	shadow, shadowSettings, id := next, settings, engine.lastRelationID.Add(1)
	next.Job, shadow.Job, shadowSettings.ID = &settings, &shadowSettings, id
	if record.Rows != nil {
		rows := *record.Rows
		rows.ID, shadow.Rows = id, &rows
	}
	runner, err := engine.beginStoredJob(&shadow)
	if err != nil {
		return err
	}
	if err := runner.replan(&shadow); err != nil {
		runner.abandon()
		return err
	}
	settings.Pins, settings.Plan = shadowSettings.Pins, shadowSettings.Plan
	j, err := runner.supervise(&shadow)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, engine.dropRows(&shadow)) }()

	return jobs[0].Rebuild(s.ctx, job.Rebuild{
		Shadow: j, Record: &next,
		Dependents: func() ([]*job.Job, error) {
			dependents := dependentJobs(engine.catalog.Snapshot(), record.Name)
			for _, dependent := range dependents {
				if err := engine.checkReplaceable(s.ctx, dependent); err != nil {
					return nil, err
				}
			}
			return engine.jobsOf(dependents...)
		},
		Commit: func(write func(kv.Batch), afresh []*job.Job, differs bool) error {
			return engine.catalog.Update(func(tx *catalog.Tx) error {
				current := tx.Relation(record.Name)
				if current == nil || current.Job != record.Job || !differs && len(dependentJobs(tx.Snapshot, record.Name)) != len(afresh) {
					return catalog.Changed(record)
				}
				next.Uses = current.Uses
				tx.PutRelation(&next)
				write(tx.Batch)
				for _, dependent := range afresh {
					rejected.Drop(tx.Batch, dependent.Record().JobID())
				}
				return rejected.Replace(engine.store, tx.Batch, record.JobID(), id)
			})
		},
	})
}

// replan plans a job anew from its text. Its readers have been planned for the rows that its view has, so those must stay alike.
func (s *statement) replan(record *catalog.Relation) (err error) {
	defer sqlerr.Recover(&err)
	view, err := s.planText(record)
	if err != nil || record.Rows == nil {
		return err
	}
	if view.Rows.ID = record.Rows.ID; !reflect.DeepEqual(view.Rows, *record.Rows) {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "with the current functions, its rows would change or close in another way").
			WithHint("Drop it, and create it again.")
	}
	return nil
}

// dependentJobs returns the jobs that read the named relation, directly or not.
func dependentJobs(snapshot *catalog.Snapshot, name string) []*catalog.Relation {
	var all []*catalog.Relation
	if r := snapshot.Relation(name); r != nil {
		for _, d := range snapshot.Dependents(r) {
			if dependent, ok := d.Object.(*catalog.Relation); ok {
				all = append(all, dependent)
			}
		}
	}
	return inOrderOfCreation(all)
}

// checkReplaceable fails for a sink that cannot start again from nothing.
func (e *Engine) checkReplaceable(ctx context.Context, record *catalog.Relation) error {
	if record.Kind != catalog.KindSink {
		return nil
	}
	node, err := parseDefinition(record)
	if err != nil {
		return err
	}
	planner := &statement{session: e.NewSession(nil), node: node, name: record.Name, secrets: &secret.Masker{}}
	if err := e.begin(ctx, planner); err != nil {
		return err
	}
	defer planner.abandon()
	if err := planner.pins.Restore(record.Job.Pins); err != nil {
		return err
	}
	if planned, err := planner.planJob(record); err != nil || planned.canReplace {
		return err
	}
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s cannot replace the output that it has written", record).
		WithHint("Drop the sink, and create it again with a new destination.")
}
