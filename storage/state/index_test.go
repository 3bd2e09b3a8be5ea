package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/sql/codec"
)

func TestIndexEqualsAMap(t *testing.T) {
	t.Run("in the cache", func(t *testing.T) { compareIndexWithMap(t, 300, 200) })
	t.Run("larger", func(t *testing.T) { compareIndexWithMap(t, 4, cachedCells) })
}

func compareIndexWithMap(t *testing.T, rounds, batch int) {
	random := rand.New(rand.NewPCG(1, 1))
	var index Index
	model := map[string]Slot{}
	for round := range rounds {
		var keys codec.Encoded
		for range batch - random.IntN(200) {
			n := random.IntN(10 * batch)
			keys.Add(fmt.Appendf(nil, "%*d", n%20, n)) // some fit in an entry with their payload
		}
		for row, slot := range index.Find(&keys) {
			if want, ok := model[string(keys.At(row))]; ok && slot != want || !ok && slot != Missing {
				t.Fatalf("round %d: found %s at %d", round, keys.At(row), slot)
			}
		}
		slots, added := index.Upsert(&keys, func(dst []byte, row int) []byte { return fmt.Appendf(dst, "<%s>", keys.At(row)) })
		for row, slot := range slots {
			key := string(keys.At(row))
			_, isAdded := slices.BinarySearch(added, int32(row))
			if _, existed := model[key]; existed == isAdded || string(index.Payload(slot)) != "<"+key+">" {
				t.Fatalf("round %d: %s has payload %s", round, key, index.Payload(slot))
			}
			model[key] = slot
		}
		share := random.IntN(4)
		gone := slices.DeleteFunc(index.Slots(), func(Slot) bool { return random.IntN(9) >= share*share })
		for _, slot := range gone {
			delete(model, string(index.Key(slot)))
		}
		if index.Remove(gone); index.Len() != len(model) {
			t.Fatalf("round %d: %d entries, want %d", round, index.Len(), len(model))
		}
	}
}

// Stored state is filed under these groups, so they may never change.
func TestKeyGroupsAreStable(t *testing.T) {
	if got := []Group{GroupOf(nil), GroupOf([]byte("millrace"))}; !slices.Equal(got, []Group{22, 7}) {
		t.Errorf("got %v", got)
	}
}
