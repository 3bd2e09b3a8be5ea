// Package load sends lines to a program that answers each with one line, in order, and times the answers.
package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	// tick is the sender's pause between writes. The wait for the next counts towards a line's latency.
	tick = 200 * time.Microsecond
	// Latencies are rounded up to resolution, and cut off at longest.
	resolution, longest = 10 * time.Microsecond, 10 * time.Second
)

// A Stream is the two ends of a running program, and the lines to send it, over and over.
type Stream struct {
	in     io.Writer
	out    io.Reader
	text   []byte
	starts []int // of the lines in text, and then its end
	sent   int
}

// NewStream returns a stream of the lines of text, once the program has answered a first one.
func NewStream(in io.Writer, out io.Reader, text []byte) (*Stream, error) {
	s := &Stream{in: in, out: out, text: text, starts: []int{0}}
	for line := range bytes.Lines(text) {
		s.starts = append(s.starts, s.starts[len(s.starts)-1]+len(line))
	}
	return s, s.exchange(1, func() error { return s.send(1) }, func(int, int) {})
}

// Flood sends lines as fast as the program takes them, and returns how many it answered in a second.
func (s *Stream) Flood(lines int) (rate float64, _ error) {
	start := time.Now()
	err := s.exchange(lines, func() error { return s.send(lines) }, func(int, int) {})
	return float64(lines) / time.Since(start).Seconds(), err
}

// Pace sends lines at a steady rate, whether or not the program keeps up. A latency counts from when its line was due, so a stall hides none.
func (s *Stream) Pace(lines int, rate float64) (Latencies, error) {
	latencies, start := make(Latencies, longest/resolution), time.Now()
	send := func() error {
		for sent := 0; sent < lines; time.Sleep(tick) {
			due := min(lines, 1+int(time.Since(start).Seconds()*rate))
			if err := s.send(due - sent); err != nil {
				return err
			}
			sent = due
		}
		return nil
	}
	gap := float64(time.Second) / rate
	return latencies, s.exchange(lines, send, func(first, end int) {
		now := time.Since(start)
		for line := first; line < end; line++ {
			latency := now - time.Duration(float64(line)*gap)
			latencies[min(max(int(latency/resolution), 0), len(latencies)-1)]++
		}
	})
}

func (s *Stream) send(lines int) error {
	for size := len(s.starts) - 1; lines > 0; {
		first := s.sent % size
		count := min(lines, size-first)
		if _, err := s.in.Write(s.text[s.starts[first]:s.starts[first+count]]); err != nil {
			return err
		}
		s.sent, lines = s.sent+count, lines-count
	}
	return nil
}

// exchange reads the answers to what send writes meanwhile, and reports each run of them as it comes.
func (s *Stream) exchange(lines int, send func() error, answered func(first, end int)) error {
	sent := make(chan error, 1)
	go func() { sent <- send() }()
	buffer, got := make([]byte, 256<<10), 0
	for got < lines {
		n, err := s.out.Read(buffer)
		if err != nil {
			return fmt.Errorf("after %d of %d lines: %w", got, lines, err)
		}
		count := bytes.Count(buffer[:n], []byte("\n"))
		answered(got, got+count)
		got += count
	}
	if got > lines {
		return errors.New("more lines came out than went in")
	}
	return <-sent
}

// Latencies counts the lines that took each multiple of the resolution.
type Latencies []int32

// Quantile returns the latency that the given share of the lines kept to.
func (l Latencies) Quantile(share float64) time.Duration {
	total, seen := 0, 0
	for _, count := range l {
		total += int(count)
	}
	for i, count := range l {
		if seen += int(count); float64(seen) >= share*float64(total) {
			return time.Duration(i+1) * resolution
		}
	}
	return longest
}
