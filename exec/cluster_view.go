package exec

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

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

func isOfClusterView(scan *plan.Scan) bool {
	_, is := scan.Source.(*clusterView)
	return is
}

// checkViewScan refuses what the owners of a view do not tell a live query.
func checkViewScan(node plan.Node) error {
	if scan, ok := node.(*plan.Scan); ok && scan.Arrival != nil && isOfClusterView(scan) {
		return shuffle.Refusal("a live query that closes windows over a materialized view", "the view does not keep which of its rows came late").
			WithHint("Make it a materialized view or a sink, or read the source.")
	}
	return nil
}

func (v *clusterView) Open(ctx context.Context, request connector.Request) (connector.Reader, error) {
	if v.record.Job.Spread.Paused {
		v.statement.noticeIsPaused(v.record)
	}
	r := &viewReader{
		record: v.record, request: request, parts: make(chan viewPart),
		queue: []connector.Event{{Kind: connector.PartitionOpened, Partition: v.record.Name}},
	}
	ctx, r.cancel = context.WithCancel(ctx)
	go func() {
		defer close(r.parts)
		r.err = v.statement.session.engine.cluster.gatherView(ctx, v.record, request.Live, func(part viewPart) error { return sendPart(ctx, r.parts, part) })
	}()
	return r, nil
}

// viewReader is its own decoder, as that keeps nothing.
type viewReader struct {
	record  *catalog.Relation
	request connector.Request
	cancel  func()
	// parts is closed once err is set.
	parts chan viewPart
	err   error

	queue []connector.Event
	// isFilled says that it has all the rows that the view had.
	isFilled bool
}

func (r *viewReader) Next(ctx context.Context) (connector.Event, error) {
	for len(r.queue) == 0 {
		select {
		case part, ok := <-r.parts:
			if !ok {
				return connector.Event{}, cmp.Or(r.err, io.EOF)
			}
			r.take(&part)
		case <-time.After(time.Second):
			r.take(&viewPart{})
		case <-ctx.Done():
			return connector.Event{}, ctx.Err()
		}
	}
	event := r.queue[0]
	r.queue = r.queue[1:]
	return event, nil
}

func (r *viewReader) take(part *viewPart) {
	if part.Rows != nil {
		r.queue = append(r.queue, connector.Event{Kind: connector.PartitionData, Partition: r.record.Name, Chunk: part})
	}
	if part.HasWatermark {
		r.queue = append(r.queue, connector.Event{Kind: connector.WatermarkReached, Watermark: part.Watermark})
	}
	if r.isFilled = r.isFilled || part.IsCurrent; r.isFilled {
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
