package exec

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/exec/operator"
	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/state"
	"github.com/millrace-sql/millrace/udf"
)

// flow builds the dataflow of a physical plan. A stage is the nodes between two exchanges.
type flow struct {
	statement  *statement
	graph      *dataflow.Graph
	live       bool
	rejections *rejections
	// takesTurns is for source.Settings.
	takesTurns bool
	// stored, unless it is nil, is the checkpoint to resume from.
	stored state.Reader
	memory *state.Lease
	// ids numbers the nodes from the root down, and so names their state.
	ids map[plan.Node]state.OperatorID
	// shared holds the edge from each shared subplan that has been added.
	shared  map[*plan.Shared]dataflow.Edge
	sources []source.Source
	// joined is set for a job, which has it leave. catchesUp is source.Settings.CatchesUp.
	joined    *epoch.Flow
	catchesUp bool
	// gated says that stored rows are preloaded, so that outside rows are to find them.
	gated bool
	// last has the nodes with whose end the whole flow ends.
	last map[plan.Node]bool
	// meters is nil unless the flow is metered. outputClock is that of the last task, once it has been built.
	meters      *meter.Run
	output      *outputName
	outputClock *meter.Clock
	// shard is nil unless the flow is a part of a cluster's job.
	shard *shardFlow
	// workers is how many tasks run a stage that is keyed, and how many decode a source.
	workers int
}

func (s *statement) newFlow(live bool) *flow {
	f := &flow{statement: s, graph: dataflow.NewGraph(s.ctx), live: live, rejections: newRejections(s), meters: s.newMeters(), output: clientOutput}
	f.graph.Meters, f.workers = f.meters, s.session.engine.config.Workers
	return f
}

// start runs the plan, whose last stage has one task, into out.
func (f *flow) start(root plan.Node, out dataflow.Sink) (wait func() error, err error) {
	if err := f.admitInCluster(root); err != nil {
		return nil, errors.Join(err, f.graph.Close())
	}
	f.describe(root)
	return f.launch(root, func() error {
		_, err := f.addStage(root, out)
		return err
	})
}

// isCheckpointed reports whether the flow is a run of a job.
func (f *flow) isCheckpointed() bool { return f.joined != nil || f.shard != nil }

// launch runs the stages that addStages adds, for a plan that has been described.
func (f *flow) launch(root plan.Node, addStages func() error) (wait func() error, err error) {
	f.shared, f.graph.EndsTogether = map[*plan.Shared]dataflow.Edge{}, f.isCheckpointed()
	f.memory, f.takesTurns = f.statement.session.engine.budget.NewLease(), f.live && mayTakeTurns(root)
	defer func() {
		if err != nil {
			f.memory.Close()
		}
	}()
	if err := addStages(); err != nil {
		return nil, errors.Join(err, f.graph.Close())
	}
	for _, reader := range f.statement.readers {
		if err := f.statement.recall(reader.Relation); err != nil {
			return nil, errors.Join(err, f.graph.Close())
		}
	}
	leave := f.join()
	f.beginMetering()
	finish, err := f.graph.Start()
	if err != nil {
		f.endMetering()
		leave()
		return nil, err
	}
	return func() error {
		defer f.endMetering()
		defer f.memory.Close()
		defer leave()
		return finish()
	}, nil
}

// describe numbers the plan, and gives its shape to what counts and watches it.
func (f *flow) describe(root plan.Node) {
	f.number(root)
	if f.describeOperators(root); f.statement.job != nil {
		f.statement.job.root.Store(new(root))
		f.watchSources()
	}
}

// number gives each node the ID of its state.
func (f *flow) number(root plan.Node) {
	f.ids, f.last = numbered(root), map[plan.Node]bool{}
	for node := root; isWith(node) || len(node.Inputs()) == 1; node = *node.Inputs()[0] {
		f.last[node] = true
	}
}

func numbered(root plan.Node) map[plan.Node]state.OperatorID {
	ids := map[plan.Node]state.OperatorID{}
	plan.Walk(root, func(node plan.Node) { ids[node] = state.OperatorID(len(ids)) })
	return ids
}

