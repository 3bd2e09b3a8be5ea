package upkeep

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

const week = 7 * 24 * time.Hour

func (f fixture) plant(relative, content string) {
	must(0, f.files.WriteFile(filepath.Join(f.dir(), relative), []byte(content)))
}

// age dates every file back.
func (f fixture) age(by time.Duration) {
	must(0, walk(f.files, f.dir(), func(name string, _ os.FileInfo) { must(0, os.Chtimes(name, time.Time{}, time.Now().Add(-by))) }))
}

// respell commits an entry for the table's only data file under another spelling of its path.
func (f fixture) respell(spell func(string) string) {
	old := must(f.Current().Scan().PlanFiles(f.t.Context()))[0].File
	path, _ := lake.LocalPath(old.FilePath())
	same := must(iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, spell(path), iceberg.ParquetFile, nil, nil, nil, old.Count(), old.FileSizeBytes()))
	f.Change(func(ctx context.Context, tx *table.Transaction) error {
		return tx.NewRewrite(nil).DeleteFile(old).AddDataFile(same.Build()).Commit(ctx)
	})
}

func TestExpiryKeepsTagsAndBranches(t *testing.T) {
	f := newFixture(t, nil)
	kept := map[int64]string{}
	for i, kind := range []table.RefType{table.TagRef, table.BranchRef} {
		id := f.Append(row(i, "a")).CurrentSnapshot().SnapshotID
		kept[id] = strings.Join(f.Rows(), " ")
		must(0, f.Apply(t.Context(), f.Current(), table.NewSetSnapshotRefUpdate(string(kind), id, kind, 0, 0, 0)))
	}
	f.fill(2, 4)
	f.do(RewriteDataFiles, "rewrote 5")
	f.do(ExpireSnapshots, "expired 3 snapshots, and deleted 9 files", "max_snapshot_age", "1 microsecond")
	f.age(week)
	f.do(DeleteOrphanFiles, "no orphan")
	for id, want := range kept {
		if got := strings.Join(f.Rows(table.WithSnapshotID(id)), " "); got != want {
			t.Errorf("snapshot %d has %s, want %s", id, got, want)
		}
	}
}

func TestAFileIsKeptUnderAnySpelling(t *testing.T) {
	f := newFixture(t, nil)
	f.fill(1, 1)
	link := filepath.Join(f.Dir, "link")
	must(0, os.Symlink(f.dir(), link))
	for _, spell := range []func(string) string{
		func(path string) string { return "file:" + path },
		func(path string) string { return strings.Replace(path, f.dir(), link+"/.", 1) },
	} {
		f.respell(spell)
		f.age(week)
		f.do(ExpireSnapshots, "expired 1 snapshot", "max_snapshot_age", "1 microsecond")
		f.do(DeleteOrphanFiles, "no orphan")
	}
}

func TestOnlyOldOrphansAreDeleted(t *testing.T) {
	f := newFixtureOf(t, laketest.Schema, byName, nil)
	f.Append(row(1, "a/b c"))
	pending := lake.Ticket{Writer: lake.WriterName("x", true), Number: 5}
	orphans := []string{"data/old.parquet", "data/_c=1/old.parquet", "metadata/old.avro", "metadata/00009-cut.metadata.json", "old"}
	spared := []string{
		"data/" + pending.FilePrefix() + "0.parquet", "data/_SUCCESS", ".hidden/file", "metadata/version-hint.text", "catalog.db-wal",
		"inner/data/theirs.parquet", "inner/metadata/00000-a.metadata.json",
	}
	for _, name := range append(orphans, spared...) {
		f.plant(name, "{")
	}
	f.age(week)
	f.plant("data/young.parquet", "")
	f.do(DeleteOrphanFiles, "deleted 5 orphan files (5 B)")
	for _, name := range append(spared, "data/young.parquet") {
		if !f.exists(name) {
			t.Errorf("%s is gone", name)
		}
	}

	f.plant("metadata/sinks.avro", "")
	f.age(time.Minute)
	f.do(DeleteOrphanFiles, "deleted 1 orphan file ", "min_orphan_age", "1s")
	f.Change(func(_ context.Context, tx *table.Transaction) error { return pending.Mark(f.Current(), tx) })
	f.do(DeleteOrphanFiles, "deleted 2 orphan files", "min_orphan_age", "1s")
}

func TestASharedLocationIsLeftAlone(t *testing.T) {
	f := newFixture(t, nil)
	f.fill(1, 1)
	f.plant("metadata/00001-a.metadata.json", `{"snapshots": [{}], "table-uuid": "another"}`)
	f.age(week)
	f.do(DeleteOrphanFiles, "skipped: the location also holds another table")
	f.plant("metadata/00001-a.metadata.json", string(must(f.files.ReadFile(f.Current().MetadataLocation()))))
	f.age(week)
	f.do(DeleteOrphanFiles, "deleted 1 orphan")
}

func TestNothingIsDeletedIfTheTableForbidsIt(t *testing.T) {
	f := newFixture(t, iceberg.Properties{table.GCEnabledKey: "false"})
	f.fill(1, 2)
	f.do(ExpireSnapshots, "skipped", "max_snapshot_age", "1 microsecond")
	f.do(DeleteOrphanFiles, "skipped")
}

func TestNothingIsDeletedIfAManifestListIsMissing(t *testing.T) {
	f := newFixture(t, nil)
	must(0, f.files.Remove(f.Append(row(1, "a")).CurrentSnapshot().ManifestList))
	f.age(week)
	if detail, err := Run(t.Context(), f.Table, DeleteOrphanFiles, Settings{}); err == nil || len(must(os.ReadDir(f.dir()+"/data"))) != 1 {
		t.Errorf("%q, %v", detail, err)
	}
}

func TestNoTaskTakesAManifestThatWasCutForWhole(t *testing.T) {
	const markerBytes = 16 // Avro ends its header and each block with one marker
	f := newFixture(t, nil)
	f.fill(1, 6)
	path := must(f.Current().CurrentSnapshot().Manifests(f.files))[0].FilePath()
	whole := must(f.files.ReadFile(path))
	must(0, f.files.WriteFile(path, whole[:bytes.Index(whole, whole[len(whole)-markerBytes:])+markerBytes]))
	f.age(week)
	for _, task := range []Task{RewriteDataFiles, RewriteManifests, DeleteOrphanFiles} {
		if detail, err := Run(t.Context(), f.Table, task, Settings{}); err == nil {
			t.Errorf("%s: %s", task, detail)
		}
	}
}
