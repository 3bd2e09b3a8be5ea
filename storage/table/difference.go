package table

import (
	"bytes"
	"errors"

	"github.com/millrace-sql/millrace/storage/kv"
)

// LogDifference writes, as the log's next entry, the changes that turn the rows of a counted
// view that are stored under one ID into those under another. The entry is yet to be published.
func (l *Log) LogDifference(from, to, epoch uint64, watermark int64) (*Entry, error) {
	snapshot := l.store.Snapshot()
	defer snapshot.Release()
	entry := l.Begin()
	// All that goes comes first, so that no reader has two rows for one of its keys.
	if err := l.logExcess(snapshot, entry, from, to, -1); err != nil {
		return nil, err
	}
	if err := l.logExcess(snapshot, entry, to, from, 1); err != nil {
		return nil, err
	}
	batch := l.store.NewBatch()
	entry.Epoch, entry.Watermark = epoch, watermark
	l.Seal(batch, entry)
	return entry, batch.Apply()
}

// logExcess adds to an entry, with the given sign, the copies of rows that one ID has beyond those of another.
func (l *Log) logExcess(snapshot *kv.Snapshot, entry *Entry, id, otherID uint64, sign int64) (err error) {
	var sides [2]kv.Iterator
	for i, prefix := range [][]byte{idPrefix(kv.SpaceViews, id), idPrefix(kv.SpaceViews, otherID)} {
		if sides[i], err = snapshot.Range(prefix, kv.Successor(prefix)); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, sides[i].Close()) }()
	}
	own, other, run := sides[0], sides[1], &Rows{counted: true}
	write := func() error {
		batch := l.store.NewBatch()
		l.Add(batch, entry, run)
		run = &Rows{counted: true}
		return batch.Apply()
	}
	hasOther := other.First()
	for hasOwn := own.First(); hasOwn; hasOwn = own.Next() {
		key, excess := own.Key()[prefixBytes:], kv.Counter(own.Value())
		for hasOther && bytes.Compare(other.Key()[prefixBytes:], key) < 0 {
			hasOther = other.Next()
		}
		if hasOther && bytes.Equal(other.Key()[prefixBytes:], key) {
			excess -= kv.Counter(other.Value())
		}
		if excess <= 0 {
			continue
		}
		run.add(countedRow(key), sign*excess)
		if run.addKey(own.Key()); run.isFull(runRows) {
			if err := write(); err != nil {
				return err
			}
		}
	}
	if run.rows.Len() == 0 {
		return nil
	}
	return write()
}
