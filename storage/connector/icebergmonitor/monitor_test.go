package icebergmonitor_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/connector/icebergmonitor"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

// monitor is a live reader that polls only when it is asked to.
type monitor struct {
	*testing.T
	lake     *laketest.Lake
	source   *icebergmonitor.Source
	request  connector.Request
	reader   connector.Reader
	warnings []string
}

func newMonitor(t *testing.T, l *laketest.Lake, options ...string) *monitor {
	columns := icebergmonitor.Columns()
	source, err := icebergmonitor.New(connector.Definition{Columns: columns, Options: l.Options(append(options, "poll_interval", "1 hour")...)})
	m := &monitor{T: t, lake: l}
	m.check(err)
	m.source = source.(*icebergmonitor.Source)
	m.request = connector.Request{
		Live: true, Columns: connectortest.All(columns), Positions: map[string][]byte{},
		Warn: func(message string) { m.warnings = append(m.warnings, message) },
	}
	t.Cleanup(m.stop)
	return m
}

func (m *monitor) check(err error) {
	if m.Helper(); err != nil {
		m.Fatal(err)
	}
}

// stop makes the next poll that of a restart.
func (m *monitor) stop() {
	if m.reader != nil {
		m.check(m.reader.Close())
		m.reader = nil
	}
}

func (m *monitor) poll() (rows []string, err error) {
	if m.reader != nil {
		m.reader.(connector.Hurrier).Hurry()
	} else if m.reader, err = m.source.Open(m.Context(), m.request); err != nil {
		return nil, err
	}
	for {
		switch event, err := m.reader.Next(m.Context()); {
		case errors.Is(err, io.EOF), err == nil && event.Kind == connector.CaughtUp:
			return rows, nil
		case err != nil:
			return nil, err
		case event.Kind == connector.PartitionData:
			decoded, err := m.reader.NewDecoder().Decode(event.Chunk)
			m.check(err)
			rows, m.request.Positions[event.Partition] = append(rows, connectortest.Texts(connectortest.Rows(decoded, 0))...), event.Position
		}
	}
}

// expect polls. The row is "" for none, and the warning a part of the only one.
func (m *monitor) expect(row, warning string) {
	m.Helper()
	m.warnings = nil
	rows, err := m.poll()
	m.check(err)
	if got := strings.Join(rows, "\n"); got != row {
		m.Errorf("got %q, want %q", got, row)
	}
	if len(m.warnings) != min(len(warning), 1) || warning != "" && !strings.Contains(m.warnings[0], warning) {
		m.Errorf("got the warnings %q, want %q", m.warnings, warning)
	}
}

// add makes n commits of one data file of 100 bytes each, and returns the last.
func (m *monitor) add(n int) int64 { return m.lake.AddCommits(n, 100) }

// added is the row for n such commits.
func added(snapshot int64, n int) string {
	return fmt.Sprintf("%d|%d|%[2]d|%d|0|0|0|0", snapshot, n, n*100)
}

func (m *monitor) expireAllBut(n int) {
	m.lake.Change(func(_ context.Context, tx *table.Transaction) error {
		return tx.ExpireSnapshots(table.WithRetainLast(n), table.WithOlderThan(0))
	})
}

func (m *monitor) rewriteManifests() {
	m.lake.Change(func(ctx context.Context, tx *table.Transaction) error {
		_, err := tx.RewriteManifests(ctx)
		return err
	})
}

func (m *monitor) expectReplay(want bool) {
	m.Helper()
	if err := m.source.CheckReplay(m.Context(), m.request.Positions); (err == nil) != want {
		m.Errorf("CheckReplay returned %v", err)
	}
}

func TestCommitsAreMergedIntoOneRow(t *testing.T) {
	l := laketest.New(t)
	m := newMonitor(t, l)
	l.Current()
	m.expect("", "is empty")
	m.expect("", "")
	m.add(2)
	last := l.AddFiles(nil, l.File(iceberg.EntryContentData, 3, 1000), l.File(iceberg.EntryContentData, 3, 2000),
		l.File(iceberg.EntryContentPosDeletes, 5, 7), l.File(iceberg.EntryContentEqDeletes, 10, 7), l.File(iceberg.EntryContentEqDeletes, 20, 7))
	m.expect(fmt.Sprint(last, "|3|4|3200|1|5|2|30"), "")
	m.expect("", "")
	m.stop()
	m.expect("", "")
}

func TestOnlyAddedFilesCount(t *testing.T) {
	l := laketest.New(t)
	m := newMonitor(t, l)
	old := l.File(iceberg.EntryContentData, 1, 100)
	l.AddFiles(nil, old)
	m.add(1)
	overwritten := l.Change(func(ctx context.Context, tx *table.Transaction) error {
		return tx.ReplaceDataFilesWithDataFiles(ctx, []iceberg.DataFile{old}, []iceberg.DataFile{l.File(iceberg.EntryContentData, 1, 100)}, nil)
	})
	m.expect(added(overwritten.CurrentSnapshot().SnapshotID, 3), "")

	// The manifests of the first two are in no later list.
	m.add(2)
	m.rewriteManifests()
	last := m.add(1)
	m.rewriteManifests()
	m.expect(added(last, 3), "")
}

func TestUpkeepMovesThePositionAndGivesNoRow(t *testing.T) {
	m := newMonitor(t, laketest.New(t))
	m.expect(added(m.add(2), 2), "")
	m.rewriteManifests()
	m.expect("", "")
	m.expectReplay(true)
	m.stop()
	last := m.add(1)
	m.expireAllBut(1)
	m.expect(added(last, 1), "")
	m.expectReplay(false)
}

