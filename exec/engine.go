// Package exec runs statements. It is the one API behind the shell, scripts and
// the driver: an Engine has Sessions, and a Session turns a statement into a Result.
//
// A query goes from its syntax tree through bind, rewrite and physical in package
// planner, to a dataflow.Graph of operators. It pins each user function as its
// name is resolved, and holds that revision until its Result is closed.
package exec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/exec/maintenance"
	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/storage/audit"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
	"github.com/millrace-sql/millrace/storage/datadir"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/secret"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/udf"
	"github.com/millrace-sql/millrace/udf/grant"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// Config is how an engine runs. The zero value of each field is its default.
type Config struct {
	// DataDir is where definitions and tables are kept. Without it, nothing is.
	DataDir string
	// Workers is how many tasks run each stage of a query. The default is one for each CPU.
	Workers int
	// Memory is how many bytes the engine is to stay within. The default is DefaultMemory.
	Memory int64
	// ChunkBytes and BatchRows size the units of work. No answer depends on them, which tests check.
	ChunkBytes, BatchRows int
	// TransactionBytes is how much memory one transaction's writes may take.
	TransactionBytes int64
	Logger           *slog.Logger
	// IsService has start-up, recovery, the states of jobs and shutdown logged as information, and not only for debugging.
	IsService bool
	// AllowRead and AllowHTTP are the directories and the hosts that functions may be granted.
	AllowRead, AllowHTTP []string
	// Unmetered leaves operators uncounted, except those of an EXPLAIN ANALYZE.
	Unmetered bool
	// Paused opens the directory with every job paused, which is not stored.
	Paused bool
	// CheckpointInterval is that of a job which sets none. The default is a second.
	CheckpointInterval time.Duration
	// SecretsDir has a file for each secret that is not in the environment.
	SecretsDir string
	// Stdin is what a stdin source reads. The default is os.Stdin.
	Stdin io.Reader
	// StdinIsTaken says that it holds the statements instead.
	StdinIsTaken bool
	// Artifacts is an s3:// URL under which the artifacts of functions are kept too.
	Artifacts string
	Cluster   ClusterConfig
	// Stdout is where a stdout sink prints, in writes of whole lines. The default is os.Stdout.
	Stdout io.Writer
	// FS is what the data directory, backups and the files of sinks are written through. The default is disk.OS.
	FS disk.FS
	// Halt is called when a disk has failed so that the store cannot go on, and must not return. The default ends the process.
	Halt func(error)
	// Traces gets the spans of statements and jobs. Without it, only a statement whose context has a span is traced.
	Traces trace.TracerProvider

	checking *checking
}

const (
	defaultBatchRows = 4096
	// defaultScanRows is high enough that a chunk is one batch, unless its rows are tiny.
	defaultScanRows = 1 << 16
	// defaultTransactionBytes keeps a commit within the largest batch that the store takes.
	defaultTransactionBytes = 3 << 30
)

// Engine is safe for concurrent use.
type Engine struct {
	config    Config
	scanRows  int
	dir       *datadir.Dir // nil without Config.DataDir
	store     *kv.Store
	budget    *state.Budget
	catalog   *catalog.Catalog
	artifacts artifact.Store
	outboxes  datadir.Outboxes
	functions *udf.Registry
	languages map[string]guest.Language
	rejected  rejectedRows
	audit     *audit.Log
	floods    *logging.Limiter
	upkeep    *maintenance.History
	epochs    *epoch.Coordinator
	jobs      *job.Supervisor
	cluster   *member // nil without Config.Cluster
	tables    tableStates
	pipes     *pipe.Set
	storage   probe[kv.Stats]
	tracer    trace.Tracer // nil without Config.Traces
	totals    meter.Totals
	// lastRelationID is the highest that a table or a materialized view has had.
	lastRelationID atomic.Uint64

	mu         sync.Mutex
	closed     bool
	lastID     int64
	statements map[int64]*statement
	running    sync.WaitGroup // counts statements
}

