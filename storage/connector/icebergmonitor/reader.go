package icebergmonitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
)

// idleReport is how often a reader that waits says that it has caught up.
const idleReport = 500 * time.Millisecond

// connectionClass begins the SQLSTATE of a catalog or a store that cannot be reached.
const connectionClass = "08"

type reader struct {
	*Source
	request connector.Request
	table   *lake.Table
	at      position

	events   []connector.Event // not yet delivered
	hurry    chan struct{}
	nextPoll time.Time
	caughtUp bool // the last event was CaughtUp
	// outage is the last fault that was reported and is being waited out, so that each is reported once.
	outage sqlerr.Code
}

// Open implements connector.Source. It makes the first poll, so a table that cannot be read fails the statement.
func (s *Source) Open(ctx context.Context, request connector.Request) (connector.Reader, error) {
	at, err := decodePosition(request.Positions[partition])
	if err != nil {
		return nil, err
	}
	connected, err := s.Table.Connect(ctx, lake.Reading)
	if err != nil {
		// A catalog's file that was there once may be on a volume that is away.
		if away := sqlerr.From(err); away.Code == sqlerr.UndefinedFile && at.Table != "" {
			return nil, sqlerr.New(sqlerr.UnableToConnect, "%s", away.Message)
		}
		return nil, err
	}
	r := &reader{Source: s, request: request, table: connected, at: at, hurry: make(chan struct{}, 1)}
	opened := connector.Event{Kind: connector.PartitionOpened, Partition: partition}
	if r.hasBegun() {
		opened.LinesBefore = max(request.Lines[partition], 1) // 0 would say that it starts over
	}
	r.events = append(r.events, opened)
	if err := r.poll(ctx); err != nil {
		connected.Close()
		return nil, err
	}
	if !request.Live {
		r.events = append(r.events, connector.Event{Kind: connector.PartitionEnded, Partition: partition})
	}
	return r, nil
}

// hasBegun reports whether the table has ever been seen, in this run or an earlier one.
func (r *reader) hasBegun() bool { return r.at.Table != "" }

func (r *reader) Next(ctx context.Context) (connector.Event, error) {
	if len(r.events) == 0 {
		if !r.request.Live {
			return connector.Event{}, io.EOF
		}
		if err := r.await(ctx); err != nil {
			return connector.Event{}, err
		}
	}
	if r.caughtUp = len(r.events) == 0; r.caughtUp {
		return connector.Event{Kind: connector.CaughtUp}, nil
	}
	event := r.events[0]
	r.events = r.events[1:]
	return event, nil
}

// await polls if that has been asked for, or falls due before it is time to report again.
func (r *reader) await(ctx context.Context) error {
	if !r.caughtUp && len(r.hurry) == 0 {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-r.hurry:
	case <-time.After(min(idleReport, time.Until(r.nextPoll))):
		if len(r.hurry) == 0 && time.Now().Before(r.nextPoll) {
			return nil
		}
	}
	return r.poll(ctx)
}

// poll queues what has been committed since the last one.
func (r *reader) poll(ctx context.Context) error {
	defer func() { r.nextPoll = time.Now().Add(r.interval()) }()
	current, err := r.table.Load(ctx)
	for err == nil {
		failure := r.take(ctx, current)
		if failure == nil {
			r.outage = ""
			return nil
		}
		// A snapshot that expires while it is read takes its manifests with it.
		read := current.MetadataLocation()
		if current, err = r.table.Load(ctx); err == nil && (current.MetadataLocation() == read || !errors.Is(failure, fs.ErrNotExist)) {
			err = failure
		}
	}
	return r.waitOut(err)
}

