package icebergsource

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
)

// idleReport is the longest time between two events.
const idleReport = 250 * time.Millisecond

// reader has one partition, named after the table.
type reader struct {
	*version
	request connector.Request
	cancel  context.CancelFunc
	handles *handles
	decoder decoder

	// at is the position after the last step that was complete, or the stored one.
	at position
	// cursor is nil between steps, and commits are those that are known to come next.
	cursor  *cursor
	commits []*table.Snapshot

	hurry                   chan struct{}
	nextPoll                time.Time
	opened, caughtUp, ended bool
}

func (s *source) Open(ctx context.Context, request connector.Request) (_ connector.Reader, err error) {
	ctx, cancel := context.WithCancel(ctx)
	connection, err := s.ref.Connect(ctx, lake.Reading)
	if err != nil {
		cancel()
		return nil, err
	}
	request.Zone = cmp.Or(request.Zone, time.UTC)
	r := &reader{
		version: &version{source: s, connection: connection}, request: request, cancel: cancel,
		handles: &handles{holds: map[*openFile]int{}}, hurry: make(chan struct{}, 1),
	}
	r.decoder.handles = r.handles
	for _, i := range request.Columns {
		r.decoder.types = append(r.decoder.types, s.columns[i].Type)
	}
	if err := r.begin(ctx); err != nil {
		return nil, cmp.Or(err, r.Close())
	}
	return r, nil
}

// begin binds the columns, and finds the place to start from.
func (r *reader) begin(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	stored, resumes := r.request.Positions[r.ref.Name()]
	if resumes {
		if r.at, err = decode[position](stored); err != nil {
			return err
		}
	}
	loaded, err := r.load(ctx)
	if err != nil {
		return err
	}
	meta := loaded.Metadata()
	if resumes && r.at.After.Table != meta.TableUUID().String() {
		return r.breakError(lake.Replaced, r.at.After.Snapshot)
	}
	// The snapshot that the options name may have expired since a job began with it.
	snapshot, schema := (*table.Snapshot)(nil), meta.CurrentSchema()
	if !resumes {
		if snapshot, schema, err = r.choose(meta); err != nil {
			return err
		}
		r.at.After = lake.PositionAfter(meta, snapshot)
	}
	if job := r.request.Job; job != nil {
		kept, err := job.Origin(encode(origin{Start: r.at.After, Schema: schemaTag(meta, schema)}))
		if err != nil {
			return err
		}
		first, err := decode[origin](kept)
		if err != nil {
			return err
		}
		if schema = cmp.Or(taggedSchema(meta, first.Schema), schema); r.startsAtEnd && !resumes {
			r.at.After = first.Start
		}
	}
	if r.binding, err = r.bind(meta, schema, r.request.Columns); err != nil {
		return err
	}
	if err := r.adopt(ctx, loaded); err != nil {
		return err
	}
	if within := r.at.Within; !resumes && !r.startsAtEnd || within != nil && within.Snapshot == r.at.After.Snapshot {
		first, err := r.snapshotStep(ctx, r.at.After)
		if err != nil {
			return err
		}
		return r.start(ctx, first)
	}
	return nil
}

// load tells a table that has gone from under the reader from one that never was.
func (r *reader) load(ctx context.Context) (*table.Table, error) {
	loaded, err := r.connection.Load(ctx)
	if errors.Is(err, catalog.ErrNoSuchTable) && r.at.After.Table != "" {
		return nil, r.stuck("Iceberg table %s has been dropped since snapshot %d was read", r.at.After.Snapshot)
	}
	return loaded, err
}

// adopt has the steps from now on read the table as it was loaded.
func (r *reader) adopt(ctx context.Context, loaded *table.Table) (err error) {
	v := *r.version
	v.loaded, v.fields, v.mapping = loaded, fieldsOf(loaded.Metadata()), loaded.NameMapping()
	if v.mapping == nil {
		v.mapping = loaded.Schema().NameMapping()
	}
	v.files, err = loaded.FS(ctx)
	r.version = &v
	return r.connection.Explain(err)
}

