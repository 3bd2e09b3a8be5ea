package exec

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/exec/job"
)

const (
	sampleInterval = 2 * time.Second
	keptSamples    = int(15 * time.Minute / sampleInterval)
)

// sample is a job at one moment, and its rates since the sample before.
type sample struct {
	intake
	at                time.Time
	state             job.State
	written           int64
	readRate, outRate float64
}

// keepHistory samples the job of a statement until that ends.
func (s *statement) keepHistory(j listedJob) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
			s.takeSample(j)
		}
	}
}

func (s *statement) takeSample(j listedJob) {
	// The input of a job that rests is left alone unless someone asks.
	if state, _ := j.State(); state == job.Running {
		s.measureLag()
	}
	ctx, cancel := context.WithTimeout(s.ctx, probePatience)
	defer cancel()
	status := s.statusOf(ctx, j, nil)

	w := &s.job.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	before := sample{at: s.started}
	if len(w.history) > 0 {
		before = w.history[len(w.history)-1]
	}
	perSecond := func(rows int64) float64 { return float64(max(0, rows)) / status.at.Sub(before.at).Seconds() }
	// Readers keep the slice that they took, so no sample is overwritten.
	w.history = append(w.history[max(0, len(w.history)+1-keptSamples):], sample{
		intake: status.intake, at: status.at, state: status.state, written: status.written,
		readRate: perSecond(status.rows - before.rows), outRate: perSecond(status.written - before.written),
	})
}

func (w *jobWatch) samples() []sample {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.history
}
