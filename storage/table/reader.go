package table

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/kv"
)

// Reader reads a relation as of the snapshot that it is started with, and then, if it is live, its Feed.
//
// Its position is the byte 0 once it has read the snapshot. Until then it is the byte 1, how many copies
// of a row it has given, as a signed varint, and that row's key without its space and ID.
type Reader struct {
	// lastRun is the size of the last run of stored rows, which the next is likely to have.
	lastRun struct{ rows, bytes int }

	Relation *catalog.Relation
	// Feed is nil unless the reader is live.
	Feed *Feed

	source  *Source
	request connector.Request
	limit   int

	mu      sync.Mutex // guards the start against an early Close
	started chan struct{}
	closed  bool
	origin  Origin

	announced, caughtUp bool
	scan                *scan // nil once the snapshot has been read
	// end is where the rows to read end. A scan may stop short of it.
	end string
}

// Origin is the rows that a Reader starts with.
type Origin struct {
	// Snapshot is a hold, which passes to the reader. The rows are stored in it under ID.
	Snapshot *kv.Snapshot
	ID       uint64
	// Overlay, unless it is nil, has changes that the reader is to see over them.
	Overlay Overlay
	// The entries of Log from From up to To have changes that the rows include, and that the reader is not to see.
	Log      *Log
	From, To uint64
}

var filled = []byte{0}

func (r *Reader) position() []byte { return r.request.Positions[r.Relation.Name] }

// IsFilled reports whether the reader resumes after its snapshot, and so is not to be started.
func (r *Reader) IsFilled() bool { return slices.Equal(r.position(), filled) }

// Start hands the reader its rows.
func (r *Reader) Start(origin Origin) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		origin.Snapshot.Release()
		return
	}
	if r.origin = origin; origin.Overlay == nil {
		r.origin.Overlay = newOverlay()
	}
	close(r.started)
}

// Next implements connector.Reader.
func (r *Reader) Next(ctx context.Context) (event connector.Event, err error) {
	switch {
	case !r.announced:
		r.announced = true
		event.Kind, event.LinesBefore, err = connector.PartitionOpened, int64(min(len(r.position()), 1)), r.begin(ctx)
	case r.scan != nil:
		event, err = r.readStored()
	case r.Feed == nil:
		err = io.EOF
	case !r.caughtUp:
		event.Kind, r.caughtUp = connector.CaughtUp, true
	default:
		event, err = r.Feed.next(ctx)
		event.Position = filled
	}
	event.Partition = r.Relation.Name
	return event, err
}

func (r *Reader) begin(ctx context.Context) error {
	if r.IsFilled() {
		return nil
	}
	select {
	case <-r.started:
	case <-ctx.Done():
		return ctx.Err()
	}
	prefix := idPrefix(r.source.start[0], r.origin.ID)
	if r.end = string(kv.Successor(prefix)); bytes.HasPrefix(r.source.end, Prefix(r.Relation)) {
		r.end = string(prefix) + string(r.source.end[prefixBytes:])
	}
	switch {
	case r.position() != nil:
		given, key := cutVarint(r.position()[1:])
		return r.scanFrom(string(prefix)+string(key), given)
	case !bytes.HasPrefix(r.source.start, Prefix(r.Relation)):
		return r.scanFrom(r.end, 0)
	}
	return r.scanFrom(string(prefix)+string(r.source.start[prefixBytes:]), 0)
}

// scanFrom starts a scan at a key, of whose row the given number of copies is left out.
func (r *Reader) scanFrom(start string, given int64) error {
	overlay, reach, err := r.origin.rewound(start, r.end, isCounted(r.Relation), r.limit*rewindBytesPerRow)
	if err != nil {
		return err
	}
	stored, err := r.origin.Snapshot.Range([]byte(start), []byte(reach))
	if err != nil {
		return err
	}
	r.scan = &scan{
		stored: stored, own: overlay.Iter(), end: reach, counted: isCounted(r.Relation),
		withKeys: slices.Contains(r.request.Columns, len(r.Relation.Columns)),
	}
	r.scan.hasStored, r.scan.hasOwn = stored.First(), r.scan.own.Seek(start)
	if given > 0 && r.scan.advance() && string(r.scan.key) == start {
		r.scan.repeats, r.scan.given = r.scan.repeats-given, given
	}
	return nil
}