func (r *reader) start(ctx context.Context, s *step) (err error) {
	if within := r.at.Within; within != nil && within.Snapshot != s.end.Snapshot {
		return r.breakError(lake.RolledBack, within.Snapshot)
	}
	r.cursor, err = newCursor(ctx, s, &r.request, r.handles, r.at.Within)
	return err
}

func (r *reader) Next(ctx context.Context) (event connector.Event, err error) {
	defer sqlerr.Recover(&err)
	event.Partition = r.ref.Name()
	if !r.opened {
		r.opened, event.Kind = true, connector.PartitionOpened
		if _, resumes := r.request.Positions[event.Partition]; resumes {
			event.LinesBefore = max(1, r.request.Lines[event.Partition])
		}
		return event, nil
	}
	if r.cursor == nil && r.follows && r.request.Live {
		if err := r.follow(ctx); err != nil {
			return event, err
		}
		if r.caughtUp = r.cursor == nil; r.caughtUp {
			return connector.Event{Kind: connector.CaughtUp}, nil
		}
	}
	switch {
	case r.cursor != nil:
		return r.nextChunk(ctx, event)
	case r.ended:
		return event, io.EOF
	}
	r.ended, event.Kind = true, connector.PartitionEnded
	return event, nil
}

func (r *reader) nextChunk(ctx context.Context, event connector.Event) (connector.Event, error) {
	c, err := r.cursor.next(ctx)
	if err != nil {
		return event, err
	}
	if event.Kind = connector.PartitionData; c == nil {
		r.at, r.cursor = position{After: r.cursor.end}, nil
		event.Chunk, event.Position = endOfStep{}, encode(r.at)
		return event, nil
	}
	end := c.part.End()
	event.Chunk, event.File, event.Unordered = c, c.Path, true
	event.Position = encode(position{r.cursor.start, &progress{Snapshot: r.cursor.end.Snapshot, Piece: c.rank, Offset: end.Offset, Rows: end.Rows}})
	return event, nil
}

// follow starts on the next commit, if there is one by the time that it has to report.
func (r *reader) follow(ctx context.Context) error {
	if len(r.commits) == 0 && r.isPollDue(ctx) {
		if err := r.poll(ctx); err != nil {
			return err
		}
	}
	if len(r.commits) == 0 {
		return ctx.Err()
	}
	next, err := r.commitStep(ctx, r.at.After, r.commits[0])
	if err != nil {
		return err
	}
	r.commits = r.commits[1:]
	return r.start(ctx, next)
}

// isPollDue waits a little for that, if the reader has said that it has caught up.
func (r *reader) isPollDue(ctx context.Context) bool {
	if r.caughtUp {
		select {
		case <-ctx.Done():
			return false
		case <-r.hurry:
			return true
		case <-time.After(min(idleReport, time.Until(r.nextPoll))):
		}
	}
	select {
	case <-r.hurry:
		return true
	default:
		return !time.Now().Before(r.nextPoll)
	}
}

// poll looks for new commits. If there are none, it reads no manifest.
func (r *reader) poll(ctx context.Context) error {
	loaded, err := r.load(ctx)
	if err != nil {
		return err
	}
	history := lake.HistoryAfter(loaded.Metadata(), r.branch, r.at.After)
	r.commits, r.nextPoll = history.Commits, time.Now().Add(r.pollInterval)
	switch {
	case history.Break != lake.Unbroken:
		return r.breakError(history.Break, r.at.After.Snapshot)
	case len(r.commits) > 0:
		return r.adopt(ctx, loaded)
	case r.at.Within != nil:
		return r.breakError(lake.RolledBack, r.at.Within.Snapshot)
	}
	return nil
}

// Hurry implements connector.Hurrier.
func (r *reader) Hurry() {
	select {
	case r.hurry <- struct{}{}:
	default:
	}
}

func (r *reader) NewDecoder() connector.Decoder { return r.decoder }

func (r *reader) Close() error {
	r.cancel()
	r.handles.closeAll()
	r.connection.Close()
	return nil
}