// Open starts an engine. The caller closes it.
func Open(config Config) (_ *Engine, err error) {
	if config.Workers < 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the number of workers must be positive")
	}
	e := &Engine{scanRows: cmp.Or(config.BatchRows, defaultScanRows), artifacts: &artifact.Memory{}, statements: map[int64]*statement{}}
	config.Workers = min(cmp.Or(config.Workers, runtime.GOMAXPROCS(0)), state.Groups)
	config.BatchRows = cmp.Or(config.BatchRows, defaultBatchRows)
	config.TransactionBytes = cmp.Or(config.TransactionBytes, defaultTransactionBytes)
	config.Logger, e.floods = logging.Limit(cmp.Or(config.Logger, slog.New(slog.DiscardHandler)))
	began := time.Now()
	defer func() {
		if err != nil {
			e.floods.Close()
		}
	}()
	config.FS = cmp.Or[disk.FS](config.FS, disk.OS{})
	if config.Memory <= 0 {
		config.Memory = DefaultMemory()
	}
	config.ChunkBytes = cmp.Or(config.ChunkBytes, chunkBytesWithin(config.Memory/int64(config.Workers)))
	if e.pipes = pipe.NewSet(cmp.Or[io.Reader](config.Stdin, os.Stdin)); config.StdinIsTaken {
		e.pipes.Stdin = nil
	}
	e.tracer = span.Tracer(config.Traces)
	e.config, e.budget = config, state.NewBudget(config.Memory, config.DataDir)

	policy, err := grant.NewPolicy(config.AllowRead, config.AllowHTTP, secret.Store{Dir: config.SecretsDir})
	if err != nil {
		return nil, err
	}
	store := kv.Config{FS: config.FS, Log: config.Logger, Halt: config.Halt, Memory: config.Memory}
	if config.Cluster.Name != "" {
		if store.Dir, err = config.clusterStore(); err != nil {
			return nil, err
		}
	} else if config.DataDir != "" {
		if e.dir, err = datadir.Open(config.FS, config.DataDir); err != nil {
			return nil, err
		}
		store.Dir, e.artifacts = e.dir.StorePath(), e.dir.Artifacts()
	}
	if e.store, err = store.Open(); err != nil {
		return nil, err
	}
	for _, step := range []func() error{e.reachCluster, e.borrowDefinitions, e.load, e.openAudit, e.mirrorArtifacts} {
		if err := step(); err != nil {
			e.cluster.close()
			return nil, errors.Join(err, e.store.Close())
		}
	}
	e.openOutboxes()
	e.epochs, e.upkeep = epoch.NewCoordinator(e.store), maintenance.NewHistory(e.store)
	e.jobs = job.NewSupervisor(job.Config{
		Store: e.store, Epochs: e.epochs, Logger: config.Logger, Durable: config.DataDir != "", Paused: config.Paused, Interval: config.CheckpointInterval,
		RecentBytes: int(config.Memory / 64), Inert: config.checking != nil, EventLevel: config.EventLevel(),
	})
	e.languages = lang.All(sandbox.NewRuntime(sandbox.DefaultCacheDir()))
	e.functions = udf.NewRegistry(e.catalog, e.artifacts, e.languages, policy, config.Logger)
	if err := e.resumeJobs(); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	e.tell("the engine has started", began, "data", config.DataDir, "jobs", len(e.jobs.Jobs()), "workers", config.Workers, "memory_bytes", config.Memory)
	return e, nil
}

func (e *Engine) openAudit() (err error) {
	e.audit, err = audit.Open(e.store)
	return err
}

func (e *Engine) load() (err error) {
	if e.catalog, err = catalog.Open(e.store); err != nil || e.dir == nil || !e.dir.IsNewBackup {
		return err
	}
	return e.adoptBackup()
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the engine is closed")

// Close cancels every running statement, stops each job at a checkpoint, and closes the store.
func (e *Engine) Close() error {
	e.mu.Lock()
	wasClosed := e.closed
	e.closed = true
	e.mu.Unlock()
	if wasClosed {
		return nil
	}
	defer e.tell("the engine has stopped", time.Now())
	defer e.floods.Close()
	for _, s := range e.runningStatements() {
		if s.job == nil {
			s.cancel(errClosed)
		}
	}
	e.jobs.Close()
	e.cluster.stopJobs()
	for _, s := range e.runningStatements() {
		s.cancel(errClosed)
	}
	e.running.Wait()
	e.cluster.close()
	e.epochs.Close()
	e.closeOutboxes()
	err := e.functions.Close()
	for _, language := range e.languages {
		if closer, ok := language.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	return errors.Join(err, e.store.Close())
}

// hold keeps the store open until running.Done is called, and reports false if it is too late for that.
func (e *Engine) hold() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		e.running.Add(1)
	}
	return !e.closed
}

// begin registers a statement. The caller must end it.
func (e *Engine) begin(ctx context.Context, s *statement) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return errClosed
	}
	e.lastID++
	s.id, s.done = e.lastID, make(chan struct{})
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.pins = e.functions.NewPins(udf.Holder{QueryID: s.id, Name: s.name, IsJob: s.job != nil})
	e.statements[s.id] = s
	e.running.Add(1)
	return nil
}

// end releases all that a statement holds. Nothing of it may still be running.
func (e *Engine) end(s *statement) {
	if s.timeout != nil {
		s.timeout.Stop()
	}
	if s.pins.Release(); s.holdsInCluster {
		s.releaseInCluster()
	}
	s.span.End(nil)
	if s.progress != nil {
		s.progress.run.Store(nil) // the session keeps the progress, which is not to keep the plan
	}
	e.mu.Lock()
	delete(e.statements, s.id)
	e.mu.Unlock()
	close(s.done)
	e.running.Done()
}

func (e *Engine) runningStatements() []*statement {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.SortedFunc(maps.Values(e.statements), func(a, b *statement) int { return cmp.Compare(a.id, b.id) })
}
