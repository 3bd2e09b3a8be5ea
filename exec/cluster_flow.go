package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/operator"
	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
)

const (
	// A shard stops reading its sources when it has this share of the engine's memory to commit, within these bounds.
	roundShare                      = 128
	leastRoundBytes, mostRoundBytes = 1 << 20, 16 << 20
)

// shardFlow is what a flow has if it is one shard of a job.
type shardFlow struct {
	*shuffle.Stages
	run       *shardRun
	inbox     *shuffle.Inbox
	receivers map[plan.Node]*shuffle.Receiver
	outbox    *shuffle.Outbox
	// unfilled ends when the outbox is first full.
	unfilled context.Context
}

// newFlow restores where the shard's edges stand. It opens no source.
func (r *shardRun) newFlow() error {
	stages, err := stagesOf(r.record, r.view)
	if err != nil {
		return err
	}
	inbox, err := r.newInbox(stages)
	if err != nil {
		return err
	}
	f, shards := r.statement.newFlow(true), r.record.Job.Spread.Shards
	r.flow, f.stored, f.workers = f, r.state, (f.workers+shards-1)/shards
	f.shard = &shardFlow{Stages: stages, run: r, inbox: inbox, receivers: map[plan.Node]*shuffle.Receiver{}}
	if f.output = viewOutput(r.record); r.record.Rows == nil {
		f.output = &outputName{"Sink", "Sink " + r.record.Name}
	}
	// Nothing shows before a checkpoint, so those are the only epochs.
	f.graph.EndEpoch = f.graph.MarkMoved
	f.describe(r.view.Root)
	for _, edge := range stages.Edges {
		if r.number < edge.Receivers && err == nil {
			f.shard.receivers[edge.Node], err = inbox.AddEdge(edge, int(f.ids[edge.Node]), f.storedScope(edge.Node))
		}
	}
	for _, scan := range stages.Scans {
		readers := f.shard.readers(scan)
		if whole, ok := scan.Source.(connector.Divisible); ok {
			scan.Source = whole.Share(r.number, readers)
		} else if view, ok := scan.Source.(*clusterView); ok && err == nil {
			feeders := shuffle.Feeders(view.record.Job.Spread.Writers, r.number, readers)
			f.shard.receivers[scan], err = inbox.AddFeed(scan.Name, int(f.ids[scan]), fedColumns(view.record), feeders, f.storedScope(scan))
		}
	}
	return err
}

func (r *shardRun) newInbox(stages *shuffle.Stages) (_ *shuffle.Inbox, err error) {
	spread := r.record.Job.Spread
	settings := shuffle.InboxSettings{
		Topic: r.job.ShuffleTopic(), Shard: r.number, Generation: spread.Generation, Depth: stages.Depth, From: r.mark.Position, RoundBytes: r.roundBytes(),
		Open:      func(offset int64) (shuffle.Reader, error) { return r.job.ReadShuffle(r.number, offset) },
		Completed: r.forgetRows,
		Due:       func(round int64) { r.wanted.raise(round, job.AtRound) },
	}
	hasSiblings := slices.ContainsFunc(stages.Scans, func(scan *plan.Scan) bool { return hasSiblings(scan, spread) })
	// A view's rounds are what its readers go by.
	if len(stages.Edges) > 0 || hasSiblings || slices.ContainsFunc(stages.Scans, isOfClusterView) || r.record.Rows != nil && spread.Shards > 1 {
		settings.Shards = spread.Shards
	}
	if hasSiblings {
		settings.End, err = r.job.ShuffleEnd(r.ctx, r.number)
	}
	return shuffle.NewInbox(settings), err
}

func (s *shardFlow) readers(scan *plan.Scan) int {
	return s.run.record.Job.Spread.Inputs[scan.Name].Readers
}

// positions returns the offset that the shard's last checkpoint has reached in each partition that it has read, and its round.
func (f *flow) positions() (map[string]int64, error) {
	offsets := map[string]int64{}
	note := func(partition string, offset int64) { offsets[partition] = max(offsets[partition], offset) }
	if inbox := f.shard.inbox; inbox.Shards > 0 {
		offsets["round"] = inbox.Round()
	}
	for _, scan := range f.shard.Scans {
		if divided, ok := scan.Source.(connector.Divisible); ok {
			positions, err := source.Positions(f.storedScope(scan))
			if err != nil {
				return nil, err
			}
			for partition, position := range positions {
				note(partition, divided.Offset(position))
			}
		}
	}
	return offsets, nil
}

// startShard runs the stages that the shard has a part in.
func (f *flow) startShard() (wait func() error, _ error) {
	r := f.shard.run
	f.shard.outbox = shuffle.NewOutbox(r.mark.Position.Round+1, r.spill())
	finish, err := f.launch(r.view.Root, f.addShardStages)
	if err != nil || f.shard.inbox.Shards == 0 {
		return finish, err
	}
	reading := make(chan struct{})
	go func() {
		defer close(reading)
		if err := f.shard.inbox.Run(f.graph.Context()); !errors.Is(err, context.Canceled) {
			f.graph.Abort(err)
		}
	}()
	return func() error {
		defer func() { <-reading }()
		return finish()
	}, nil
}

