package upkeep

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

type fixture struct {
	*laketest.Lake
	run
	t *testing.T
}

var byName = iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "name", Transform: iceberg.IdentityTransform{}})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T, properties iceberg.Properties) fixture {
	return newFixtureOf(t, laketest.Schema, *iceberg.UnpartitionedSpec, properties)
}

func newFixtureOf(t *testing.T, schema *iceberg.Schema, spec iceberg.PartitionSpec, properties iceberg.Properties) fixture {
	t.Parallel()
	l := laketest.New(t)
	created := must(l.Create(t.Context(), schema, spec, properties))
	return fixture{l, run{table: l.Table, files: must(filesOf(t.Context(), created))}, t}
}

func row(id int, name string) string { return fmt.Sprintf(`{"id": %d, "name": %q}`, id, name) }

// fill commits a file for each id from first to last.
func (f fixture) fill(first, last int) {
	for id := first; id <= last; id++ {
		f.Append(row(id, "a"))
	}
}

func asRecords(schema *iceberg.Schema, rows []string) (*arrow.Schema, records) {
	layout := must(table.SchemaToArrowSchema(schema, nil, true, false))
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, layout, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	return layout, func(yield func(arrow.RecordBatch, error) bool) { yield(batch, err) }
}

// upsert commits rows, with an equality delete on one column of each.
func (f fixture) upsert(key string, rows ...string) {
	current := f.Current()
	f.Change(func(ctx context.Context, tx *table.Transaction) error {
		field, _ := current.Schema().FindFieldByName(key)
		columns := iceberg.NewSchema(0, field)
		if !current.Spec().IsUnpartitioned() {
			columns = current.Schema()
		}
		_, keys := asRecords(columns, rows)
		delta := tx.NewRowDelta(nil).AddDeletes(must(tx.WriteEqualityDeletes(ctx, []int{field.ID}, keys))...)
		layout, data := asRecords(current.Schema(), rows)
		for file, err := range table.WriteRecords(ctx, current, layout, data) {
			delta.AddRows(must(file, err))
		}
		return delta.Commit(ctx)
	})
}

func (f fixture) deleteID(id int64) { f.Delete(iceberg.EqualTo(iceberg.Reference("id"), id)) }

func settingsOf(pairs ...string) (Settings, error) {
	var list []options.Option
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, options.Option{Name: pair[0], Value: pair[1]})
	}
	opts := options.NewSet(list)
	settings := NewSettings(opts)
	return settings, opts.Err()
}

// do runs a task, which must say what is wanted and leave the rows as they were.
func (f fixture) do(task Task, want string, option ...string) {
	f.t.Helper()
	before := f.Rows()
	held, unlock, err := Lock(f.t.Context(), f.Table)
	if err != nil {
		f.t.Fatal(err)
	}
	defer unlock()
	if detail, err := Run(held, f.Table, task, must(settingsOf(option...))); err != nil || !strings.Contains(detail, want) {
		f.t.Fatalf("%s: %q, %v; want %q", task, detail, err, want)
	}
	f.wantRows(before...)
}

func (f fixture) wantRows(want ...string) {
	f.t.Helper()
	if got := f.Rows(); !slices.Equal(got, want) {
		f.t.Fatalf("the rows are %v, want %v", got, want)
	}
}

// wantDataFilesOnly counts the current snapshot's files, and checks its summary against them.
func (f fixture) wantDataFilesOnly(data int) {
	f.t.Helper()
	var got [2]int
	err := f.entries(f.t.Context(), must(f.manifestsOf(f.Current())), func(e iceberg.ManifestEntry) { got[min(e.DataFile().ContentType(), 1)]++ })
	summary := f.Current().CurrentSnapshot().Summary.Properties
	if want := [2]int{data, 0}; err != nil || got != want || want != [2]int{summary.GetInt("total-data-files", -1), summary.GetInt("total-delete-files", -1)} {
		f.t.Fatalf("%v data and delete files, %v, with the summary %v; want %v", got, err, summary, want)
	}
}

// strays returns the data files and manifests on disk that the table does not lead to.
func (f fixture) strays() (names []string) {
	_, unknown, err := f.unknown(f.t.Context(), must(f.list(f.Current().Location())))
	for _, file := range must(unknown, err) {
		if !isMetadata(file) {
			names = append(names, file.relative)
		}
	}
	return names
}

func (f fixture) dir() string {
	dir, _ := lake.LocalPath(f.Current().Location())
	return dir
}

func (f fixture) exists(relative string) bool {
	_, err := fs.Stat(os.DirFS(f.dir()), relative)
	return err == nil
}

func TestAnEmptyTableNeedsNothing(t *testing.T) {
	f := newFixture(t, nil)
	for _, task := range Tasks() {
		f.do(task, "no ")
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, pairs := range [][]string{
		{"target_file_size", "0"}, {"target_file_size", "big"}, {"retain_last", "0"}, {"min_orphan_age", "-1s"},
		{"min_file_size", "2MB", "target_file_size", "1MB"}, {"max_file_size", "1MB", "target_file_size", "1MB"},
	} {
		if _, err := settingsOf(pairs...); err == nil || !strings.Contains(err.Error(), `option "`+pairs[0]) {
			t.Errorf("%v: %v", pairs, err)
		}
	}
}

func TestOptionsBeatPropertiesWhichBeatDefaults(t *testing.T) {
	f := newFixture(t, iceberg.Properties{table.WriteTargetFileSizeBytesKey: "100000", table.MaxSnapshotAgeMsKey: "0", table.MinSnapshotsToKeepKey: "3"})
	if s := (Settings{}).forCompacting(f.Current()); s.MinFileSize != 75000 || s.MaxFileSize != 180000 {
		t.Errorf("by the property: %+v", s)
	}
	if s := (Settings{TargetFileSize: 2000}).forCompacting(f.Current()); s.MinFileSize != 1500 {
		t.Errorf("by the option: %+v", s)
	}
	f.fill(1, 5)
	f.do(ExpireSnapshots, "no snapshot", "max_snapshot_age", "1 day")
	f.do(ExpireSnapshots, "expired 2 snapshots")
	f.do(ExpireSnapshots, "expired 2 snapshots", "retain_last", "1")
}
