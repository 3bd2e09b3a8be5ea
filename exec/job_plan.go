package exec

import (
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// jobPlan is what one run of a job does.
type jobPlan struct {
	root   plan.Node
	output *outputName
	// order is that of a view's rows.
	order plan.Ordering
	// open is set for a sink, and canReplace if REBUILD may start its output afresh.
	open       job.OpenOutput
	canReplace bool
	// openIn takes the place of open for a maintenance, whose output evaluates expressions.
	openIn func(*flow) job.OpenOutput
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
	_, compiling := span.Start(s.ctx, "compile", "query")
	view, err := s.loadPlan(record)
	compiling.End(err)
	if err != nil {
		return nil, err
	}
	if create, ok := s.node.(*ast.CreateSink); ok {
		return s.sinkPlan(create, record, view.Root)
	}
	if create, ok := s.node.(*ast.CreateMaintenance); ok {
		return s.maintenancePlan(create, view.Root.(*plan.Project))
	}
	return &jobPlan{root: view.Root, output: viewOutput(record), order: view.Order}, nil
}

func viewOutput(record *catalog.Relation) *outputName {
	return &outputName{"View", "Materialized view " + record.Name}
}
