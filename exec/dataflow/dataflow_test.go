package dataflow

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// script is a source whose pieces the test sends. Each is a Progress, which has one row: its watermark.
type script struct {
	pieces chan Progress
	// failAt, unless it is zero, is the watermark of the piece whose worker fails.
	failAt int64
}

var errScripted = errors.New("the piece is bad")

func newScript() *script { return &script{pieces: make(chan Progress, 100)} }

func (s *script) Next(ctx context.Context) (Piece, error) {
	select {
	case piece, ok := <-s.pieces:
		if !ok {
			return nil, io.EOF
		}
		return piece, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (*script) Finish(piece Piece) (Progress, error) { return piece.(Progress), nil }
func (*script) Stop(bool)                            {}
func (*script) Hurry()                               {}
func (*script) Checkpoint(state.Writer)              {}
func (*script) Close() error                         { return nil }

func (s *script) worker(out Sink) (Worker, error) {
	return func(_ context.Context, piece Piece) error {
		row := piece.(Progress).Watermark
		if row == s.failAt {
			return errScripted
		}
		return out.Push(vector.Batch{Columns: []*vector.Vector{vector.Of(types.BigInt, []int64{row}, nil)}, Len: 1})
	}, nil
}

// send adds a piece for each watermark from first to last, and waits until the graph can do no more.
// The source must have one worker: a second would wait on a mutex, which synctest does not count as blocked.
func (s *script) send(first, last int64) {
	for watermark := first; watermark <= last; watermark++ {
		s.pieces <- Progress{Watermark: watermark}
	}
	synctest.Wait()
}

// recorder is the last operator of a graph.
type recorder struct {
	rows     [2][]int64 // by input
	barriers []Barrier
	graph    *Graph
}

func (r *recorder) Push(input int, b vector.Batch) error {
	r.rows[input] = append(r.rows[input], vector.Values[int64](b.Columns[0])...)
	return nil
}

func (*recorder) Advance(int, int64) error { return nil }

func (r *recorder) Barrier(b Barrier) error {
	r.barriers = append(r.barriers, b)
	return nil
}

func (r *recorder) expect(t *testing.T, when string, firstInput, barriers int) {
	t.Helper()
	if len(r.rows[0]) != firstInput || !slices.IsSorted(r.rows[0]) || len(r.barriers) != barriers {
		t.Fatalf("%s: rows %v and barriers %v; want %d rows in order and %d barriers",
			when, r.rows[0], r.barriers, firstInput, barriers)
	}
}

// record starts a graph in which one task reads the sources.
func record(t *testing.T, options SourceOptions, sources ...*script) (_ *recorder, wait func() error) {
	g := NewGraph(t.Context())
	r := &recorder{graph: g}
	var inputs []Edge
	for _, s := range sources {
		inputs = append(inputs, Edge{From: g.AddSource(s, options, s.worker)})
	}
	g.AddStage(1, inputs, func(state.Share, Sink) (Operator, error) { return r, nil })
	wait, err := g.Start()
	if err != nil {
		t.Fatal(err)
	}
	return r, wait
}

func TestBarrierWaitsForEveryInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fast, slow := newScript(), newScript()
		r, wait := record(t, SourceOptions{Workers: 1, Live: true, Paced: true}, fast, slow)
		r.graph.SendBarrier(1)
		fast.pieces <- Progress{Watermark: 1, Epoch: 1}
		fast.send(2, 3)
		r.expect(t, "with one input at the barrier", 1, 0)

		slow.pieces <- Progress{Watermark: 1, Epoch: 1}
		synctest.Wait()
		r.expect(t, "with both at the barrier", 3, 1)

		r.graph.SendBarrier(2)
		close(slow.pieces)
		fast.pieces <- Progress{Watermark: 4, Epoch: 2}
		synctest.Wait()
		r.expect(t, "with one input ended", 4, 2)

		r.graph.SendBarrier(3)
		close(fast.pieces)
		err := wait()
		if want := []Barrier{{Epoch: 1}, {Epoch: 2}, {Epoch: 3, Final: true}}; err != nil || !slices.Equal(r.barriers, want) {
			t.Errorf("got %v, %v; want %v", r.barriers, err, want)
		}
	})
}

func TestSourcesStayLevelInEventTime(t *testing.T) {
	for name, release := range map[string]func(*script){
		"caught up": func(s *script) { s.pieces <- Progress{Watermark: 10, CaughtUp: true} },
		"ended":     func(s *script) { close(s.pieces) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ahead, behind := newScript(), newScript()
				r, _ := record(t, SourceOptions{Workers: 1, Aligned: true}, ahead, behind)
				ahead.send(1, 50)
				r.expect(t, "before the other source has begun", leadPieces, 0)
				behind.send(10, 10)
				r.expect(t, "once it has reached the tenth piece", 10+leadPieces, 0)
				release(behind)
				synctest.Wait()
				r.expect(t, "once it has nothing more", 50, 0)
			})
		})
	}
}

func TestRowsBeforeAFailureArrive(t *testing.T) {
	s := newScript()
	s.failAt = 21
	for watermark := range int64(50) {
		s.pieces <- Progress{Watermark: watermark + 1}
	}
	r, wait := record(t, SourceOptions{Workers: 4}, s)
	if err := wait(); !errors.Is(err, errScripted) {
		t.Errorf("got %v", err)
	}
	r.expect(t, "after the failure", 20, 0)
}
