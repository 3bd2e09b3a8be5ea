package kv

import (
	"errors"

	"github.com/cockroachdb/pebble"
)

// Observe lets write add to the batch, and shows visit each key that it sets, or with a nil value, deletes.
// A range stands for the keys that the store has in it now. The slices are valid only during the visit.
func (b Batch) Observe(write func(Batch), visit func(key, value []byte)) error {
	own := b.store.NewBatch()
	write(own)
	for reader := own.batch.Reader(); ; {
		kind, key, value, more, err := reader.Next()
		switch {
		case err != nil:
			return err
		case !more:
			return b.batch.Apply(own.batch, nil)
		case kind == pebble.InternalKeyKindSet:
			if value == nil {
				value = []byte{}
			}
			visit(key, value)
		case kind == pebble.InternalKeyKindDelete:
			visit(key, nil)
		case kind != pebble.InternalKeyKindRangeDelete:
			return errors.New("a counter cannot be observed")
		default:
			if err := b.store.eachKey(key, value, func(key []byte) { visit(key, nil) }); err != nil {
				return err
			}
		}
	}
}

func (s *Store) eachKey(start, end []byte, visit func(key []byte)) error {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	it, err := snapshot.Range(start, end)
	if err != nil {
		return err
	}
	for more := it.First(); more; more = it.Next() {
		visit(it.Key())
	}
	return it.Close()
}
