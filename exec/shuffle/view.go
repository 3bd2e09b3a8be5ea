package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
)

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

	keys, rows codec.Encoded
	key        []byte
}

// NewView returns a lane for the batches of a physical.View.
func NewView(store *kv.Store, prefix []byte, record *catalog.Relation, orders []codec.Order) *View {
	return &View{store: store, prefix: prefix, record: record, orders: orders}
}

// Push implements Lane.
func (v *View) Push(b vector.Batch, into *Cut) error {
	columns := len(v.record.Columns)
	for _, feed := range v.Feeds {
		fed := vector.Batch{Columns: slices.Concat(b.Columns[:columns], b.Columns[columns+len(v.orders):]), Len: b.Len, Weights: b.Weights}
		if err := feed.Push(fed, into); err != nil {
			return err
		}
	}
	v.keys.Reset()
	v.keys.AddKeys(b.Columns[columns:][:len(v.orders)], v.orders, b.Len)
	v.rows.Reset()
	v.rows.AddRows(b.Columns[:columns], b.Len)
	for row := range b.Len {
		v.key = append(append(append(v.key[:0], v.prefix...), v.keys.At(row)...), v.rows.At(row)...)
		into.Changes.add(v.key, change{b.Weights.At(row), int64(len(v.keys.At(row)))})
	}
	return into.Changes.fit()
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
		feed.Seal(into)
	}
	into.Changes.view, into.Changes.Watermark = v, v.watermark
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
	var keys []byte // is never written over, as rows and cursors point into it
	size := 0
	for more := stored.First(); more && err == nil; more = stored.Next() {
		if key := stored.Key()[len(prefix):]; !bytes.Equal(key, at.Key) {
			if len(keys)+len(key) > cap(keys) {
				keys = make([]byte, 0, min(2*cap(keys), recordBytes)+len(key))
			}
			keys = append(keys, key...)
			at = Cursor{Key: keys[len(keys)-len(key):]}
		}
		copies, n := binary.Varint(stored.Value())
		keyBytes, m := binary.Varint(stored.Value()[max(n, 0):])
		if n <= 0 || m <= 0 || uint64(keyBytes) > uint64(len(at.Key)) {
			err = sqlerr.New(sqlerr.DataCorrupted, "a stored row of the view is damaged")
		}
		for err == nil && at.Copies < copies {
			if rows, size, at.Copies = append(rows, at.Key[keyBytes:]), size+len(at.Key)+1, at.Copies+1; size >= recordBytes {
				err, rows, size = visit(rows, at), make([][]byte, 0, len(rows)), 0
			}
		}
	}
	if err == nil && len(rows) > 0 {
		err = visit(rows, at)
	}
	return errors.Join(err, stored.Close())
}
