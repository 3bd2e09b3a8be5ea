package table

import (
	"bytes"
	"context"
	"math"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
)

// load is rows that were inserted after all of a table's other writes, and wait in a
// file as sorted runs. Whether their keys are free is checked when the runs are merged.
type load struct {
	kv.Spool
	sorted  []kv.SpooledRun
	lastKey []byte // of the last run
	// arrived has the rows once more, as they came, if that order matters and is not that of their keys.
	arrived kv.SpooledRun
	// keys and rows are yet to be sorted.
	keys, rows codec.Encoded
}

// ShouldLoad reports whether further inserts are to go through Load, which sorts as much at a time as spill allows.
func (w *Writes) ShouldLoad(spill kv.Spill) bool { return w.load != nil || w.bytes > spill.Bytes }

// Load is Insert for a row that need not stay in memory, under a key that may be taken. The statement
// then calls EndLoad. Until a Recall, the transaction can only load more rows into the table, or commit.
func (w *Writes) Load(spill kv.Spill, key, row []byte) error {
	if w.load == nil {
		w.load = &load{Spool: kv.Spool{Dir: spill.Dir}}
	}
	l, limit := w.load, spill.Bytes
	if len(w.Table.Rows.Key) == 0 {
		limit = min(limit, maxRunBytes) // row numbers come sorted
	}
	w.made++
	l.keys.Add(key)
	if l.rows.Add(row); int64(l.keys.Size()+l.rows.Size()+l.keys.Len()*sortBytesPerRow) < limit {
		return nil
	}
	return w.spoolRows()
}

// sortBytesPerRow is about what it takes to hold and sort a row, beyond its key and its data.
const sortBytesPerRow = 48

func (w *Writes) spoolRows() error {
	l, n := w.load, w.load.keys.Len()
	if n == 0 {
		return nil
	}
	defer l.keys.Reset()
	defer l.rows.Reset()
	asTheyCame := func(i int) (key, row []byte) { return l.keys.At(i), l.rows.At(i) }
	inOrder := asTheyCame
	if len(w.Table.Rows.Key) > 0 {
		order := l.keys.Sorted()
		inOrder = func(i int) (key, row []byte) { return asTheyCame(int(order[i])) }
		// A watermark judges the rows of such a table by those before them.
		if w.Table.Rows.AppendOnly {
			if err := l.Extend(&l.arrived, n, asTheyCame); err != nil {
				return err
			}
		}
	}
	if first, _ := inOrder(0); l.sorted == nil || bytes.Compare(first, l.lastKey) < 0 {
		l.sorted = append(l.sorted, nil)
	}
	last, _ := inOrder(n - 1)
	l.lastKey = append(l.lastKey[:0], last...)
	return l.Extend(&l.sorted[len(l.sorted)-1], n, inOrder)
}

// EndLoad checks the keys of the loaded rows, if there are any. If one is taken, it returns what duplicate makes of its row.
func (w *Writes) EndLoad(ctx context.Context, stored kv.Iterator, duplicate func(row string) error) error {
	if w.load == nil {
		return nil
	}
	if err := w.spoolRows(); err != nil {
		return err
	}
	w.load.keys, w.load.rows = codec.Encoded{}, codec.Encoded{}
	return w.checkLoad(ctx, stored, duplicate)
}

func (w *Writes) checkLoad(ctx context.Context, stored kv.Iterator, duplicate func(row string) error) error {
	if w.load == nil || len(w.Table.Rows.Key) == 0 {
		return nil
	}
	var previous []byte
	own := w.byKey.Iter()
	hasOwn, hasStored := own.First(), stored.First()
	return w.load.Merge(w.load.sorted, func(key, row []byte) error {
		for hasOwn && own.Key() < string(key) {
			hasOwn = own.Next()
		}
		if hasStored && bytes.Compare(stored.Key(), key) < 0 {
			hasStored = stored.Seek(key)
		}
		taken := hasStored && bytes.Equal(stored.Key(), key)
		if hasOwn && own.Key() == string(key) {
			taken = own.Value().stillHas
		}
		if taken || bytes.Equal(key, previous) {
			return duplicate(string(row))
		}
		if previous = append(previous[:0], key...); !hasStored && stored.Err() != nil {
			return stored.Err()
		}
		return ctx.Err()
	})
}

// visitLoad visits the loaded rows as they came, wherever that order can be told from any other.
func (w *Writes) visitLoad(visit func(key, row []byte) error) error {
	switch {
	case w.load == nil:
		return nil
	case w.load.arrived != nil:
		return w.load.Merge([]kv.SpooledRun{w.load.arrived}, visit)
	}
	return w.load.Merge(w.load.sorted, visit)
}

// Recall brings the rows that were loaded into a table back into memory, where they can
// be read and changed. It calls check after each, and stops at its error. tx may be nil.
func (tx *Tx) Recall(id uint64, check func() error) error {
	if tx == nil || tx.writes[id] == nil {
		return nil
	}
	w := tx.writes[id]
	defer w.dropLoad()
	return w.visitLoad(func(key, row []byte) error {
		both := vector.View(append(append(make([]byte, 0, len(key)+len(row)), key...), row...))
		w.Insert(both[:len(key)], both[len(key):])
		return check()
	})
}

func (w *Writes) dropLoad() {
	if w.load != nil {
		w.load.Close()
		w.load = nil
	}
}

// Close frees the files of a transaction that has ended.
func (tx *Tx) Close() {
	for _, w := range tx.writes {
		w.dropLoad()
	}
}

// importTo adds all of the table's writes to m, in the order of their keys.
func (w *Writes) importTo(ctx context.Context, m *kv.Import) (err error) {
	own := w.byKey.Iter()
	hasOwn := own.First()
	// A loaded row takes the place of an earlier write, which can only have freed its key.
	addOwnBefore := func(key []byte) {
		for ; hasOwn && (key == nil || own.Key() <= string(key)); hasOwn = own.Next() {
			if change := own.Value(); change.stillHas {
				m.Set([]byte(own.Key()), []byte(change.after))
			} else if change.existed && own.Key() != string(key) {
				m.Delete([]byte(own.Key()))
			}
		}
	}
	if w.load != nil {
		err = w.load.Merge(w.load.sorted, func(key, row []byte) error {
			addOwnBefore(key)
			m.Set(key, row)
			return ctx.Err()
		})
	}
	addOwnBefore(nil)
	if m.Break(); err != nil {
		return err
	}
	return m.Err()
}

// importLog is logTo for a transaction that commits as an import.
func (w *Writes) importLog(log *Log, m *kv.Import, epoch uint64, runRows int) (*Entry, error) {
	entry, rows := log.Begin(), &Rows{}
	for _, run := range w.Changes(runRows) {
		log.Add(m, entry, run)
	}
	err := w.visitLoad(func(key, row []byte) error {
		if rows.isFull(runRows) {
			log.Add(m, entry, rows)
			rows = &Rows{}
		}
		rows.add(row, 1)
		rows.addKey(key)
		return nil
	})
	if rows.rows.Len() > 0 {
		log.Add(m, entry, rows)
	}
	m.Break() // the entry's header has the lowest of its keys
	entry.Epoch, entry.Watermark = epoch, math.MinInt64
	log.Seal(m, entry)
	m.Break()
	return entry, err
}
