package kv

import (
	"errors"
	"sync/atomic"

	"github.com/cockroachdb/pebble"
)

// Snapshot is the store at one moment. It is safe for concurrent use, and is freed by its last Release.
type Snapshot struct {
	snapshot *pebble.Snapshot
	holders  atomic.Int32
}

// Snapshot returns the current state, held once.
func (s *Store) Snapshot() *Snapshot { return (&Snapshot{snapshot: s.db.NewSnapshot()}).Hold() }

// Hold adds a holder, and returns s.
func (s *Snapshot) Hold() *Snapshot {
	s.holders.Add(1)
	return s
}

// Release gives up one hold.
func (s *Snapshot) Release() {
	if s.holders.Add(-1) == 0 {
		_ = s.snapshot.Close() // it has no failure to report
	}
}

// Get returns the value of one key, and whether it is there.
func (s *Snapshot) Get(key []byte) (value string, found bool, _ error) {
	stored, held, err := s.snapshot.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return "", false, nil
	} else if err != nil {
		return "", false, ioError(err)
	}
	value = string(stored)
	return value, true, ioError(held.Close())
}

// Iterator walks keys in order. Its slices are valid until it moves. It belongs to one goroutine.
type Iterator struct{ it *pebble.Iterator }

// Range returns an iterator over the keys from start up to end. The caller positions it, and closes it.
func (s *Snapshot) Range(start, end []byte) (Iterator, error) {
	it, err := s.snapshot.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	return Iterator{it}, ioError(err)
}

// First moves to the first key, and reports whether there is one.
func (i Iterator) First() bool { return i.it.First() }

// Last moves to the last key, and reports whether there is one.
func (i Iterator) Last() bool { return i.it.Last() }

// Next moves to the next key, and reports whether there is one.
// Unlike Pebble's Next, it does not step through every old version of a key that is often written.
func (i Iterator) Next() bool { return i.it.NextPrefix() }

// Get returns the value of a key, and whether it is there. It is quickest for keys in ascending order.
func (i Iterator) Get(key string) (value string, found bool, _ error) {
	if !i.it.SeekGE([]byte(key)) || string(i.it.Key()) != key {
		return "", false, ioError(i.it.Error())
	}
	return string(i.it.Value()), true, nil
}

// Seek moves to the first key from the given one on, and reports whether there is one.
func (i Iterator) Seek(key []byte) bool { return i.it.SeekGE(key) }

// Err returns the failure that made the last move find no key, if there was one.
func (i Iterator) Err() error { return ioError(i.it.Error()) }

// Key returns the current key.
func (i Iterator) Key() []byte { return i.it.Key() }

// Value returns the current value.
func (i Iterator) Value() []byte { return i.it.Value() }

// Close frees the iterator, and reports any failure that ended it early.
func (i Iterator) Close() error { return ioError(i.it.Close()) }
