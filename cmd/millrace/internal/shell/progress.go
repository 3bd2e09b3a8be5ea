package shell

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/exec"
)

const (
	// progressDelay is how long a statement runs before its progress is shown.
	progressDelay = time.Second
	frameInterval = 100 * time.Millisecond
	// rateSpan is how far back a rate looks.
	rateSpan = 2 * time.Second
)

// measured is a Session that can tell, from any goroutine, how far its latest statement has got.
type measured interface{ Progress() exec.Progress }

// receiving is a Session that can tell, from any goroutine, only how many rows of its latest statement have arrived.
type receiving interface{ Received() int64 }

// repeat calls draw after delay, and then for every frame, until stop is called. That also clears the overlay.
func (s *Shell) repeat(delay time.Duration, draw func()) (stop func()) {
	s.Screen.Clear()
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for ; ; delay = frameInterval {
			select {
			case <-time.After(delay):
				draw()
			case <-done:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
		s.Screen.Clear()
	})
}

// showProgress keeps a line about the statement that is about to run on standard error, until stop is called.
func (s *Shell) showProgress() (stop func()) {
	if s.Quiet || !s.Screen.CanShowProgress() {
		return func() {}
	}
	started := time.Now()
	rows := newMeter(started)
	return s.repeat(progressDelay, func() {
		now := time.Now()
		parts := []string{fmt.Sprintf("Running for %s", now.Sub(started).Truncate(time.Second))}
		count, how := int64(0), ""
		switch session := s.session.(type) {
		case measured:
			count, how = session.Progress().Rows, " read"
		case receiving:
			count, how = session.Received(), " received"
		}
		if count > 0 {
			parts = append(parts, countRows(count)+how, rows.rate(now, count))
		}
		s.Screen.ShowProgress(strings.Join(parts, ", "))
	})
}

func countRows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return humanize.Comma(n) + " rows"
}

// meter turns a growing count into its recent rate.
type meter struct{ samples []sample }

type sample struct {
	at    time.Time
	count int64
}

func newMeter(started time.Time) *meter { return &meter{[]sample{{at: started}}} }

func (m *meter) rate(now time.Time, count int64) string {
	m.samples = append(m.samples, sample{now, count})
	for now.Sub(m.samples[1].at) >= rateSpan {
		m.samples = m.samples[1:]
	}
	first := m.samples[0]
	perSecond := float64(count-first.count) / max(now.Sub(first.at), frameInterval).Seconds()
	return humanize.Comma(int64(math.Round(perSecond))) + " rows/s"
}
