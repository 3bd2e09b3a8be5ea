package source

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
)

// believedFor is how long a reader's word that it has caught up holds. It repeats that at least once a second.
const believedFor = 2 * time.Second

// Gauge tells any goroutine how a job's source stands, through all of the job's runs. A source without one has nil.
type Gauge struct {
	mu sync.Mutex
	// measurer is nil for a source that cannot tell what is unread.
	measurer   connector.Measurer
	job        *connector.Job
	partitions map[string]progress
	watermark  int64
	// isOutside says that the input is no table or view, and isOpen that a run is reading it.
	isOutside, isOpen, ended bool
	// All the input that existed at caughtUp has been read. reported is the latest such time that the reader has given.
	reported, caughtUp time.Time
}

// NewGauge returns the gauge of a source that has yet to be opened.
func NewGauge() *Gauge { return &Gauge{watermark: dataflow.StartOfTime, caughtUp: time.Now()} }

// Reading is what a Gauge knows without a look at the input.
type Reading struct {
	// Watermark is zero if the source has none, or has ended.
	Watermark time.Time
	// Unit is empty unless Measure applies.
	Unit connector.Unit
	// BehindSince is the latest time whose input is known to have been read. It is zero if that is now.
	BehindSince time.Time
}

// Read never waits for the source.
func (g *Gauge) Read() Reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	var r Reading
	if g.watermark != dataflow.StartOfTime && !g.ended {
		r.Watermark = time.UnixMicro(g.watermark)
	}
	if g.measurer != nil {
		r.Unit = g.measurer.LagUnit()
	}
	if g.isOutside && !g.ended && (!g.isOpen || time.Since(g.reported) > believedFor) {
		r.BehindSince = g.caughtUp
	}
	return r
}

// Measure looks at the input, which may take long, and returns how much of it is unread.
func (g *Gauge) Measure(ctx context.Context) (unread int64, err error) {
	defer sqlerr.Recover(&err)
	began := time.Now()
	g.mu.Lock()
	measurer, partitions := g.measurer, maps.Clone(g.partitions)
	request := connector.Request{Job: g.job}
	g.mu.Unlock()
	if measurer == nil {
		return 0, errors.ErrUnsupported
	}
	resumeAt(&request, partitions)
	if unread, err = measurer.Unread(ctx, request); err == nil && unread == 0 {
		g.update(func() { g.readThrough(began) })
	}
	return unread, err
}

func (g *Gauge) update(change func()) {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		change()
	}
}

func (g *Gauge) readThrough(at time.Time) {
	if at.After(g.caughtUp) {
		g.caughtUp = at
	}
}

// Restore sets the gauge of a scan that is not being read to the checkpoint in settings. It leaves the input alone.
func Restore(n *plan.Scan, settings Settings) error {
	s, request, err := restoreScan(n, settings)
	if err == nil {
		settings.Gauge.restored(s, request.Job)
	}
	return err
}

// restored starts the gauge at the checkpoint that s resumes from.
func (g *Gauge) restored(s *scan, job *connector.Job) {
	g.update(func() {
		if g.measurer, _ = s.reader.(connector.Measurer); g.measurer == nil {
			g.measurer, _ = s.node.Source.(connector.Measurer)
		}
		g.job, g.partitions, g.watermark = job, maps.Clone(s.restored), s.watermark
		g.isOutside, g.isOpen, g.ended, g.reported = !s.isPaced(), s.reader != nil, s.watermark == dataflow.EndOfTime, time.Time{}
	})
}

// openedSeries starts the gauge of rows that the query makes up.
func (g *Gauge) openedSeries(ended bool) {
	g.update(func() { g.isOutside, g.isOpen, g.ended, g.reported = true, true, ended, time.Time{} })
}

// report notes the reader's word that it has given all the input which existed at a time, unless that is zero.
func (g *Gauge) report(asOf time.Time) {
	if !asOf.IsZero() {
		g.update(func() {
			g.reported = asOf
			g.readThrough(asOf)
		})
	}
}

// finished takes in where s stands after p.
func (g *Gauge) finished(s *scan, p *piece) {
	if p.Kind == connector.CaughtUp && p.AsOf.IsZero() {
		g.report(p.read)
	} else {
		g.report(p.AsOf)
	}
	g.update(func() {
		g.watermark = s.watermark
		g.ended = g.ended || s.watermark == dataflow.EndOfTime
		if at := s.partitions[p.Partition]; at != nil && g.measurer != nil {
			g.partitions[p.Partition] = *at
		}
	})
}

func (g *Gauge) stopped(ended bool) { g.update(func() { g.isOpen, g.ended = false, g.ended || ended }) }
