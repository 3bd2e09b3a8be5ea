package kv

import (
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const largeValues = 200

var counterKey = []byte{SpaceViews}

// fill writes several parts of values that do not compress, and counts them.
func fill(batch *LargeBatch) {
	value, random := make([]byte, 64<<10), rand.NewChaCha8([32]byte{})
	for i := range uint32(largeValues) {
		batch.Write(func(b Batch) {
			_, _ = random.Read(value)
			b.Set(binary.BigEndian.AppendUint32([]byte{SpaceTables}, i), value)
			b.Add(counterKey, 1)
		})
	}
}

// expectFilled checks that the store has what fill wrote, once, or else nothing, and that nothing is staged.
func expectFilled(t *testing.T, store *Store, want int64) {
	t.Helper()
	var values, counted int64
	for _, prefix := range [][]byte{{SpaceTables}, counterKey, stagedParts, stagedCommits} {
		check(t, store.Scan(prefix, func(key, value []byte) error {
			switch key[0] {
			case SpaceTables:
				values++
			case SpaceViews:
				counted = Counter(value)
			default:
				t.Errorf("%q is left", key)
			}
			return nil
		}))
	}
	if values != want || counted != want {
		t.Errorf("got %d values and a count of %d, want %d", values, counted, want)
	}
}

func TestLargeBatchesAreAtomic(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*LargeBatch) error
		want int64
	}{
		"committed": {(*LargeBatch).Commit, largeValues},
		"abandoned": {func(*LargeBatch) error { return nil }, 0},
		"stopped as it committed": {func(b *LargeBatch) error {
			b.stage()
			b.open.Set(slices.Concat(stagedCommits, b.id), nil)
			return b.open.Commit()
		}, largeValues},
	} {
		t.Run(name, func(t *testing.T) {
			dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
			store, err := Open(dir, log)
			check(t, err)
			batch := store.NewLargeBatch()
			fill(batch)
			check(t, c.end(batch))
			check(t, store.Close())
			store, err = Open(dir, log)
			check(t, err)
			expectFilled(t, store, c.want)
			check(t, store.Close())
		})
	}
}

func TestStoreWithoutDirectoryOverflowsToNamelessFiles(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	store, err := Config{Log: slog.New(slog.DiscardHandler), Memory: 1 << 10}.Open()
	check(t, err)
	batch := store.NewLargeBatch()
	fill(batch)
	check(t, batch.Discard())
	expectFilled(t, store, 0)
	batch = store.NewLargeBatch()
	fill(batch)
	check(t, batch.Commit())
	check(t, store.db.Flush())
	expectFilled(t, store, largeValues)

	fs := store.overflow
	fs.mu.Lock()
	outside := len(fs.outside)
	fs.mu.Unlock()
	if names, err := os.ReadDir(temp); err != nil || len(names) > 0 || outside == 0 {
		t.Errorf("%d files are outside memory, and TMPDIR has %v (%v)", outside, names, err)
	}
	check(t, store.Close())
}

func TestStoreHaltsOnALargeBatchThatItCannotFinish(t *testing.T) {
	var halted error
	store, err := Config{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler), Halt: func(err error) { halted = err }}.Open()
	check(t, err)
	batch := store.NewLargeBatch()
	fill(batch)
	unreadable := store.NewBatch()
	unreadable.Set(binary.BigEndian.AppendUint64(slices.Concat(stagedParts, batch.id), 1), nil)
	check(t, unreadable.Apply())
	if err := batch.Commit(); err == nil || halted == nil {
		t.Errorf("the commit gave %v, and the store halted with %v", err, halted)
	}
	check(t, store.Close())
}
