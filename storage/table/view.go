package table

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/kv"
)

const (
	rowLengthBytes = 4
	// viewBatchBytes is how much a ViewWriter gathers before it writes.
	viewBatchBytes = 1 << 20
	// maxRecentBytes is the most of a counted view's changes that stays in memory, where most
	// of them cancel out. In the store, each would slow every reader until a compaction.
	maxRecentBytes   = 8 << 20
	recentEntryBytes = 96
)

// ViewMark is how far a view had been written at a checkpoint.
type ViewMark struct {
	// HasRows is false for a view that has had nothing written.
	HasRows bool `json:"has_rows,omitempty"`
	// Numbered is the last row number of an append-only view.
	Numbered uint64 `json:"numbered,omitempty"`
	// Entries is the number of the next entry of its log.
	Entries uint64 `json:"entries,omitempty"`
}

// ViewWriter stores the changes of a materialized view, and logs them. It belongs to one goroutine.
type ViewWriter struct {
	store   *kv.Store
	id      uint64
	prefix  []byte
	counted bool
	// unjudged says that the last column of a batch is the watermark that each row arrived under.
	unjudged bool
	// sortColumns and sortOrders make the sort key. The view's own columns come first in a batch.
	columns     int
	sortColumns []int
	sortOrders  []codec.Order

	batch    kv.Batch
	sortKeys codec.Encoded
	key      []byte
	mark     ViewMark

	recent                 Overlay
	recentBytes, maxRecent int

	// undo has the keys that batch writes. The records from firstUndo up to nextUndo came since the last Cut.
	undo                *Rows
	firstUndo, nextUndo uint64
	// undoable says that a checkpoint may have rows to go back to.
	undoable bool

	log *Log
	// entry is nil between entries. logging says whether it has a reader.
	entry   *Entry
	logging bool
}

// NewViewWriter returns a writer for a view whose rows, which RestoreView has put at mark, are stored under id.
// They are read in the order of the columns that follow the view's own in a batch. Up to maxRecent bytes of changes stay in memory.
func NewViewWriter(log *Log, view *catalog.Relation, id uint64, mark ViewMark, orders []codec.Order, maxRecent int) *ViewWriter {
	w := &ViewWriter{
		store: log.store, id: id, prefix: idPrefix(kv.SpaceViews, id), counted: isCounted(view), unjudged: view.Rows.Unjudged, columns: len(view.Columns),
		sortOrders: slices.Clone(orders), batch: log.store.NewBatch(), mark: mark, recent: newOverlay(), undo: &Rows{}, undoable: mark.HasRows, log: log,
		maxRecent: min(maxRecent, maxRecentBytes),
	}
	for i := range orders {
		w.sortColumns = append(w.sortColumns, w.columns+i)
	}
	if w.counted {
		for column := range w.columns {
			w.sortColumns, w.sortOrders = append(w.sortColumns, column), append(w.sortOrders, codec.Order{})
		}
	}
	return w
}

// Begin opens an entry of the log, unless one is open. Write does so too.
func (w *ViewWriter) Begin() {
	if w.entry == nil {
		w.entry, w.logging = w.log.Begin(), w.log.IsHeld()
	}
}

// Write takes in changes.
func (w *ViewWriter) Write(b vector.Batch) error {
	w.Begin()
	if !w.counted && b.Weights != nil {
		b = writtenOut(b)
	}
	w.mark.HasRows = true
	changes := &Rows{weights: b.Weights, counted: w.counted}
	if w.unjudged {
		changes.watermarks = vector.Values[int64](b.Columns[len(b.Columns)-1])
	}
	changes.rows.AddRows(b.Columns[:w.columns], b.Len)
	w.sortKeys.Reset()
	w.sortKeys.AddKeys(b.Pick(w.sortColumns).Columns, w.sortOrders, b.Len)
	for i := range b.Len {
		row := changes.rows.At(i)
		w.key = append(append(w.key[:0], w.prefix...), w.sortKeys.At(i)...)
		if w.counted {
			w.key = appendCountedRow(w.key, row)
			w.count(b.Weights.At(i))
		} else {
			w.mark.Numbered++
			w.key = binary.BigEndian.AppendUint64(w.key, w.mark.Numbered)
			// Without a sort key, the rows after a checkpoint are one range.
			if w.batch.Set(w.key, row); len(w.sortColumns) > 0 {
				w.keepUndo(1)
			}
		}
		if w.logging {
			changes.bytes += len(row) + rowOverhead
			changes.addKey(w.key)
		}
	}
	if w.logging {
		w.log.Add(w.batch, w.entry, changes)
	}
	if w.recentBytes > w.maxRecent {
		w.writeRecent()
	}
	if w.batch.Size() < viewBatchBytes {
		return nil
	}
	return w.flush()
}

// writtenOut returns a batch without weights, which has each row of b as many times as its weight says.
func writtenOut(b vector.Batch) vector.Batch {
	var rows []int32
	for row := range b.Len {
		for range b.Weights[row] {
			rows = append(rows, int32(row))
		}
	}
	b.Weights = nil
	return b.Take(rows)
}

