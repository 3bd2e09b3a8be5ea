package exec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/exec/source"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/rejected"
	"github.com/millrace-sql/millrace/udf"
)

const (
	// A live query or a job tells of its rejected rows this long after the first, and then at most this often.
	firstNoticeDelay = 500 * time.Millisecond
	noticeInterval   = 10 * time.Second
)

// rejectedRows is what the engine has of sys.rejected_rows in memory.
type rejectedRows struct {
	mu sync.Mutex
	// recent has those of all statements that are not jobs.
	recent rejected.Recent[rejectedRow]
	// runs has the log of each job that is running, by the job's ID.
	runs sync.Map
}

type rejectedRow struct {
	rejected.Row
	queryID   int64
	queryName string
}

// eachRejectedLog visits the logs of every job.
func (e *Engine) eachRejectedLog(visit func(queryID int64, name string, log *rejected.Log) error) error {
	ids := map[string]int64{}
	for _, s := range e.runningStatements() {
		if s.job != nil {
			ids[s.name] = s.id
		}
	}
	for _, record := range e.catalog.Snapshot().Relations() {
		if record.Job == nil {
			continue
		}
		for _, id := range e.rejectedLogsOf(record) {
			var err error
			log, isRunning := e.rejected.runs.Load(id)
			if !isRunning {
				if log, err = rejected.Open(e.store, id); err != nil {
					return err
				}
			}
			if err := visit(ids[record.Name], record.Name, log.(*rejected.Log)); err != nil {
				return err
			}
		}
	}
	return nil
}

// rejectedLogsOf returns the IDs of a job's logs, of which a server of a cluster has one for each shard that it has restored.
func (e *Engine) rejectedLogsOf(record *catalog.Relation) (ids []uint64) {
	if e.cluster == nil {
		return []uint64{record.JobID()}
	}
	if j := e.cluster.job(record.JobID()); j != nil {
		for _, s := range j.ownShards() {
			if s.status().record != nil {
				ids = append(ids, s.copy.ID)
			}
		}
	}
	return ids
}

func (e *Engine) listRejected() ([]rejectedRow, error) {
	e.rejected.mu.Lock()
	all := e.rejected.recent.Rows()
	e.rejected.mu.Unlock()
	err := e.eachRejectedLog(func(queryID int64, name string, log *rejected.Log) error {
		rows, err := log.Rows()
		for _, row := range rows {
			all = append(all, rejectedRow{row, queryID, name})
		}
		return err
	})
	slices.SortStableFunc(all, func(a, b rejectedRow) int { return a.At.Compare(b.At) })
	return all, err
}

func (e *Engine) rejectedTable() listed {
	return listing(e.listRejected,
		bigint("query_id", func(r rejectedRow) int64 { return r.queryID }),
		text("query_name", func(r rejectedRow) string { return r.queryName }),
		text("reason", func(r rejectedRow) string { return r.Reason }),
		text("origin", func(r rejectedRow) string { return r.Origin }),
		text("message", func(r rejectedRow) string { return r.Message }),
		text("data", func(r rejectedRow) string { return r.Data }),
		moment("rejected_at", func(r rejectedRow) time.Time { return r.At }),
	)
}

func (e *Engine) rejectedCountsTable() listed {
	type count struct {
		queryID, rows int64
		name, reason  string
	}
	list := func() (all []count, err error) {
		err = e.eachRejectedLog(func(queryID int64, name string, log *rejected.Log) error {
			counts := log.Counts()
			for _, reason := range slices.Sorted(maps.Keys(counts)) {
				all = append(all, count{queryID, counts[reason], name, reason})
			}
			return nil
		})
		return all, err
	}
	return listing(list,
		bigint("query_id", func(c count) int64 { return c.queryID }),
		text("query_name", func(c count) string { return c.name }),
		text("reason", func(c count) string { return c.reason }),
		bigint("count", func(c count) int64 { return c.rows }),
	)
}

// rejections counts the rows that one query sets aside, and tells its user.
type rejections struct {
	statement *statement
	// due wakes the query's reader, on whose goroutine notices are given.
	due chan struct{}
	// log is set for a run of a job.
	log *rejected.Log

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

// keep makes these the rejections of a run of a job, until end is called. What has not been saved by then is forgotten.
func (r *rejections) keep(jobID uint64) (end func(), err error) {
	engine := r.statement.session.engine
	if r.log, err = rejected.Open(engine.store, jobID); err != nil {
		return nil, err
	}
	engine.rejected.runs.Store(jobID, r.log)
	return func() { engine.rejected.runs.CompareAndDelete(jobID, r.log) }, nil
}

// save adds the rows that came before the run's nth checkpoint to its batch.
func (r *rejections) save(n uint64, batch kv.Batch) (committed func()) { return r.log.Save(n, batch) }

func (r *rejections) add(row source.Rejection) { r.addAt(0, row) }

// addAt adds a row that comes after the given number of the run's checkpoints.
func (r *rejections) addAt(passed uint64, row source.Rejection) {
	// The row is about to become a TEXT value, whatever was wrong with it.
	row.Data = strings.ReplaceAll(strings.ToValidUTF8(row.Data, "\ufffd"), "\x00", "\ufffd")
	kept := rejected.Row{Reason: string(row.Reason), Origin: row.Origin, Message: row.Message, Data: row.Data, At: time.Now()}
	if s := r.statement; r.log != nil {
		r.log.Add(passed, kept)
	} else {
		shared := &s.session.engine.rejected
		shared.mu.Lock()
		shared.recent.Add(rejectedRow{kept, s.id, s.name})
		shared.mu.Unlock()
	}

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

// onCall returns reject for the calls of functions.
func onCall(reject func(source.Rejection)) func(udf.Rejection) {
	return func(call udf.Rejection) {
		reject(source.Rejection{Reason: source.Function, Origin: call.Function, Message: call.Message, Data: call.Arguments, Blame: call.Blame})
	}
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
		r.tell(t.count, t.first)
	}
}

func (r *rejections) tell(count int64, first source.Rejection) {
	s, summary := r.statement, fmt.Sprintf("%d %s; see sys.rejected_rows", count, rejectionNouns[first.Reason])
	if s.job == nil {
		s.notice("%s.%s", summary, s.firstRejection(first))
		return
	}
	logging.WithBlame(s.connectorLog(), first.Blame).Warn(summary, "reason", string(first.Reason), "count", count, "origin", first.Origin, "error", first.Message)
}
