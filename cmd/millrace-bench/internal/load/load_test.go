package load

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

// A program that stalls takes no lines meanwhile, and those must count as late too.
func TestStallDelaysEveryLineThatWasDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, in := io.Pipe()
		out, stdout := io.Pipe()
		defer in.Close()
		go func() {
			_, _ = io.CopyN(stdout, stdin, 2+900*2)
			time.Sleep(100 * time.Millisecond)
			_, _ = io.Copy(stdout, stdin)
		}()
		s, err := NewStream(in, out, []byte("a\nb\nc\n"))
		if err != nil {
			t.Fatal(err)
		}
		latencies, err := s.Pace(1000, 1000)
		if err != nil {
			t.Fatal(err)
		}
		if median, p95 := latencies.Quantile(0.5), latencies.Quantile(0.95); median > time.Millisecond || p95 < 45*time.Millisecond || p95 > 55*time.Millisecond {
			t.Errorf("got a median of %v and a 95th percentile of %v", median, p95)
		}
	})
}
