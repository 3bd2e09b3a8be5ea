package state

import (
	"testing"

	"github.com/millrace-sql/millrace/sql/codec"
)

// noValues is the state of an operator that keeps only keys.
type noValues struct{}

func (noValues) Save(slots []Slot, out *codec.Encoded) {
	for range slots {
		out.Add(nil)
	}
}

func (noValues) Load([]Slot, *codec.Encoded) error { return nil }

func TestAStoredKeyThatGetsItsFirstDeadlineComesDue(t *testing.T) {
	for _, deadline := range []int64{-1, 0, 1} {
		s := openShelves(openStore(t, t.TempDir()), NewBudget(1<<20, t.TempDir()), 0)
		k := must(NewKeyed(Scope{Operator: 3, Share: Share{0, 1}, Stored: s.job, Memory: s.lease}, noValues{}))
		var keys codec.Encoded
		keys.Add([]byte("key"))
		upsert := func() []Slot {
			slots, _, err := k.Upsert(&keys, nil)
			check(err)
			return slots
		}
		upsert()
		check(k.Evict())
		k.Schedule(upsert(), deadline)
		check(k.Evict())
		due := 0
		check(k.Due(deadline, func(slots []Slot) error { due += len(slots); return nil }))
		if due != 1 {
			t.Errorf("%d keys are due at %d", due, deadline)
		}
		s.close()
	}
}
