package exec

import (
	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/stored"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// planText plans a job from its definition, which is the statement's node. It takes the revisions that the statement holds,
// and the current ones of other functions. It puts the plan and its pins into record.Job, which is yet to be stored.
func (s *statement) planText(record *catalog.Relation) (*physical.View, error) {
	view, err := s.lowerJob(record)
	if err != nil {
		return nil, err
	}
	record.Job.Pins = s.pins.Held()
	record.Job.Plan, err = stored.Encode(view, s.node.Info())
	return view, err
}

func (s *statement) lowerJob(record *catalog.Relation) (*physical.View, error) {
	binder := s.newBinder()
	if create, ok := s.node.(*ast.CreateMaintenance); ok {
		return lowerMaintenance(binder, create)
	}
	if create, ok := s.node.(*ast.CreateSink); ok {
		query, err := binder.StoredSink(create, record)
		if err != nil {
			return nil, err
		}
		_, view, err := lowerSink(binder, create, record, query)
		return view, err
	}
	create := s.node.(*ast.CreateMaterializedView)
	query, err := binder.StoredMaterializedView(create, record)
	if err != nil {
		return nil, err
	}
	return physical.MaterializedView(query.Root, query.Columns, &binder.IDs, create, folderOf(binder, true))
}

// loadPlan returns the plan that a job has stored, with the revisions that the statement holds. It lacks Rows.
func (s *statement) loadPlan(record *catalog.Relation) (*physical.View, error) {
	if record.Job.Plan == nil {
		return s.lowerJob(record) // adoptPlan has failed, and this tells why
	}
	connect := s.newBinder().Connect
	if record.Kind == catalog.KindMaintenance {
		connect = func(*plan.Scan) error { return nil } // maintenancePlan gives it a monitor
	}
	return stored.Decode(record.Job.Plan, stored.Environment{Function: s.pins.Function, Connect: connect})
}

// adoptPlan stores a plan for a view from a release that kept neither plans nor checkpoints, and returns its record.
// It is called before any job runs. If that fails, the record stays as it is, and the engine still opens.
func (s *statement) adoptPlan(record *catalog.Relation) *catalog.Relation {
	if record.Job.Plan != nil || s.pins.Restore(record.Job.Pins) != nil {
		return record
	}
	next, job := *record, *record.Job
	next.Job = &job
	view, err := s.planText(&next)
	if err == nil {
		view.Rows.ID, next.Rows = record.Rows.ID, &view.Rows
		err = s.session.engine.catalog.Update(func(tx *catalog.Tx) error { return tx.Alter(record, &next) })
	}
	if err != nil {
		logging.WithError(s.log(), err).Warn("could not store the plan of a job")
		return record
	}
	return &next
}
