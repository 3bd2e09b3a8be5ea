package exec

import (
	"context"
	"io"

	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/kv"
)

// clusterView is the connector.Source of a materialized view in a cluster. It asks the owner of each shard in turn.
type clusterView struct {
	statement *statement
	record    *catalog.Relation
}

func (v *clusterView) Describe() string { return "the shards of " + v.record.String() }

func (v *clusterView) Open(ctx context.Context, request connector.Request) (connector.Reader, error) {
	if request.Live {
		return nil, shuffle.Refusal("a live query over a materialized view", "a view's changes go only to jobs").
			WithHint("Read a plain view with the same query, or have a sink write the changes to a topic.")
	}
	if v.record.Job.Spread.Paused {
		v.statement.noticeIsPaused(v.record)
	}
	r := &viewReader{columns: types.OfFields(v.record.Columns), wanted: request.Columns, events: make(chan connector.Event, 2)}
	ctx, r.cancel = context.WithCancel(ctx)
	r.events <- connector.Event{Kind: connector.PartitionOpened, Partition: v.record.Name}
	go func() {
		defer close(r.events)
		for shard := 0; shard < v.record.Job.Spread.Shards && r.err == nil; shard++ {
			asked := peerRequest{Job: v.record.JobID(), Shards: []int{shard}, Rows: true}
			r.err = v.statement.session.engine.cluster.askOwners(ctx, v.record, asked, func(rows [][]byte) error {
				select {
				case r.events <- connector.Event{Kind: connector.PartitionData, Partition: v.record.Name, Chunk: rows}:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
		}
	}()
	return r, nil
}

// viewReader is its own decoder, as that keeps nothing.
type viewReader struct {
	columns []types.Type
	wanted  []int
	cancel  func()
	// events is closed once err is set.
	events chan connector.Event
	err    error
}

func (r *viewReader) Next(ctx context.Context) (connector.Event, error) {
	select {
	case event, ok := <-r.events:
		if ok {
			return event, nil
		} else if r.err != nil {
			return event, r.err
		}
		return event, io.EOF
	case <-ctx.Done():
		return connector.Event{}, ctx.Err()
	}
}

func (r *viewReader) NewDecoder() connector.Decoder { return r }

func (r *viewReader) Decode(chunk connector.Chunk) (connector.Decoded, error) {
	rows := chunk.([][]byte)
	b := codec.DecodeRows(r.columns, len(rows), func(i int) []byte { return rows[i] })
	return connector.Decoded{Batch: b.Pick(r.wanted), Lines: b.Len, Unit: "row", Locate: func(row int) (int, string) { return row + 1, "" }}, nil
}

func (r *viewReader) Close() error {
	r.cancel()
	for range r.events { //nolint:revive // it ends when the asking has
	}
	return nil
}

// sendRows reports false, having sent nothing, if the shard's copy is not whole.
func (s *shard) sendRows(send func(peerReply) error) (isDone bool, _ error) {
	snapshot := s.snapshot()
	if snapshot == nil {
		return false, nil
	}
	defer snapshot.Release()
	err := shuffle.ScanView(snapshot, s.copy.Prefix(kv.SpaceViews), shuffle.Cursor{}, func(rows [][]byte, _ shuffle.Cursor) error {
		return send(peerReply{Rows: rows})
	})
	return err == nil, err
}
