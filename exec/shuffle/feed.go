package shuffle

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/state"
)

// A view has rounds of its own, and each of its shards seals them for the one shard that it feeds. Every shard of the reading job
// says in its own seals how far it can go in those, and all then take the least. So they take whole rounds, and the same ones.

// noRound is before a view's first.
const noRound = -1

// FeedPosition is how far a shard has got with a view.
type FeedPosition struct {
	// Taken is the last round of the view that the job has taken in.
	Taken int64 `json:"taken"`
	// Sealed has the last that each sender has sealed, for one scan after another.
	Sealed []int64 `json:"sealed"`
	// First is the earliest that can be taken. The senders' stored rows may be as of different rounds, and their changes even that out.
	First int64 `json:"first"`
}

// feed is a view, as one shard reads it in all of the job's scans. The inbox's lock guards it.
type feed struct {
	backlog
	sealed []int64
	first  int64
	// senders counts those of the scans that have been added.
	senders int
	// offered is what the shard has last said in this run, and furthest is the most that any has.
	offered  offer
	furthest int64
}

// offer is what a seal says of a feed: any round from first to last can be taken.
type offer struct{ first, last int64 }

// AddFeed adds a view, with the given ID of a scan. Every shard adds the same scans in the same order, even if it has no senders.
// It then gets no receiver.
func (in *Inbox) AddFeed(view string, id int, columns []types.Type, senders int, scope state.Scope) (*Receiver, error) {
	if !slices.Contains(in.views, view) {
		in.began = in.From.Began
		stored := FeedPosition{Taken: noRound, First: noRound}
		if n := len(in.feeds); n < len(in.From.Feeds) {
			stored = in.From.Feeds[n]
		}
		f := &feed{backlog: backlog{taken: stored.Taken}, sealed: slices.Clone(stored.Sealed), first: stored.First}
		f.offered, f.furthest = offer{noRound, noRound}, noRound
		in.views, in.feeds, in.backlogs = append(in.views, view), append(in.feeds, f), append(in.backlogs, &f.backlog)
	}
	if senders == 0 {
		return nil, nil
	}
	f := in.feeds[slices.Index(in.views, view)]
	r, err := in.addReceiver(id, columns, senders, scope)
	r.backlog, r.feed, r.first, f.senders = &f.backlog, f, f.senders, f.senders+senders
	for len(f.sealed) < f.senders {
		f.sealed = append(f.sealed, noRound)
	}
	return r, err
}

// note is for each record of the feed.
func (f *feed) note(sender int, h header) {
	if f.taken == noRound && f.whole() == noRound {
		f.first = max(f.first, h.round)
	}
	if h.flags&isSeal != 0 {
		f.sealed[sender] = max(f.sealed[sender], h.round)
	}
}

// whole returns the last round of which the shard has all that it is to get.
func (f *feed) whole() int64 {
	if len(f.sealed) == 0 {
		return math.MaxInt64
	}
	return slices.Min(f.sealed)
}

// offer stops at about the given size, but not before it has some rows, nor within the view's stored ones.
func (f *feed) offer(bytes int64) offer {
	o := offer{f.first, f.whole()}
	for i, s := range f.stretches {
		if bytes -= s.bytes; bytes < 0 && i > 0 && f.taken != noRound {
			o.last = min(o.last, s.round-1)
			break
		}
	}
	return o
}

// hasRows reports whether the shard has records that it could take.
func (f *feed) hasRows() bool { return len(f.stretches) > 0 && f.stretches[0].round <= f.whole() }

// hasNews reports whether its next offer may let some shard take more.
func (f *feed) hasNews(bytes int64) bool {
	return len(f.sealed) > 0 && f.offer(bytes) != f.offered && (f.taken == noRound || f.hasRows() || f.offered.last < f.furthest)
}

func (f *feed) position() FeedPosition { return FeedPosition{f.taken, slices.Clone(f.sealed), f.first} }
