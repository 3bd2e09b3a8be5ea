package state

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/kv"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// shelves is one operator's state, in the shelves of all its tasks.
type shelves struct {
	job   *Job
	lease *Lease
	tasks []*Shelf
}

func openStore(t *testing.T, dir string) *kv.Store {
	store := must(kv.Open(dir, slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { check(store.Close()) })
	return store
}

func openShelves(store *kv.Store, budget *Budget, tasks int) *shelves {
	s := &shelves{job: must(OpenJob(store, 7)), lease: budget.NewLease()}
	for task := range tasks {
		s.tasks = append(s.tasks, must(Scope{Operator: 3, Share: Share{task, tasks}, Stored: s.job, Memory: s.lease}.NewShelf(1)))
	}
	return s
}

func (s *shelves) close() {
	s.lease.Close()
	check(s.job.Close())
}

func (s *shelves) of(name string) (*Shelf, Unit) {
	u := UnitOf([]byte(name))
	return s.tasks[u.Group().Owner(len(s.tasks))], u
}

func (s *shelves) checkpoint() *Checkpoint {
	c := s.job.NewCheckpoint()
	for _, shelf := range s.tasks {
		check(shelf.Checkpoint(c))
	}
	return c
}

// model is what shelves should hold. A unit is a list of "key=value", with the appended values first.
type model struct {
	units     map[string][]string
	reminders map[string]int64
}

func (m model) clone() model { return model{maps.Clone(m.units), maps.Clone(m.reminders)} }

func keyOf(entry string) string {
	key, _, _ := strings.Cut(entry, "=")
	return key
}

func (m model) change(random *rand.Rand, s *shelves, units int, now int64) {
	name, key := fmt.Sprint("unit", random.IntN(1+random.IntN(units))), fmt.Sprint("k", random.IntN(20))
	value := strings.Repeat("v", random.IntN(8)*random.IntN(30))
	shelf, u := s.of(name)
	entries := slices.Clone(m.units[name])
	others := func() []string {
		return slices.DeleteFunc(entries, func(e string) bool { return strings.HasPrefix(e, key+"=") })
	}
	switch choice := random.IntN(20); {
	case choice == 0:
		shelf.Drop(u)
		entries = nil
	case choice < 4:
		for range 1 + random.IntN(3) {
			value := strings.Repeat("a", random.IntN(1<<random.IntN(1+random.IntN(14))))
			shelf.Append(u, []byte(value))
			entries = append(entries, "="+value)
		}
	case choice < 8:
		shelf.Delete(u, []byte(key))
		entries = others()
	case choice < 10 && m.reminders[name] == 0:
		m.reminders[name] = now + 1 + random.Int64N(8)
		shelf.Remind(u, m.reminders[name])
	default:
		shelf.Put(u, []byte(key), []byte(value))
		entries = append(others(), key+"="+value)
	}
	slices.SortStableFunc(entries, func(a, b string) int { return strings.Compare(keyOf(a), keyOf(b)) })
	if m.units[name] = entries; len(entries) == 0 {
		delete(m.units, name)
	}
}

func (m model) verify(t *testing.T, s *shelves, units int, now int64) {
	t.Helper()
	scanned, loaded, asked := map[string][]string{}, map[string][]string{}, map[*Shelf][]Unit{}
	for i := range units {
		shelf, u := s.of(fmt.Sprint("unit", i))
		asked[shelf] = append(asked[shelf], u)
	}
	for _, shelf := range s.tasks {
		check(shelf.Evicted())
		check(shelf.Scan(func(u Unit, key, value []byte) error {
			scanned[string(u.Key)] = append(scanned[string(u.Key)], string(key)+"="+string(value))
			return nil
		}))
		check(shelf.Load(asked[shelf], func(i int, key, value []byte) error {
			name := string(asked[shelf][i].Key)
			loaded[name] = append(loaded[name], string(key)+"="+string(value))
			return nil
		}))
		check(shelf.Due(now, func(due []Unit, _ int64) error {
			for _, u := range due {
				if time := m.reminders[string(u.Key)]; time == 0 || time > now {
					t.Fatalf("at %d, %s is due, and its reminder is for %d", now, u.Key, time)
				}
				delete(m.reminders, string(u.Key))
			}
			return nil
		}))
	}
	if !maps.EqualFunc(scanned, m.units, slices.Equal) || !maps.EqualFunc(loaded, m.units, slices.Equal) {
		t.Fatalf("%d units were scanned and %d loaded, which are not the %d that were written", len(scanned), len(loaded), len(m.units))
	}
	for name, time := range m.reminders {
		if time <= now {
			t.Fatalf("at %d, the reminder of %s for %d has not been given", now, name, time)
		}
	}
}

func TestShelvesHoldTheLastCheckpointAtAnyTaskCount(t *testing.T) {
	for seed, limit := range []int64{1 << 10, 1 << 18, 1 << 30} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			t.Parallel()
			const units = 3000
			random, store, budget := rand.New(rand.NewPCG(uint64(seed), 1)), openStore(t, t.TempDir()), NewBudget(limit, t.TempDir())
			saved, now := model{map[string][]string{}, map[string]int64{}}, int64(0)
			for range 3 {
				s, m := openShelves(store, budget, 1+random.IntN(3)), saved.clone()
				m.verify(t, s, units, now)
				for range 20 {
					for range random.IntN(1200) {
						m.change(random, s, units, now)
					}
					if random.IntN(10) == 0 {
						now++
						m.verify(t, s, units, now)
					}
					if random.IntN(3) > 0 {
						check(s.checkpoint().Commit())
						saved = m.clone()
					}
				}
				m.change(random, s, units, now)
				s.checkpoint()
				s.close()
			}
			batch := store.NewBatch()
			Drop(batch, 7)
			check(batch.Commit())
			check(SweepAll(store))
			if files := must(store.ListFiles()); len(files) > 0 || budget.held.Load()+budget.accounts.Load()+budget.filtered.Load() != 0 {
				t.Errorf("left: files %v, and budget %+v", files, budget)
			}
		})
	}
}

