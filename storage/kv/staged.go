package kv

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/cockroachdb/pebble"
)

// A LargeBatch waits under
//
//	'm' | 'p' | batch (8 bytes) | part (8) → the part, as a Pebble batch
//	'm' | 'c' | batch (8 bytes)            → nothing; it says that the batch has committed
var stagedParts, stagedCommits = []byte{spaceMeta, 'p'}, []byte{spaceMeta, 'c'}

// stagedBytes is the size from which a LargeBatch moves its writes out of memory.
const stagedBytes = 4 << 20

// LargeBatch is a Batch of any size. After a crash all of it is there or none, but while
// it commits, a reader may see a part of one that was too large for memory.
type LargeBatch struct {
	store *Store
	open  Batch
	id    []byte
	parts uint64
	size  int64
	err   error
}

// NewLargeBatch returns an empty batch. What one that is never committed has staged stays until Discard, or the next Open.
func (s *Store) NewLargeBatch() *LargeBatch {
	return &LargeBatch{store: s, open: s.NewBatch(), id: binary.BigEndian.AppendUint64(nil, rand.Uint64())} //nolint:gosec // it need only differ from the others
}

// Write lets write add to the batch. What one call adds is in memory together.
func (b *LargeBatch) Write(write func(Batch)) {
	before := b.open.Size()
	write(b.open)
	if b.size += int64(b.open.Size() - before); b.open.Size() >= stagedBytes {
		b.stage()
	}
}

// Size returns how many bytes have been written to the batch.
func (b *LargeBatch) Size() int64 { return b.size }

func (b *LargeBatch) stage() {
	if b.err == nil && !b.open.IsEmpty() {
		part := b.store.NewBatch()
		part.Set(binary.BigEndian.AppendUint64(slices.Concat(stagedParts, b.id), b.parts), b.open.batch.Repr())
		b.parts, b.err = b.parts+1, part.Apply()
	}
	b.open.batch.Reset()
}

// Commit applies the batch, and returns once it is durable.
func (b *LargeBatch) Commit() error {
	if b.parts == 0 {
		return b.open.Commit()
	}
	if b.stage(); b.err != nil {
		return b.err
	}
	if err := b.store.Admit(int64(b.parts) * stagedBytes); err != nil { // to apply the parts is to write them again
		return err
	}
	b.open.Set(slices.Concat(stagedCommits, b.id), nil)
	if err := b.open.Commit(); err != nil {
		return err
	}
	b.parts = 0
	err := b.store.applyStaged(b.id)
	if b.store.guard == nil {
		return err
	}
	// Were the store to go on, the next Open would apply the other parts over what has been written since.
	return b.store.guard.require(err)
}

// Discard frees what a batch has staged, in place of Commit.
func (b *LargeBatch) Discard() error {
	if b.parts == 0 {
		return nil
	}
	batch := b.store.NewBatch()
	batch.DeletePrefix(slices.Concat(stagedParts, b.id))
	return batch.Apply()
}

// applyStaged applies the parts of a committed batch. Each removes itself, so none is applied twice.
func (s *Store) applyStaged(id []byte) error {
	err := s.Scan(slices.Concat(stagedParts, id), func(key, value []byte) error {
		part := s.NewBatch()
		if err := part.batch.SetRepr(slices.Clone(value)); err != nil {
			return ioError(err)
		}
		part.Delete(key)
		return part.applyRegardless()
	})
	if err != nil {
		return err
	}
	done := s.NewBatch()
	done.Delete(slices.Concat(stagedCommits, id))
	return done.applyRegardless()
}

// applyRegardless is Apply for what has committed already, and so cannot be refused: on a full disk it waits.
func (b Batch) applyRegardless() error {
	defer b.batch.Close()
	return ioError(b.batch.Commit(pebble.NoSync))
}

// recoverStaged finishes the large batches that had committed, and removes the others.
func (s *Store) recoverStaged() error {
	err := s.Scan(stagedCommits, func(key, _ []byte) error { return s.applyStaged(key[len(stagedCommits):]) })
	if err != nil {
		return err
	}
	abandoned := s.NewBatch()
	err = s.Scan(stagedParts, func(key, _ []byte) error {
		abandoned.Delete(key)
		return nil
	})
	if abandoned.IsEmpty() {
		return err
	}
	return errors.Join(err, abandoned.Apply())
}
