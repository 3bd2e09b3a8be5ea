package aggregate

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSelectingARankAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, values := range []uint32{3, 1 << 30} {
		var list []byte
		var sorted []item
		for range 20_000 {
			it, count := seal(binary.BigEndian.AppendUint32(nil, random.Uint32N(values)), 4), 1+random.IntN(2)
			list, sorted = appendCounted(list, it, int64(count)), append(sorted, slices.Repeat([]item{it}, count)...)
		}
		slices.SortFunc(sorted, func(a, b item) int { return bytes.Compare(a, b) })
		found := 0
		for _, rank := range []int{0, 1, len(sorted) / 3, len(sorted) / 2, len(sorted) - 1} {
			if got := selectAt(list, int64(rank), int64(len(sorted))); bytes.Equal(got, sorted[rank]) {
				found++
			} else if got != nil {
				t.Errorf("rank %d: got %x, want %x", rank, got, sorted[rank])
			}
		}
		if found < 3 {
			t.Errorf("found only %d ranks", found)
		}
	}
}
