package bind

import (
	"time"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/icebergmonitor"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/upkeep"
)

// Upkeep is some tasks on the Iceberg table of a source or a sink.
type Upkeep struct {
	Target   *catalog.Relation
	Table    lake.Ref
	Tasks    []upkeep.Task
	Settings upkeep.Settings
}

// Vacuum binds a VACUUM ICEBERG.
func (b *Binder) Vacuum(vacuum *ast.VacuumIceberg) (_ *Upkeep, err error) {
	defer sqlerr.Recover(&err)
	set := Options(vacuum.Options)
	bound := b.upkeep(vacuum.On, vacuum.Tasks, set)
	return &bound, set.Err()
}

func (b *Binder) upkeep(on ast.ObjectName, tasks []ast.Ident, set *options.Set) Upkeep {
	target := b.relation(on)
	ref, err := lake.NewRef(b.icebergDefinition(on, target).Options)
	check(on, err)
	return Upkeep{Target: target, Table: ref, Tasks: resolveTasks(tasks), Settings: upkeep.NewSettings(set)}
}

// icebergDefinition returns the options of a relation, which must be one of an Iceberg table.
func (b *Binder) icebergDefinition(at ast.Node, r *catalog.Relation) connector.Definition {
	var list []ast.Option
	switch create := definitionOf[ast.Statement](at, r).(type) {
	case *ast.CreateSource:
		list = create.Options
	case *ast.CreateSink:
		list = create.Options
	}
	set := OptionsAt(list, r)
	if name := set.String("connector", ""); name != "iceberg" && name != icebergmonitor.Name {
		panic(errorAt(at, sqlerr.WrongObjectType, "%s is not an Iceberg table", r).
			WithHint("Name a source or a sink whose connector is iceberg or %s.", icebergmonitor.Name))
	}
	return b.connectorDefinition(r.Name, set)
}

// monitorOf returns the monitor of the commits that count for a maintenance. A pollInterval of zero leaves that to its target.
func (b *Binder) monitorOf(at ast.Node, of *Upkeep, pollInterval time.Duration) connector.Source {
	monitor := &icebergmonitor.Source{Table: of.Table}
	if of.Target.Kind == catalog.KindSink {
		monitor.Sink = of.Target.Lineage()
	} else {
		source, err := icebergmonitor.New(b.icebergDefinition(at, of.Target))
		check(at, err)
		monitor = source.(*icebergmonitor.Source)
	}
	if pollInterval > 0 {
		monitor.PollInterval = pollInterval
	}
	return monitor
}
