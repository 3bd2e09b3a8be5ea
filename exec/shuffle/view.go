package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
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
	// Feeds get the changes too.
	Feeds []*Sender

	store     *kv.Store
	prefix    []byte
	record    *catalog.Relation
	orders    []codec.Order
	watermark *int64

	changes    map[string]change
	keys, rows codec.Encoded
	key        []byte
}

type change struct{ copies, keyBytes int64 }

// NewView returns a lane for the batches of a physical.View.
func NewView(store *kv.Store, prefix []byte, record *catalog.Relation, orders []codec.Order) *View {
	return &View{store: store, prefix: prefix, record: record, orders: orders, changes: map[string]change{}}
}

// Push implements Lane.
func (v *View) Push(b vector.Batch) (size int, _ error) {
	columns := len(v.record.Columns)
	for _, feed := range v.Feeds {
		more, err := feed.Push(vector.Batch{Columns: slices.Concat(b.Columns[:columns], b.Columns[columns+len(v.orders):]), Len: b.Len, Weights: b.Weights})
		if size += more; err != nil {
			return 0, err
		}
	}
	v.keys.Reset()
	v.keys.AddKeys(b.Columns[columns:][:len(v.orders)], v.orders, b.Len)
	v.rows.Reset()
	v.rows.AddRows(b.Columns[:columns], b.Len)
	for row := range b.Len {
		v.key = append(append(append(v.key[:0], v.prefix...), v.keys.At(row)...), v.rows.At(row)...)
		c, isKnown := v.changes[string(v.key)]
		if !isKnown {
			size += len(v.key) + changeBytes
		}
		if c = (change{c.copies + b.Weights.At(row), int64(len(v.keys.At(row)))}); c.copies == 0 {
			delete(v.changes, string(v.key))
		} else {
			v.changes[string(v.key)] = c
		}
	}
	return size, nil
}

// Advance implements Lane.
func (v *View) Advance(watermark int64) {
	if len(v.record.Rows.Clocks) == 0 {
		return
	}
	v.watermark = &watermark
	for _, feed := range v.Feeds {
		feed.Advance(watermark)
	}
}

// Cut implements Lane.
func (v *View) Cut(into *Cut) {
	for _, feed := range v.Feeds {
		feed.Cut(into)
	}
	into.Changes, v.changes = &Changes{v.watermark, v, v.changes}, map[string]change{}
}

// Changes is what one checkpoint does to a shard's rows.
type Changes struct {
	// Watermark, unless it is nil, is the one that the view's readers are to have.
	Watermark *int64

	view  *View
	byKey map[string]change
}

// Rows returns the encoded rows that change, and by how many copies. Those that go come first.
func (c *Changes) Rows() (rows [][]byte, weights vector.Weights) {
	keys := slices.Sorted(maps.Keys(c.byKey))
	for _, goes := range []bool{true, false} {
		for _, key := range keys {
			if change := c.byKey[key]; change.copies < 0 == goes {
				rows, weights = append(rows, []byte(key[len(c.view.prefix):][change.keyBytes:])), append(weights, change.copies)
			}
		}
	}
	return rows, weights
}

// Write adds the changes to a checkpoint, once the one before has committed.
func (c *Changes) Write(write func(func(kv.Batch))) (err error) {
	const keysPerWrite = 1024
	v, changes := c.view, c.byKey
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

// Cursor is a place among a shard's rows: after so many copies of the row with that key. The zero Cursor is the start.
type Cursor struct {
	Key    []byte `json:"key,omitempty"`
	Copies int64  `json:"copies,omitempty"`
}

// ScanView visits the encoded rows that a shard has after a cursor, in the view's order and some at a time, each time with the cursor after them.
func ScanView(snapshot *kv.Snapshot, prefix []byte, at Cursor, visit func(rows [][]byte, after Cursor) error) error {
	stored, err := snapshot.Range(slices.Concat(prefix, at.Key), kv.Successor(prefix))
	if err != nil {
		return err
	}
	var rows [][]byte
	size := 0
	for more := stored.First(); more && err == nil; more = stored.Next() {
		if key := stored.Key()[len(prefix):]; !bytes.Equal(key, at.Key) {
			at = Cursor{Key: bytes.Clone(key)}
		}
		numbers := readNumbers(stored.Value())
		if len(numbers) != 2 || uint64(numbers[1]) > uint64(len(at.Key)) {
			err = sqlerr.New(sqlerr.DataCorrupted, "a stored row of the view is damaged")
		}
		for err == nil && at.Copies < numbers[0] {
			if rows, size, at.Copies = append(rows, at.Key[numbers[1]:]), size+len(at.Key)+1, at.Copies+1; size >= recordBytes {
				err, rows, size = visit(rows, at), nil, 0
			}
		}
	}
	if err == nil && rows != nil {
		err = visit(rows, at)
	}
	return errors.Join(err, stored.Close())
}
