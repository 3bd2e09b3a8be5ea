package operator

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// feed pushes each row of b when its key is in memory. The rows of one key keep their order.
func (p *pager) feed(input int, b vector.Batch) error {
	needs := p.inner.needs(input)
	return p.inTurns(b.Len, len(needs), func(i int, rows []int32) (*state.Fetch, error) {
		return needs[i].shelf.Fetch(needs[i].keys(b.Keep(rows)))
	}, func(rows []int32) error {
		if p.pressed > 0 && !p.draining {
			return p.setAside(input, b.Keep(rows))
		}
		return p.inner.Push(input, b.Keep(rows))
	})
}

// fetcher reads the units of some items from one of several shelves.
type fetcher func(shelf int, items []int32) (*state.Fetch, error)

// admit loads as many of items as there is room for, each from all of the shelves or from none, and marks them as done.
func admit(items []int32, shelves int, fetch fetcher, done []bool) (admitted []int32, err error) {
	asked, fetches := make([][]int32, shelves), make([]*state.Fetch, shelves)
	for shelf := range shelves {
		if fetches[shelf], err = fetch(shelf, items); err != nil {
			return nil, err
		}
		asked[shelf], items = items, make([]int32, 0, len(items))
		for i, item := range asked[shelf] {
			if fetches[shelf].Has(i) {
				items = append(items, item)
			}
		}
	}
	for _, item := range items {
		done[item] = true
	}
	for shelf, fetched := range fetches {
		fetched.Admit(func(i int) bool { return done[asked[shelf][i]] })
	}
	return items, nil
}

// inTurns has n items handled, as many at a time as can be loaded.
func (p *pager) inTurns(n, shelves int, fetch fetcher, handle func(items []int32) error) error {
	done := make([]bool, n)
	for left := vector.Range(0, n); len(left) > 0; left = slices.DeleteFunc(left, func(item int32) bool { return done[item] }) {
		items, err := admit(left, shelves, fetch, done)
		if err != nil {
			return err
		}
		if p.floor == 0 {
			p.floor = p.size() * 5 / 4
		}
		if err := handle(items); err != nil {
			return err
		}
		if err := cmp.Or(p.relieve(), p.task.Eval.Env.Context.Err()); err != nil {
			return err
		}
	}
	return nil
}

// catchUp gives the operator the backlog and the watermarks that were kept, and the keys that are then due.
// The last input goes first, since a lookup or an as-of join needs its right side whole.
func (p *pager) catchUp() error {
	for input := len(p.backlog) - 1; input >= 0 && p.gate.cold; input-- {
		if err := p.drain(input); err != nil {
			return err
		}
		p.given[input] = p.received[input]
		if err := p.inner.Advance(input, p.given[input]); err != nil {
			return err
		}
	}
	for _, s := range p.shelves {
		if s.until == nil {
			continue
		}
		if err := s.Due(s.until(), func(units []state.Unit, _ int64) error { return p.wake(units, p.settle) }); err != nil {
			return err
		}
	}
	return nil
}

// drain feeds the operator the backlog of an input.
func (p *pager) drain(input int) error {
	backlog, feed := &p.backlog[input], func(b vector.Batch) error { return p.feed(input, b) }
	if p.task.Eval.Live || len(p.backlog) > 1 {
		return backlog.replay(backlog.tapes, p.task.BatchRows, feed)
	}
	// The input of a plain SELECT has ended. So the keys of a tape are complete after it, and need never be saved.
	for tape := range slices.Chunk(backlog.tapes, 1) {
		if err := backlog.replay(tape, p.task.BatchRows, feed); err != nil {
			return err
		}
		if err := p.inner.Advance(input, p.received[input]); err != nil {
			return err
		}
	}
	return nil
}

// wake loads units from every shelf, and calls settle whenever some are there.
func (p *pager) wake(units []state.Unit, settle func() error) error {
	var keys codec.Encoded
	return p.inTurns(len(units), len(p.shelves), func(shelf int, items []int32) (*state.Fetch, error) {
		keys.Reset()
		for _, i := range items {
			keys.Add(units[i].Key)
		}
		return p.shelves[shelf].Fetch(&keys)
	}, func([]int32) error { return settle() })
}

// releaseHolds lowers the watermark that the keys in memory allow to what those on the shelf do.
func (p *pager) releaseHolds(watermark int64) (int64, error) {
	h, ok := p.inner.(holder)
	if !ok {
		return watermark, nil
	}
	settle := func() error {
		err := p.settle()
		watermark = min(watermark, p.gate.offered)
		return err
	}
	for more := true; more; {
		first, last, found, err := h.holds().Upcoming(holdsAtOnce)
		if err != nil {
			return 0, err
		}
		if more = found && first <= watermark; !more {
			last = watermark // what is left up to there is stale
		}
		if err := h.holds().Due(min(last, watermark), func(units []state.Unit, _ int64) error { return p.wake(units, settle) }); err != nil {
			return 0, err
		}
	}
	return watermark, nil
}
