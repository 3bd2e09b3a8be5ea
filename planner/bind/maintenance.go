package bind

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/icebergmonitor"
	"github.com/millrace-sql/millrace/storage/lake/upkeep"
)

// The triggers of a task that names none.
const (
	defaultCommits, defaultDataFiles = 10, 1000
	defaultCompactionInterval        = "10 minutes"
	defaultTaskInterval              = "1 hour"
)

// The interval of a task stays within these.
const minTaskInterval, maxTaskInterval = time.Millisecond, 100 * 365 * 24 * time.Hour

// Maintenance is what a maintenance runs with, besides its plan.
type Maintenance struct {
	Upkeep
	// Every has the interval of each task, or zero if it has none.
	Every     []time.Duration
	RateLimit time.Duration
	// Monitor reports the commits that count.
	Monitor connector.Source
}

// Maintenance binds the options and intervals of a CREATE MAINTENANCE. It pins no function.
func (b *Binder) Maintenance(create *ast.CreateMaintenance) (_ *Maintenance, err error) {
	defer sqlerr.Recover(&err)
	tasks, set := triggersOf(create), Options(create.Options)
	m := &Maintenance{Upkeep: b.upkeep(create.On, taskNames(tasks), set), RateLimit: rateLimit(set)}
	for _, task := range tasks {
		m.Every = append(m.Every, b.taskInterval(task.Every))
	}
	set.String("checkpoint_interval", "")
	pollInterval := set.Duration("poll_interval", 0)
	check(create.Name, set.Err())
	m.Monitor = b.monitorOf(create.On, &m.Upkeep, pollInterval)
	return m, nil
}

// MaintenanceConditions returns the record of a maintenance, without Job, and a plan with one
// column for the condition of each task, over a scan that has all of a monitor's own columns.
func (b *Binder) MaintenanceConditions(create *ast.CreateMaintenance) (_ *catalog.Relation, _ *plan.Project, err error) {
	defer sqlerr.Recover(&err)
	name := newName(create.Name)
	m, err := b.Maintenance(create)
	if err != nil {
		return nil, nil, err
	}
	b.refuseSystemFunctions(string(catalog.KindMaintenance))
	b.Uses.AddRelation(m.Target.Name)
	d := b.monitorColumns(create.On, m.Target)
	scan := &plan.Scan{Name: m.Target.Name, Source: m.Monitor}
	for i := range icebergmonitor.Columns() {
		scan.Decoded = append(scan.Decoded, plan.DecodedColumn{Column: d.columns[i].column, Index: i})
	}
	computed := map[expr.ColumnID]expr.Expr{}
	for _, c := range d.computed {
		computed[c.Column.ID] = expr.Substitute(c.Expr, computed)
	}
	conditions := &plan.Project{Unary: plan.Over(scan)}
	for _, task := range triggersOf(create) {
		var when expr.Expr = &expr.Const{Value: types.NewBool(false), Typ: types.Boolean}
		if task.When != nil {
			when = expr.Substitute(b.rowExprs(&scope{columns: d.columns}, "WHEN").condition(task.When, "WHEN"), computed)
		}
		conditions.Assignments = append(conditions.Assignments, plan.Assignment{Column: b.newColumn(task.Name.Name, types.Boolean), Expr: when})
	}
	return &catalog.Relation{Kind: catalog.KindMaintenance, Name: name, Columns: icebergmonitor.Columns(), Definition: create.Text, Uses: b.Uses}, conditions, nil
}

// monitorColumns declares a monitor's own columns, and then those that the target computes, if it is one.
func (b *Binder) monitorColumns(at ast.ObjectName, target *catalog.Relation) (d declaration) {
	var defs []ast.ColumnDef
	for _, field := range icebergmonitor.Columns() {
		defs = append(defs, ast.ColumnDef{Place: at.Place, Name: field.Name, Type: &ast.TypeName{Place: at.Place, Name: field.Type.String()}})
	}
	if create, ok := definitionOf[ast.Statement](at, target).(*ast.CreateSource); ok && Options(create.Options).String("connector", "") == icebergmonitor.Name {
		defs = append(defs, slices.DeleteFunc(create.Columns, func(c ast.ColumnDef) bool { return c.Computed == nil })...)
	}
	b.expand(at, &target.Uses, func() { d = b.declare(target.Name, defs, nil) })
	return d
}