// waitOut returns nil for a fault after which the reader goes on polling. A job is left to
// its own retries where the catalog is away, since those show in its state and fail a FLUSH.
func (r *reader) waitOut(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	isMissing, explained := errors.Is(err, catalog.ErrNoSuchTable), sqlerr.From(r.table.Explain(err))
	switch {
	case isMissing && r.Sink != "" && !r.hasBegun():
		return nil
	case !r.hasBegun(), !isMissing && (r.request.Job != nil || !strings.HasPrefix(string(explained.Code), connectionClass)):
		return explained
	case r.outage != explained.Code:
		r.outage = explained.Code
		r.warn("%s; the monitor goes on polling", explained.Message)
	}
	return nil
}

// take queues the row for one state of the table. It changes nothing if it fails.
func (r *reader) take(ctx context.Context, current *table.Table) error {
	from := r.at.Position
	if r.startsAtLatest && !r.hasBegun() {
		var err error
		if from, err = r.origin(current); err != nil {
			return err
		}
	}
	history := lake.HistoryAfter(current.Metadata(), table.MainBranch, from)
	next := r.at.after(history)
	if next == r.at {
		return nil
	}
	commits := slices.DeleteFunc(history.Commits, r.ignores)
	unread := 0
	if r.maxReadBack > 0 {
		unread = max(len(commits)-r.maxReadBack, 0)
	}
	counted, err := count(ctx, current, commits[unread:])
	if err != nil {
		return err
	}
	r.report(from, history)
	if unread > 0 {
		r.warn("%d of %d commits to Iceberg table %s are not counted, as max_read_back is %d", unread, len(commits), r.Table.Name(), r.maxReadBack)
	}
	r.at = next
	r.events = append(r.events, connector.Event{Kind: connector.PartitionData, Partition: partition, Chunk: counted, Position: next.encode()})
	return nil
}

// origin returns where a monitor with start = 'latest' begins. For a job that is decided once, also if it stops before a checkpoint.
func (r *reader) origin(current *table.Table) (lake.Position, error) {
	head := lake.PositionAfter(current.Metadata(), current.CurrentSnapshot())
	if r.request.Job == nil {
		return head, nil
	}
	kept, err := r.request.Job.Origin(head.Encode())
	if err != nil {
		return head, err
	}
	return lake.DecodePosition(kept)
}

func (r *reader) ignores(commit *table.Snapshot) bool {
	return lake.OperationOf(commit) == table.OpReplace ||
		r.Sink != "" && (commit.Summary == nil || commit.Summary.Properties[lake.SinkSummaryKey] != r.Sink)
}

// report tells the user why a history does not simply go on from a position.
func (r *reader) report(from lake.Position, h lake.History) {
	switch name := r.Table.Name(); {
	case h.Break == lake.Replaced:
		r.warn("Iceberg table %s has been dropped and created again; the monitor counts the new one from its start", name)
	case h.Break == lake.RolledBack:
		r.warn("Iceberg table %s has been rolled back past snapshot %d; the monitor counts the commits made since", name, from.Snapshot)
	case h.Break == lake.Expired && from.Snapshot != 0:
		r.warn("commits to Iceberg table %s after snapshot %d have expired unseen; the monitor counts those that are kept", name, from.Snapshot)
	case h.Break == lake.Expired && from.Table != "":
		r.warn("the first commits to Iceberg table %s have expired unseen; the monitor counts those that are kept", name)
	case h.Head.Snapshot == 0 && r.Sink == "":
		r.warn("Iceberg table %s is empty: it has no snapshot yet", name)
	}
}

func (r *reader) warn(format string, args ...any) {
	if r.request.Warn != nil {
		r.request.Warn(fmt.Sprintf(format, args...))
	}
}

// Hurry implements connector.Hurrier.
func (r *reader) Hurry() {
	select {
	case r.hurry <- struct{}{}:
	default:
	}
}

func (r *reader) NewDecoder() connector.Decoder {
	declared := r.declared
	if declared == nil {
		declared = Columns()
	}
	var wanted decoder
	for _, i := range r.request.Columns {
		wanted = append(wanted, declared[i])
	}
	return wanted
}

func (r *reader) Close() error {
	r.table.Close()
	return nil
}
