package table

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/tidwall/btree"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
)

// Tx is the writes of a transaction, which stay in memory until it commits, unless they are loaded. It belongs to one goroutine.
type Tx struct{ writes map[uint64]*Writes }

// writeBytes is about what a write takes in memory beyond its key and its rows.
const writeBytes = 128

// Writes is a transaction's writes to one table.
type Writes struct {
	Table *catalog.Relation
	byKey Overlay
	made  int64
	bytes int64
	load  *load // nil unless rows have been loaded
}

// Overlay is changes that lie over stored rows, by key. A copy is cheap, and later changes do not disturb it.
type Overlay = *btree.Map[string, write]

func newOverlay() Overlay { return btree.NewMap[string, write](0) }

// write replaces the row that was stored under a key. Either may be absent.
type write struct {
	before, after     string
	existed, stillHas bool
	// count numbers a table's writes as they were made. In a counted view, it is all there is: what to add to the stored count.
	count int64
}

// To returns the writes to a table.
func (tx *Tx) To(table *catalog.Relation) *Writes {
	if tx.writes == nil {
		tx.writes = map[uint64]*Writes{}
	}
	if tx.writes[table.Rows.ID] == nil {
		tx.writes[table.Rows.ID] = &Writes{Table: table, byKey: newOverlay()}
	}
	return tx.writes[table.Rows.ID]
}

// All returns the writes to each table, in the order of their IDs.
func (tx *Tx) All() []*Writes {
	return slices.SortedFunc(maps.Values(tx.writes), func(a, b *Writes) int { return cmp.Compare(a.Table.Rows.ID, b.Table.Rows.ID) })
}

// Size returns about how many bytes the writes take.
func (tx *Tx) Size() (bytes int64) {
	for _, writes := range tx.writes {
		bytes += writes.bytes
	}
	return bytes
}

func (tx *Tx) newBatch(store *kv.Store) kv.Batch {
	const recordBytes = 8 // what a batch adds to a key and a value
	size := 0
	for _, writes := range tx.writes {
		size += int(writes.bytes) - writes.byKey.Len()*(writeBytes-recordBytes)
	}
	batch := store.NewBatchOf(size)
	for _, writes := range tx.All() {
		writes.addTo(batch)
	}
	return batch
}

// Overlay returns the writes to a table as they are now. tx may be nil.
func (tx *Tx) Overlay(table *catalog.Relation) Overlay {
	if tx == nil || tx.writes[table.Rows.ID] == nil {
		return newOverlay()
	}
	return tx.writes[table.Rows.ID].byKey.Copy()
}

// Get returns the row under key, as the transaction sees it over stored.
func (w *Writes) Get(stored kv.Iterator, key string) (row string, found bool, _ error) {
	if own, ok := w.byKey.Get(key); ok {
		return own.after, own.stillHas, nil
	}
	return stored.Get(key)
}

// Insert puts a row under a key that has none.
func (w *Writes) Insert(key, row string) { w.record(key, write{after: row, stillHas: true}) }

// Replace puts a row in the place of the one that Get returned.
func (w *Writes) Replace(key, old, row string) {
	w.record(key, write{before: old, existed: true, after: row, stillHas: true})
}

// Delete removes the row that Get returned.
func (w *Writes) Delete(key, old string) { w.record(key, write{before: old, existed: true}) }

func (w *Writes) record(key string, change write) {
	w.made++
	w.bytes += change.size(key)
	change.count = w.made
	// Load is Set with a short cut for ascending keys, which most inserts have.
	if earlier, replaced := w.byKey.Load(key, change); replaced {
		w.bytes += int64(len(earlier.before)-len(change.before)) - earlier.size(key)
		change.before, change.existed = earlier.before, earlier.existed
		w.byKey.Set(key, change)
	}
}

func (w write) size(key string) int64 {
	return int64(len(key) + len(w.before) + len(w.after) + writeBytes)
}

// Mark returns a point in the transaction, for WrittenSince.
func (w *Writes) Mark() int64 { return w.made }

