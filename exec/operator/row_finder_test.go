package operator

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/vector"
)

func TestRowsLeaveInOrderFromSeveralCores(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	_, batches := tiedInput(random, 30)
	var all, got encodedRows
	var err error
	for _, b := range batches {
		err = cmp.Or(err, all.Push(b))
	}
	rows, finder := make([]int32, 3*minSharedTake+1), newRowFinder(batches)
	for i := range rows {
		rows[i] = random.Int32N(int32(len(all)))
	}
	if err = cmp.Or(err, finder.emit(rows, 1000, 3, &got)); err != nil || !slices.Equal(got, vector.Gather(all, rows)) {
		t.Errorf("the rows differ (%v)", err)
	}
	full := stateless{push: func(vector.Batch) error { return dataflow.ErrEnough }}
	if err := finder.emit(rows, 1000, 3, full); !errors.Is(err, dataflow.ErrEnough) {
		t.Errorf("got %v from a sink that has had enough", err)
	}
}
