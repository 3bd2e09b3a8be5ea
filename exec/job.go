package exec

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/rejected"
	"github.com/millrace-sql/millrace/storage/secret"
	"github.com/millrace-sql/millrace/storage/table"
)

const (
	checkpointIntervalOption = "checkpoint_interval"
	minCheckpointInterval    = time.Millisecond
)

// jobHandle is what the statement of a job has. That statement holds the job's
// pins, whether it runs, is paused, has finished or has failed, until it is dropped.
type jobHandle struct {
	id    uint64
	watch jobWatch
	// run has the meters of its latest run, and root that run's plan.
	run  atomic.Pointer[meter.Run]
	root atomic.Pointer[plan.Node]
	// inCluster is set for a job of a cluster. Each of its shards has a handle of its own, with the runs and the sources.
	inCluster atomic.Pointer[clusterJob]
}

// parts returns the handles that have the job's runs on this server.
func (h *jobHandle) parts() (parts []*jobHandle) {
	j := h.inCluster.Load()
	if j == nil {
		return []*jobHandle{h}
	}
	for _, s := range j.ownShards() {
		parts = append(parts, s.handle)
	}
	return parts
}

// listedJob is a job that is in the catalog, as the system tables see it.
type listedJob interface {
	Record() *catalog.Relation
	State() (job.State, error)
	Stats() job.Stats
	Checkpoints() []job.Checkpoint
}

// jobOrigin returns the Origin of the statement's job, or nil if it has none.
func (s *statement) jobOrigin() func(source string, proposed []byte) ([]byte, error) {
	if s.shard != nil {
		return s.shard.origin
	}
	if s.job != nil {
		if j := s.session.engine.jobs.Job(s.job.id); j != nil {
			return j.Origin
		}
	}
	return nil
}

// jobOf returns the job of a statement, or nil if it has none that is in the catalog.
func (e *Engine) jobOf(s *statement) listedJob {
	if s.job == nil {
		return nil
	}
	if j := s.job.inCluster.Load(); j != nil {
		return j
	}
	if j := e.jobs.Job(s.job.id); j != nil && j.IsListed() {
		return j
	}
	return nil
}

// runnerOf returns the statement of a record's job, or nil if that has ended.
func (e *Engine) runnerOf(record *catalog.Relation) *statement {
	for _, s := range e.runningStatements() {
		if s.job != nil && s.job.id == record.JobID() {
			return s
		}
	}
	return nil
}

// WaitForJobs returns when every job has ended, or ctx has. It returns the error of a job that has failed.
func (e *Engine) WaitForJobs(ctx context.Context) (failure error) {
	if e.cluster != nil {
		return e.cluster.waitForJobs(ctx)
	}
	failed := map[string]bool{}
	for _, j := range e.jobs.Jobs() {
		// The maintenance of a sink that has failed would wait for that without end.
		if r := j.Record(); r.Kind != catalog.KindMaintenance || !failed[r.Uses.Relations[0]] {
			err := j.Wait(ctx)
			failure, failed[r.Name] = cmp.Or(failure, err), err != nil
		}
	}
	return failure
}

// beginJob registers the statement of a job, in a session of its own. Unless it is supervised, the caller ends it.
func (e *Engine) beginJob(id uint64, name string, node ast.Statement, zone *time.Location, stateTTL time.Duration) (*statement, error) {
	s := &statement{node: node, name: name, started: time.Now(), job: &jobHandle{id: id}, secrets: &secret.Masker{}}
	s.session = e.NewSession(func(n Notice) { s.connectorLog().Warn(n.Message) })
	s.session.adopt(&settings{zone: zone, stateTTL: stateTTL})
	return s, e.begin(span.Job(context.Background(), e.tracer, name), s)
}

// supervise hands the statement of a job to the supervisor, until it is cancelled.
func (s *statement) supervise(record *catalog.Relation) (*job.Job, error) {
	engine := s.session.engine
	j, err := engine.jobs.Add(s.ctx, record, jobRunner{s})
	if err != nil {
		s.abandon()
		return nil, err
	}
	go s.keepHistory(j)
	context.AfterFunc(s.ctx, func() {
		j.End()
		engine.end(s)
	})
	return j, nil
}

// abandon ends the statement of a job that is not supervised.
func (s *statement) abandon() {
	s.cancel(nil)
	s.session.engine.end(s)
}

// checkpointInterval returns the value of a job's option, or zero for the default.
func checkpointInterval(set *options.Set) (time.Duration, error) {
	const unset = -1
	interval := set.Duration(checkpointIntervalOption, unset)
	if interval != unset && interval < minCheckpointInterval {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be at least %s", checkpointIntervalOption, minCheckpointInterval)
	}
	return max(interval, 0), nil
}

var errNameTaken = errors.New("the name is taken")

