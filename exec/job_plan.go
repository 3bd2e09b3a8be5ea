package exec

import (
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// jobPlan is what one run of a job does.
type jobPlan struct {
	root plan.Node
	// order is that of a view's rows.
	order plan.Ordering
	// open is set for a sink, and canReplace if REBUILD may start its output afresh.
	open       job.OpenOutput
	canReplace bool
}

func (s *statement) createMaterializedView(create *ast.CreateMaterializedView) error {
	how := creation{name: create.Name, ifNotExists: create.IfNotExists}
	return s.createJob(how, create, bind.Options(create.Options), func(_ *statement, binder *bind.Binder) (*catalog.Relation, error) {
		record, query, err := binder.MaterializedView(create)
		if err != nil {
			return nil, err
		}
		view, err := physical.MaterializedView(query.Root, query.Columns, &binder.IDs, create, folderOf(binder, true))
		if err != nil {
			return nil, err
		}
		record.Rows = &view.Rows
		return record, nil
	})
}

// planJob plans the job of a record, whose definition is the statement's node, and whose pins the statement holds.
func (s *statement) planJob(record *catalog.Relation) (*jobPlan, error) {
	binder := s.newBinder()
	switch create := s.node.(type) {
	case *ast.CreateMaterializedView:
		query, err := binder.StoredMaterializedView(create, record)
		if err != nil {
			return nil, err
		}
		view, err := physical.MaterializedView(query.Root, query.Columns, &binder.IDs, create, folderOf(binder, true))
		if err != nil {
			return nil, err
		}
		return &jobPlan{root: view.Root, order: view.Order}, nil
	case *ast.CreateSink:
		query, err := binder.StoredSink(create, record)
		if err != nil {
			return nil, err
		}
		_, view, err := lowerSink(binder, create, record, query)
		if err != nil {
			return nil, err
		}
		return s.sinkPlan(create, record, view.Root)
	default:
		return nil, sqlerr.Unsupported(sqlerr.Pos{}, "the job of "+record.String())
	}
}