// rateLimit takes a length of zero too, by which ALTER lifts a limit.
func rateLimit(set *options.Set) time.Duration {
	const name = "rate_limit"
	if span, err := datetime.ParseInterval(set.String(name, "")); err == nil && span == (datetime.Interval{}) {
		return 0
	}
	return set.Duration(name, 0)
}

func (b *Binder) taskInterval(every ast.Expr) time.Duration {
	if every == nil {
		return 0
	}
	micros := b.span(every, b.rowExprs(&scope{}, "EVERY").bindAs(every, types.Interval, "EVERY"), "the interval of a task")
	if micros < minTaskInterval.Microseconds() || micros > maxTaskInterval.Microseconds() {
		fail(every, sqlerr.InvalidParameterValue, "the interval of a task must be between a millisecond and 100 years")
	}
	return time.Duration(micros) * time.Microsecond
}

// triggersOf returns the tasks of a maintenance, with the default triggers where it names none.
func triggersOf(create *ast.CreateMaintenance) []ast.MaintenanceTask {
	at, tasks := create.Name.Place, slices.Clone(create.Tasks)
	if len(tasks) == 0 {
		for _, task := range upkeep.Tasks() {
			tasks = append(tasks, ast.MaintenanceTask{Name: ast.Ident{Place: at, Name: string(task)}})
		}
	}
	atLeast := func(column string, n int) ast.Expr {
		return &ast.Binary{
			Place: at, Op: ">=", Left: &ast.ColumnRef{Place: at, Parts: []string{column}},
			Right: &ast.Literal{Place: at, Kind: ast.IntegerLiteral, Text: strconv.Itoa(n)},
		}
	}
	for i := range tasks {
		task, every := &tasks[i], defaultTaskInterval
		if task.When != nil || task.Every != nil {
			continue
		}
		switch upkeep.Task(task.Name.Name) {
		case upkeep.RewriteDataFiles:
			task.When = &ast.Logical{Place: at, Op: ast.Or, Operands: []ast.Expr{atLeast("commit_count", defaultCommits), atLeast("data_file_count", defaultDataFiles)}}
			every = defaultCompactionInterval
		case upkeep.RewriteManifests, upkeep.ExpireSnapshots:
			task.When = atLeast("commit_count", defaultCommits)
		}
		task.Every = &ast.Literal{Place: at, Kind: ast.StringLiteral, Text: every}
	}
	return tasks
}

func taskNames(tasks []ast.MaintenanceTask) (names []ast.Ident) {
	for _, task := range tasks {
		names = append(names, task.Name)
	}
	return names
}

// SetMaintenanceOptions validates an ALTER MAINTENANCE ... SET, and returns the new record and all its options.
func (b *Binder) SetMaintenanceOptions(old *catalog.Relation, alter *ast.AlterOptions) (_ *catalog.Relation, _ []ast.Option, err error) {
	defer sqlerr.Recover(&err)
	record, create := *old, *definitionOf[*ast.CreateMaintenance](alter.Name, old)
	create.Name, create.Options = alter.Name, setOptions(&record, create.Options, alter.Options)
	_, err = b.Maintenance(&create)
	return &record, create.Options, err
}

// resolveTasks returns the named tasks, or all if there are no names.
func resolveTasks(names []ast.Ident) (tasks []upkeep.Task) {
	if len(names) == 0 {
		return upkeep.Tasks()
	}
	var known []string
	for _, task := range upkeep.Tasks() {
		known = append(known, string(task))
	}
	for _, name := range names {
		if !slices.Contains(known, name.Name) {
			panic(errorAt(name, sqlerr.UndefinedObject, "task %q does not exist", name.Name).WithHint("The tasks are %s.", strings.Join(known, ", ")))
		}
		if slices.Contains(tasks, upkeep.Task(name.Name)) {
			fail(name, sqlerr.SyntaxError, "task %q specified more than once", name.Name)
		}
		tasks = append(tasks, upkeep.Task(name.Name))
	}
	return tasks
}
