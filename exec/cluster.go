package exec

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/artifact/mirror"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/cluster"
	"github.com/millrace-sql/millrace/storage/datadir"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/secret"
	"github.com/millrace-sql/millrace/storage/state"
)

// ClusterConfig makes an engine one server of a cluster, whose state is under Config.Artifacts.
type ClusterConfig struct {
	// Name is empty for an engine that is on its own.
	Name string
	// Brokers has the options by which a Kafka source connects.
	Brokers []options.Option
	// Listen, Advertise and Timeout are those of cluster.Config.
	Listen, Advertise string
	Timeout           time.Duration
}

const (
	// copyDir is where, in Config.DataDir, a server of a cluster has its store.
	copyDir = "cluster"
	// catchUpWait is how long a query waits for the latest definitions, before it goes by those that the server has.
	catchUpWait = 2 * time.Second
)

// member is an engine's part in a cluster. It is a catalog.Log, and is safe for concurrent use.
type member struct {
	*cluster.Cluster
	engine *Engine
	log    *cluster.Log
	// ctx ends when the server leaves, which then waits for what is in the background.
	ctx        context.Context
	cancel     context.CancelCauseFunc
	background sync.WaitGroup
	holds      holds

	mu sync.Mutex
	// jobs is by ID. It is nil until the log has been caught up with, and once the server leaves.
	jobs map[uint64]*clusterJob
}

// clusterStore returns the directory of the store of a cluster's server, or nothing for one in memory.
func (c Config) clusterStore() (string, error) {
	if c.DataDir == "" {
		return "", nil
	}
	if isOwn, err := kv.IsStore(c.FS, datadir.StoreIn(c.DataDir)); err != nil {
		return "", err
	} else if isOwn {
		return "", sqlerr.New(sqlerr.ObjectNotInRequiredState, "%q has the definitions of an engine on its own, which a cluster does not take over", c.DataDir).
			WithHint("Give the server a new directory, and create the definitions again.")
	}
	return filepath.Join(c.DataDir, copyDir), nil
}

// reachCluster is called before the catalog is opened. Of what an earlier process left in the store, it keeps only the audit log.
func (e *Engine) reachCluster() error {
	config := e.config.Cluster
	if config.Name == "" {
		return nil
	}
	batch := e.store.NewBatch()
	for _, space := range []kv.Space{kv.SpaceRelations, kv.SpaceFunctions, kv.SpaceState, kv.SpaceViews, kv.SpaceJobs, kv.SpaceRejected} {
		batch.DeletePrefix([]byte{space})
	}
	objects, err := mirror.ParseURL(e.config.Artifacts)
	if err = errors.Join(err, batch.Apply(), state.SweepAll(e.store)); err != nil {
		return err
	}
	m := &member{engine: e}
	brokers := options.NewSet(config.Brokers).FromFlags("--broker-option", "--broker-secret")
	m.Cluster, err = cluster.Open(context.Background(), cluster.Config{
		Name: config.Name, Brokers: brokers.WithSecrets(secret.Store{Dir: e.config.SecretsDir}.ResolveInAnyCase),
		Objects: objects, Listen: config.Listen, Advertise: config.Advertise, Timeout: config.Timeout, Log: e.config.Logger,
	})
	if err == nil {
		m.ctx, m.cancel = context.WithCancelCause(context.Background())
		e.cluster, e.config.Artifacts = m, m.Functions().String()
	}
	return err
}

// join builds the catalog from the cluster's commands, and takes a share of its jobs.
func (m *member) join() (err error) {
	began := time.Now()
	m.background.Go(func() { m.KeepContact(m.ctx) })
	if m.log, err = m.OpenLog(m.ctx, m.apply); err != nil {
		return err
	}
	m.engine.catalog.Follow(m)
	cluster.Serve(m.Cluster, m.answer)
	if err := m.Join(m.ctx); err != nil {
		return err
	}
	m.mu.Lock()
	m.jobs = map[uint64]*clusterJob{}
	m.mu.Unlock()
	m.background.Go(m.forgetTheDead)
	m.engine.tell("the server has joined its cluster", began, "cluster", m.Name, "node", m.Self.Name, "address", m.Self.Address)
	return m.followJobs()
}

