package shuffle

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
)

// changeBytes is about what a change takes in memory and in a record, beside its row.
const changeBytes = 200

// View is the Lane of a shard's rows of a materialized view. They are stored as
//
//	prefix | the row's key in the view's order | row → copies | length of that key
//
// with the numbers as varints. So compaction leaves a record for each row.
type View struct {
	store   *kv.Store
	prefix  []byte
	columns int
	orders  []codec.Order

	changes    map[string]change
	keys, rows codec.Encoded
	key        []byte
}

type change struct{ copies, keyBytes int64 }

// NewView returns a lane for batches that have the view's columns, and then those of its order.
func NewView(store *kv.Store, prefix []byte, columns int, orders []codec.Order) *View {
	return &View{store: store, prefix: prefix, columns: columns, orders: orders, changes: map[string]change{}}
}

// Push implements Lane.
func (v *View) Push(b vector.Batch) (bytes int, _ error) {
	v.keys.Reset()
	v.keys.AddKeys(b.Columns[v.columns:][:len(v.orders)], v.orders, b.Len)
	v.rows.Reset()
	v.rows.AddRows(b.Columns[:v.columns], b.Len)
	for row := range b.Len {
		v.key = append(append(append(v.key[:0], v.prefix...), v.keys.At(row)...), v.rows.At(row)...)
		c, isKnown := v.changes[string(v.key)]
		if !isKnown {
			bytes += len(v.key) + changeBytes
		}
		if c = (change{c.copies + b.Weights.At(row), int64(len(v.keys.At(row)))}); c.copies == 0 {
			delete(v.changes, string(v.key))
		} else {
			v.changes[string(v.key)] = c
		}
	}
	return bytes, nil
}

// Advance implements Lane.
func (*View) Advance(int64) {}

// Cut implements Lane.
func (v *View) Cut(into *Cut) {
	changes := v.changes
	v.changes = map[string]change{}
	into.Write = func(write func(func(kv.Batch))) error { return v.write(changes, write) }
}

func (v *View) write(changes map[string]change, write func(func(kv.Batch))) (err error) {
	const keysPerWrite = 1024
	snapshot := v.store.Snapshot()
	defer snapshot.Release()
	stored, err := snapshot.Range(v.prefix, kv.Successor(v.prefix))
	if err != nil {
		return err
	}
	var value []byte
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(changes)), keysPerWrite) {
		write(func(batch kv.Batch) {
			for _, key := range keys {
				before, _, failure := stored.Get(key)
				copies, _ := binary.Varint([]byte(before))
				// The retraction of a row whose state has expired finds nothing.
				if copies, err = copies+changes[key].copies, errors.Join(err, failure); copies <= 0 {
					batch.Delete([]byte(key))
					continue
				}
				value = appendNumbers(value[:0], copies, changes[key].keyBytes)
				batch.Set([]byte(key), value)
			}
		})
	}
	return errors.Join(err, stored.Close())
}

// ScanView visits each copy of each encoded row that a shard has, in the view's order. A row is valid only during its visit.
func ScanView(snapshot *kv.Snapshot, prefix []byte, visit func(row []byte) error) error {
	stored, err := snapshot.Range(prefix, kv.Successor(prefix))
	if err != nil {
		return err
	}
	for more := stored.First(); more && err == nil; more = stored.Next() {
		numbers, key := readNumbers(stored.Value()), stored.Key()[len(prefix):]
		if len(numbers) != 2 || uint64(numbers[1]) > uint64(len(key)) {
			err = sqlerr.New(sqlerr.DataCorrupted, "a stored row of the view is damaged")
		}
		for i := int64(0); err == nil && i < numbers[0]; i++ {
			err = visit(key[numbers[1]:])
		}
	}
	return errors.Join(err, stored.Close())
}
