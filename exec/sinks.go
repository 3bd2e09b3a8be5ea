package exec

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/exec/sink"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
)

// destinationOf returns where the sink of a record, which create defines, writes.
func destinationOf(binder *bind.Binder, create *ast.CreateSink, record *catalog.Relation) (connector.Sink, error) {
	set := bind.OptionsAt(create.Options, record.Path)
	set.String(stateTTLSetting, "")
	set.String(checkpointIntervalOption, "")
	return binder.Destination(create, record, set)
}

// jobOptions returns those of a sink's options that every job has.
func jobOptions(list []ast.Option) *options.Set {
	return bind.Options(slices.DeleteFunc(slices.Clone(list), func(o ast.Option) bool {
		return o.Name != stateTTLSetting && o.Name != checkpointIntervalOption
	}))
}

func (s *statement) createSink(create *ast.CreateSink) error {
	how := creation{name: create.Name, ifNotExists: create.IfNotExists}
	err := s.createJob(how, create, jobOptions(create.Options), func(_ *statement, binder *bind.Binder) (*catalog.Relation, error) {
		record, _, err := binder.Sink(create)
		return record, err
	})
	if err == nil {
		s.session.namedSinks.Store(create.Name.Name, true)
	}
	return err
}

// sinkPlan returns the plan of a sink's job that writes root out.
func (s *statement) sinkPlan(create *ast.CreateSink, record *catalog.Relation, root plan.Node) (*jobPlan, error) {
	destination, err := destinationOf(s.newBinder(), create, record)
	if err != nil {
		return nil, err
	}
	engine, home := s.session.engine, ""
	if engine.dir != nil {
		if home, err = engine.dir.Identity(); err != nil {
			return nil, err
		}
	}
	request := connector.SinkRequest{
		Owner:   fmt.Sprintf("%016x", xxh3.HashString(record.Mark+home)),
		Durable: engine.dir != nil, Zone: s.session.Zone(), Log: engine.config.Logger.With("query", record.Name),
		Files: engine.config.FS, Stdout: cmp.Or[io.Writer](engine.config.Stdout, os.Stdout),
	}
	_, canReplace := destination.(connector.Replaceable)
	return &jobPlan{root: root, open: sink.Opener(destination, request, engine.config.Workers), canReplace: canReplace}, nil
}

// FinishSinks is FLUSH for the sinks that the session's statements have created, found existing or altered.
// A script calls it before it exits, so that what it set out to write is not cut short.
func (s *Session) FinishSinks(ctx context.Context) error {
	sinks := slices.DeleteFunc(s.engine.catalog.Snapshot().Relations(), func(r *catalog.Relation) bool {
		_, named := s.namedSinks.Load(r.Name)
		return !named || r.Kind != catalog.KindSink
	})
	return s.engine.flushJobs(ctx, sinks)
}

// lowerSink returns the destination and the physical plan of a sink whose query has been bound.
func lowerSink(binder *bind.Binder, create *ast.CreateSink, record *catalog.Relation, query *bind.Query) (connector.Sink, *physical.View, error) {
	destination, err := destinationOf(binder, create, record)
	if err != nil {
		return nil, nil, err
	}
	_, updatable := destination.(connector.Updatable)
	view, err := physical.Sink(query.Root, query.Columns, &binder.IDs, create, updatable, folderOf(binder, true))
	return destination, view, err
}

func (s *statement) explainSink(create *ast.CreateSink) ([]string, error) {
	binder := s.newBinder()
	record, query, err := binder.Sink(create)
	if err != nil {
		return nil, err
	}
	destination, view, err := lowerSink(binder, create, record, query)
	if err != nil {
		return nil, err
	}
	return plan.ExplainUnder(fmt.Sprintf("Sink %s: %s", record.Name, destination.Describe()), view.Root), nil
}