// WrittenSince reports whether key has been written after a Mark.
func (w *Writes) WrittenSince(mark int64, key string) bool {
	own, _ := w.byKey.Get(key)
	return own.count > mark
}

// Validate fails if another transaction has committed a write to one of these keys since it was read.
func (w *Writes) Validate(ctx context.Context, snapshot *kv.Snapshot) error {
	stored, err := Stored(snapshot, w.Table)
	if err != nil {
		return err
	}
	defer stored.Close()
	w.byKey.Scan(func(key string, own write) bool {
		if !own.existed && len(w.Table.Rows.Key) == 0 {
			return true // no other transaction gets the same row number
		}
		row, found, failure := stored.Get(key)
		switch {
		case failure != nil:
			err = failure
		case found && !own.existed:
			err = DuplicateKey(w.Table)
		case found != own.existed || row != own.before:
			err = Conflict(w.Table)
		}
		return err == nil
	})
	if err != nil {
		return err
	}
	return w.checkLoad(ctx, stored, func(string) error { return DuplicateKey(w.Table) })
}

// Conflict is the error of a transaction that has written a row which another has changed.
func Conflict(table *catalog.Relation) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access to %s due to concurrent update", table).
		WithHint("Nothing was written. Run the transaction again.")
}

// DuplicateKey is the error of a row whose primary key another has.
func DuplicateKey(table *catalog.Relation) *sqlerr.Error {
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", table.Name+"_pkey")
}

func (w *Writes) addTo(batch kv.Batch) {
	var scratch []byte
	w.byKey.Scan(func(key string, own write) bool {
		if scratch = append(append(scratch[:0], key...), own.after...); own.stillHas {
			batch.Set(scratch[:len(key)], scratch[len(key):])
		} else if own.existed {
			batch.Delete(scratch)
		}
		return true
	})
}

// Changes returns the writes in the order in which they were made, in runs of at most limit rows.
func (w *Writes) Changes(limit int) []*Rows {
	keys, writes := w.byKey.KeyValues()
	order := vector.Range(0, len(keys))
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(writes[a].count, writes[b].count) })
	var runs []*Rows
	add := func(key, row string, weight int64) {
		if len(runs) == 0 || runs[len(runs)-1].isFull(limit) {
			runs = append(runs, &Rows{})
		}
		runs[len(runs)-1].add([]byte(row), weight)
		runs[len(runs)-1].addKey([]byte(key))
	}
	for _, i := range order {
		own := writes[i]
		if own.existed && own.stillHas && own.before == own.after {
			continue
		}
		if own.existed {
			add(keys[i], own.before, -1)
		}
		if own.stillHas {
			add(keys[i], own.after, 1)
		}
	}
	return runs
}

// maxLoggedBytes is the most of a log's entry that commits with its rows. The runs of a larger one are written first.
const maxLoggedBytes = 16 << 20

func (w *Writes) logTo(log *Log, commit kv.Batch, epoch uint64, runRows int) (*Entry, error) {
	entry := log.Begin()
	for _, rows := range w.Changes(runRows) {
		if entry.bytes < maxLoggedBytes {
			log.Add(commit, entry, rows)
			continue
		}
		early := log.store.NewBatch()
		log.Add(early, entry, rows)
		if err := early.Apply(); err != nil {
			return nil, err
		}
	}
	entry.Epoch, entry.Watermark = epoch, math.MinInt64
	log.Seal(commit, entry)
	return entry, nil
}

// Stored returns an iterator over a table's rows. The caller closes it.
func Stored(snapshot *kv.Snapshot, table *catalog.Relation) (kv.Iterator, error) {
	return snapshot.Range(Prefix(table), kv.Successor(Prefix(table)))
}

// LastRowNumber returns the highest row number in a table without a primary key, or 0.
func LastRowNumber(snapshot *kv.Snapshot, table *catalog.Relation) (last uint64, _ error) {
	stored, err := Stored(snapshot, table)
	if err != nil {
		return 0, err
	}
	if stored.Last() {
		last = binary.BigEndian.Uint64(stored.Key()[len(Prefix(table)):])
	}
	return last, stored.Close()
}
