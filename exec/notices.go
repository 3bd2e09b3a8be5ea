package exec

import (
	"fmt"
	"sync"

	"github.com/millrace-sql/millrace/udf/guest"
)

// A statement keeps this many notices of its functions, and this many bytes of them, until its user takes them.
const (
	maxWaitingNotices     = 100_000
	maxWaitingNoticeBytes = 16 << 20
)

// raisedNotices carries what functions raise from a statement's tasks to the goroutine that may tell its user.
type raisedNotices struct {
	// due wakes the reader of a query.
	due chan struct{}

	mu             sync.Mutex
	waiting        []Notice
	bytes, dropped int
}

func newRaisedNotices() *raisedNotices { return &raisedNotices{due: make(chan struct{}, 1)} }

func (r *raisedNotices) add(notice guest.Notice) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == maxWaitingNotices || r.bytes > maxWaitingNoticeBytes {
		r.dropped++
		return
	}
	r.waiting, r.bytes = append(r.waiting, Notice(notice)), r.bytes+len(notice.Message)
	select {
	case r.due <- struct{}{}:
	default:
	}
}

// raiseWarning is warn for any goroutine.
func (s *statement) raiseWarning(message string) {
	s.raised.add(guest.Notice{Severity: "WARNING", Message: message})
}

func (r *raisedNotices) deliver(notify func(Notice)) {
	r.mu.Lock()
	waiting, dropped := r.waiting, r.dropped
	r.waiting, r.bytes, r.dropped = nil, 0, 0
	r.mu.Unlock()
	for _, notice := range waiting {
		notify(notice)
	}
	if dropped > 0 {
		notify(Notice{Severity: "WARNING", Message: fmt.Sprintf("%d notice(s) dropped, because functions raised them faster than they were read", dropped)})
	}
}