func (f *flow) addShardStages() error {
	r := f.shard.run
	var inputs []dataflow.Edge
	var lanes []shuffle.Lane
	for _, edge := range f.shard.Edges {
		if r.number >= edge.Senders {
			continue
		}
		from, err := f.addStage(edge.Input(), nil)
		if err != nil {
			return err
		}
		inputs = append(inputs, dataflow.Edge{From: from, Meter: f.meterOf(edge.Node)})
		lanes = append(lanes, shuffle.NewSender(r.job.ShuffleTopic(), edge, int(f.ids[edge.Node]), r.number, operator.Positions(edge.Input(), edge.Keys...)))
	}
	if r.number < f.shard.Writers {
		from, err := f.addStage(r.view.Root, passThrough{})
		if err != nil {
			return err
		}
		if inputs = append(inputs, dataflow.Edge{From: from}); r.record.Rows == nil {
			lanes = append(lanes, &r.sink)
		} else {
			lanes = append(lanes, r.viewLane())
		}
	}
	outbox := f.shard.outbox
	outbox.Lanes, outbox.FullBytes, outbox.Emptied = lanes, r.roundBytes(), func() { f.graph.Gate(false) }
	var filled func()
	f.shard.unfilled, filled = context.WithCancel(f.graph.Context())
	outbox.Filled = func(round int64) {
		filled()
		f.graph.Gate(true)
		r.wanted.raise(round, job.AtLimit)
	}
	f.graph.AddStage(1, inputs, func(state.Share, dataflow.Sink) (dataflow.Operator, error) { return outbox, nil })
	return nil
}

func (r *shardRun) roundBytes() int64 {
	return min(max(r.job.member.engine.config.Memory/roundShare, leastRoundBytes), mostRoundBytes)
}

// spill has room for what the dataflow still gives once its sources have stopped.
func (r *shardRun) spill() kv.Spill {
	return kv.Spill{Dir: r.job.member.engine.config.DataDir, Bytes: 2 * r.roundBytes()}
}

// passThrough, as the final Sink of a stage, has it count as the output, and leaves its rows to a later stage.
type passThrough struct{ dataflow.Sink }

// addReceiver adds the source of an edge that comes through the shuffle topic.
func (f *flow) addReceiver(node plan.Node) *dataflow.Stage {
	receiver := f.shard.receivers[node]
	return f.graph.AddSource(receiver, receiver.Options(), func(out dataflow.Sink) (dataflow.Worker, error) {
		return func(_ context.Context, piece dataflow.Piece) error { return receiver.Read(piece, out.Push) }, nil
	})
}

// siblingsOf returns source.Settings.Siblings for a leaf.
func (f *flow) siblingsOf(leaf plan.Node) source.Siblings {
	scan, ok := leaf.(*plan.Scan)
	if f.shard == nil || !ok || !slices.Contains(f.shard.Scans, scan) || !hasSiblings(scan, f.shard.run.record.Job.Spread) {
		return nil
	}
	return f.shard.inbox.AddSiblings(int(f.ids[scan]), f.shard.readers(scan), f.graph.MarkMoved)
}

func hasSiblings(scan *plan.Scan, spread *catalog.Spread) bool {
	return spread.Inputs[scan.Name].Readers > 1 && !isOfClusterView(scan) && scan.Arrival != nil && scan.Watermark != nil && scan.Watermark.IdleTimeout > 0
}

// untilInput is Inbox.UntilInput if node is an edge of a shard, which may be nil.
func (s *shardFlow) untilInput(node plan.Node, first, out dataflow.Sink) dataflow.Sink {
	if s == nil || s.Local[node] {
		return first
	}
	return s.inbox.UntilInput(s.Edge(node), first, out)
}

// shareAfter returns the key groups of a task that reads an exchange. It has local unless its flow is a shard, which may be nil.
func (s *shardFlow) shareAfter(exchange plan.Node, local state.Share) state.Share {
	if s == nil || s.Local[exchange] {
		return local
	}
	return state.Share{Task: s.run.number, Tasks: s.Edge(exchange).Receivers}
}

// narrow returns the operator of a node, which for a lookup takes only its own key groups of the shard's copy of the right side.
func (s *shardFlow) narrow(node plan.Node, share state.Share, whole dataflow.Operator) dataflow.Operator {
	if lookup, ok := node.(*plan.LookupJoin); ok && s != nil && share.Tasks > 1 {
		right := lookup.Sides[1].Input.(*plan.Exchange)
		return &narrowed{Operator: whole, share: share, keys: operator.Positions(right.Input, right.Keys...)}
	}
	return whole
}

type narrowed struct {
	dataflow.Operator
	dataflow.Partitioner
	share state.Share
	keys  []int
}

func (n *narrowed) Push(input int, b vector.Batch) error {
	if input == 1 {
		if b = n.Partition(b, n.keys, n.share.Tasks)[n.share.Task]; b.Len == 0 {
			return nil
		}
	}
	return n.Operator.Push(input, b)
}
