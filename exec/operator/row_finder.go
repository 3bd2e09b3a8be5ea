package operator

import (
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
)

// rowFinder takes rows out of batches by their numbers, which run on from one batch to the next. Its tables are small enough to stay in the cache.
type rowFinder struct {
	batches []vector.Batch
	// starts has the number of each batch's first row, and then the end.
	starts []int32
	// hints has the batch of every hintedRows-th row.
	hints []int32
}

const hintedRows = 64

func newRowFinder(batches []vector.Batch) *rowFinder {
	f := &rowFinder{batches: batches, starts: make([]int32, len(batches)+1)}
	for i, b := range batches {
		for f.starts[i+1] = f.starts[i] + int32(b.Len); len(f.hints)*hintedRows < int(f.starts[i+1]); {
			f.hints = append(f.hints, int32(i))
		}
	}
	return f
}

func (f *rowFinder) refs(rows []int32) []vector.Ref {
	refs := make([]vector.Ref, len(rows))
	for i, row := range rows {
		source := f.hints[uint32(row)/hintedRows]
		for f.starts[source+1] <= row {
			source++
		}
		refs[i] = vector.Ref{Source: source, Row: row - f.starts[source]}
	}
	return refs
}

func (f *rowFinder) take(rows []int32) vector.Batch {
	return vector.InterleaveBatches(f.batches, f.refs(rows))
}

// emit pushes rows in batches. Taking them mostly waits for memory, so several cores take the next ones meanwhile.
func (f *rowFinder) emit(rows []int32, batchRows, cores int, next dataflow.Sink) error {
	parts := slices.Collect(slices.Chunk(rows, batchRows))
	if cores = min(cores, len(rows)/minSharedTake); cores <= 1 {
		for _, part := range parts {
			if err := next.Push(f.take(part)); err != nil {
				return err
			}
		}
		return nil
	}
	var running sync.WaitGroup
	defer running.Wait()
	stop, lanes, failures := make(chan struct{}), make([]chan vector.Batch, cores), make([]error, cores)
	defer close(stop)
	for lane := range lanes {
		lanes[lane] = make(chan vector.Batch, 1)
		running.Go(func() {
			defer close(lanes[lane])
			defer sqlerr.Recover(&failures[lane])
			for i := lane; i < len(parts); i += cores {
				select {
				case lanes[lane] <- f.take(parts[i]):
				case <-stop:
					return
				}
			}
		})
	}
	for i := range parts {
		b, ok := <-lanes[i%cores]
		if !ok {
			return failures[i%cores]
		}
		if err := next.Push(b); err != nil {
			return err
		}
	}
	return nil
}

// minSharedTake is the fewest rows that are worth a goroutine.
const minSharedTake = 1 << 13
