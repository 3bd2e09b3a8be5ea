package file

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/storage/connector"
)

const (
	// objectsAhead is how many objects are open, so that the wait for one overlaps those for the next.
	objectsAhead = 16
	// turnBytes is how much of a file is read before another may have a turn, and maxTakingTurns how many may be open for that.
	turnBytes      = 2 << 20
	maxTakingTurns = 64
)

// snapshot reads the files as they were when it was opened, one after another unless they take turns.
type snapshot struct {
	*query
	unread []*cursor
	events events
	// turnStart is the offset at which the first of unread began its turn.
	turnStart int64
}

func newSnapshot(q *query, files []entry) (connector.Reader, error) {
	cursors, err := q.cursors(files)
	if err != nil {
		return nil, err
	}
	s := &snapshot{query: q}
	for _, c := range cursors {
		s.add(c)
	}
	return s, nil
}

func (s *snapshot) add(c *cursor) {
	s.unread = append(s.unread, c)
	s.events.push(c.opened(c.at.Lines))
}

func (s *snapshot) Next(ctx context.Context) (connector.Event, error) {
	switch {
	case ctx.Err() != nil:
		return connector.Event{}, ctx.Err()
	case len(s.events) > 0:
		return s.events.pop(), nil
	case len(s.unread) == 0:
		return connector.Event{}, io.EOF
	}
	s.passTurn()
	c, end := s.unread[0], finished
	if c.done {
		return s.endFirst(), nil
	} else if s.mayGrow() {
		end = maybeWriting
	}
	if s.remote != nil {
		for _, soon := range s.unread[:min(len(s.unread), objectsAhead)] {
			if !soon.done {
				_ = soon.open() // it cannot fail, and starts to fetch an object that is small
			}
		}
	}
	event, ok, err := c.next(end)
	if errors.Is(err, errMoved) {
		if file, found := (directories{}).findRenamed(c.path, c.at.File); found && c.mayBe(file) {
			c.path = file.path
			event, ok, err = c.next(end)
		}
	}
	if errors.Is(err, errChanged) {
		err = changedError(c.path)
	}
	if ok || err != nil {
		return event, err
	}
	return s.endFirst(), nil
}

// passTurn puts first the file that holds back the watermark, once the first has had its turn. Otherwise no window
// would close before the last file began. Only plain local files take turns, as the others hold much memory while they are open.
func (s *snapshot) passTurn() {
	if s.request.Reached == nil || s.remote != nil || len(s.unread) > maxTakingTurns || s.unread[0].at.Offset-s.turnStart < turnBytes {
		return
	}
	if !slices.ContainsFunc(s.unread, (*cursor).holdsMuch) {
		behind := slices.MinFunc(s.unread, func(a, b *cursor) int {
			return cmp.Compare(s.request.Reached(a.partition), s.request.Reached(b.partition))
		})
		copy(s.unread[1:], s.unread[:slices.Index(s.unread, behind)])
		s.unread[0] = behind
	}
	s.turnStart = s.unread[0].at.Offset
}

// endFirst moves on to the next file.
func (s *snapshot) endFirst() connector.Event {
	c := s.unread[0]
	c.close()
	if s.unread[0], s.unread = nil, s.unread[1:]; len(s.unread) > 0 {
		s.turnStart = s.unread[0].at.Offset
	}
	return c.ended()
}

func (s *snapshot) Close() error {
	for _, c := range s.unread {
		c.close()
	}
	return s.handles.closeAll()
}
