package exec

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/udf"
)

const (
	// The engine keeps the latest rejected rows, up to this many and this size.
	maxRejectedRows  = 100_000
	maxRejectedBytes = 32 << 20
	// A live query or a job tells of its rejected rows this long after the first, and then at most this often.
	firstNoticeDelay = 500 * time.Millisecond
	noticeInterval   = 10 * time.Second
)

// rejectedRows is the content of sys.rejected_rows.
type rejectedRows struct {
	mu    sync.Mutex
	rows  []rejectedRow
	bytes int
}

type rejectedRow struct {
	source.Rejection
	queryID   int64
	queryName string
	at        time.Time
}

func (r rejectedRow) size() int { return len(r.Origin) + len(r.Message) + len(r.Data) }

func (r *rejectedRows) add(row rejectedRow) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rows, r.bytes = append(r.rows, row), r.bytes+row.size()
	for len(r.rows) > maxRejectedRows || r.bytes > maxRejectedBytes && len(r.rows) > 1 {
		r.bytes -= r.rows[0].size()
		r.rows[0] = rejectedRow{}
		r.rows = r.rows[1:]
	}
}

func (r *rejectedRows) list() []rejectedRow {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.rows)
}

// rejections counts the rows that one query sets aside, and tells its user.
type rejections struct {
	statement *statement
	// due wakes the query's reader, on whose goroutine notices are given.
	due chan struct{}

	mu      sync.Mutex
	tallies map[source.Reason]*tally
	timer   *time.Timer // set while a notice is waiting
	delay   time.Duration
}

type tally struct {
	count, reported int64
	first           source.Rejection
}

var rejectionNouns = map[source.Reason]string{
	source.Late:      "late row(s) dropped",
	source.Malformed: "unreadable row(s) skipped",
	source.Function:  "failed call(s) gave NULL",
}

func newRejections(s *statement) *rejections {
	return &rejections{statement: s, due: make(chan struct{}, 1), delay: firstNoticeDelay, tallies: map[source.Reason]*tally{}}
}

func (r *rejections) add(row source.Rejection) {
	// The row is about to become a TEXT value, whatever was wrong with it.
	row.Data = strings.ReplaceAll(strings.ToValidUTF8(row.Data, "\ufffd"), "\x00", "\ufffd")
	s := r.statement
	s.session.engine.rejected.add(rejectedRow{Rejection: row, queryID: s.id, queryName: s.name, at: time.Now()})

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tallies[row.Reason] == nil {
		r.tallies[row.Reason] = &tally{first: row}
	}
	r.tallies[row.Reason].count++
	if r.timer == nil {
		r.timer, r.delay = time.AfterFunc(r.delay, func() { r.due <- struct{}{} }), noticeInterval
	}
}

func (r *rejections) addCall(call udf.Rejection) {
	r.add(source.Rejection{Reason: source.Function, Origin: call.Function, Message: call.Message, Data: call.Arguments})
}

// report gives a notice for each count that has risen.
func (r *rejections) report() {
	r.mu.Lock()
	var due []tally
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
		for _, reason := range slices.Sorted(maps.Keys(r.tallies)) {
			if t := r.tallies[reason]; t.count > t.reported {
				due, t.reported = append(due, *t), t.count
			}
		}
	}
	r.mu.Unlock()
	for _, t := range due {
		r.statement.notice("%d %s; see sys.rejected_rows. The first: %s: %s", t.count, rejectionNouns[t.first.Reason], t.first.Origin, t.first.Message)
	}
}
