package exec

import (
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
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
		record, _, err := binder.MaterializedView(create)
		return record, err
	})
}

// planJob loads the stored plan of a record, whose definition is the statement's node, and whose pins the statement holds.
func (s *statement) planJob(record *catalog.Relation) (*jobPlan, error) {
	view, err := s.loadPlan(record)
	if err != nil {
		return nil, err
	}
	if create, ok := s.node.(*ast.CreateSink); ok {
		return s.sinkPlan(create, record, view.Root)
	}
	return &jobPlan{root: view.Root, order: view.Order}, nil
}
