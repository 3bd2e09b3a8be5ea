package exec

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// resultBatches is how far a query may run ahead of its reader.
const resultBatches = 4

// Result is the outcome of a statement, and its rows as they come. One goroutine reads it.
type Result struct {
	// Columns is nil for a statement that has no rows.
	Columns []types.Field
	// Tag names the statement, as in "CREATE FUNCTION".
	Tag string
	// Affected counts the rows that a write has stored or removed.
	Affected int64
	// Live says that the rows may never end.
	Live bool

	// A result has either its rows at hand, or a stream.
	rows   []vector.Batch
	stream *stream
}

// stream is a running query.
type stream struct {
	statement  *statement
	rejections *rejections
	// rejectionsDue is nil unless the query is live. One that ends tells of its rejected rows once, at its end.
	rejectionsDue <-chan struct{}
	batches       chan vector.Batch
	err           error // set before batches is closed
	closing       sync.Once
}

func rowsResult(tag string, columns []types.Field, rows [][]types.Datum) *Result {
	return &Result{Tag: tag, Columns: columns, rows: []vector.Batch{vector.FromRows(types.OfFields(columns), rows)}}
}

// Next returns the next batch, which is not empty, or io.EOF after the last. Once it has failed, the result is closed.
func (r *Result) Next() (b vector.Batch, err error) {
	if r.stream != nil {
		return r.stream.next()
	}
	for len(r.rows) > 0 {
		if b, r.rows = r.rows[0], r.rows[1:]; b.Len > 0 {
			return b, nil
		}
	}
	return vector.Batch{}, io.EOF
}

// Ready reports whether Next is known not to block.
func (r *Result) Ready() bool { return r.stream == nil || len(r.stream.batches) > 0 }

// Close stops the query. When it returns, the query holds nothing. It may be called again.
func (r *Result) Close() {
	if r.stream != nil {
		r.stream.close()
	}
}

// run waits for the graph, and then for the reader: a query holds its pins for as long as its rows are open.
func (s *stream) run(wait func() error) {
	s.err = wait()
	close(s.batches)
	<-s.statement.ctx.Done()
	if cause := context.Cause(s.statement.ctx); !errors.Is(cause, errFinished) {
		s.statement.span.Fail(cause)
	}
	s.statement.session.engine.end(s.statement)
}

// errFinished is why a statement whose rows have all been read is cancelled.
var errFinished = errors.New("the statement has finished")

func (s *stream) next() (vector.Batch, error) {
	st := s.statement
	for st.ctx.Err() == nil {
		select {
		case b, ok := <-s.batches:
			if ok {
				st.raised.deliver(st.session.notify)
				return b, nil
			}
			if s.err == nil {
				st.cancel(errFinished)
			} else {
				st.cancel(st.failure(s.err))
			}
		case <-s.rejectionsDue:
			s.rejections.report()
		case <-st.raised.due:
			st.raised.deliver(st.session.notify)
		case <-st.ctx.Done():
		}
	}
	s.close()
	if errors.Is(context.Cause(st.ctx), errFinished) {
		return vector.Batch{}, io.EOF
	}
	st.tx.abort()
	return vector.Batch{}, st.failure(nil)
}

func (s *stream) close() {
	s.closing.Do(func() {
		s.statement.stop(context.Canceled)
		s.statement.raised.deliver(s.statement.session.notify)
		s.rejections.report()
	})
}

// consumer is the dataflow.Sink at the end of a query that only has rows to give.
type consumer func(vector.Batch) error

func (c consumer) Push(b vector.Batch) error    { return c(b) }
func (consumer) Advance(int64) error            { return nil }
func (consumer) Barrier(dataflow.Barrier) error { return nil }
