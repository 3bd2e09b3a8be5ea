package aggregate

import (
	"bytes"
	"math/rand/v2"

	"github.com/millrace-sql/millrace/sql/codec"
)

const (
	// minSelectedBytes is the shortest list in which it pays to find a rank without sorting it all.
	minSelectedBytes = 1 << 20
	// maxSelections is how many ranks of one list are found so. For more, one sort is cheaper.
	maxSelections = 6
	// A sample has about sampleItems. The rank is sought within sampleMargin of its place there, which is four standard deviations.
	sampleItems, sampleMargin = 1 << 12, 1 << 7
)

// selectAt returns the item at a rank of a list that has total rows. It sorts only those
// that lie between two of a sample, and returns nil in the rare case that the rank does not.
func selectAt(list []byte, rank, total int64) item {
	var sample codec.Encoded
	gap := max(total/sampleItems, 1)
	var next int64
	for it, count := range counted(list) {
		for next -= count; next < 0; next += 1 + rand.Int64N(2*gap-1) { //nolint:gosec // the result does not depend on it
			sample.Add(it)
		}
	}
	order, place := sample.Sorted(), int(float64(rank)/float64(total)*float64(sample.Len()))
	var low, high []byte
	if place >= sampleMargin {
		low = sample.At(int(order[place-sampleMargin]))
	}
	if place+sampleMargin < len(order) {
		high = sample.At(int(order[place+sampleMargin]))
	}
	var between codec.Encoded
	var counts []int64
	for it, count := range counted(list) {
		if bytes.Compare(it, low) < 0 {
			rank -= count
		} else if high == nil || bytes.Compare(it, high) <= 0 {
			between.Add(it)
			counts = append(counts, count)
		}
	}
	for _, i := range between.Sorted() {
		if rank >= 0 && rank < counts[i] {
			return between.At(int(i))
		}
		rank -= counts[i]
	}
	return nil
}