// count adds to how many times the view has the row of w.key.
func (w *ViewWriter) count(delta int64) {
	w.recentBytes += addCount(w.recent, string(w.key), delta)
}

// addCount adds to the count of a key, and returns by how many bytes the overlay has grown.
func addCount(overlay Overlay, key string, delta int64) (grown int) {
	earlier, found := overlay.Set(key, write{count: delta})
	switch {
	case !found:
		return len(key) + recentEntryBytes
	case earlier.count+delta == 0:
		overlay.Delete(key)
		return -len(key) - recentEntryBytes
	}
	overlay.Set(key, write{count: earlier.count + delta})
	return 0
}

func (w *ViewWriter) writeRecent() {
	w.recent.Scan(func(key string, change write) bool {
		w.key = append(w.key[:0], key...)
		w.batch.Add(w.key, change.count)
		w.keepUndo(change.count)
		return true
	})
	w.recent, w.recentBytes = newOverlay(), 0
}

func (w *ViewWriter) keepUndo(weight int64) {
	if w.undoable {
		w.undo.add(nil, weight)
		w.undo.addKey(w.key)
	}
}

func (w *ViewWriter) undoKey(number uint64) []byte {
	return binary.BigEndian.AppendUint64(idPrefix(kv.SpaceUndo, w.id), number)
}

func (w *ViewWriter) flush() error {
	if w.batch.IsEmpty() {
		return nil
	}
	batch := w.batch
	if w.batch = w.store.NewBatch(); w.undo.rows.Len() > 0 {
		batch.Set(w.undoKey(w.nextUndo), w.undo.encode())
		w.undo = &Rows{}
		w.nextUndo++
	}
	return batch.Apply()
}

// Seal publishes the open entry, if there is one. All that has been
// written is then in the store's next snapshot, or else in Recent.
func (w *ViewWriter) Seal(epoch uint64, watermark int64) error {
	entry := w.entry
	if entry == nil {
		return nil
	}
	if entry.Epoch, entry.Watermark, w.entry = epoch, watermark, nil; w.logging {
		w.log.Seal(w.batch, entry)
	}
	if err := w.flush(); err != nil {
		return err
	}
	w.log.Publish(entry)
	w.mark.Entries++
	return nil
}

// Recent returns what a reader needs besides a snapshot of the store that is taken after Seal.
func (w *ViewWriter) Recent() Overlay { return w.recent.Copy() }

// Cut is called after Seal, for a checkpoint. That stores the mark, and has keep add to its commit.
func (w *ViewWriter) Cut() (mark ViewMark, keep func(kv.Batch), err error) {
	w.writeRecent()
	err = w.flush()
	first, end := w.firstUndo, w.nextUndo
	w.firstUndo, w.undoable = end, w.mark.HasRows
	return w.mark, func(batch kv.Batch) {
		for number := first; number < end; number++ {
			batch.Delete(w.undoKey(number))
		}
	}, err
}

// RestoreView takes back what was written to a view, whose rows are stored under id, after the checkpoint that has mark.
func RestoreView(log *Log, view *catalog.Relation, id uint64, mark ViewMark) error {
	store, prefix, undo := log.store, idPrefix(kv.SpaceViews, id), idPrefix(kv.SpaceUndo, id)
	// Each range is from a key to the end of that key's ID.
	starts := [][]byte{log.key(mark.Entries, 0), prefix, undo}
	if mark.HasRows {
		starts = starts[:1]
		err := store.Scan(undo, func(key, value []byte) error { return undoRun(store, key, decodeRows(value), prefix, isCounted(view)) })
		if err != nil {
			return err
		}
		// A sort key is never empty, so the length of any key shows whether there is one.
		if key, err := firstKey(store, prefix, kv.Successor(prefix)); err != nil {
			return err
		} else if !isCounted(view) && len(key) == prefixBytes+8 {
			starts = append(starts, binary.BigEndian.AppendUint64(prefix, mark.Numbered+1))
		}
	}
	batch := store.NewBatch()
	for _, start := range starts {
		end := kv.Successor(start[:prefixBytes])
		if key, err := firstKey(store, start, end); err != nil {
			return err
		} else if key != nil {
			batch.DeleteRange(start, end)
		}
	}
	if batch.IsEmpty() {
		return nil
	}
	return batch.Apply()
}

func undoRun(store *kv.Store, undoKey []byte, run *Rows, prefix []byte, counted bool) error {
	batch, key := store.NewBatch(), slices.Clone(prefix)
	for i := range run.keys.Len() {
		if key = append(key[:prefixBytes], run.keys.At(i)...); counted {
			batch.Add(key, -run.weights.At(i))
		} else {
			batch.Delete(key)
		}
	}
	batch.Delete(undoKey)
	return batch.Apply()
}

func appendCountedRow(key, row []byte) []byte {
	return binary.BigEndian.AppendUint32(append(key, row...), uint32(len(row)))
}

// countedRow returns the row that a counted view's key holds.
func countedRow(key []byte) []byte {
	end := len(key) - rowLengthBytes
	return key[end-int(binary.BigEndian.Uint32(key[end:])) : end]
}