// join starts the flow's readers of stored rows. A flow without any keeps its own epochs, unless it is a job.
func (f *flow) join() (leave func()) {
	s, engine := f.statement, f.statement.session.engine
	if len(s.readers) == 0 && f.joined == nil {
		return func() {}
	}
	joined := cmp.Or(f.joined, &epoch.Flow{Live: f.live, Tx: s.tx.writes()})
	joined.Graph, joined.Readers, joined.Gated = f.graph, s.readers, f.gated
	engine.epochs.Join(joined, engine.exists)
	if f.joined != nil {
		return func() {}
	}
	var views []*catalog.Relation
	for _, reader := range s.readers {
		if reader.Relation.Job != nil {
			views = append(views, reader.Relation)
		}
	}
	s.noticePaused(engine.jobsBehind(views...)...)
	return func() { engine.epochs.Leave(joined) }
}

// addStage adds the stage that ends in top, after those that it reads. Unless final is nil, its output goes there.
func (f *flow) addStage(top plan.Node, final dataflow.Sink) (*dataflow.Stage, error) {
	var chain []plan.Node // the nodes with one input, from top down
	head := top
	for ; isWith(head) || len(head.Inputs()) == 1 && !isExchange(head); head = *head.Inputs()[0] {
		if !isWith(head) {
			chain = append(chain, head)
		}
	}
	if scan, ok := head.(*plan.SharedScan); ok {
		return f.addReader(scan, chain, final)
	}
	if len(head.Inputs()) == 0 {
		return f.addSource(head, chain)
	}

	exchanges := []*plan.Node{&head}
	if !isExchange(head) {
		exchanges = head.Inputs()
	}
	tasks := 1
	var edges []dataflow.Edge
	for _, input := range exchanges {
		exchange := (*input).(*plan.Exchange)
		edge, err := f.addEdge(exchange)
		if err != nil {
			return nil, err
		}
		edge.Keys = operator.Positions(exchange.Input, exchange.Keys...)
		if edges = append(edges, edge); len(exchange.Keys) > 0 && f.shard == nil {
			tasks = f.workers
		}
	}
	return f.graph.AddStage(tasks, edges, func(share state.Share, out dataflow.Sink) (dataflow.Operator, error) {
		share = f.shard.shareAfter(*exchanges[0], share)
		task, out := f.newStageTask(share, out, final)
		first, err := buildChain(chain, task, out)
		if first = f.shard.untilInput(*exchanges[0], first, out); err != nil || isExchange(head) {
			return dataflow.OneInput{Sink: first}, err
		}
		multi, err := operator.NewMultiInput(head, task, first)
		return f.shard.narrow(head, share, multi), err
	}), nil
}

// addEdge adds what gives the rows of an exchange or of a shared subplan.
func (f *flow) addEdge(node plan.Node) (dataflow.Edge, error) {
	if f.shard != nil && !f.shard.Local[node] {
		return dataflow.Edge{From: f.addReceiver(node)}, nil
	}
	from, err := f.addStage(*node.Inputs()[0], nil)
	return dataflow.Edge{From: from, Meter: f.meterOf(node)}, err
}

// addReader adds a stage of one task that reads a shared subplan, after the stages of that if it is the first.
func (f *flow) addReader(scan *plan.SharedScan, chain []plan.Node, final dataflow.Sink) (_ *dataflow.Stage, err error) {
	if f.shared[scan.Of].From == nil {
		if f.shared[scan.Of], err = f.addEdge(scan.Of); err != nil {
			return nil, err
		}
	}
	chain = append(chain, scan)
	return f.graph.AddStage(1, []dataflow.Edge{f.shared[scan.Of]}, func(share state.Share, out dataflow.Sink) (dataflow.Operator, error) {
		task, out := f.newStageTask(share, out, final)
		first, err := buildChain(chain, task, out)
		return dataflow.OneInput{Sink: f.shard.untilInput(scan.Of, first, out)}, err
	}), nil
}

func isWith(node plan.Node) bool {
	_, ok := node.(*plan.With)
	return ok
}

