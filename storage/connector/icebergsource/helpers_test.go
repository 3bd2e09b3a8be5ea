package icebergsource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type fixture struct {
	*laketest.Lake
	t *testing.T
}

func partitionedBy(field int, transform iceberg.Transform) iceberg.PartitionSpec {
	return iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{field}, FieldID: 1000, Name: "part", Transform: transform})
}

func newFixture(t *testing.T) fixture {
	return newFixtureOf(t, laketest.Schema, *iceberg.UnpartitionedSpec, nil)
}

func newFixtureOf(t *testing.T, schema *iceberg.Schema, spec iceberg.PartitionSpec, properties iceberg.Properties) fixture {
	t.Parallel()
	l := laketest.New(t)
	must(l.Create(t.Context(), schema, spec, properties))
	return fixture{l, t}
}

func row(id int, name string) string { return fmt.Sprintf(`{"id": %d, "name": %q}`, id, name) }

func (f fixture) head() string { return fmt.Sprint(f.Current().CurrentSnapshot().SnapshotID) }

func records(schema *iceberg.Schema, rows []string) (*arrow.Schema, func(func(arrow.RecordBatch, error) bool)) {
	layout := must(table.SchemaToArrowSchema(schema, nil, true, false))
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, layout, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	return layout, func(yield func(arrow.RecordBatch, error) bool) { yield(batch, err) }
}

// delta commits equality deletes on one column of some rows, and other rows.
func (f fixture) delta(by string, deleted, added []string) {
	current := f.Current()
	f.Change(func(ctx context.Context, tx *table.Transaction) error {
		field, _ := current.Schema().FindFieldByName(by)
		_, keys := records(iceberg.NewSchema(0, field), deleted)
		delta := tx.NewRowDelta(nil).AddDeletes(must(tx.WriteEqualityDeletes(ctx, []int{field.ID}, keys))...)
		if len(added) > 0 {
			layout, data := records(current.Schema(), added)
			for file, err := range table.WriteRecords(ctx, current, layout, data) {
				delta.AddRows(must(file, err))
			}
		}
		return delta.Commit(ctx)
	})
}

func (f fixture) deleteID(id int) { f.Delete(iceberg.EqualTo(iceberg.Reference("id"), int64(id))) }

func (f fixture) alter(change func(*table.UpdateSchema) *table.UpdateSchema) {
	f.Change(func(_ context.Context, tx *table.Transaction) error {
		return change(tx.UpdateSchema(true, false)).Commit()
	})
}

func (f fixture) expire() {
	f.Change(func(_ context.Context, tx *table.Transaction) error {
		return tx.ExpireSnapshots(table.WithRetainLast(1), table.WithOlderThan(0))
	})
}

// job reads a source as the engine does, and keeps what a checkpoint would.
type job struct {
	t          *testing.T
	source     connector.Source
	request    connector.Request
	reader     connector.Reader
	origin     []byte
	changes    []string
	byFirstKey map[string]string
}

// job declares columns such as "id bigint, name text". The first is the key if the list starts with "key ".
func (f fixture) job(columns string, option ...string) *job {
	columns, keyed := strings.CutPrefix(columns, "key ")
	d := connector.Definition{Columns: connectortest.Columns(columns), Options: f.Options(option...), Keyed: keyed}
	if keyed {
		d.Key = []int{0}
	}
	return f.jobOf(d)
}

func (f fixture) inferredJob() *job {
	inference := must(must(New(connector.Definition{Options: f.Options()})).(connector.Inferrer).Infer(f.t.Context(), 0))
	set := f.Options()
	set.SetInferred(&options.Inferred{}, inference.Options)
	return f.jobOf(connector.Definition{Columns: inference.Columns, Options: set})
}

func (f fixture) jobOf(d connector.Definition) *job {
	j := &job{t: f.t, source: must(New(d)), byFirstKey: map[string]string{}}
	j.request = connector.Request{Columns: connectortest.All(d.Columns), Live: true, Positions: map[string][]byte{}}
	j.request.Job = &connector.Job{Origin: func(proposed []byte) ([]byte, error) {
		if j.origin == nil {
			j.origin = proposed
		}
		return j.origin, nil
	}}
	f.t.Cleanup(j.stop)
	return j
}

func (j *job) stop() {
	if j.reader != nil {
		_ = j.reader.Close()
		j.reader = nil
	}
}

// read takes chunks until there are no more, or restart says to go on with a new reader. It returns the changes, with "-" before a delete.
func (j *job) read(restart func() bool) ([]string, error) {
	j.changes = nil
	for hurried := false; ; {
		if j.reader == nil {
			request := j.request
			request.Positions = maps.Clone(request.Positions)
			reader, err := j.source.Open(j.t.Context(), request)
			if j.reader = reader; err != nil {
				return nil, err
			}
		}
		if !hurried {
			j.reader.(connector.Hurrier).Hurry()
			hurried = true
		}
		event, err := j.reader.Next(j.t.Context())
		switch {
		case errors.Is(err, io.EOF), err == nil && event.Kind == connector.CaughtUp:
			return j.changes, nil
		case err != nil:
			j.stop()
			return j.changes, err
		case event.Kind != connector.PartitionData:
			continue
		}
		decoded, err := j.reader.NewDecoder().Decode(event.Chunk)
		if err != nil {
			return nil, err
		}
		j.apply(decoded)
		if j.request.Positions[event.Partition] = event.Position; restart != nil && restart() {
			j.stop()
		}
	}
}

func (j *job) apply(decoded connector.Decoded) {
	for i, text := range connectortest.Texts(connectortest.Rows(decoded, 0)) {
		if key, _, _ := strings.Cut(text, "|"); decoded.Batch.Weights.At(i) < 0 {
			delete(j.byFirstKey, key)
			text = "-" + key
		} else {
			j.byFirstKey[key] = text
		}
		j.changes = append(j.changes, text)
	}
}

func (j *job) want(changes ...string) {
	j.t.Helper()
	if got, err := j.read(nil); err != nil || !slices.Equal(got, changes) {
		j.t.Fatalf("read %q, %v; want %q", got, err, changes)
	}
}

func (j *job) wantError(code sqlerr.Code, parts ...string) {
	j.t.Helper()
	_, err := j.read(nil)
	if err == nil || sqlerr.From(err).Code != code {
		j.t.Fatalf("got %v, want %s", err, code)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error()+sqlerr.From(err).Hint, part) {
			j.t.Fatalf("%v lacks %q", err, part)
		}
	}
}