func TestLoadLatestGivesTheLastWrite(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 2)), openShelves(openStore(t, ""), NewBudget(1<<20, ""), 1)
	defer s.close()
	shelf, want, units := s.tasks[0], map[int]string{}, make([]Unit, 200)
	for i := range units {
		units[i] = Unit{Key: fmt.Append(nil, i), place: uint64(i/2) << 50} // pairs collide
	}
	for round := range 40 {
		for range 50 {
			if i := random.IntN(len(units)); random.IntN(3) == 0 {
				shelf.Drop(units[i])
				delete(want, i)
			} else {
				want[i] = fmt.Sprint(round)
				shelf.Put(units[i], nil, []byte(want[i]))
			}
		}
		check(shelf.Evicted())
		got := map[int]string{}
		for first, size := 0, 1+round%3; first < len(units); first += size {
			check(shelf.LoadLatest(units[first:min(first+size, len(units))], func(i int, _, value []byte) error {
				got[first+i] += string(value)
				return nil
			}))
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestDamagedRunsAreDetected(t *testing.T) {
	dir := t.TempDir()
	store, budget := openStore(t, dir), NewBudget(1<<10, "")
	s := openShelves(store, budget, 1)
	shelf, u := s.of("unit")
	shelf.Put(u, nil, make([]byte, 5000))
	check(s.checkpoint().Commit())
	s.close()

	path := filepath.Join(dir, "files", must(store.ListFiles())[0])
	whole := must(os.ReadFile(path))
	flipped := func(at int) []byte { return slices.Concat(whole[:at], []byte{^whole[at]}, whole[at+1:]) }
	for _, damaged := range [][]byte{whole[:100], flipped(100), flipped(len(whole) - 5), flipped(len(whole) - 20)} {
		check(os.WriteFile(path, damaged, 0o600))
		s = openShelves(store, budget, 1)
		if err := s.tasks[0].Load([]Unit{u}, nil); err == nil || sqlerr.From(err).Code != sqlerr.DataCorrupted {
			t.Errorf("got %v", err)
		}
		s.close()
	}
}

func BenchmarkShelf(b *testing.B) {
	store := must(kv.Open(b.TempDir(), slog.New(slog.DiscardHandler)))
	defer store.Close()
	s := openShelves(store, NewBudget(1<<30, ""), 1)
	defer s.close()
	shelf, value, written := s.tasks[0], make([]byte, 40), 0
	b.Run("Put", func(b *testing.B) {
		var key []byte
		for b.Loop() {
			key, written = strconv.AppendInt(key[:0], int64(written), 10), written+1
			if shelf.Put(UnitOf(key), nil, value); written%500_000 == 0 {
				check(s.checkpoint().Commit())
			}
		}
	})
	check(shelf.Evicted())
	b.Run("Load", func(b *testing.B) {
		var units []Unit
		for b.Loop() {
			if units = append(units, UnitOf(strconv.AppendInt(nil, rand.Int64N(int64(written)), 10))); len(units) == transferRows {
				check(shelf.Load(units, func(int, []byte, []byte) error { return nil }))
				units = units[:0]
			}
		}
	})
}
