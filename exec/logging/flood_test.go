package logging

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type line struct {
	Msg, Last, Query, Client string
	Count                    int
}

// capture returns a limited log, and what closes it and returns its lines.
func capture(t *testing.T) (*slog.Logger, *Limiter, func() []line) {
	var written bytes.Buffer
	log, limiter := Limit(slog.New(slog.NewJSONHandler(&written, nil)))
	return log, limiter, func() (lines []line) {
		limiter.Close()
		for decoder := json.NewDecoder(&written); decoder.More(); {
			lines = append(lines, line{})
			if err := decoder.Decode(&lines[len(lines)-1]); err != nil {
				t.Fatal(err)
			}
		}
		return lines
	}
}

func accountedFor(lines []line) (n int) {
	for _, l := range lines {
		n += max(l.Count, 1)
	}
	return n
}

func TestAnErrorThatGoesOnIsOneLineAPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, _, end := capture(t)
		flood := func(n int) {
			for i := range n {
				log.Warn("refused", "client", fmt.Sprint(i))
			}
			time.Sleep(period + time.Millisecond)
		}
		flood(1000)
		flood(3)
		flood(0)
		flood(1)
		want := []line{
			{Msg: Summary, Last: "refused", Client: "999", Count: 1000 - troubleLines},
			{Msg: Summary, Last: "refused", Client: "2", Count: 3},
			{Msg: "refused", Client: "0"},
		}
		if got := end()[troubleLines:]; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestAFloodHidesNothingElse(t *testing.T) {
	log, _, end := capture(t)
	for range 100 {
		log.With(Query, "a").Warn("retried")
		log.Info("paused")
	}
	log.Warn("retried", Query, "b")
	log.Warn("failed", Query, "a")
	lines := end()
	if len(lines) != troubleLines+100+3 || !slices.Contains(lines, line{Msg: "retried", Query: "b"}) || !slices.Contains(lines, line{Msg: "failed", Query: "a"}) {
		t.Errorf("got %v", lines)
	}
}

func TestPrintsHaveRoomInEachPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, _, end := capture(t)
		for range 2 {
			var tasks sync.WaitGroup
			for range 4 {
				tasks.Go(func() {
					for i := range 500 {
						log.With(Function, "f").Info(fmt.Sprint(i))
					}
				})
			}
			tasks.Wait()
			time.Sleep(period + time.Millisecond)
		}
		if lines := end(); len(lines) != 2*(printedLines+1) || accountedFor(lines) != 4000 {
			t.Errorf("%d lines stand for %d", len(lines), accountedFor(lines))
		}
	})
}

func TestEndlessKindsAreCountedInBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, limiter, end := capture(t)
		for i := range 5 * maxKinds {
			log.Warn(fmt.Sprint("file ", i))
		}
		log.Error("something else")
		kinds, lines := len(limiter.kinds), end()
		if kinds != maxKinds+2 || accountedFor(lines) != 5*maxKinds+1 || !slices.Contains(lines, line{Msg: "something else"}) {
			t.Errorf("%d kinds, and %d lines that stand for %d", kinds, len(lines), accountedFor(lines))
		}
	})
}
