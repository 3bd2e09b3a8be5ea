package exec

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/sink"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
)

// destinationOf returns where the sink of a record, which create defines, writes.
func destinationOf(binder *bind.Binder, create *ast.CreateSink, record *catalog.Relation) (bind.Destination, error) {
	set := bind.OptionsAt(create.Options, record)
	for _, name := range jobOptionNames {
		set.String(name, "")
	}
	return binder.Destination(create, record, set)
}

// jobOptionNames are those of a sink's options that every job has.
var jobOptionNames = []string{stateTTLSetting, checkpointIntervalOption, shardsOption}

func jobOptions(list []ast.Option) *options.Set {
	return bind.Options(slices.DeleteFunc(slices.Clone(list), func(o ast.Option) bool { return !slices.Contains(jobOptionNames, o.Name) }))
}

func (s *statement) createSink(create *ast.CreateSink) error {
	how := creation{name: create.Name, ifNotExists: create.IfNotExists}
	var record *catalog.Relation
	err := s.createJob(how, create, jobOptions(create.Options), func(_ *statement, binder *bind.Binder) (_ *catalog.Relation, err error) {
		record, _, err = binder.Sink(create)
		return record, err
	})
	if err != nil {
		return err
	}
	s.noteWriter(how)
	if record != nil && len(record.Inexact) > 0 {
		s.noticeRounding(create, record)
	}
	return nil
}

func (s *statement) noticeRounding(create *ast.CreateSink, record *catalog.Relation) {
	destination, _ := destinationOf(s.newBinder(), create, record) // its job has just done so
	if rounder, ok := destination.Sink.(connector.Rounder); ok {
		for _, i := range rounder.Rounded() {
			s.notice("column %q is an inexact NUMERIC, and is rounded to the table's type; cast it to choose another", record.Columns[i].Name)
		}
	}
}

// noteWriter has FinishSinks wait for a sink or a maintenance that a CREATE has made or found.
func (s *statement) noteWriter(how creation) {
	s.session.namedSinks.Store(how.name.Name, true)
	if existing := s.session.engine.catalog.Snapshot().Relation(how.name.Name); existing != nil && !existing.Kind.IsReadable() && how.ifNotExists {
		s.noticeStopped(existing)
	}
}

// noticeStopped says so if a sink, which a script takes to be writing, is not.
func (s *statement) noticeStopped(record *catalog.Relation) {
	engine := s.session.engine
	if runner := engine.runnerOf(record); runner != nil {
		if state := runner.status().state; state == job.Failed || state == job.Paused {
			s.notice("%s is in state %s, and writes nothing until ALTER %s ... RESUME", record, state, strings.ToUpper(string(record.Kind)))
		}
	}
}

func (s *statement) alterSink(alter *ast.AlterOptions) error {
	engine, binder := s.session.engine, s.newBinder()
	old, err := s.alterTarget(binder.Catalog, alter.AlterTarget)
	if old == nil {
		return err
	}
	record, create, err := bind.SetSinkOptions(old, alter)
	if err != nil {
		return err
	}
	settings, set := *old.Job, jobOptions(create.Options)
	set.String(stateTTLSetting, "")
	shardsOf(set)
	settings.CheckpointInterval, err = checkpointInterval(set)
	if record.Job, err = &settings, cmp.Or(err, set.Err()); err != nil {
		return err
	}
	destination, err := destinationOf(binder, create, record)
	_, canProbe := destination.Sink.(connector.Probeable)
	if err == nil && engine.cluster != nil {
		err = s.checkSinkChange(alter, create, record)
	} else if err == nil && (canProbe || record.Path != old.Path || !maps.Equal(record.Places, old.Places)) && engine.config.checking == nil {
		err = s.tryOpen(destination.Sink, record)
	}
	if err != nil {
		return err
	}
	s.session.namedSinks.Store(old.Name, true)
	// Its maintenance reaches the table by the same options.
	return engine.changeJobs(s.ctx, append(binder.Catalog.JobsReading(old), old), func(tx *catalog.Tx) error { return tx.Alter(old, record) })
}

// tryOpen has a destination that cannot be written to fail a statement, rather than a job.
func (s *statement) tryOpen(destination connector.Sink, record *catalog.Relation) error {
	request, err := s.sinkRequest(record)
	if err != nil {
		return err
	}
	writer, err := destination.Open(s.ctx, request)
	if err != nil {
		return err
	}
	return writer.Close()
}

// sinkPlan returns the plan of a sink's job that writes root out.
func (s *statement) sinkPlan(create *ast.CreateSink, record *catalog.Relation, root plan.Node) (*jobPlan, error) {
	destination, err := destinationOf(s.newBinder(), create, record)
	if err != nil {
		return nil, err
	}
	request, err := s.sinkRequest(record)
	_, canReplace := destination.Sink.(connector.Replaceable)
	open := sink.Opener(destination.Sink, destination.Events, request, s.session.engine.config.Workers)
	return &jobPlan{root: root, output: sinkOutput(record, destination.Sink), open: open, canReplace: canReplace}, err
}

func (s *statement) sinkRequest(record *catalog.Relation) (request connector.SinkRequest, err error) {
	engine, home := s.session.engine, ""
	if engine.dir != nil {
		if record.Path != "" && engine.dir.Owns(record.Path) {
			return request, sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot write to %q, which is part of the data directory", record, record.Path).
				WithHint("Give the sink a directory of its own.")
		}
		home, err = engine.dir.Identity()
	}
	return connector.SinkRequest{
		Owner:   fmt.Sprintf("%016x", xxh3.HashString(record.Mark+home)),
		Lineage: record.Lineage(),
		Durable: engine.dir != nil, Zone: s.session.Zone(), Log: s.connectorLog(),
		Outbox: engine.outboxes.Of(record.Mark), Files: engine.config.FS, Stdout: cmp.Or[io.Writer](engine.config.Stdout, os.Stdout),
	}, err
}

// FinishSinks is FLUSH for the sinks and the maintenance that the session's statements have created, found existing or altered.
// A script calls it before it exits, so that what it set out to write is not cut short.
func (s *Session) FinishSinks(ctx context.Context) error {
	sinks := slices.DeleteFunc(s.engine.catalog.Snapshot().Relations(), func(r *catalog.Relation) bool {
		_, named := s.namedSinks.Load(r.Name)
		return !named || r.Kind.IsReadable()
	})
	return s.engine.flushJobs(ctx, sinks)
}

// lowerSink returns the destination and the physical plan of a sink whose query has been bound.
func lowerSink(binder *bind.Binder, create *ast.CreateSink, record *catalog.Relation, query *bind.Query) (connector.Sink, *physical.View, error) {
	destination, err := destinationOf(binder, create, record)
	if err != nil {
		return nil, nil, err
	}
	_, updatable := destination.Sink.(connector.Updatable)
	to := physical.Destination{Updatable: updatable || destination.Events != nil, Key: destination.Key, Paired: destination.Events != nil}
	emitting := *create
	emitting.Emit = bind.SinkEmit(create)
	view, err := physical.Sink(query.Root, query.Columns, &binder.IDs, &emitting, to, folderOf(binder, true))
	return destination.Sink, view, err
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
	return plan.ExplainUnder(sinkOutput(record, destination).line, view.Root), nil
}

func sinkOutput(record *catalog.Relation, destination connector.Sink) *outputName {
	return &outputName{"Sink", fmt.Sprintf("Sink %s: %s", record.Name, destination.Describe())}
}
