package shuffle

import (
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// collected has the first column of each batch.
type collected struct{ numbers []int64 }

func (c *collected) Push(b vector.Batch) error {
	c.numbers = append(c.numbers, vector.Values[int64](b.Columns[0])...)
	return nil
}

// interleaved returns a partition in which the senders' parcels overlap. Each has the numbers from a multiple of ten up to the next.
func interleaved(t *testing.T, random *rand.Rand, edge *Edge, parcels int) (partition []*kgo.Record) {
	queues := make([][]*kgo.Record, edge.Senders)
	for parcel := range parcels {
		shard, cut := parcel%edge.Senders, &Cut{}
		sender := NewSender("topic", edge, 1, shard, nil)
		for n := range 10 {
			row := []types.Datum{types.NewInt(int64(10*parcel + n)), types.NewString(strings.Repeat("x", random.IntN(recordBytes/2)))}
			_, err := sender.Push(vector.FromRows(expr.TypesOf(edge.Input().Columns()), [][]types.Datum{row}))
			must(t, err)
		}
		sender.Advance(int64(parcel))
		sender.Cut(cut)
		queues[shard] = append(queues[shard], cut.Records...)
	}
	for len(slices.Concat(queues...)) > 0 {
		if queue := &queues[random.IntN(len(queues))]; len(*queue) > 0 {
			(*queue)[0].Offset = int64(len(partition))
			partition, *queue = append(partition, (*queue)[0]), (*queue)[1:]
		}
	}
	return partition
}

func TestParcelsArriveWholeAndOnceThroughRestarts(t *testing.T) {
	const parcels = 12
	ids := &plan.IDs{}
	values := &plan.Values{Leaf: plan.Leaf{}, Output: []*expr.Column{ids.New("n", types.BigInt), ids.New("padding", types.Text)}}
	edge := &Edge{Node: &plan.Exchange{Unary: plan.Over(values)}, Senders: 3, Receivers: 1}
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 1))
		partition := interleaved(t, random, edge, parcels)
		store, err := kv.Open("", slog.New(slog.DiscardHandler))
		must(t, err)
		var out collected
		watermark := dataflow.StartOfTime
		for len(out.numbers) < 10*parcels {
			watermark = runOnce(t, store, edge, partition, 1+random.IntN(4), &out)
			if len(out.numbers)%10 != 0 {
				t.Fatalf("seed %d: a checkpoint has a part of a parcel: %v", seed, out.numbers)
			}
		}
		slices.Sort(out.numbers)
		if len(slices.Compact(out.numbers)) != 10*parcels || watermark != int64(parcels-edge.Senders) {
			t.Errorf("seed %d: got %v, and the watermark %d", seed, out.numbers, watermark)
		}
		must(t, store.Close())
	}
}

// runOnce resumes from the store, and takes a checkpoint after some parcels or the last. It returns the watermark.
func runOnce(t *testing.T, store *kv.Store, edge *Edge, partition []*kgo.Record, parcels int, out *collected) (watermark int64) {
	job, err := state.OpenJob(store, 1)
	must(t, err)
	defer func() { must(t, job.Close()) }()
	inbox := NewInbox(int64(len(partition)))
	receiver, err := inbox.Receive(1, expr.TypesOf(edge.Input().Columns()), edge.Senders, state.Scope{Share: state.Share{Tasks: 1}, Stored: job})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rest := partition[inbox.Start():]
	go func() {
		_ = inbox.Run(ctx, func(context.Context) (records []*kgo.Record, _ error) {
			if len(rest) == 0 {
				return nil, io.EOF
			}
			records, rest = rest[:1], rest[1:]
			return records, nil
		})
	}()
	for parcels > 0 && receiver.finished.seen < int64(len(partition)) {
		piece, err := receiver.Next(ctx)
		must(t, err)
		must(t, receiver.Read(piece, out.Push))
		progress, err := receiver.Finish(piece)
		must(t, err)
		if watermark = progress.Watermark; progress.Moved {
			parcels--
		}
	}
	checkpoint := job.NewCheckpoint()
	receiver.Checkpoint(checkpoint)
	must(t, checkpoint.Commit())
	return watermark
}
