package abi

import (
	"errors"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func TestResultsOfABatchAreLimited(t *testing.T) {
	r := results{typ: types.Text, capacity: 2, heapBytes: vector.MaxHeapBytes - len("last")}
	if err := r.add(types.NewString("last")); err != nil {
		t.Fatal(err)
	}
	if err := r.add(types.NewString("!")); !errors.Is(err, vector.ErrTooLarge) {
		t.Errorf("got %v, want %v", err, vector.ErrTooLarge)
	}
	if kept := r.finish(); kept.Len() != 1 || kept.Datum(0).Bytes != "last" {
		t.Errorf("%d rows were kept, want the one that fitted", kept.Len())
	}
}