func (r *Reader) readStored() (connector.Event, error) {
	rows := &Rows{}
	rows.rows.Grow(r.lastRun.rows, r.lastRun.bytes+r.lastRun.bytes/16)
	defer func() { r.lastRun.rows, r.lastRun.bytes = rows.rows.Len(), rows.rows.Size() }()
	event := connector.Event{Kind: connector.PartitionData, Chunk: rows, Backfill: true, Position: filled}
	for r.scan.read(rows, r.limit); !rows.isFull(r.limit); r.scan.read(rows, r.limit) {
		reach := r.scan.end
		if reach == r.end {
			return event, r.release()
		}
		if err := r.closeScan(); err != nil {
			return event, err
		}
		if err := r.scanFrom(reach, 0); err != nil {
			return event, err
		}
	}
	event.Position = append(binary.AppendVarint([]byte{1}, r.scan.given), r.scan.key[prefixBytes:]...)
	return event, nil
}

func (r *Reader) closeScan() (err error) {
	if r.scan != nil {
		err, r.scan = r.scan.stored.Close(), nil
	}
	return err
}

func (r *Reader) release() error {
	err := r.closeScan()
	if r.origin.Snapshot != nil {
		r.origin.Snapshot.Release()
		r.origin = Origin{}
	}
	return err
}

// Abandon implements connector.Abandoner.
func (r *Reader) Abandon() {
	if r.Feed != nil {
		r.Feed.End(errReaderClosed)
	}
}

// NewDecoder implements connector.Reader.
func (r *Reader) NewDecoder() connector.Decoder {
	return decoder{columns: r.Relation.Columns, added: r.Relation.Added, wanted: r.request.Columns, zone: r.request.Zone}
}

var errReaderClosed = errors.New("the reader is closed")

// Close implements connector.Reader.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.Abandon()
	return r.release()
}

// scan merges stored rows with a transaction's own writes, in the order of their keys.
type scan struct {
	stored            kv.Iterator
	own               btree.MapIter[string, write]
	hasStored, hasOwn bool
	end               string
	counted, withKeys bool

	// The current row, how many times it has come, and how many more times it is to.
	key, row       []byte
	given, repeats int64
	// pastStored says that the stored iterator is on the current row, and has yet to move.
	pastStored bool
}

// read adds the next rows. They fall short of a full run only at the end.
func (s *scan) read(rows *Rows, limit int) {
	for !rows.isFull(limit) && (s.repeats > 0 || s.advance()) {
		if s.repeats > 0 {
			if rows.add(s.row, 1); s.withKeys {
				rows.keys.Add(s.key)
			}
			s.given, s.repeats = s.given+1, s.repeats-1
		}
	}
}

// advance moves to the next key, which may have no row.
func (s *scan) advance() bool {
	if s.given = 0; s.pastStored {
		s.hasStored = s.stored.Next()
	}
	s.hasOwn = s.hasOwn && s.own.Key() < s.end
	s.pastStored = s.hasStored && (!s.hasOwn || string(s.stored.Key()) <= s.own.Key())
	if s.pastStored {
		s.key, s.row, s.repeats = s.stored.Key(), s.stored.Value(), 1
		if s.counted {
			s.repeats = kv.Counter(s.row)
		}
	} else if s.repeats = 0; !s.hasOwn {
		return false
	}
	if s.hasOwn && (!s.pastStored || string(s.key) == s.own.Key()) {
		switch own := s.own.Value(); {
		case s.counted:
			s.repeats += own.count
		case own.stillHas:
			s.row, s.repeats = []byte(own.after), 1
		default:
			s.repeats = 0
		}
		s.key, s.hasOwn = []byte(s.own.Key()), s.own.Next()
	}
	if s.counted {
		s.row = countedRow(s.key)
	}
	return true
}