func isExchange(node plan.Node) bool {
	_, ok := node.(*plan.Exchange)
	return ok
}

func (f *flow) addSource(leaf plan.Node, chain []plan.Node) (*dataflow.Stage, error) {
	engine, whole := f.statement.session.engine, state.Share{Tasks: 1}
	counted := &countedSource{watermark: f.statement.progress.addInput()}
	reject := func(row source.Rejection) { f.rejections.addAt(counted.checkpoints, row) }
	reading := f.meters.Beside(f.meterOf(leaf))
	reader := f.newTask(whole, reading.Clock(), f.rejections.add)
	input, err := f.openSource(leaf, source.Settings{
		Live: f.live, TakesTurns: f.takesTurns, Job: f.statement.job != nil, Workers: f.workers, Siblings: f.siblingsOf(leaf),
		BatchRows: engine.config.BatchRows, ChunkBytes: engine.config.ChunkBytes, ScanRows: engine.scanRows, SlowStart: !f.statement.pins.IsEmpty(),
		Eval: reader.Eval, Scope: reader.Scope(leaf), Reject: reject, Warn: f.statement.warnOfSource, CatchesUp: f.catchesUp,
		JobName: f.statement.name, Origin: f.statement.jobOrigin(), Gauge: f.gaugeOf(leaf), Arrived: f.arrived, Meter: reading.Operator(),
	})
	if err != nil {
		return nil, err
	}
	if scan, ok := leaf.(*plan.Scan); ok && scan.Arrival != nil && scan.Watermark != nil && scan.Watermark.IdleTimeout > 0 && input.Options().Paced {
		f.graph.WatchClock() // a quiet table has no other way to notice the time
	}
	counted.Source, f.sources = input, append(f.sources, input)
	f.gated = f.gated || input.Options().Paced && input.Options().Preload
	options := input.Options()
	options.Reading = reading
	return f.graph.AddSource(counted, options, func(out dataflow.Sink) (dataflow.Worker, error) {
		inOrder := f.rejections.add
		if f.isCheckpointed() {
			// A worker runs ahead of the checkpoints.
			inOrder = func(row source.Rejection) { dataflow.InOrder(out, func() { reject(row) }) }
		}
		task := f.newTask(whole, dataflow.ClockOf(out), inOrder)
		dataflow.CarrySpans(out, &task.Eval.Env.Context)
		worker, err := input.NewWorker(task.Eval)
		if err != nil {
			return nil, err
		}
		if scanner, ok := worker.(*source.ScanWorker); ok {
			task.Late = func(ordinal int, message string, _ func() string) { scanner.Late(ordinal, message) }
		}
		first, err := buildChain(chain, task, out)
		first = f.statement.progress.counting(first)
		return func(ctx context.Context, piece dataflow.Piece) error { return worker.Read(ctx, piece, first) }, err
	}), nil
}

func (f *flow) openSource(leaf plan.Node, settings source.Settings) (source.Source, error) {
	if f.shard != nil && f.shard.receivers[leaf] != nil {
		return fed{f.shard.receivers[leaf], leaf.(*plan.Scan)}, nil
	}
	return source.Open(f.graph.Context(), leaf, settings)
}

// buildChain returns the operator of the last of nodes, whose output passes through the others to out.
func buildChain(nodes []plan.Node, task *operator.Task, out dataflow.Sink) (_ dataflow.Sink, err error) {
	for i := 0; i < len(nodes) && err == nil; i++ {
		if project, ok := nodes[i].(*plan.Project); ok {
			if filter, ok := project.Input.(*plan.Filter); ok {
				out, err = operator.NewFused(filter, project, task, out)
				i++
				continue
			}
		}
		out, err = operator.New(nodes[i], task, out)
	}
	return out, err
}

// countedSource and countedSink count the checkpoints that have passed, to which rejected rows belong.
type countedSource struct {
	source.Source
	checkpoints uint64
	watermark   *atomic.Int64
}

func (c *countedSource) Finish(piece dataflow.Piece) (dataflow.Progress, error) {
	reached, err := c.Source.Finish(piece)
	if err == nil {
		c.watermark.Store(reached.Watermark)
	}
	return reached, err
}

