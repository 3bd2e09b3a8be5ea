// Package table stores the rows of tables and materialized views, and their changelogs, and reads them as sources.
//
// A key starts with its space and an ID, in 8 big-endian bytes. Then:
//
//	table                primary key, or row number   → row
//	append-only view     sort key, row number         → row
//	any other view       sort key, row, row's length  → how many times the view has the row
//	changelog            entry number, 0              → epoch, watermark and size in 8 bytes each, and runs in 4
//	                     entry number, run from 1     → run
//	undo of a view       number                       → run
//
// Keys and rows are in the encodings of package codec. A length and a run take 4 big-endian bytes, and other numbers 8.
// A run is a byte of flags and then, for each change: its weight; its key, less space and ID; its row,
// unless flag 1 says that the key holds it; and with flag 2, its watermark. There, numbers are
// signed varints, and a key or a row comes after its length.
//
// A view's rows are written as they come, ahead of its job's checkpoint, so that memory stays bounded and
// readers see them. Each write is atomic with what undoes it, and the checkpoint's commit deletes that.
package table

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
)

// prefixBytes is the size of a space and an ID.
const prefixBytes = 9

func idPrefix(space kv.Space, id uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{space}, id)
}

// Prefix returns what the key of each of r's rows starts with. A view that has been rebuilt has another ID there.
func Prefix(r *catalog.Relation) []byte {
	if r.Kind == catalog.KindMaterializedView {
		return idPrefix(kv.SpaceViews, r.Rows.ID)
	}
	return idPrefix(kv.SpaceTables, r.Rows.ID)
}

// DropLog adds the removal of a relation's changelog to batch.
func DropLog(batch kv.Batch, id uint64) { batch.DeletePrefix(idPrefix(kv.SpaceLogs, id)) }

// DropViewRows adds the removal of a view's rows to batch.
func DropViewRows(batch kv.Batch, id uint64) {
	batch.DeletePrefix(idPrefix(kv.SpaceViews, id))
	batch.DeletePrefix(idPrefix(kv.SpaceUndo, id))
}

// Unclaimed returns the IDs under which a space has keys, other than the claimed ones.
func Unclaimed(store *kv.Store, space kv.Space, claimed map[uint64]bool) (ids []uint64, _ error) {
	for start := []byte{space}; ; {
		key, err := firstKey(store, start, []byte{space + 1})
		if key == nil {
			return ids, err
		}
		if id := binary.BigEndian.Uint64(key[1:]); !claimed[id] {
			ids = append(ids, id)
		}
		start = kv.Successor(key[:prefixBytes])
	}
}

// Sweep adds to batch the removal of all that a space has under IDs that are not claimed.
func Sweep(store *kv.Store, batch kv.Batch, space kv.Space, claimed map[uint64]bool) error {
	ids, err := Unclaimed(store, space, claimed)
	for _, id := range ids {
		batch.DeletePrefix(idPrefix(space, id))
	}
	return err
}

// firstKey returns the first key from start up to end, or nil.
func firstKey(store *kv.Store, start, end []byte) (key []byte, _ error) {
	snapshot := store.Snapshot()
	defer snapshot.Release()
	stored, err := snapshot.Range(start, end)
	if err != nil {
		return nil, err
	}
	if stored.First() {
		key = append(key, stored.Key()...)
	}
	return key, stored.Close()
}

func isCounted(r *catalog.Relation) bool {
	return r.Kind == catalog.KindMaterializedView && !r.Rows.AppendOnly
}
