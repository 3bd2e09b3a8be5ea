package exec

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/maintenance"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/lake/upkeep"
)

func (s *statement) createMaintenance(create *ast.CreateMaintenance) error {
	how := creation{name: create.Name, ifNotExists: create.IfNotExists}
	err := s.createJob(how, create, jobOptions(create.Options), func(_ *statement, binder *bind.Binder) (*catalog.Relation, error) {
		record, _, err := binder.MaintenanceConditions(create)
		return record, err
	})
	if err == nil {
		s.noteWriter(how)
	}
	return err
}

func (s *statement) alterMaintenance(alter *ast.AlterOptions) error {
	binder := s.newBinder()
	old, err := s.alterTarget(binder.Catalog, alter.AlterTarget)
	if old == nil {
		return err
	}
	record, all, err := binder.SetMaintenanceOptions(old, alter)
	if err != nil {
		return err
	}
	settings, set := *old.Job, jobOptions(all)
	settings.CheckpointInterval, err = checkpointInterval(set)
	if record.Job, err = &settings, cmp.Or(err, set.Err()); err != nil {
		return err
	}
	s.session.namedSinks.Store(old.Name, true)
	return s.session.engine.changeJobs(s.ctx, []*catalog.Relation{old}, func(tx *catalog.Tx) error { return tx.Alter(old, record) })
}

func lowerMaintenance(binder *bind.Binder, create *ast.CreateMaintenance) (*physical.View, error) {
	_, conditions, err := binder.MaintenanceConditions(create)
	if err != nil {
		return nil, err
	}
	return physical.Maintenance(conditions, &binder.IDs, create.Pos)
}

func (s *statement) explainMaintenance(create *ast.CreateMaintenance) ([]string, error) {
	binder := s.newBinder()
	m, err := binder.Maintenance(create)
	if err != nil {
		return nil, err
	}
	view, err := lowerMaintenance(binder, create)
	if err != nil {
		return nil, err
	}
	return plan.ExplainUnder(maintenanceOutput(create, m).line, view.Root), nil
}

func maintenanceOutput(create *ast.CreateMaintenance, m *bind.Maintenance) *outputName {
	var tasks []string
	for i, task := range m.Tasks {
		if tasks = append(tasks, string(task)); m.Every[i] > 0 {
			tasks[i] += " every " + m.Every[i].String()
		}
	}
	return &outputName{"Maintenance", fmt.Sprintf("Maintenance %s: %s", create.Name.Name, strings.Join(tasks, ", "))}
}

// maintenancePlan returns the plan of a job that evaluates conditions on the sums of its input.
func (s *statement) maintenancePlan(create *ast.CreateMaintenance, conditions *plan.Project) (*jobPlan, error) {
	m, err := s.newBinder().Maintenance(create)
	if err != nil {
		return nil, err
	}
	runner, monitor := s.upkeepRunner(&m.Upkeep, create.Name.Name), m.Monitor
	config := maintenance.Config{Columns: conditions.Input.Columns(), RateLimit: m.RateLimit, Run: func(ctx context.Context, task upkeep.Task, why maintenance.Cause) error {
		_, err := runner.Run(ctx, task, why)
		return err
	}}
	if m.Target.Kind == catalog.KindSink {
		config.Feed = maintenance.NewFeed(monitor, m.Target.JobID())
		monitor = config.Feed
	}
	plan.Walk(conditions, func(node plan.Node) {
		if scan, ok := node.(*plan.Scan); ok {
			scan.Source = monitor
		}
	})
	return &jobPlan{root: conditions.Input, output: maintenanceOutput(create, m), openIn: func(f *flow) job.OpenOutput {
		return func(_ context.Context, saved []byte, _ func([]byte) error) (job.Output, error) {
			task := f.newOutputTask()
			for i, condition := range conditions.Assignments {
				program, err := eval.Compile(task.Eval, config.Columns, condition.Expr, nil)
				if err != nil {
					return nil, err
				}
				config.Triggers = append(config.Triggers, maintenance.Trigger{Task: m.Tasks[i], Every: m.Every[i], Holds: func(sums vector.Batch) (bool, error) {
					rows, err := program.Matches(sums)
					return len(rows) > 0, err
				}})
			}
			return maintenance.NewScheduler(config, saved)
		}
	}}, nil
}

func (s *statement) upkeepRunner(of *bind.Upkeep, jobName string) *maintenance.Runner {
	return &maintenance.Runner{
		Table: of.Table, Settings: of.Settings, Job: jobName, History: s.session.engine.upkeep, Secrets: s.secrets, Log: s.connectorLog(),
	}
}

func (s *statement) vacuumIceberg(vacuum *ast.VacuumIceberg) error {
	bound, err := s.newBinder().Vacuum(vacuum)
	if err != nil {
		return err
	}
	runner := s.upkeepRunner(bound, "")
	for _, task := range bound.Tasks {
		detail, err := runner.Run(s.ctx, task, maintenance.ByVacuum)
		if err != nil {
			return sqlerr.From(err).Within("%s has failed", task)
		}
		s.notice("%s: %s", task, detail)
	}
	return nil
}

func (e *Engine) maintenanceTable() listed {
	type run = maintenance.Run
	return listing(e.upkeep.Runs,
		text("table_name", func(r run) string { return r.Table }),
		text("task", func(r run) string { return string(r.Task) }),
		text("trigger", func(r run) string { return string(r.Cause) }),
		text("state", func(r run) string { return string(r.State) }),
		moment("started_at", func(r run) time.Time { return r.StartedAt }),
		column[run]{types.Field{Name: "finished_at", Type: types.TimestampTZ}, func(r run) types.Datum {
			if r.FinishedAt.IsZero() {
				return types.Null
			}
			return types.NewInt(datetime.FromTime(r.FinishedAt))
		}},
		label("detail", func(r run) string { return r.Detail }),
		label("job_name", func(r run) string { return r.Job }),
	)
}
