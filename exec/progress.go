package exec

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Progress is how far a statement has come.
type Progress struct {
	// Rows counts the rows that it has read from its inputs.
	Rows int64
	// Watermark is the lowest of those of its inputs, or zero if none has one.
	Watermark time.Time
}

// Progress returns that of the statement that began last. Any goroutine may call it, also while Execute runs.
func (s *Session) Progress() Progress { return s.latest.Load().read() }

// Progress returns how far the query has come. Any goroutine may call it.
func (r *Result) Progress() Progress {
	if r.stream == nil {
		return Progress{}
	}
	return r.stream.statement.progress.read()
}

// progress collects a statement's Progress from its tasks. Its methods take nil for a statement that nobody watches.
type progress struct {
	rows atomic.Int64
	// run has the meters of its latest dataflow.
	run atomic.Pointer[meter.Run]

	mu         sync.Mutex
	watermarks []*atomic.Int64
}

// addInput returns where an input is to keep its watermark.
func (p *progress) addInput() *atomic.Int64 {
	watermark := &atomic.Int64{}
	watermark.Store(dataflow.StartOfTime)
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.watermarks = append(p.watermarks, watermark)
	}
	return watermark
}

// counting returns out, with what is pushed to it counted as read.
func (p *progress) counting(out dataflow.Sink) dataflow.Sink {
	if p == nil {
		return out
	}
	return rowCounter{out, &p.rows}
}

type rowCounter struct {
	dataflow.Sink
	rows *atomic.Int64
}

func (c rowCounter) Push(b vector.Batch) error {
	c.rows.Add(int64(b.Len))
	return c.Sink.Push(b)
}

func (p *progress) read() Progress {
	if p == nil {
		return Progress{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	lowest := dataflow.EndOfTime
	for _, watermark := range p.watermarks {
		if at := watermark.Load(); at != dataflow.StartOfTime {
			lowest = min(lowest, at)
		}
	}
	reached := Progress{Rows: p.rows.Load()}
	if lowest != dataflow.EndOfTime {
		reached.Watermark = time.UnixMicro(lowest).UTC()
	}
	return reached
}
