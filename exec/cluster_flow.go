package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/operator"
	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/state"
)

const (
	// An outbox wants a checkpoint when it has this share of the engine's memory, within these bounds.
	outboxShare                       = 128
	leastOutboxBytes, mostOutboxBytes = 1 << 20, 16 << 20
	// shufflePartition is what a shard's partition of the shuffle topic is called among its positions.
	shufflePartition = "shuffle"
)

// shardFlow is what a flow has if it is one shard of a job.
type shardFlow struct {
	*shuffle.Stages
	run       *shardRun
	inbox     *shuffle.Inbox
	receivers map[plan.Node]*shuffle.Receiver
	outbox    *shuffle.Outbox
}

// newFlow restores where the shard's edges stand. It opens no source.
func (r *shardRun) newFlow() error {
	stages, err := stagesOf(r.record, r.view)
	if err != nil {
		return err
	}
	end, err := r.job.ShuffleEnd(r.ctx, r.number)
	if err != nil {
		return err
	}
	f, shards := r.statement.newFlow(true), r.record.Job.Spread.Shards
	r.flow, f.stored, f.workers = f, r.state, (f.workers+shards-1)/shards
	f.shard = &shardFlow{Stages: stages, run: r, inbox: shuffle.NewInbox(end), receivers: map[plan.Node]*shuffle.Receiver{}}
	if f.output = viewOutput(r.record); r.record.Rows == nil {
		f.output = &outputName{"Sink", "Sink " + r.record.Name}
	}
	// Nothing shows before a checkpoint, so those are the only epochs.
	f.graph.EndEpoch = f.graph.MarkMoved
	f.describe(r.view.Root)
	receive := func(node plan.Node, receivers int, columns []types.Type, senders int) {
		if r.number < receivers && err == nil {
			f.shard.receivers[node], err = f.shard.inbox.Receive(int(f.ids[node]), columns, senders, f.storedScope(node))
		}
	}
	for _, edge := range stages.Edges {
		receive(edge.Node, edge.Receivers, expr.TypesOf(edge.Input().Columns()), edge.Senders)
	}
	for _, scan := range stages.Scans {
		readers := f.shard.readers(scan)
		switch whole := scan.Source.(type) {
		case connector.Divisible:
			scan.Source = whole.Share(r.number, readers)
		case *clusterView:
			receive(scan, readers, fedColumns(whole.record), shuffle.Feeders(whole.record.Job.Spread.Writers, r.number, readers))
		}
	}
	return err
}

func (s *shardFlow) readers(scan *plan.Scan) int {
	return s.run.record.Job.Spread.Inputs[scan.Name].Readers
}

// positions returns the offset that the shard's last checkpoint has reached in each partition that it has read.
func (f *flow) positions() (map[string]int64, error) {
	offsets := map[string]int64{}
	note := func(partition string, offset int64) { offsets[partition] = max(offsets[partition], offset) }
	for _, receiver := range f.shard.receivers {
		note(shufflePartition, receiver.Offset())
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
	r, inbox := f.shard.run, f.shard.inbox
	finish, err := f.launch(r.view.Root, f.addShardStages)
	if err != nil || !inbox.IsUsed() {
		return finish, err
	}
	reading := make(chan struct{})
	go func() {
		defer close(reading)
		reader, err := r.job.ReadShuffle(r.number, inbox.Start())
		if err == nil {
			defer reader.Close()
			err = inbox.Run(f.graph.Context(), reader.Next)
		}
		if !errors.Is(err, context.Canceled) {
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
	f.shard.outbox = shuffle.NewOutbox(f.graph.Context(), lanes, r.outboxBytes())
	f.graph.AddStage(1, inputs, func(state.Share, dataflow.Sink) (dataflow.Operator, error) { return f.shard.outbox, nil })
	return nil
}

func (r *shardRun) outboxBytes() int {
	return int(min(max(r.job.member.engine.config.Memory/outboxShare, leastOutboxBytes), mostOutboxBytes))
}

// passThrough, as the final Sink of a stage, has it count as the output, and leaves its rows to a later stage.
type passThrough struct{ dataflow.Sink }

// addReceiver adds the source of an edge that comes through the shuffle topic.
func (f *flow) addReceiver(node plan.Node) *dataflow.Stage {
	receiver := f.shard.receivers[node]
	return f.graph.AddSource(receiver, dataflow.SourceOptions{Workers: 1}, func(out dataflow.Sink) (dataflow.Worker, error) {
		return func(_ context.Context, piece dataflow.Piece) error { return receiver.Read(piece, out.Push) }, nil
	})
}

// siblingsOf returns source.Settings.Siblings for a leaf.
func (f *flow) siblingsOf(leaf plan.Node) source.Siblings {
	scan, ok := leaf.(*plan.Scan)
	if f.shard == nil || !ok || !slices.Contains(f.shard.Scans, scan) || f.shard.readers(scan) < 2 ||
		scan.Arrival == nil || scan.Watermark == nil || scan.Watermark.IdleTimeout == 0 {
		return nil
	}
	r := f.shard.run
	return f.shard.inbox.AddSiblings(r.job.ShuffleTopic(), int(f.ids[scan]), r.number, f.shard.readers(scan), f.graph.MarkMoved)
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
