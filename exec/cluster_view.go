package exec

import (
	"context"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
)

// clusterView is the connector.Source by which a query reads a materialized view in a cluster. It asks the owner of each shard.
type clusterView struct {
	statement *statement
	record    *catalog.Relation
}

func (v *clusterView) Describe() string { return "the shards of " + v.record.String() }

// checkViewScan refuses what the owners of a view do not tell a live query.
func checkViewScan(node plan.Node) error {
	if scan, ok := node.(*plan.Scan); ok && scan.Arrival != nil {
		if _, isView := scan.Source.(*clusterView); isView {
			return shuffle.Refusal("a live query that closes windows over a materialized view", "the view does not keep which of its rows came late").
				WithHint("Make it a materialized view or a sink, or read the source.")
		}
	}
	return nil
}

func (v *clusterView) Open(ctx context.Context, request connector.Request) (connector.Reader, error) {
	spread := v.record.Job.Spread
	if spread.Paused {
		v.statement.noticeIsPaused(v.record)
	}
	r := &viewReader{
		record: v.record, request: request, parts: make(chan shardPart), watermarks: slices.Repeat([]int64{dataflow.StartOfTime}, spread.Writers),
		queue: []connector.Event{{Kind: connector.PartitionOpened, Partition: v.record.Name}}, unfilled: map[int]bool{},
	}
	ctx, r.cancel = context.WithCancel(ctx)
	asks, ctx := errgroup.WithContext(ctx)
	if !request.Live {
		asks.SetLimit(1)
	}
	for shard := range spread.Writers {
		r.unfilled[shard] = true
	}
	go func() {
		defer close(r.parts)
		for shard := range spread.Writers {
			asked := peerRequest{Job: v.record.JobID(), Shards: []int{shard}, Rows: true, Follow: request.Live}
			asks.Go(func() error {
				return v.statement.session.engine.cluster.askOwners(ctx, v.record, asked, func(part *viewPart) error {
					select {
					case r.parts <- shardPart{part, shard}:
						return nil
					case <-ctx.Done():
						return ctx.Err()
					}
				})
			})
		}
		r.err = asks.Wait()
	}()
	return r, nil
}

type shardPart struct {
	*viewPart
	shard int
}

// viewReader is its own decoder, as that keeps nothing.
type viewReader struct {
	record  *catalog.Relation
	request connector.Request
	cancel  func()
	// parts is closed once err is set.
	parts chan shardPart
	err   error

	queue      []connector.Event
	watermarks []int64
	// unfilled has the shards that have yet to send all the rows that they had.
	unfilled map[int]bool
}

func (r *viewReader) Next(ctx context.Context) (connector.Event, error) {
	for len(r.queue) == 0 {
		select {
		case part, ok := <-r.parts:
			if !ok && r.err != nil {
				return connector.Event{}, r.err
			} else if !ok {
				return connector.Event{}, io.EOF
			}
			r.take(part)
		case <-time.After(time.Second):
			r.take(shardPart{viewPart: &viewPart{}})
		case <-ctx.Done():
			return connector.Event{}, ctx.Err()
		}
	}
	event := r.queue[0]
	r.queue = r.queue[1:]
	return event, nil
}

func (r *viewReader) take(part shardPart) {
	if part.Rows != nil {
		r.queue = append(r.queue, connector.Event{Kind: connector.PartitionData, Partition: r.record.Name, Chunk: part.viewPart})
	}
	if part.HasWatermark {
		r.watermarks[part.shard] = part.Watermark
		r.queue = append(r.queue, connector.Event{Kind: connector.WatermarkReached, Watermark: slices.Min(r.watermarks)})
	}
	if part.IsCurrent {
		delete(r.unfilled, part.shard)
	}
	if len(r.unfilled) == 0 {
		r.queue = append(r.queue, connector.Event{Kind: connector.CaughtUp})
	}
}

func (r *viewReader) NewDecoder() connector.Decoder { return r }

func (r *viewReader) Decode(chunk connector.Chunk) (connector.Decoded, error) {
	part := chunk.(*viewPart)
	rows := part.Rows
	if r.record.Rows.AppendOnly && part.Weights != nil { // such a stream has no weights
		rows = nil
		for i, row := range part.Rows {
			rows = append(rows, slices.Repeat([][]byte{row}, int(part.Weights[i]))...)
		}
	}
	b := codec.DecodeRows(types.OfFields(r.record.Columns), len(rows), func(i int) []byte { return rows[i] })
	if !r.record.Rows.AppendOnly {
		b.Weights = part.Weights
	}
	return connector.Decoded{Batch: b.Pick(r.request.Columns), Lines: b.Len, Unit: "row", Locate: func(row int) (int, string) { return row + 1, "" }}, nil
}

func (r *viewReader) Close() error {
	r.cancel()
	for range r.parts { //nolint:revive // it ends when the asking has
	}
	return nil
}
