package shuffle

import (
	"context"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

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

const (
	shards, rounds = 3, 12
	// The edges of the test. The rows of the second wait for two rounds.
	direct, waiting, fed = 1, 2, 3
)

var numbers = []types.Type{types.BigInt}

// history is one shard's partition, and the rows that each of its checkpoints has to take in.
type history struct {
	*testing.T
	random    *rand.Rand
	partition []*kgo.Record
	due       map[int64][]int64
	rows      int64
}

// commit returns the records of one transaction, and the rows that they have.
func (h *history) commit(round int64, senders []*Sender, end func(*Cut)) (records []*kgo.Record, rows [][]int64) {
	cut := NewCut(round, kv.Spill{Dir: h.TempDir(), Bytes: int64(h.random.IntN(1000))})
	defer cut.Close()
	rows = make([][]int64, len(senders))
	for i, sender := range senders {
		for range h.random.IntN(4) {
			h.rows++
			rows[i] = append(rows[i], h.rows)
			must(h.T, sender.Push(vector.FromRows(numbers, [][]types.Datum{{types.NewInt(h.rows)}}), cut))
			sender.Cut(cut)
		}
	}
	end(cut)
	must(h.T, cut.Records.Each(func(r *kgo.Record) error {
		records = append(records, r)
		return nil
	}))
	return records, rows
}

func (h *history) interleave(queues [][]*kgo.Record) {
	for len(slices.Concat(queues...)) > 0 {
		if queue := &queues[h.random.IntN(len(queues))]; len(*queue) > 0 {
			(*queue)[0].Offset = int64(len(h.partition))
			h.partition, *queue = append(h.partition, (*queue)[0]), (*queue)[1:]
		}
	}
}

// newHistory has the view commit a round during each of the job's, which takes those in at its own pace.
func newHistory(t *testing.T, seed uint64) *history {
	h := &history{T: t, random: rand.New(rand.NewPCG(seed, 1)), due: map[int64][]int64{}}
	ofView, taken := map[int64][]int64{}, int64(0)
	for round := int64(1); round <= rounds; round++ {
		var queues [][]*kgo.Record
		agreed := taken + h.random.Int64N(round-taken)
		for shard := range shards {
			feed, one := NewFeed("topic", fed, shard, 1), &Edge{Receivers: 1}
			records, rows := h.commit(round, []*Sender{feed}, feed.Seal)
			queues, ofView[round] = append(queues, records), append(ofView[round], rows[0]...)
			records, rows = h.commit(round, []*Sender{NewSender("topic", one, direct, shard, nil), NewSender("topic", one, waiting, shard, nil)}, func(cut *Cut) {
				offered := []int64{math.MaxInt64, agreed, agreed + 1}[shard]
				cut.Records.Add(header{edge: everyEdge, round: round, flags: isSeal}.record("topic", 0, appendNumbers(nil, noGeneration, 1, offered)))
			})
			queues, h.due[round+1], h.due[round+3] = append(queues, records), append(h.due[round+1], rows[0]...), append(h.due[round+3], rows[1]...)
		}
		for h.interleave(queues); taken < agreed; taken++ {
			h.due[round+1] = append(h.due[round+1], ofView[taken+1]...)
		}
	}
	return h
}

type replay struct{ rest []*kgo.Record }

func (r *replay) Next(ctx context.Context) (records []*kgo.Record, _ error) {
	if len(r.rest) == 0 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	records, r.rest = r.rest[:1], r.rest[1:]
	return records, nil
}

func (*replay) Close() {}

func TestEachCheckpointTakesInItsRoundsThroughRestarts(t *testing.T) {
	store, err := kv.Open("", slog.New(slog.DiscardHandler))
	must(t, err)
	defer store.Close()
	job, err := state.OpenJob(store, 1)
	must(t, err)
	defer job.Close()
	for seed := range uint64(30) {
		h := newHistory(t, seed)
		for at := (Position{}); at.Round <= rounds; {
			at = h.run(state.Scope{Share: state.Share{Tasks: 1}, Stored: job}, at, min(at.Round+1+h.random.Int64N(4), rounds+1))
		}
	}
}

// run goes from one checkpoint to a later one.
func (h *history) run(scope state.Scope, at Position, last int64) Position {
	in := NewInbox(InboxSettings{
		Shards: shards, From: at, RoundBytes: h.random.Int64N(600), Due: func(int64) {}, Completed: func() {},
		Open: func(offset int64) (Reader, error) { return &replay{h.partition[offset:]}, nil },
	})
	exchange := &plan.Exchange{Unary: plan.Over(&plan.Values{Output: []*expr.Column{new(plan.IDs).New("n", types.BigInt)}})}
	for id, wait := range map[int]int{direct: 0, waiting: 2} {
		_, err := in.AddEdge(&Edge{Node: exchange, Senders: shards, Wait: wait}, id, scope)
		must(h.T, err)
	}
	_, err := in.AddFeed("view", fed, numbers, shards, scope)
	must(h.T, err)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(h.Context())
	defer cancel()
	running.Go(func() {
		if err := in.Run(ctx); ctx.Err() == nil {
			h.Error(err)
			cancel()
		}
	})
	arrived := make(chan int64, h.rows)
	for _, r := range in.receivers {
		running.Go(func() {
			for piece, err := r.Next(ctx); err == nil; piece, err = r.Next(ctx) {
				_ = r.Read(piece, func(b vector.Batch) error {
					arrived <- vector.Values[int64](b.Columns[0])[0]
					return nil
				})
				_, _ = r.Finish(piece)
			}
		})
	}
	for at.Round < last && in.AwaitTurn(ctx) {
		var got []int64
		for len(arrived) > 0 {
			got = append(got, <-arrived)
		}
		at = in.Advance()
		if want := slices.Sorted(slices.Values(h.due[at.Round])); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			h.Fatalf("checkpoint %d has taken in %v, want %v", at.Round, got, want)
		}
	}
	must(h.T, ctx.Err())
	return at
}

func TestAFeedIsTakenInFromWhereItsStoredRowsAgree(t *testing.T) {
	f := &feed{backlog: backlog{taken: noRound}, sealed: []int64{noRound, noRound}, first: noRound}
	f.note(0, header{round: 4, flags: isSeal})
	f.note(0, header{round: 5})
	if o := f.offer(0); o.last >= o.first {
		t.Errorf("with one sender to come it offers %v", o)
	}
	f.note(1, header{round: 4, flags: isSeal})
	if o := f.offer(0); o != (offer{5, 4}) {
		t.Errorf("with rows of round 5 among the stored ones it offers %v", o)
	}
	f.note(0, header{round: 5, flags: isSeal})
	f.note(1, header{round: 5, flags: isSeal})
	f.note(1, header{round: 6})
	if o := f.offer(0); o != (offer{5, 5}) {
		t.Errorf("after round 5 it offers %v", o)
	}
}
