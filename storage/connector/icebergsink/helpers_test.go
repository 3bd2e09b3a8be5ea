package icebergsink

import (
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

const idAndName = "id bigint, name text"

// job drives a sink as the engine does.
type job struct {
	*laketest.Lake
	t       testing.TB
	sink    *Sink
	request connector.SinkRequest
	writer  connector.Writer
}

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	if t.Helper(); err == nil || !strings.Contains(sqlerr.From(err).Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func define(l *laketest.Lake, fields []types.Field, more ...string) (*Sink, error) {
	set := l.Options(more...)
	key := options.Get(set, "key", nil, func(list string) ([]int, error) { return options.ParseColumns(list, fields) })
	sink, err := New(connector.Definition{Options: set, Columns: fields, Key: key})
	if err != nil {
		return nil, err
	}
	return sink.(*Sink), set.Err()
}

func newJob(t testing.TB, l *laketest.Lake, fields string, more ...string) *job {
	sink, err := define(l, connectortest.Columns(fields), more...)
	must(t, err)
	j := &job{Lake: l, t: t, sink: sink}
	j.request = connector.SinkRequest{Owner: "a1", Lineage: "b2", Durable: true, Log: slog.Default(), Outbox: filepath.Join(t.TempDir(), "outbox"), Files: disk.OS{}}
	j.request.Amend = func(state []byte) error {
		j.request.State = state
		return nil
	}
	t.Cleanup(j.kill)
	return j
}

func (j *job) kill() {
	if j.writer != nil {
		must(j.t, j.writer.Close())
	}
	j.writer = nil
}

func (j *job) tryStart() (err error) {
	j.kill()
	if err = j.sink.Recover(j.t.Context(), j.request); err == nil {
		j.writer, err = j.sink.Open(j.t.Context(), j.request)
	}
	return err
}

func (j *job) start() *job {
	j.t.Helper()
	must(j.t, j.tryStart())
	return j
}

// batch reads rows with bars between their values. A row that starts with ! is deleted, and ~ is NULL.
func (j *job) batch(rows ...string) vector.Batch {
	b := vector.Batch{Len: len(rows)}
	for i, field := range j.sink.columns {
		b.Columns = append(b.Columns, vector.Collect(field.Type, len(rows), func(row int) types.Datum {
			text := strings.Split(strings.TrimPrefix(rows[row], "!"), "|")[i]
			if text == "~" {
				return types.Null
			}
			d, err := textform.Parse(field.Type, text, time.UTC)
			must(j.t, err)
			return d
		}))
	}
	for _, row := range rows {
		if b.Weights = append(b.Weights, 1); row[0] == '!' {
			b.Weights[len(b.Weights)-1] = -1
		}
	}
	return b
}

func (j *job) send(b vector.Batch) {
	encoder := j.writer.NewEncoder()
	must(j.t, encoder.Encode(b))
	must(j.t, encoder.Send(j.t.Context()))
}

// sync closes the files of the rows so far and these, and returns the state for a checkpoint.
func (j *job) sync(rows ...string) (connector.Prepared, []byte, error) {
	j.send(j.batch(rows...))
	prepared, err := j.writer.Prepare(j.t.Context(), false)
	must(j.t, err)
	state, err := prepared.Sync(j.t.Context())
	return prepared, state, err
}

func (j *job) checkpoint(rows ...string) connector.Prepared {
	j.t.Helper()
	prepared, state, err := j.sync(rows...)
	must(j.t, err)
	j.request.State = state
	return prepared
}

func (j *job) commit(rows ...string) {
	j.t.Helper()
	must(j.t, j.checkpoint(rows...).Publish(j.t.Context()))
}

func (j *job) wantRows(want ...string) {
	j.t.Helper()
	if slices.Sort(want); !slices.Equal(j.Rows(), want) {
		j.t.Fatalf("the table has %q, want %q", j.Rows(), want)
	}
}

// files returns the Parquet files in the warehouse.
func (j *job) files() (found []string) {
	must(j.t, filepath.WalkDir(j.Dir, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".parquet") {
			found = append(found, path)
		}
		return err
	}))
	return found
}

// total returns a count from the summary of the current snapshot.
func (j *job) total(of string) int {
	n, _ := strconv.Atoi(j.Current().CurrentSnapshot().Summary.Properties["total-"+of])
	return n
}