func TestUnchangedTableCostsNoManifest(t *testing.T) {
	for _, l := range []*laketest.Lake{laketest.New(t), laketest.NewOverREST(t)} {
		m := newMonitor(t, l)
		m.expect(added(m.add(2), 2), "")
		location, _ := lake.LocalPath(l.Current().Location())
		manifests, _ := filepath.Glob(filepath.Join(location, "metadata", "*.avro"))
		for _, path := range manifests {
			m.check(os.Remove(path))
		}
		m.expect("", "")
		m.stop()
		m.expect("", "")
		if _, err := newMonitor(t, l).poll(); err == nil || sqlerr.From(err).Code != sqlerr.UndefinedFile {
			t.Errorf("a new monitor, which needs the manifests: got %v", err)
		}
	}
}

func TestBrokenHistoryIsReported(t *testing.T) {
	l := laketest.NewOverREST(t)
	m := newMonitor(t, l)
	base := m.add(1)
	m.expect(added(m.add(2), 3), "")
	rollBack := func(_ context.Context, tx *table.Transaction) error { return tx.RollbackToSnapshot(base) }
	l.Change(rollBack)
	m.expect("", "rolled back")
	m.expectReplay(false)
	m.expect(added(m.add(1), 1), "")
	l.Change(rollBack)
	m.expect(added(m.add(2), 2), "rolled back")

	last := m.add(4)
	m.expireAllBut(2)
	m.expect(added(last, 2), "have expired unseen")
	newMonitor(t, l).expect(added(last, 2), "")

	l.REST.Drop("db.events")
	m.expect("", "goes on polling")
	m.stop()
	m.expect("", "goes on polling")
	m.expect("", "")
	m.expect(added(m.add(1), 1), "created again")
}

func TestMaxReadBack(t *testing.T) {
	m := newMonitor(t, laketest.New(t), "max_read_back", "2")
	m.expect(added(m.add(5), 2), "3 of 5 commits")
	m.expect(added(m.add(2), 2), "")
}

func TestLatestIsDecidedOnceForAJob(t *testing.T) {
	m := newMonitor(t, laketest.New(t), "start", "latest")
	var origin []byte
	m.request.Job = &connector.Job{Origin: func(proposed []byte) ([]byte, error) {
		if origin == nil {
			origin = proposed
		}
		return origin, nil
	}}
	m.add(2)
	m.expect("", "")
	m.stop()
	clear(m.request.Positions)
	m.expect(added(m.add(1), 1), "")
}

func TestOneSinksCommits(t *testing.T) {
	l := laketest.New(t)
	m := newMonitor(t, l)
	if _, err := m.poll(); err == nil || sqlerr.From(err).Code != sqlerr.UndefinedTable {
		t.Errorf("without a table: got %v", err)
	}
	m.source.Sink = "ours"
	m.expect("", "")
	ours := l.AddFiles(iceberg.Properties{lake.SinkSummaryKey: "ours"}, l.File(iceberg.EntryContentData, 1, 100))
	l.AddFiles(iceberg.Properties{lake.SinkSummaryKey: "theirs"}, l.File(iceberg.EntryContentData, 1, 100))
	m.add(1)
	m.expect(added(ours, 1), "")
}

func TestUnreachableCatalog(t *testing.T) {
	l := laketest.NewOverREST(t)
	query, job := newMonitor(t, l), newMonitor(t, l)
	job.request.Job = &connector.Job{}
	first := query.add(1)
	query.expect(added(first, 1), "")
	job.expect(added(first, 1), "")
	last := query.add(2)

	l.REST.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
	})
	query.expect("", "goes on polling")
	query.expect("", "")
	for range 2 {
		if _, err := job.poll(); err == nil || sqlerr.From(err).Code != sqlerr.UnableToConnect {
			t.Errorf("got %v, want an error that a job waits out", err)
		}
		job.stop()
	}
	l.REST.Intercept(nil)
	query.expect(added(last, 2), "")
	job.expect(added(last, 2), "")
}

func TestCommitsThatExpireDuringAPoll(t *testing.T) {
	l := laketest.NewOverREST(t)
	m := newMonitor(t, l)
	m.expect(added(m.add(1), 1), "")
	m.add(1)
	var last atomic.Int64
	l.REST.Intercept(func(w http.ResponseWriter, r *http.Request, catalog http.Handler) {
		l.REST.Intercept(nil)
		catalog.ServeHTTP(w, r) // its answer ends only when this returns
		last.Store(m.add(1))
		m.expireAllBut(1)
	})
	rows, err := m.poll()
	if m.check(err); len(rows) != 1 || rows[0] != added(last.Load(), 1) {
		t.Errorf("got %q", rows)
	}
}

func TestCatalogFileThatIsReplaced(t *testing.T) {
	l, other := laketest.New(t), laketest.New(t)
	m := newMonitor(t, l)
	m.expect(added(m.add(1), 1), "")
	last := other.AddCommits(2, 100)
	m.check(os.Remove(l.CatalogFile()))
	for len(m.warnings) == 0 {
		time.Sleep(10 * time.Millisecond)
		_, err := m.poll()
		m.check(err)
	}
	m.check(os.Rename(other.CatalogFile(), l.CatalogFile()))
	m.expect(added(last, 2), "created again")
}