// CheckReady fails if the engine is in a cluster whose brokers have stopped answering. It does not wait.
func (e *Engine) CheckReady() error {
	if e.cluster == nil {
		return nil
	}
	return e.cluster.CheckContact()
}

// forgetTheDead frees, now and then, what servers that are no longer members still have. What fails is tried again at the next turn.
func (m *member) forgetTheDead() {
	for wait.Sleep(m.ctx, m.Timeout) == nil {
		// One server is enough to do it.
		nodes, _ := m.Nodes(m.ctx)
		if len(nodes) > 0 && nodes[0] == m.Self {
			for _, j := range m.allJobs() {
				_ = j.Expel(m.ctx)
			}
		}
		_ = m.expireHolds(m.ctx)
	}
}

func (m *member) apply(command *cluster.Command) error {
	m.applyHolds(command)
	if len(command.Edits) == 0 {
		return nil
	}
	if err := m.engine.catalog.Apply(command.Edits); err != nil {
		return err
	}
	m.engine.functions.UnloadUnused()
	// This has the jobs' pins held before any statement can go by the command.
	if err := m.followJobs(); err != nil && !errors.Is(err, errClosed) {
		m.Log.Error("could not take part in a job", "error", sqlerr.From(err).Message)
	}
	return nil
}

// CatchUp implements catalog.Log.
func (m *member) CatchUp() (int64, error) { return m.log.CatchUp(m.ctx) }

// Append implements catalog.Log.
func (m *member) Append(version int64, edits []catalog.Edit) error {
	return m.log.Append(m.ctx, cluster.Command{Version: version, Edits: edits})
}

// catchUp has a statement see every definition that has returned on any server. A query still runs while the brokers are away.
func (s *statement) catchUp() error {
	m := s.session.engine.cluster
	if m == nil {
		return nil
	}
	ctx := s.ctx
	if !isDefinition(s.node) {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, catchUpWait)
		defer cancel()
	}
	_, err := m.log.CatchUp(ctx)
	if err != nil && !isDefinition(s.node) && s.ctx.Err() == nil {
		s.warn("the server may lack the latest definitions, as it cannot read the cluster's commands")
		return nil
	}
	return err
}

// runInCluster runs a statement again from the start if another server's command comes before its own.
func (s *statement) runInCluster(run func() (*Result, error)) (result *Result, err error) {
	if err := admitInCluster(s.node); err != nil {
		return nil, err
	}
	err = untilInOrder(func() (err error) {
		if s.pins.Release(); s.ctx.Err() != nil {
			return s.ctx.Err()
		}
		result, err = run()
		return err
	})
	return result, err
}

// admitInCluster is called before a query's flow starts.
func (f *flow) admitInCluster(root plan.Node) (err error) {
	if f.statement.session.engine.cluster == nil || !f.live {
		return nil
	}
	if plan.Walk(root, func(node plan.Node) { err = cmp.Or(err, checkViewScan(node)) }); err != nil {
		return err
	}
	return f.holdInCluster()
}

// untilInOrder calls try again for as long as another server's command comes between it and its own.
func untilInOrder(try func() error) error {
	for {
		if err := try(); !errors.Is(err, catalog.ErrOvertaken) {
			return err
		}
	}
}

// stopJobs hands the server's shards on, each at a checkpoint. m may be nil.
func (m *member) stopJobs() {
	if m == nil {
		return
	}
	m.mu.Lock()
	jobs := m.jobs
	m.jobs = nil
	m.mu.Unlock()
	var stops sync.WaitGroup
	for _, j := range jobs {
		stops.Go(j.leave)
	}
	stops.Wait()
	m.cancel(errClosed)
}

// close is called once no statement runs. m may be nil.
func (m *member) close() {
	if m == nil {
		return
	}
	m.cancel(errClosed)
	m.background.Wait()
	if m.log != nil {
		m.log.Close()
	}
	m.holds.release(m.holds.holders())
	m.Close()
}
