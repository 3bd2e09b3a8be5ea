package file

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-sql/millrace/storage/connector"
)

const defaultListingInterval = time.Second

// poller follows objects. Those never grow or move, so it lists them now and then, and
// reads the ones that are new or have been replaced, in name order.
type poller struct {
	snapshot
	// reached is how far each object has been read, and unfinished holds those of them that have more.
	reached    map[string]position
	unfinished map[string]bool

	hurry       chan struct{}
	nextListing time.Time
	caughtUp    bool // the last event was CaughtUp
}

func newPoller(q *query, files []entry) (connector.Reader, error) {
	reached, err := q.storedPositions()
	if err != nil {
		return nil, err
	}
	p := &poller{snapshot: snapshot{query: q}, reached: reached, unfinished: q.unfinishedNames(), hurry: make(chan struct{}, 1)}
	p.nextListing = time.Now().Add(q.listingInterval)
	return p, p.take(files)
}

// take queues the objects of a listing that have rows which are not read yet.
func (p *poller) take(files []entry) error {
	for _, file := range files {
		at, isKnown := p.reached[file.path]
		if isKnown && at.File == file.identity() && !p.unfinished[file.path] {
			continue
		}
		if _, err := p.formatOf(file.path); err != nil {
			return err
		}
		c := newCursor(p.query, file.path, file)
		// An object that has been uploaded again with more rows at its end goes on from where it was.
		if isKnown && (at.File == c.at.File || at.File.objectSize() < c.size) {
			if err := c.resume(at); errors.Is(err, errObjectGone) {
				continue
			} else if err != nil && !errors.Is(err, errChanged) {
				return err
			}
		}
		p.unfinished[file.path] = true
		p.add(c)
	}
	return nil
}

func (p *poller) Next(ctx context.Context) (event connector.Event, err error) {
	if len(p.events)+len(p.unread) == 0 {
		if err := p.await(ctx); err != nil {
			return event, err
		}
	}
	if p.caughtUp = len(p.events)+len(p.unread) == 0; p.caughtUp {
		if event.Kind = connector.CaughtUp; time.Now().After(p.nextListing) {
			event.AsOf = p.nextListing // reading the last listing's objects has outlasted it
		}
		return event, nil
	}
	c := p.unread[0]
	switch event, err = p.snapshot.Next(ctx); {
	case errors.Is(err, errObjectGone):
		if p.request.Warn != nil {
			p.request.Warn(err.Error())
		}
		p.nextListing, event, err = time.Time{}, p.endFirst(), nil
		p.reached[c.path] = c.at
	case event.Kind == connector.PartitionEnded:
		p.reached[c.path] = c.at
		delete(p.unfinished, c.path)
	}
	return event, err
}

// await lists the objects if that is due, or falls due before it is time to report again.
func (p *poller) await(ctx context.Context) error {
	wait := pollInterval
	if p.caughtUp {
		wait = min(idleReport, time.Until(p.nextListing))
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.hurry:
	case <-time.After(wait):
		if len(p.hurry) == 0 && (!p.caughtUp || time.Now().Before(p.nextListing)) {
			return nil
		}
	}
	files, err := p.tree.list(ctx)
	if err != nil {
		return err
	}
	p.nextListing = time.Now().Add(p.listingInterval)
	return p.take(files)
}

// Hurry implements connector.Hurrier.
func (p *poller) Hurry() {
	select {
	case p.hurry <- struct{}{}:
	default:
	}
}
