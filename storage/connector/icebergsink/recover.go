package icebergsink

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake"
)

// Recover implements connector.Sink.
func (s *Sink) Recover(ctx context.Context, request connector.SinkRequest) (err error) {
	defer sqlerr.Recover(&err)
	journals, err := leftJournals(request)
	if err != nil || len(request.State) == 0 && len(journals) == 0 {
		return err
	}
	connection, err := s.ref.Connect(ctx, lake.Writing)
	if err != nil {
		return err
	}
	defer connection.Close()
	d := destination{s, connection, request}
	current, err := connection.Load(ctx)
	if errors.Is(err, catalog.ErrNoSuchTable) {
		current = nil
	} else if err != nil {
		return connection.Explain(err)
	}
	if len(request.State) > 0 {
		if current, err = d.finishCommit(ctx, current); err != nil {
			return err
		}
	}
	for _, j := range journals {
		if err := d.abandon(ctx, current, j); err != nil {
			return err
		}
	}
	if len(request.State) == 0 {
		return nil
	}
	// From here on the sink owes this table nothing, so it may be given another.
	return request.Amend(nil)
}

// finishCommit publishes the stored commit. current is nil if there is no table.
func (d destination) finishCommit(ctx context.Context, current *table.Table) (*table.Table, error) {
	var c commit
	if err := json.Unmarshal(d.request.State, &c); err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the state of the sink cannot be read: %w", err)
	}
	switch {
	case current == nil || current.Metadata().TableUUID() != c.UUID:
		return nil, c.errTableGone()
	case c.Ticket.IsPassed(current):
		return current, nil
	}
	if err := d.checkFiles(ctx, current, &c); err != nil {
		return nil, err
	}
	return d.publish(ctx, &c)
}

// checkFiles keeps a commit from naming files that another program has taken for orphans in the meantime.
func (d destination) checkFiles(ctx context.Context, t *table.Table, c *commit) error {
	files, err := t.FS(ctx)
	if err != nil {
		return d.table.Explain(err)
	}
	for _, s := range c.Snapshots {
		for _, f := range slices.Concat(s.Data, s.Deletes) {
			file, err := files.Open(f.Location)
			if errors.Is(err, fs.ErrNotExist) {
				return sqlerr.New(sqlerr.ObjectNotInRequiredState, "file %q was removed before it could be committed to Iceberg table %q", f.Location, c.Table).
					WithHint("Bring the file back, or drop the sink and create it again.")
			} else if err != nil {
				return d.table.Explain(err)
			}
			file.Close()
		}
	}
	return nil
}

// abandon removes a journal, and those of its files that this owner wrote for t and will now never commit.
func (d destination) abandon(ctx context.Context, t *table.Table, j *journal) error {
	if t != nil && j.isOf(writerName(d.request), t.Metadata().TableUUID()) {
		locations, err := j.locations()
		if err != nil {
			return err
		}
		for _, location := range locations {
			if lake.IsPending(t, location) {
				d.discard(ctx, t, location)
			}
		}
	}
	return j.remove()
}

// discard removes a file that no snapshot has. One that stays is only an orphan.
func (d destination) discard(ctx context.Context, t *table.Table, location string) {
	files, err := t.FS(ctx)
	if err == nil {
		err = files.Remove(location)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.request.Log.Warn("an unused file could not be removed", "file", location, "error", d.table.Explain(err))
	}
}