// createJob runs the CREATE of a job. define binds its definition, in the statement that is to run it, and returns its record.
func (s *statement) createJob(how creation, node ast.Statement, set *options.Set, define func(*statement, *bind.Binder) (*catalog.Relation, error)) (err error) {
	engine := s.session.engine
	if free, err := s.claim(how, engine.catalog.Snapshot()); !free {
		return err
	}
	zone, _ := s.session.Setting("TimeZone") // unlike the zone's own name, this keeps an offset
	settings := catalog.Job{Zone: zone, StateTTL: set.Duration(stateTTLSetting, s.session.settings.Load().stateTTL)}
	if settings.CheckpointInterval, err = checkpointInterval(set); err != nil {
		return err
	}
	id, shards := engine.lastRelationID.Add(1), shardsOf(set)
	if engine.cluster != nil {
		id = engine.cluster.newJobID()
	}
	runner, err := engine.beginJob(id, how.name.Name, node, s.session.Zone(), settings.StateTTL)
	if err != nil {
		return err
	}
	var binder *bind.Binder
	var view *physical.View
	record, err := func() (_ *catalog.Relation, err error) {
		defer sqlerr.Recover(&err)
		binder = runner.newBinder()
		record, err := define(runner, binder)
		if err = cmp.Or(err, set.Err()); err != nil {
			return nil, err
		}
		record.Job = &settings
		view, err = runner.planText(record)
		if err == nil && record.Kind == catalog.KindMaterializedView {
			view.Rows.ID, record.Rows = runner.job.id, &view.Rows
		} else {
			settings.ID = runner.job.id
		}
		return record, err
	}()
	if err != nil {
		runner.abandon()
		return err
	}
	if engine.cluster != nil {
		defer runner.abandon()
		return s.createInCluster(how, runner, binder, record, view, shards)
	}
	j, err := runner.supervise(record)
	if err != nil {
		return err
	}
	// The job comes first, so that no one finds its view without it.
	err = j.Create(s.ctx, func() error {
		if created, err := s.putRelation(how, record, binder); !created {
			return cmp.Or(err, errNameTaken)
		}
		return nil
	})
	if errors.Is(err, errNameTaken) {
		return engine.dropRows(record)
	} else if err != nil {
		return cmp.Or(err, engine.dropRows(record))
	}
	s.noticePaused(j)
	return nil
}

// parseDefinition returns the statement that defines a relation.
func parseDefinition(record *catalog.Relation) (ast.Statement, error) {
	statements, err := parser.Parse(&sqlerr.Source{Name: record.String(), Text: record.Definition})
	if err != nil {
		return nil, err
	}
	return statements[0], nil
}

// beginStoredJob is beginJob for a record, whose pins it does not yet hold.
func (e *Engine) beginStoredJob(record *catalog.Relation) (*statement, error) {
	node, err := parseDefinition(record)
	if err != nil {
		return nil, err
	}
	// A zone that is unknown here fails the job when it is planned, and stops no other.
	zone, _ := datetime.LoadZone(record.Job.Zone)
	return e.beginJob(record.JobID(), record.Name, node, cmp.Or(zone, time.UTC), record.Job.StateTTL)
}

// resumeJobs starts every stored job, without waiting for any.
func (e *Engine) resumeJobs() error {
	if e.cluster != nil {
		return e.cluster.join()
	}
	if e.config.DataDir == "" && e.config.checking == nil {
		return nil
	}
	records, ids := inOrderOfCreation(e.catalog.Snapshot().Relations()), map[uint64]bool{}
	if err := e.jobs.ForgetStaleCheckpoints(records); err != nil {
		return err
	}
	for _, record := range records {
		runner, err := e.beginStoredJob(record)
		if err == nil {
			_, err = runner.supervise(runner.adoptPlan(record))
		}
		if ids[record.JobID()] = true; err != nil {
			return err
		}
	}
	batch := e.store.NewBatch()
	if err := cmp.Or(table.Sweep(e.store, batch, kv.SpaceRejected, ids), batch.Apply()); err != nil {
		return err
	}
	lastID, err := e.jobs.ResumeAll(e.catalog.Snapshot().Relations())
	e.lastRelationID.Store(lastID)
	return err
}

// dropRows frees a table, a materialized view or a sink that is not in the catalog.
func (e *Engine) dropRows(r *catalog.Relation) error {
	batch := e.store.NewBatch()
	if r.Job == nil {
		defer e.tables.forget(r)
		return e.epochs.Drop(r, batch)
	}
	j := e.jobs.Job(r.JobID())
	if j == nil {
		return nil
	}
	rejected.Drop(batch, r.JobID())
	return j.Drop(batch, func() {
		if runner := e.runnerOf(r); runner != nil {
			runner.stop(epoch.Dropped(r))
		}
	})
}
