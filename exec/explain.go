package exec

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
)

// planColumn is the one column of EXPLAIN.
const planColumn = "QUERY PLAN"

// executed returns the write that an EXPLAIN ANALYZE carries out, or else the statement itself.
func executed(statement ast.Statement) ast.Statement {
	if explain, ok := statement.(*ast.Explain); ok && explain.Analyze && explain.Write != nil {
		return explain.Write
	}
	return statement
}

func (s *statement) explain(explain *ast.Explain) (*Result, error) {
	var lines []string
	var err error
	switch {
	case explain.Job != nil || explain.Running != nil:
		lines, err = s.explainRunning(explain)
	case explain.Analyze:
		lines, err = s.analyze(explain)
	default:
		lines, err = s.explainPlan(explain)
		lines = append(lines, s.plannedFunctions()...)
	}
	if err != nil {
		return nil, err
	}
	return textResult("EXPLAIN", planColumn, lines...), nil
}

// checkExplain runs nothing.
func (s *statement) checkExplain(explain *ast.Explain) (err error) {
	if explain.Job != nil {
		_, err = s.explainedJob(*explain.Job)
	} else if explain.Running == nil {
		_, err = s.explainPlan(explain)
	}
	return err
}

func (s *statement) explainPlan(explain *ast.Explain) ([]string, error) {
	switch {
	case explain.Sink != nil:
		return s.explainSink(explain.Sink)
	case explain.Maintenance != nil:
		return s.explainMaintenance(explain.Maintenance)
	case explain.Write != nil:
		return s.explainWrite(explain.Write)
	}
	root, _, err := s.plan(explain.Query)
	if err != nil {
		return nil, err
	}
	return plan.Explain(root), s.authorizePlan()
}

func (s *statement) explainWrite(write ast.Statement) ([]string, error) {
	binder := s.newBinder()
	bound, err := binder.Change(write)
	if err != nil {
		return nil, err
	}
	root, err := planWrite(bound, binder)
	if err != nil {
		return nil, err
	}
	return plan.ExplainUnder(writeOutput(bound).line, root), nil
}

// plannedFunctions has a line for each function that no operator calls, since its body is part of the plan.
func (s *statement) plannedFunctions() (lines []string) {
	functions := s.session.engine.catalog.Snapshot()
	for _, pin := range s.pins.Held() {
		if f := functions.Function(pin.Function); f != nil && f.Planned {
			lines = append(lines, fmt.Sprintf("Function %s: revision %d, %s, planned as a subquery", pin.Function, pin.Revision, f.Language))
		}
	}
	return lines
}

// analyze runs a query or a write to its end, and drops the rows that it gives.
func (s *statement) analyze(explain *ast.Explain) (_ []string, err error) {
	if explain.Write != nil {
		_, err = s.write()
	} else {
		err = s.drain(explain.Query)
	}
	if err != nil {
		return nil, err
	}
	took := time.Since(s.started)
	lines := append(s.newReport(explain).lines(s.latestRun().Load().Read(meter.Analyzed)), s.plannedFunctions()...)
	if !explain.NoTiming {
		lines = append(lines, "Total time: "+formatTime(took))
	}
	return lines, nil
}

func (s *statement) drain(query *ast.QueryStatement) error {
	root, _, err := s.plan(query)
	if err == nil {
		err = s.authorizePlan()
	}
	if err != nil {
		return err
	}
	if query.Emit != ast.EmitOnce && s.neverEnds(root) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "EXPLAIN ANALYZE would wait for the end of a query that has none").
			WithHint("Give it a LIMIT, or start it and use EXPLAIN ANALYZE QUERY with its ID from SHOW QUERIES.")
	}
	flow, err := s.newQueryFlow(query)
	if err != nil {
		return err
	}
	defer flow.rejections.report()
	wait, err := flow.start(root, consumer(func(vector.Batch) error { return nil }))
	if err != nil {
		return err
	}
	return wait()
}

// neverEnds reports whether a live query is known to go on: it has no limit, and reads a table, or a source or a view without end.
func (s *statement) neverEnds(root plan.Node) bool {
	var isEndless, isLimited bool
	plan.Walk(root, func(node plan.Node) {
		switch n := node.(type) {
		case *plan.Limit:
			isLimited = true
		case *plan.Scan:
			ending, knows := n.Source.(connector.Ending)
			_, isStored := n.Source.(connector.Paced)
			isEndless = isEndless || !n.Preload && (knows && !ending.Ends() || isStored && s.keepsChanging(n.Name))
		case *plan.FunctionScan:
			isEndless = isEndless || slices.ContainsFunc(n.Args, expr.AnyReadsClock)
		}
	})
	return isEndless && !isLimited
}

// keepsChanging reports whether the named relation is a table, or a view whose job is known never to finish.
func (s *statement) keepsChanging(name string) bool {
	engine := s.session.engine
	read := engine.catalog.Snapshot().Relation(name)
	if read == nil || read.Job == nil {
		return read != nil
	}
	runner := engine.runnerOf(read)
	if runner == nil {
		return false
	}
	root := runner.job.root.Load()
	return root != nil && s.neverEnds(*root)
}

// explainedJob returns the statement of the job that is named.
func (s *statement) explainedJob(target ast.AlterTarget) (*statement, error) {
	engine := s.session.engine
	snapshot := engine.catalog.Snapshot()
	record := snapshot.Relation(target.Name.Name)
	switch {
	case target.Kind != "":
		var err error
		if record, err = s.alterTarget(snapshot, target); err != nil {
			return nil, err
		}
	case record == nil || !bind.InDefaultSchema(target.Name):
		return nil, sqlerr.New(sqlerr.UndefinedTable, "job %q does not exist", target.Name).At(target.Name.Pos).
			WithHint("SHOW QUERIES lists the materialized views, sinks and maintenance.")
	case record.Job == nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s has no job", record).At(target.Name.Pos).
			WithHint("Explain a query that reads it.")
	}
	if runner := engine.runnerOf(record); runner != nil {
		return runner, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "%s has been dropped", record)
}

// explainRunning shows what a job or another statement has done so far, and runs nothing.
func (s *statement) explainRunning(explain *ast.Explain) (_ []string, err error) {
	var of *statement
	if explain.Job != nil {
		of, err = s.explainedJob(*explain.Job)
	} else {
		of, err = s.runningStatement(*explain.Running)
	}
	if err != nil {
		return nil, err
	} else if s.session.engine.config.Unmetered {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "the operators of running queries are not metered").
			WithHint("Start Millrace without --metrics=false.")
	}
	report := s.newReport(explain)
	report.onlyKinds = s.isLimited()
	lines := report.lines(of.readMeters())
	if lines == nil {
		lines = []string{either(of.job != nil, "Its plan has not been loaded.", "It has no operators.")}
	}
	if explain.Analyze {
		status := of.status()
		if lines = append(lines, "State: "+string(status.state)); status.failure != "" && !s.isLimited() {
			lines = append(lines, "Error: "+status.failure)
		}
	}
	return lines, nil
}
