package file

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/storage/connector"
)

// objectsAhead is how many objects are open, so that the wait for one overlaps those for the next.
const objectsAhead = 16

// snapshot reads the files as they were when it was opened, one after another.
type snapshot struct {
	*query
	unread []*cursor
	events events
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

// endFirst moves on to the next file.
func (s *snapshot) endFirst() connector.Event {
	c := s.unread[0]
	c.close()
	s.unread[0], s.unread = nil, s.unread[1:]
	return c.ended()
}

func (s *snapshot) Close() error {
	if len(s.unread) > 0 {
		s.unread[0].close()
	}
	return s.handles.closeAll()
}
