// Package rejected keeps the rows that a job sets aside. They are stored by the checkpoint that
// passes them, so a job that goes back to a checkpoint neither loses nor doubles one. Only the
// latest are kept, but all are counted.
//
//	'x' | job (8 bytes)                → {"counts": {reason: rows}, "start": position, "end": position}
//	'x' | job (8 bytes) | position (8) → time in Unix microseconds (8), reason, origin, message, data
//
// Numbers are big-endian, and each text follows its length as a varint. A row's position is the
// sum of the weights of the rows before it, so old rows go by one range, unread.
package rejected

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/kv"
)

// Counts says how many rows were rejected for each reason.
type Counts map[string]int64

// Add counts more.
func (c Counts) Add(more Counts) {
	for reason, count := range more {
		c[reason] += count
	}
}

// summary is the stored state of a log. Its rows have the positions from Start up to End.
type summary struct {
	Counts Counts `json:"counts"`
	Start  uint64 `json:"start"`
	End    uint64 `json:"end"`
}

// period is what was rejected between two checkpoints.
type period struct {
	counts Counts
	recent Recent[Row]
}

// Log is the rejected rows of a job: those that are stored, and those of one run that are not yet. It is safe for concurrent use.
type Log struct {
	store *kv.Store
	job   uint64

	mu     sync.Mutex
	stored summary
	// unsaved is by the number of checkpoints that came before.
	unsaved map[uint64]*period
}

var errDamaged = sqlerr.New(sqlerr.DataCorrupted, "the stored rejected rows of a job are damaged")

func prefix(job uint64) []byte { return binary.BigEndian.AppendUint64([]byte{kv.SpaceRejected}, job) }

func (l *Log) key(position uint64) []byte {
	return binary.BigEndian.AppendUint64(prefix(l.job), position)
}

// Open returns a job's log as of its last checkpoint.
func Open(store *kv.Store, job uint64) (*Log, error) {
	l := &Log{store: store, job: job, stored: summary{Counts: Counts{}}, unsaved: map[uint64]*period{}}
	return l, l.scan(prefix(job), l.key(0), func(value []byte) bool { return json.Unmarshal(value, &l.stored) == nil })
}

// Drop adds the removal of a job's log to a batch.
func Drop(batch kv.Batch, job uint64) { batch.DeletePrefix(prefix(job)) }

// Replace has batch give a job the stored rows of another, in place of its own.
func Replace(store *kv.Store, batch kv.Batch, job, from uint64) error {
	Drop(batch, job)
	return store.Scan(prefix(from), func(key, value []byte) error {
		batch.Set(append(prefix(job), key[len(prefix(from)):]...), value)
		return nil
	})
}

// Add adds a row that comes after the given number of this run's checkpoints.
func (l *Log) Add(passed uint64, row Row) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.unsaved[passed]
	if p == nil {
		p = &period{counts: Counts{}}
		l.unsaved[passed] = p
	}
	p.counts[row.Reason]++
	p.recent.Add(row)
}

// Save adds the rows that came before this run's nth checkpoint to its batch. Call committed once that has committed.
func (l *Log) Save(n uint64, batch kv.Batch) (committed func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	due := slices.DeleteFunc(slices.Sorted(maps.Keys(l.unsaved)), func(passed uint64) bool { return passed >= n })
	if len(due) == 0 {
		return func() {}
	}
	next := l.stored
	next.Counts = maps.Clone(next.Counts)
	var last uint64
	var value []byte
	for _, passed := range due {
		next.Counts.Add(l.unsaved[passed].counts)
		for _, row := range l.unsaved[passed].recent.rows {
			value = row.appendTo(value[:0])
			batch.Set(l.key(next.End), value)
			last, next.End = next.End, next.End+row.Weight()
		}
	}
	if next.End-next.Start > maxBytes {
		next.Start = min(next.End-maxBytes, last)
		batch.DeleteRange(l.key(l.stored.Start), l.key(next.Start))
	}
	encoded, _ := json.Marshal(next) // numbers and strings cannot fail
	batch.Set(prefix(l.job), encoded)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.stored = next
		for _, passed := range due {
			delete(l.unsaved, passed)
		}
	}
}

// Counts returns how many rows there have been in all.
func (l *Log) Counts() Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts := maps.Clone(l.stored.Counts)
	for _, p := range l.unsaved {
		counts.Add(p.counts)
	}
	return counts
}

// Rows returns the rows that are kept, oldest first.
func (l *Log) Rows() ([]Row, error) {
	l.mu.Lock()
	stored := l.stored
	var unsaved []Row
	for _, passed := range slices.Sorted(maps.Keys(l.unsaved)) {
		unsaved = append(unsaved, l.unsaved[passed].recent.rows...)
	}
	l.mu.Unlock()

	var kept Recent[Row]
	err := l.scan(l.key(stored.Start), l.key(stored.End), func(value []byte) bool {
		row, ok := decodeRow(value)
		kept.Add(row)
		return ok
	})
	for _, row := range unsaved {
		kept.Add(row)
	}
	return kept.rows, err
}

func (l *Log) scan(start, end []byte, decode func(value []byte) (ok bool)) error {
	snapshot := l.store.Snapshot()
	defer snapshot.Release()
	it, err := snapshot.Range(start, end)
	if err != nil {
		return err
	}
	for more := it.First(); more && err == nil; more = it.Next() {
		if !decode(it.Value()) {
			err = errDamaged
		}
	}
	return errors.Join(err, it.Close())
}

func (r *Row) texts() []*string { return []*string{&r.Reason, &r.Origin, &r.Message, &r.Data} }

func (r Row) appendTo(out []byte) []byte {
	out = binary.BigEndian.AppendUint64(out, uint64(r.At.UnixMicro()))
	for _, text := range r.texts() {
		out = append(binary.AppendUvarint(out, uint64(len(*text))), *text...)
	}
	return out
}

func decodeRow(in []byte) (row Row, ok bool) {
	if len(in) < 8 {
		return row, false
	}
	row.At, in = time.UnixMicro(int64(binary.BigEndian.Uint64(in))), in[8:]
	for _, text := range row.texts() {
		length, n := binary.Uvarint(in)
		if n <= 0 || length > uint64(len(in)-n) {
			return row, false
		}
		*text, in = string(in[n:][:length]), in[n:][length:]
	}
	return row, true
}
