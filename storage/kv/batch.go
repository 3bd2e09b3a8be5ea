package kv

import (
	"encoding/binary"
	"io"

	"github.com/cockroachdb/pebble"
)

// Batch is a set of writes that apply together or not at all. It belongs to one goroutine.
type Batch struct {
	batch *pebble.Batch
	store *Store
}

// NewBatch returns an empty batch. One that is never committed needs no cleaning up.
func (s *Store) NewBatch() Batch { return s.NewBatchOf(0) }

// NewBatchOf is NewBatch with room for the given number of bytes.
func (s *Store) NewBatchOf(size int) Batch { return Batch{s.db.NewBatchWithSize(size), s} }

// Set stores a value. Pebble's unindexed batches report no errors until they commit.
func (b Batch) Set(key, value []byte) { _ = b.batch.Set(key, value, nil) }

// Delete removes a key.
func (b Batch) Delete(key []byte) { _ = b.batch.Delete(key, nil) }

// DeleteRange removes the keys from start up to end.
func (b Batch) DeleteRange(start, end []byte) { _ = b.batch.DeleteRange(start, end, nil) }

// DeletePrefix removes every key that starts with prefix.
func (b Batch) DeletePrefix(prefix []byte) { b.DeleteRange(prefix, Successor(prefix)) }

// Add adds to the counter at key, without reading it. One that comes to zero is removed in time.
func (b Batch) Add(key []byte, delta int64) {
	var value [binary.MaxVarintLen64]byte
	_ = b.batch.Merge(key, binary.AppendVarint(value[:0], delta), nil)
}

// Size returns about how many bytes the batch holds.
func (b Batch) Size() int { return b.batch.Len() }

// IsEmpty reports whether the batch has no writes.
func (b Batch) IsEmpty() bool { return b.batch.Empty() }

// Commit applies the batch, and returns once it is durable. A full disk refuses it whole, unless it is there to delete.
func (b Batch) Commit() error { return b.store.write(b.batch, b.store.durable) }

// Apply is Commit for what can be computed again: it does not wait for the disk.
func (b Batch) Apply() error { return b.store.write(b.batch, pebble.NoSync) }

// Counter reads the value of a key that Add has written.
func Counter(value []byte) int64 {
	count, _ := binary.Varint(value)
	return count
}

var counters = &pebble.Merger{Name: "millrace.counter", Merge: func(_, value []byte) (pebble.ValueMerger, error) {
	sum := counterSum(Counter(value))
	return &sum, nil
}}

type counterSum int64

func (s *counterSum) MergeNewer(value []byte) error {
	*s += counterSum(Counter(value))
	return nil
}

func (s *counterSum) MergeOlder(value []byte) error { return s.MergeNewer(value) }

func (s *counterSum) Finish(bool) ([]byte, io.Closer, error) {
	return binary.AppendVarint(nil, int64(*s)), nil, nil
}

func (s *counterSum) DeletableFinish(includesBase bool) (_ []byte, remove bool, _ io.Closer, _ error) {
	return binary.AppendVarint(nil, int64(*s)), includesBase && *s == 0, nil, nil
}
