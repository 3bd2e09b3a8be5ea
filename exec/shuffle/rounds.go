package shuffle

import (
	"context"
	"math"
	"slices"
)

// The value of a seal between a job's shards is varints: the generation that ends with the round, or else noGeneration;
// and then the offer for each feed.
const noGeneration = -1

// seals is what some seals of one round say together.
type seals struct {
	count  int
	ends   int64
	offers []offer
}

// awaitCut returns when the shard has cut a round that another has committed.
func (in *Inbox) awaitCut(ctx context.Context, round int64) error {
	if in.Round() < round {
		in.Due(round)
	}
	return in.mu.Await(ctx, func() bool { return in.round >= round })
}

// hear takes a seal of the last round that the shard has cut.
func (in *Inbox) hear(ctx context.Context, round int64, value []byte) error {
	numbers := readNumbers(value)
	if len(numbers) != 1+2*len(in.feeds) || round != in.Round() {
		return damaged(nil)
	}
	s := &in.heard
	if s.count == 0 {
		s.ends, s.offers = noGeneration, slices.Repeat([]offer{{noRound, math.MaxInt64}}, len(in.feeds))
	}
	s.ends = max(s.ends, numbers[0])
	for i, o := range s.offers {
		heard := offer{numbers[1+2*i], numbers[2+2*i]}
		if s.offers[i] = (offer{max(o.first, heard.first), min(o.last, heard.last)}); heard.last != math.MaxInt64 {
			in.mu.Update(func() { in.feeds[i].furthest = max(in.feeds[i].furthest, heard.last) })
		}
	}
	if s.count = (s.count + 1) % in.Shards; s.count > 0 {
		return nil
	}
	in.Completed()
	return in.completeRound(ctx, round)
}

// completeRound delivers what the backlogs have for the next checkpoint, and then allows that.
func (in *Inbox) completeRound(ctx context.Context, round int64) error {
	for b, wait := range in.waits {
		if err := in.release(ctx, b, round-wait); err != nil {
			return err
		}
	}
	isBehind := false
	for i, f := range in.feeds {
		if agreed := in.heard.offers[i]; agreed.last >= agreed.first && agreed.last > f.taken {
			if err := in.release(ctx, &f.backlog, agreed.last); err != nil {
				return err
			}
			isBehind = isBehind || f.offer(in.RoundBytes).last < f.whole()
		}
	}
	if err := in.mu.Await(ctx, func() bool { return in.unfinished == 0 }); err != nil {
		return err
	}
	in.mu.Update(func() {
		in.complete, in.isEnded = round, in.heard.ends >= int64(in.Generation)
		if in.began == 0 && !slices.ContainsFunc(in.feeds, func(f *feed) bool { return f.taken == noRound }) {
			in.began = round + 1
		}
	})
	if isBehind {
		in.Due(round + 1)
	}
	return nil
}

// Round returns the last that the shard has cut.
func (in *Inbox) Round() int64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.round
}

// IsWaiting reports whether it has records that further rounds would deliver, or the job's first result is yet to come.
func (in *Inbox) IsWaiting() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	for b := range in.waits {
		if len(b.stretches) > 0 {
			return true
		}
	}
	return in.began > 0 && in.round < in.began+int64(in.Depth) || slices.ContainsFunc(in.feeds, func(f *feed) bool { return f.hasNews(in.RoundBytes) })
}

// IsBusy reports whether the shard's own stages have yet to take in some rows.
func (in *Inbox) IsBusy() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.unfinished > 0
}

// AwaitTurn returns true when the shard may take its next checkpoint, and false if ctx or the generation has ended first.
func (in *Inbox) AwaitTurn(ctx context.Context) (may bool) {
	_ = in.mu.Await(ctx, func() bool {
		may = in.complete == in.round && !in.isEnded
		return in.complete == in.round
	})
	return may
}

// Advance is called in the shard's turn, once the checkpoint has been sent. It returns the position of that.
func (in *Inbox) Advance() (at Position) {
	in.mu.Update(func() {
		in.round++
		at = Position{Round: in.round, Offset: in.next, Began: in.began}
		for _, b := range in.backlogs {
			if len(b.stretches) > 0 {
				at.Offset = min(at.Offset, b.stretches[0].first)
			}
		}
		for _, f := range in.feeds {
			at.Feeds = append(at.Feeds, f.position())
		}
	})
	return at
}

// Seal adds what the shard has to tell the others. If isLast, none goes further in this generation, so all stop at the same round.
func (in *Inbox) Seal(into *Cut, isLast bool) {
	for _, siblings := range in.sources {
		siblings.Cut(into)
	}
	value := appendNumbers(nil, noGeneration)
	if isLast {
		value = appendNumbers(nil, int64(in.Generation))
	}
	in.mu.Lock()
	for _, f := range in.feeds {
		f.offered = f.offer(in.RoundBytes)
		value = appendNumbers(value, f.offered.first, f.offered.last)
	}
	in.mu.Unlock()
	for shard := range in.Shards {
		into.Records.Add(header{edge: everyEdge, sender: int64(in.Shard), round: into.Round, flags: isSeal}.record(in.Topic, shard, value))
	}
}

// Committed is called after each checkpoint.
func (in *Inbox) Committed() {
	if in.Shards == 0 {
		in.Completed()
		in.mu.Update(func() { in.complete = in.round })
	}
}

// Flush has ask call for rounds until every shard has committed all that comes of what this one has read, and of what its views have committed.
func (in *Inbox) Flush(ctx context.Context, ask func(round int64)) error {
	run := func(rounds int) error {
		last := in.Round() + int64(rounds)
		ask(last)
		return in.mu.Await(ctx, func() bool { return in.complete >= last })
	}
	if len(in.feeds) > 0 {
		if err := in.flushFeeds(run); err != nil {
			return err
		}
	}
	return run(1 + in.Depth)
}

func (in *Inbox) flushFeeds(run func(rounds int) error) error {
	// The seals of a new round come after all that the views have committed, so each shard has that when it makes its next offer.
	if err := run(1); err != nil {
		return err
	}
	in.mu.Lock()
	end := in.next
	in.mu.Unlock()
	for before := int64(math.MinInt64); ; {
		taken, isOwed := int64(0), false
		in.mu.Lock()
		for _, f := range in.feeds {
			taken, isOwed = taken+f.taken, isOwed || f.taken == noRound || f.hasRows() && f.stretches[0].first < end
		}
		in.mu.Unlock()
		// Nothing more is taken if a view has stopped within a round.
		if !isOwed || taken == before {
			return nil
		}
		before = taken
		if err := run(1); err != nil {
			return err
		}
	}
}
