// Package audit stores who has changed an engine's definitions and jobs, and who has tried to.
//
// The entries of privileged users and those of the others are in rings of their own, so that a
// user who can change nothing cannot push a change out. A new entry overwrites its ring's oldest.
//
//	'a' | ring (1 byte) | 'h'                  → {"entries": how many it has ever had, "last_id": ID}
//	'a' | ring (1 byte) | 'e' | slot (4 bytes) → an Entry, as JSON
//
// An entry is written before its statement runs, without a sync. The store's log is in order, so whatever
// makes the statement's change durable does the same for the entry: no crash leaves a change without one.
package audit

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/kv"
)

// How many of the latest entries are kept.
const keptPrivileged, keptOthers = 50_000, 5_000

// Outcome is how a statement has ended.
type Outcome string

// The outcomes. A statement that is Interrupted was Running when its process ended, and may have taken effect.
const (
	OK          Outcome = "ok"
	Refused     Outcome = "refused"
	Failed      Outcome = "failed"
	Running     Outcome = "running"
	Interrupted Outcome = "interrupted"
)

// Entry is one statement.
type Entry struct {
	ID         int64       `json:"id"`
	At         time.Time   `json:"at"`
	User       string      `json:"user"`
	Privileged bool        `json:"privileged,omitempty"`
	Interface  string      `json:"interface,omitempty"`
	Origin     string      `json:"origin"`
	Command    string      `json:"command"`
	Object     string      `json:"object,omitempty"`
	Statement  string      `json:"statement"`
	Outcome    Outcome     `json:"outcome"`
	Code       sqlerr.Code `json:"sqlstate,omitempty"`
	Error      string      `json:"error,omitempty"`
	CascadedTo string      `json:"cascaded_to,omitempty"`

	// number counts the entries of its ring from 1. It is zero until the entry has been written.
	number uint64
}

// Log is the audit log in a store. It is safe for concurrent use.
type Log struct {
	store              *kv.Store
	privileged, others *ring
	lastID             atomic.Int64
	// inherited is the last ID that an earlier process gave out.
	inherited int64
}

type ring struct {
	name byte
	kept uint64

	// mu is held while writing, so that heads are stored in order.
	mu   sync.Mutex
	head head
}

type head struct {
	Entries uint64 `json:"entries"`
	LastID  int64  `json:"last_id"`
}

const headTag, entryTag = 'h', 'e'

func (r *ring) key(tag byte) []byte { return []byte{kv.SpaceAudit, r.name, tag} }

// Open returns the log in a store, which need not have one yet.
func Open(store *kv.Store) (*Log, error) {
	l := &Log{store: store, privileged: &ring{name: 'p', kept: keptPrivileged}, others: &ring{name: 'o', kept: keptOthers}}
	for _, r := range []*ring{l.privileged, l.others} {
		if err := store.Scan(r.key(headTag), func(_, value []byte) error { return decode(value, &r.head) }); err != nil {
			return nil, err
		}
		l.inherited = max(l.inherited, r.head.LastID)
	}
	l.lastID.Store(l.inherited)
	return l, nil
}

func decode(value []byte, into any) error {
	if err := json.Unmarshal(value, into); err != nil {
		return sqlerr.New(sqlerr.DataCorrupted, "the audit log is damaged: %w", err)
	}
	return nil
}

// Begin adds the entry of a statement that is about to run.
func (l *Log) Begin(e *Entry) error {
	e.Outcome = Running
	return l.write(e, kv.Batch.Apply)
}

// End stores an entry with its outcome, whether or not it has begun, and returns when that is durable.
func (l *Log) End(e *Entry) error {
	err := l.write(e, kv.Batch.Commit)
	if disk.IsFull(err) && e.Outcome == OK {
		// A DROP works on a full disk, and the store's reserve has room for a write that does not wait.
		return l.write(e, kv.Batch.Apply)
	}
	return err
}

func (l *Log) write(e *Entry, commit func(kv.Batch) error) error {
	r := l.others
	if e.Privileged {
		r = l.privileged
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	written, next := *e, r.head
	if written.number == 0 {
		next = head{Entries: next.Entries + 1, LastID: l.lastID.Add(1)}
		written.number, written.ID = next.Entries, next.LastID
	} else if written.number+r.kept <= next.Entries {
		return nil // its slot is another's by now
	}
	batch := l.store.NewBatch()
	put(batch, r.key(headTag), next)
	put(batch, binary.BigEndian.AppendUint32(r.key(entryTag), uint32(written.number%r.kept)), written)
	if err := commit(batch); err != nil {
		return err
	}
	*e, r.head = written, next
	return nil
}

func put(batch kv.Batch, key []byte, record any) {
	value, _ := json.Marshal(record) // these records cannot fail
	batch.Set(key, value)
}

// Entries returns the entries that are kept, the oldest first.
func (l *Log) Entries() (entries []Entry, _ error) {
	for _, r := range []*ring{l.privileged, l.others} {
		if err := l.store.Scan(r.key(entryTag), func(_, value []byte) error {
			var e Entry
			err := decode(value, &e)
			if e.Outcome == Running && e.ID <= l.inherited {
				e.Outcome = Interrupted
			}
			entries = append(entries, e)
			return err
		}); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
	return entries, nil
}
