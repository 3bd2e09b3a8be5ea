package table

import (
	"context"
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
type Reader struct {
	Relation *catalog.Relation
	// Feed is nil unless the reader is live.
	Feed *Feed

	source  *Source
	request connector.Request
	limit   int

	mu       sync.Mutex // guards the start against an early Close
	started  chan struct{}
	closed   bool
	snapshot *kv.Snapshot
	overlay  Overlay
	failure  error

	announced bool
	scan      *scan // nil once the snapshot has been read
}

// Start hands the reader a hold on a snapshot, and the changes that it is to see over that.
func (r *Reader) Start(snapshot *kv.Snapshot, overlay Overlay) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		snapshot.Release()
		return
	}
	r.snapshot, r.overlay = snapshot, overlay
	close(r.started)
}

// Fail is called instead of Start.
func (r *Reader) Fail(err error) {
	r.failure = err
	close(r.started)
}

// Next implements connector.Reader.
func (r *Reader) Next(ctx context.Context) (event connector.Event, err error) {
	switch {
	case !r.announced:
		r.announced = true
		event.Kind, err = connector.PartitionOpened, r.begin(ctx)
	case r.scan != nil:
		rows := r.scan.read(r.limit)
		event = connector.Event{Kind: connector.PartitionData, Chunk: rows, Backfill: true}
		if !rows.isFull(r.limit) {
			err = r.release()
		}
	case r.Feed == nil:
		err = io.EOF
	default:
		event, err = r.Feed.next(ctx)
	}
	event.Partition = r.Relation.Name
	return event, err
}

func (r *Reader) begin(ctx context.Context) error {
	select {
	case <-r.started:
	case <-ctx.Done():
		return ctx.Err()
	}
	if r.failure != nil {
		return r.failure
	}
	stored, err := r.snapshot.Range(r.source.start, r.source.end)
	if err != nil {
		return err
	}
	r.scan = &scan{
		stored: stored, own: r.overlay.Iter(), end: string(r.source.end), counted: isCounted(r.Relation),
		withKeys: slices.Contains(r.request.Columns, len(r.Relation.Columns)),
	}
	r.scan.hasStored, r.scan.hasOwn = stored.First(), r.scan.own.Seek(string(r.source.start))
	return nil
}

func (r *Reader) release() (err error) {
	if r.scan != nil {
		err, r.scan = r.scan.stored.Close(), nil
	}
	if r.snapshot != nil {
		r.snapshot.Release()
		r.snapshot = nil
	}
	return err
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
	if r.closed = true; r.Feed != nil {
		r.Feed.End(errReaderClosed)
	}
	return r.release()
}

// scan merges stored rows with a transaction's own writes, in the order of their keys.
type scan struct {
	stored            kv.Iterator
	own               btree.MapIter[string, write]
	hasStored, hasOwn bool
	end               string
	counted, withKeys bool

	// The current row, and how many more times it is to come.
	key, row []byte
	repeats  int64
	// pastStored says that the stored iterator is on the current row, and has yet to move.
	pastStored bool
}

// read returns the next rows. They are fewer than a full run only at the end.
func (s *scan) read(limit int) *Rows {
	rows := &Rows{}
	for !rows.isFull(limit) && (s.repeats > 0 || s.advance()) {
		if s.repeats > 0 {
			if rows.add(s.row, 1); s.withKeys {
				rows.keys.Add(s.key)
			}
			s.repeats--
		}
	}
	return rows
}

// advance moves to the next key, which may have no row.
func (s *scan) advance() bool {
	if s.pastStored {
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
