package exec

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// viewAnswers are those of each shard of a view to one query.
type viewAnswers struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	asks   sync.WaitGroup
	// parts is by shard. Each is closed when its answer has ended well.
	parts []chan viewPart
	// last has the latest part of each that told of a round.
	last []viewPart
}

func sendPart(ctx context.Context, to chan<- viewPart, part viewPart) error {
	if !dataflow.Put(nil, to, part, ctx.Done()) {
		return ctx.Err()
	}
	return nil
}

func (m *member) askForView(ctx context.Context, record *catalog.Relation, request peerRequest) *viewAnswers {
	a := &viewAnswers{last: make([]viewPart, record.Job.Spread.Writers)}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	for shard := range a.last {
		parts := make(chan viewPart)
		a.parts = append(a.parts, parts)
		a.asks.Go(func() {
			request := request
			request.Shards = []int{shard}
			if err := m.askOwners(a.ctx, record, request, func(part *viewPart) error { return sendPart(a.ctx, parts, *part) }); err != nil {
				a.cancel(err)
			} else {
				close(parts)
			}
		})
	}
	return a
}

func (a *viewAnswers) close() {
	a.cancel(nil)
	a.asks.Wait()
}

// read visits a shard's parts up to one that isLast accepts, or the end.
func (a *viewAnswers) read(shard int, isLast func(viewPart) bool, visit func(viewPart) error) error {
	for {
		select {
		case part, ok := <-a.parts[shard]:
			if !ok {
				return nil
			} else if part.Rows != nil {
				if err := visit(viewPart{Rows: part.Rows, Weights: part.Weights}); err != nil {
					return err
				}
			}
			if isLast(part) {
				part.Rows, part.Weights = nil, nil
				a.last[shard] = part
				return nil
			}
		case <-a.ctx.Done():
			return context.Cause(a.ctx)
		}
	}
}

func (a *viewAnswers) readEach(isLast func(viewPart) bool, visit func(viewPart) error) (err error) {
	for shard := 0; shard < len(a.parts) && err == nil; shard++ {
		err = a.read(shard, isLast, visit)
	}
	return err
}

func (a *viewAnswers) rounds() (least, most int64) {
	byRound := func(a, b viewPart) int { return cmp.Compare(a.Round, b.Round) }
	return slices.MinFunc(a.last, byRound).Round, slices.MaxFunc(a.last, byRound).Round
}

// gatherView visits the rows that a view has as of one round. If follows is set, it goes on with what each later one changes, in one part.
func (m *member) gatherView(ctx context.Context, record *catalog.Relation, follows bool, visit func(viewPart) error) error {
	a, err := m.askAsOfOneRound(ctx, record, follows)
	if err != nil {
		return err
	}
	defer a.close()
	if err := a.readEach(func(part viewPart) bool { return part.IsCurrent }, visit); err != nil || !follows {
		return err
	}
	return a.follow(visit)
}

// askAsOfOneRound returns answers whose rows are yet to be read. The caller closes them.
func (m *member) askAsOfOneRound(ctx context.Context, record *catalog.Relation, follows bool) (*viewAnswers, error) {
	request := peerRequest{Job: record.JobID(), Rows: true, Follow: follows, Round: -1}
	for isFirst, lead := true, int64(0); ; isFirst = false {
		a := m.askForView(ctx, record, request)
		err := a.readEach(func(viewPart) bool { return true }, nil)
		least, most := a.rounds()
		if err == nil && least == most {
			return a, nil
		} else if a.close(); err != nil {
			return nil, err
		}
		// They were caught within a round.
		switch request.Begun = most; {
		case isFirst && !follows:
			request.Round = least // which those ahead have kept
		case slices.ContainsFunc(a.last, func(first viewPart) bool { return first.IsResting }):
			request.Round = most
			if err := wait.Sleep(ctx, ownerPoll); err != nil {
				return nil, err
			}
		default:
			// A busy view passes a round before the request for it arrives, so each try names a later one.
			request.Round, lead = most+lead, lead+1
		}
	}
}

func (a *viewAnswers) follow(visit func(viewPart) error) error {
	for changes := (viewPart{}); ; {
		changes.IsCurrent, changes.HasWatermark, changes.Watermark = true, true, dataflow.EndOfTime
		for _, last := range a.last {
			changes.HasWatermark, changes.Watermark = changes.HasWatermark && last.HasWatermark, min(changes.Watermark, last.Watermark)
		}
		if err := visit(changes); err != nil {
			return err
		}
		var err error
		if changes, err = a.nextRound(); err != nil {
			return err
		}
	}
}

// nextRound returns the changes up to the next round that all shards tell of. The rows that go come first.
func (a *viewAnswers) nextRound() (viewPart, error) {
	var gone, added viewPart
	add := func(part viewPart) error {
		for i, row := range part.Rows {
			to := &added
			if part.Weights.At(i) < 0 {
				to = &gone
			}
			to.Rows, to.Weights = append(to.Rows, row), append(to.Weights, part.Weights.At(i))
		}
		return nil
	}
	least, most := a.rounds()
	for target := max(most, least+1); least < target; least, target = a.rounds() {
		for shard, last := range a.last {
			if last.Round >= target {
				continue
			}
			if err := a.read(shard, func(part viewPart) bool { return part.IsCurrent && part.Round >= target }, add); err != nil {
				return viewPart{}, err
			}
		}
	}
	return viewPart{Rows: append(gone.Rows, added.Rows...), Weights: append(gone.Weights, added.Weights...)}, nil
}
