package shuffle

import (
	"context"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/state"
)

// Reader gives the committed records of a partition, and the markers between them.
type Reader interface {
	Next(context.Context) ([]*kgo.Record, error)
	Close()
}

// Position is where a shard's checkpoint stands.
type Position struct {
	// Round counts the shard's checkpoints.
	Round int64 `json:"round"`
	// Offset is the first of its partition that it still needs.
	Offset int64 `json:"offset"`
	// Began is the first round that had input from every view, or zero.
	Began int64          `json:"began"`
	Feeds []FeedPosition `json:"feeds,omitempty"`
}

// InboxSettings are those of one run of a shard.
type InboxSettings struct {
	Topic string
	// Shards counts those that commit in rounds. It is zero if they have nothing to do with each other.
	Shard, Shards int
	Generation    int
	// Depth is Stages.Depth.
	Depth int
	From  Position
	// End is the one that the partition has before anything of this run.
	End  int64
	Open func(offset int64) (Reader, error)
	// RoundBytes is about how much of a view one round takes in. Twice that is kept in memory for later rounds.
	RoundBytes int64
	// Due asks for the checkpoints up to a round, at once.
	Due func(round int64)
	// Completed is called when every shard has committed a round.
	Completed func()
}

// Inbox hands the records of a shard's partition to the receivers of its edges, a round at a time.
type Inbox struct {
	InboxSettings
	receivers map[int64]*Receiver
	// sources has the sources whose shards tell each other of their watermarks.
	sources map[int64]*Siblings
	// backlogs has those of feeds, which are in the order of views, and those of the edges that wait.
	backlogs []*backlog
	views    []string
	feeds    []*feed
	waits    map[*backlog]int64
	// heard sums up the seals of the round so far. It belongs to Run.
	heard seals

	mu wait.Mutex
	// round is the last that the shard has cut, and complete the last of which all that is due has been delivered.
	round, complete int64
	// began is Position.Began as it stands now.
	began int64
	// isEnded says that the run's generation has no round after complete.
	isEnded bool
	// next is the offset after all that has been delivered or is in a backlog.
	next int64
	// unfinished counts the parcels that receivers have yet to send on, and held the bytes that backlogs have in memory.
	unfinished, held int64
}

// NewInbox returns one without receivers.
func NewInbox(settings InboxSettings) *Inbox {
	from := settings.From
	in := &Inbox{
		InboxSettings: settings, round: from.Round, complete: from.Round, next: from.Offset, began: max(from.Began, 1),
		receivers: map[int64]*Receiver{}, sources: map[int64]*Siblings{}, waits: map[*backlog]int64{},
	}
	if in.Shards > 0 && from.Round > 0 {
		in.complete--
	}
	return in
}

// AddEdge adds the receiver of an edge, which has the given ID.
func (in *Inbox) AddEdge(edge *Edge, id int, scope state.Scope) (*Receiver, error) {
	r, err := in.addReceiver(id, expr.TypesOf(edge.Input().Columns()), edge.Senders, scope)
	if wait := int64(edge.Wait); wait > 0 {
		r.backlog = &backlog{taken: in.round - 1 - wait}
		in.backlogs, in.waits[r.backlog] = append(in.backlogs, r.backlog), wait
	}
	return r, err
}

// Run reads the partition until that fails.
func (in *Inbox) Run(ctx context.Context) error {
	take := func(h header, record *kgo.Record) error { return in.take(ctx, h, record) }
	return in.read(ctx, in.From.Offset, math.MaxInt64, take, func(next int64) { in.mu.Update(func() { in.next = next }) })
}

// read visits the records from one offset up to another, and tells passed how far it has got.
func (in *Inbox) read(ctx context.Context, from, to int64, visit func(header, *kgo.Record) error, passed func(next int64)) error {
	reader, err := in.Open(from)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		records, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		for _, record := range records {
			if !record.Attrs.IsControl() {
				h, err := decodeHeader(record.Key)
				if err == nil {
					err = visit(h, record)
				}
				if err != nil {
					return err
				}
			}
			if passed(record.Offset + 1); record.Offset+1 >= to {
				return nil
			}
		}
	}
}

func (in *Inbox) take(ctx context.Context, h header, record *kgo.Record) error {
	r, siblings := in.receivers[h.edge], in.sources[h.edge]
	switch {
	case siblings != nil && record.Offset < in.End:
		return nil
	case siblings != nil:
		return siblings.hear(h)
	case h.edge != everyEdge && (r == nil || h.sender < 0 || h.sender >= int64(len(r.watermarks))):
		return damaged(nil)
	case r != nil && r.feed != nil:
		in.mu.Update(func() {
			if r.feed.note(r.first+int(h.sender), h); h.flags&isSeal == 0 {
				in.hold(r.backlog, h, record)
			}
		})
		return nil
	}
	switch err := in.awaitCut(ctx, h.round); {
	case err != nil:
		return err
	case r != nil && r.backlog != nil:
		in.mu.Update(func() { in.hold(r.backlog, h, record) })
		return nil
	case h.round < in.From.Round:
		return nil // an earlier run has taken it in
	case r != nil:
		return r.deliver(ctx, &parcel{h, record.Value})
	}
	return in.hear(ctx, h.round, record.Value)
}