func (c *countedSource) Checkpoint(w state.Writer) {
	c.checkpoints++
	c.Source.Checkpoint(w)
}

type countedSink struct {
	dataflow.Sink
	checkpoints atomic.Uint64
}

func (c *countedSink) Barrier(b dataflow.Barrier) error {
	if b.State != nil {
		c.checkpoints.Add(1)
	}
	return c.Sink.Barrier(b)
}

// newStageTask returns a task that is no source's, and what its operators are to end in: final, or out if that is nil.
func (f *flow) newStageTask(share state.Share, out, final dataflow.Sink) (*operator.Task, dataflow.Sink) {
	clock, last := dataflow.ClockOf(out), out
	if _, passes := final.(passThrough); passes {
		final = out
	}
	if final != nil {
		last, f.outputClock = dataflow.Metered(clock.Probe(f.meters.Output()), final), clock
	}
	counted := &countedSink{Sink: last}
	task := f.newTask(share, clock, func(row source.Rejection) { f.rejections.addAt(counted.checkpoints.Load(), row) })
	dataflow.CarrySpans(out, &task.Eval.Env.Context)
	return task, counted
}

// waitReporting is wait for a job, whose log is told of rejected rows meanwhile.
func (f *flow) waitReporting(wait func() error) error {
	ended := make(chan error, 1)
	go func() { ended <- wait() }()
	defer f.rejections.report()
	for {
		select {
		case <-f.rejections.due:
			f.rejections.report()
		case err := <-ended:
			return f.blame(err)
		}
	}
}

func (f *flow) scope(node plan.Node, share state.Share) state.Scope {
	return state.Scope{Operator: f.ids[node], Share: share, Stored: f.stored, Memory: f.memory.Counting(f.meterOf(node).State())}
}

// newOutputTask returns a task for what the flow's output evaluates.
func (f *flow) newOutputTask() *operator.Task {
	return f.newTask(state.Share{Tasks: 1}, f.meters.Beside(f.meters.Output()).Clock(), f.rejections.add)
}

// timedBy returns the kernels of a caller, whose calls clock counts unless it is nil.
func timedBy(clock *meter.Clock, caller *udf.Caller) func(expr.Signature) (builtin.Kernel, error) {
	if clock != nil {
		caller.TimeWith(clock)
	}
	return caller.Kernel
}

func (f *flow) newTask(share state.Share, clock *meter.Clock, reject func(source.Rejection)) *operator.Task {
	env := f.statement.builtins(f.graph.Context())
	rejected := onCall(reject)
	pins, start := f.statement.pins, *env
	return &operator.Task{
		Eval: &eval.Context{Env: env, UserFunction: timedBy(clock, pins.NewCaller(env, rejected)), Live: f.live},
		NewLane: func(ctx context.Context, node plan.Node, later func(func())) *eval.Context {
			own := start
			own.Context = ctx
			rejectLater := func(call udf.Rejection) { later(func() { rejected(call) }) }
			lane := f.meters.Beside(f.meterOf(node)).Clock()
			return &eval.Context{Env: &own, UserFunction: timedBy(lane, pins.NewLane(&own, rejectLater)), Live: f.live}
		},
		Probe:      f.probes(clock),
		BatchRows:  f.statement.session.engine.config.BatchRows,
		Workers:    f.statement.session.engine.config.Workers,
		WatchClock: f.graph.WatchClock,
		StateTTL:   f.stateTTL(),
		Scope:      func(node plan.Node) state.Scope { return f.scope(node, share) },
		CheckpointBeforeEnd: func(node plan.Node) func() {
			if f.joined == nil || f.last[node] {
				return nil
			}
			return f.joined.WantCheckpoint
		},
		// Past an exchange, the row's line is out of reach, and its columns stand for it.
		Late: func(_ int, message string, row func() string) {
			reject(source.Rejection{Reason: source.Late, Origin: "a subquery", Message: message, Data: row()})
		},
	}
}

func (f *flow) stateTTL() time.Duration {
	if !f.live {
		return 0
	}
	return f.statement.session.settings.Load().stateTTL
}
