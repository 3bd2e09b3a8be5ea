package state

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestSorterAgreesWithComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	// These share long prefixes, are prefixes of one another, and end in zeros.
	text := func(variety int) []byte {
		b := make([]byte, random.IntN(variety)*random.IntN(5))
		for range min(len(b), random.IntN(3)) {
			b[random.IntN(len(b))] = byte(random.IntN(3))
		}
		return b
	}
	var s sorter
	for range 200 {
		var b buffer
		units, keys := 1+random.IntN(6), 1+random.IntN(40)
		for range 1 + random.IntN(1<<random.IntN(12)) {
			u, act := Unit{text(units), uint64(random.IntN(units))}, action(random.IntN(4))
			if act < actionPut {
				b.add(u, act, nil, nil)
			} else {
				b.add(u, act, text(keys), make([]byte, random.IntN(100)+random.IntN(500)/499*pageBytes))
			}
		}
		all := slices.Concat(b.groups[0].full, pages{b.groups[0].open})
		order := s.sort(all)
		inOrder := slices.IsSortedFunc(order, func(a, b ranked) int { return s.compare(ranked{at: a.at}, ranked{at: b.at}) })
		if !inOrder || len(order) != b.records {
			t.Fatalf("got %d of %d records, in order: %t", len(order), b.records, inOrder)
		}
	}
}

func TestCheckpointsHoldRunsThatAreStillBeingSealed(t *testing.T) {
	const units = 500
	random, store, budget := rand.New(rand.NewPCG(5, 6)), openStore(t, t.TempDir()), NewBudget(1<<30, "")
	saved := model{map[string][]string{}, map[string]int64{}}
	for round := range 4 {
		s, m := openShelves(store, budget, 1), saved.clone()
		m.verify(t, s, units, 0)
		begin := func() *Checkpoint {
			for s.tasks[0].entries.buffered < minAsideBytes {
				m.change(random, s, units, 0)
			}
			c := s.checkpoint()
			if s.tasks[0].entries.sealing == nil {
				t.Fatal("a large buffer was sealed in place")
			}
			return c
		}
		for range 3 {
			first := begin()
			second := begin()
			check(errors.Join(first.Commit(), second.Commit()))
		}
		saved = m.clone()
		if begin(); round%2 == 0 {
			m.verify(t, s, units, 0)
		}
		s.close()
	}
}

func TestCheckpointFailsIfItsRunCannotBeWritten(t *testing.T) {
	dir := t.TempDir()
	s := openShelves(openStore(t, dir), NewBudget(1<<30, ""), 1)
	defer s.close()
	check(os.RemoveAll(filepath.Join(dir, "files")))
	check(os.WriteFile(filepath.Join(dir, "files"), nil, 0o600))
	shelf, u := s.of("unit")
	shelf.Put(u, nil, bytes.Repeat([]byte{1}, minAsideBytes))
	if s.checkpoint().Commit() == nil {
		t.Error("the checkpoint committed without its run")
	}
	if s.job.NewCheckpoint().Commit() == nil {
		t.Error("a later checkpoint committed")
	}
	if shelf.Evicted() == nil {
		t.Error("the shelf does not report the failure")
	}
}

func TestRunsThatComeOutEmptyAreInNoCheckpoint(t *testing.T) {
	store, budget := openStore(t, t.TempDir()), NewBudget(1<<30, "")
	s := openShelves(store, budget, 1)
	for i := 0; s.tasks[0].entries.buffered < minAsideBytes; i++ {
		shelf, u := s.of(fmt.Sprint(i))
		shelf.Drop(u)
	}
	check(s.checkpoint().Commit())
	s.close()
	s = openShelves(store, budget, 1)
	defer s.close()
	if s.tasks[0].Cold() {
		t.Error("the shelf has a run")
	}
}
