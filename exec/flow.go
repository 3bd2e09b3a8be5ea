package exec

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/exec/operator"
	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/storage/state"
)

// flow builds the dataflow of a physical plan. A stage is the nodes between two exchanges.
type flow struct {
	statement  *statement
	graph      *dataflow.Graph
	live       bool
	rejections *rejections
	// stored, unless it is nil, is the checkpoint to resume from.
	stored state.Reader
	memory *state.Lease
	// ids numbers the nodes from the root down, and so names their state.
	ids map[plan.Node]state.OperatorID
	// shared holds the last stage of each shared subplan that has been added.
	shared map[*plan.Shared]*dataflow.Stage
}

func (s *statement) newFlow(live bool) *flow {
	return &flow{statement: s, graph: dataflow.NewGraph(s.ctx), live: live, rejections: newRejections(s)}
}

// start runs the plan, whose last stage has one task, into out.
func (f *flow) start(root plan.Node, out dataflow.Sink) (wait func() error, err error) {
	f.ids, f.shared = map[plan.Node]state.OperatorID{}, map[*plan.Shared]*dataflow.Stage{}
	plan.Walk(root, func(node plan.Node) { f.ids[node] = state.OperatorID(len(f.ids)) })
	f.memory = f.statement.session.engine.budget.NewLease()
	defer func() {
		if err != nil {
			f.memory.Close()
		}
	}()
	if _, err := f.addStage(root, out); err != nil {
		return nil, errors.Join(err, f.graph.Close())
	}
	view, _ := out.(*epoch.View)
	leave := f.join(view)
	finish, err := f.graph.Start()
	if err != nil {
		leave()
		return nil, err
	}
	return func() error {
		defer f.memory.Close()
		defer leave()
		return finish()
	}, nil
}

// join starts the flow's readers of stored rows. A flow without any keeps its own epochs, unless it is a job.
func (f *flow) join(view *epoch.View) (leave func()) {
	s, engine := f.statement, f.statement.session.engine
	if len(s.readers) == 0 && view == nil {
		return func() {}
	}
	joined := &epoch.Flow{Graph: f.graph, Readers: s.readers, Live: f.live, Tx: s.tx.writes(), View: view}
	engine.epochs.Join(joined, engine.exists)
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
		from, err := f.addStage(exchange.Input, nil)
		if err != nil {
			return nil, err
		}
		edges = append(edges, dataflow.Edge{From: from, Keys: operator.Positions(exchange.Input, exchange.Keys...)})
		if len(exchange.Keys) > 0 {
			tasks = f.statement.session.engine.config.Workers
		}
	}
	return f.graph.AddStage(tasks, edges, func(share state.Share, out dataflow.Sink) (dataflow.Operator, error) {
		if final != nil {
			out = final
		}
		task := f.newTask(share)
		first, err := buildChain(chain, task, out)
		if err != nil || isExchange(head) {
			return dataflow.OneInput{Sink: first}, err
		}
		return operator.NewMultiInput(head, task, first)
	}), nil
}

// addReader adds a stage of one task that reads a shared subplan, after the stages of that if it is the first.
func (f *flow) addReader(scan *plan.SharedScan, chain []plan.Node, final dataflow.Sink) (_ *dataflow.Stage, err error) {
	if f.shared[scan.Of] == nil {
		if f.shared[scan.Of], err = f.addStage(scan.Of.Input, nil); err != nil {
			return nil, err
		}
	}
	chain = append(chain, plan.Rename(scan.Of, scan.Sources, scan.Output))
	return f.graph.AddStage(1, []dataflow.Edge{{From: f.shared[scan.Of]}}, func(share state.Share, out dataflow.Sink) (dataflow.Operator, error) {
		if final != nil {
			out = final
		}
		first, err := buildChain(chain, f.newTask(share), out)
		return dataflow.OneInput{Sink: first}, err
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
	reader := f.newTask(whole)
	input, err := source.Open(f.graph.Context(), leaf, source.Settings{
		Live: f.live, Job: f.statement.job != nil, Workers: engine.config.Workers,
		BatchRows: engine.config.BatchRows, ChunkBytes: engine.config.ChunkBytes, ScanRows: engine.scanRows, SlowStart: !f.statement.pins.IsEmpty(),
		Eval: reader.Eval, Scope: reader.Scope(leaf), Reject: f.rejections.add,
	})
	if err != nil {
		return nil, err
	}
	if scan, ok := leaf.(*plan.Scan); ok && scan.Arrival != nil && scan.Watermark != nil && scan.Watermark.IdleTimeout > 0 && input.Options().Paced {
		f.graph.WatchClock() // a quiet table has no other way to notice the time
	}
	return f.graph.AddSource(input, input.Options(), func(out dataflow.Sink) (dataflow.Worker, error) {
		task := f.newTask(whole)
		worker, err := input.NewWorker(task.Eval)
		if err != nil {
			return nil, err
		}
		if scanner, ok := worker.(*source.ScanWorker); ok {
			task.Late = func(ordinal int, message string, _ func() string) { scanner.Late(ordinal, message) }
		}
		first, err := buildChain(chain, task, out)
		return func(ctx context.Context, piece dataflow.Piece) error { return worker.Read(ctx, piece, first) }, err
	}), nil
}

// buildChain returns the operator of the last of nodes, whose output passes through the others to out.
func buildChain(nodes []plan.Node, task *operator.Task, out dataflow.Sink) (_ dataflow.Sink, err error) {
	for i := 0; i < len(nodes) && err == nil; i++ {
		if project, ok := nodes[i].(*plan.Project); ok {
			if filter, ok := project.Input.(*plan.Filter); ok {
				out, err = operator.NewCalc(filter, project, task, out)
				i++
				continue
			}
		}
		out, err = operator.New(nodes[i], task, out)
	}
	return out, err
}

func (f *flow) newTask(share state.Share) *operator.Task {
	env := f.statement.builtins(f.graph.Context())
	rejected := f.rejections.addCall
	pins, start := f.statement.pins, *env
	return &operator.Task{
		Eval: &eval.Context{Env: env, UserFunction: pins.NewCaller(env, rejected).Kernel, Live: f.live},
		NewLane: func(ctx context.Context) *eval.Context {
			own := start
			own.Context = ctx
			return &eval.Context{Env: &own, UserFunction: pins.NewLane(&own, rejected).Kernel, Live: f.live}
		},
		BatchRows:  f.statement.session.engine.config.BatchRows,
		WatchClock: f.graph.WatchClock,
		StateTTL:   f.stateTTL(),
		Scope: func(node plan.Node) state.Scope {
			return state.Scope{Operator: f.ids[node], Share: share, Stored: f.stored, Memory: f.memory}
		},
		// Past an exchange, the row's line is out of reach, and its columns stand for it.
		Late: func(_ int, message string, row func() string) {
			f.rejections.add(source.Rejection{Reason: source.Late, Origin: "a subquery", Message: message, Data: row()})
		},
	}
}

func (f *flow) stateTTL() time.Duration {
	if !f.live {
		return 0
	}
	return time.Duration(f.statement.session.stateTTL.Load())
}
