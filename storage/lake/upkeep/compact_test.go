package upkeep

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

func mergeOnRead(version string) iceberg.Properties {
	return iceberg.Properties{table.WriteDeleteModeKey: table.WriteModeMergeOnRead, "format-version": version}
}

func TestEveryFormatVersionIsKeptInShape(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		t.Run(version, func(t *testing.T) {
			f := newFixture(t, iceberg.Properties{"format-version": version})
			f.fill(1, 4)
			f.do(RewriteDataFiles, "no files")
			f.do(RewriteManifests, "rewrote 4 manifests into 1")
			f.do(RewriteManifests, "no manifests")
			f.fill(5, 5)
			var lineage []table.ScanOption
			if version == "3" {
				lineage = append(lineage, table.WithRowLineage())
			}
			before := f.Rows(lineage...)
			f.do(RewriteDataFiles, "rewrote 5 data files")
			f.wantDataFilesOnly(1)
			if after := f.Rows(lineage...); !slices.Equal(before, after) || f.Current().CurrentSnapshot().Summary.Operation != table.OpReplace {
				t.Errorf("%v became %v by %v", before, after, f.Current().CurrentSnapshot())
			}
			f.do(RewriteDataFiles, "no files")
			f.do(ExpireSnapshots, "no snapshot")
			f.do(ExpireSnapshots, "expired 6 snapshots", "max_snapshot_age", "1 microsecond")
			if strays := f.strays(); strays != nil {
				t.Errorf("left behind: %v", strays)
			}
		})
	}
}

func TestPartitionsAreCompactedApart(t *testing.T) {
	f := newFixtureOf(t, laketest.Schema, byName, nil)
	for id := range 3 {
		f.Append(row(id, "a/b"), row(id, "<nil>"), fmt.Sprintf(`{"id": %d}`, id))
	}
	f.Append(row(9, "lone"))
	f.do(RewriteDataFiles, "rewrote 9 data files", "min_input_files", "1")
	f.wantDataFilesOnly(4)
}

func TestOldFilesMoveToTheCurrentPartitions(t *testing.T) {
	f := newFixture(t, nil)
	for id := range 5 {
		f.Append(row(id, "a"), row(id, "b"))
	}
	f.Change(func(_ context.Context, tx *table.Transaction) error {
		return tx.UpdateSpec(true).AddIdentity("name").Commit()
	})
	f.do(RewriteDataFiles, "rewrote 5 data files")
	f.wantDataFilesOnly(2)
}

func TestALargeFileIsSplitOnce(t *testing.T) {
	f := newFixture(t, iceberg.Properties{table.ParquetRowGroupLimitKey: "500", table.ReadSplitTargetSizeKey: "10000"})
	rows := make([]string, 5000)
	for id := range rows {
		rows[id] = row(id, rand.Text())
	}
	f.Append(rows...)
	f.do(RewriteDataFiles, "rewrote 1 data file ", "target_file_size", "32kB")
	f.do(RewriteDataFiles, "no files", "target_file_size", "32kB")
}

func TestALoneFileLosesItsDeletes(t *testing.T) {
	for _, version := range []string{"2", "3"} {
		t.Run(version, func(t *testing.T) {
			f := newFixture(t, mergeOnRead(version))
			f.Append(row(1, "a"), row(2, "a"), row(3, "a"))
			f.deleteID(1)
			f.upsert("id", row(2, "b"))
			f.do(RewriteDataFiles, "no files", "delete_file_threshold", "3")
			f.do(RewriteDataFiles, "dropped 2 delete files")
			f.wantDataFilesOnly(1)
			f.wantRows("2|b", "3|a")
		})
	}
}

func TestADeleteOfNothingIsDropped(t *testing.T) {
	f := newFixture(t, nil)
	f.Append(row(1, "a"))
	f.upsert("id", row(7, "b"))
	f.do(RewriteDataFiles, "dropped 1 delete file")
	f.wantDataFilesOnly(2)
}

func TestUpsertsOnAnyKeyAreApplied(t *testing.T) {
	text := iceberg.PrimitiveTypes.String
	keys := map[string]iceberg.Type{
		"true false": iceberg.PrimitiveTypes.Bool, `"1.50" "-2.00"`: iceberg.DecimalTypeOf(9, 2), `"YQ==" "Yg=="`: iceberg.PrimitiveTypes.Binary,
		`"2020-01-01" null`: iceberg.PrimitiveTypes.Date, `"" null`: text,
		`"00000000-0000-0000-0000-000000000001" "00000000-0000-0000-0000-000000000002"`: iceberg.PrimitiveTypes.UUID,
	}
	for values, kind := range keys {
		t.Run(kind.String(), func(t *testing.T) {
			f := newFixtureOf(t, iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "k", Type: kind},
				iceberg.NestedField{ID: 2, Name: "m", Type: &iceberg.MapType{KeyID: 4, KeyType: text, ValueID: 5, ValueType: text}},
				iceberg.NestedField{ID: 3, Name: "l", Type: &iceberg.ListType{ElementID: 6, Element: text}}), *iceberg.UnpartitionedSpec, nil)
			one, other, _ := strings.Cut(values, " ")
			f.Append(`{"k": `+one+`, "m": [{"key": "a", "value": "b"}], "l": ["c"]}`, `{"k": `+other+`}`)
			f.upsert("k", `{"k": `+other+`, "l": ["new"]}`)
			f.do(RewriteDataFiles, "dropped 1 delete file")
			if rows := f.Rows(); len(rows) != 2 {
				t.Errorf("the rows are %v", rows)
			}
		})
	}
}

func TestKeysPastTheLimitTakeSeveralPasses(t *testing.T) {
	f := newFixture(t, nil)
	random := mathrand.New(mathrand.NewPCG(1, 2))
	for round := range 6 {
		var rows []string
		for _, id := range random.Perm(30)[:10] {
			rows = append(rows, row(id, fmt.Sprint(round, id%3)))
		}
		f.upsert("id", rows...)
		if round == 2 {
			f.upsert("name", row(99, "1 1"))
		}
	}
	p := must(f.newPlan(t.Context(), &digest{of: f.Current(), merged: f.Current()}, must(f.manifestsOf(f.Current())), math.MaxInt))
	var got []string
	for batch, err := range liveRows(t.Context(), *newEqualityDeletes(p.table, p.groups[0].inputs, 20), p.groups[0].inputs) {
		for i := range int(must(batch, err).NumRows()) {
			got = append(got, batch.Column(0).ValueStr(i)+"|"+batch.Column(1).ValueStr(i))
		}
	}
	slices.Sort(got)
	f.wantRows(got...)
}

// interrupted has another writer act between a compaction's reading and its commit.
func (f fixture) interrupted(other func()) (done tally) {
	ctx, manifests := f.t.Context(), must(f.manifestsOf(f.Current()))
	start := must(f.newDigest(ctx, f.Current(), manifests))
	defer func() { f.discard(ctx, start.scratch) }()
	p := must(f.newPlan(ctx, start, manifests, math.MaxInt))
	must(0, p.rewrite(ctx, p.groups))
	other()
	must(0, f.commitGroups(ctx, p, manifests, p.groups, &done))
	return done
}

func TestCompactionBesideAnotherWriter(t *testing.T) {
	for name, c := range map[string]struct {
		properties iceberg.Properties
		other      func(fixture)
		isSpoiled  bool
	}{
		"append":          {nil, func(f fixture) { f.fill(8, 9) }, false},
		"upsert":          {nil, func(f fixture) { f.upsert("id", row(2, "b")) }, false},
		"merged":          {nil, func(f fixture) { f.do(RewriteManifests, "rewrote") }, false},
		"own positions":   {mergeOnRead("2"), func(f fixture) { f.Append(row(8, "a"), row(9, "a")); f.deleteID(8) }, false},
		"copy on write":   {nil, func(f fixture) { f.deleteID(6) }, true},
		"positions":       {mergeOnRead("2"), func(f fixture) { f.deleteID(6) }, true},
		"deletion vector": {mergeOnRead("3"), func(f fixture) { f.deleteID(6) }, true},
		"compaction":      {nil, func(f fixture) { f.do(RewriteDataFiles, "rewrote") }, true},
		"rollback": {nil, func(f fixture) {
			parent := *f.Current().CurrentSnapshot().ParentSnapshotID
			f.Change(func(_ context.Context, tx *table.Transaction) error { return tx.RollbackToSnapshot(parent) })
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.properties)
			f.settings.MinInputFiles = 2
			f.fill(1, 4)
			f.Append(row(5, "a"), row(6, "a"))
			var want, strays []string
			done := f.interrupted(func() { strays = f.strays(); c.other(f); want = f.Rows() })
			f.wantRows(want...)
			if (done.left == 5) != c.isSpoiled || done.left+done.inputs != 5 || len(strays) != 1 || f.exists(strays[0]) == c.isSpoiled {
				t.Errorf("%s, having written %v", done, strays)
			}
		})
	}
}

func TestOnlyTheTouchedPartitionIsLeft(t *testing.T) {
	f := newFixtureOf(t, laketest.Schema, byName, nil)
	for id := range 5 {
		f.Append(row(id, "a"), row(10+id, "b"))
	}
	if done := f.interrupted(func() { f.deleteID(1) }); done.inputs != 5 || done.left != 5 {
		t.Error(done)
	}
	f.wantDataFilesOnly(5)
}

func TestADraftOutlivesAppends(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		t.Run(version, func(t *testing.T) {
			f := newFixture(t, iceberg.Properties{"format-version": version})
			f.fill(1, 2)
			var stagings, attempts int
			must(0, f.replace(t.Context(), replacement{
				stage: func(_ *table.Table, tx *table.Transaction) error {
					stagings++
					_, err := tx.RewriteManifests(t.Context())
					return err
				},
				holds: func(manifestSet) (bool, error) {
					if attempts++; attempts < 3 {
						f.fill(2+attempts, 2+attempts)
					}
					return true, nil
				},
			}))
			if manifests := must(f.manifestsOf(f.Current())); stagings != 1 || len(manifests) != 3 || f.strays() != nil {
				t.Errorf("%d stagings made %d manifests, and left %v", stagings, len(manifests), f.strays())
			}
			f.wantRows("1|a", "2|a", "3|a", "4|a")
			f.wantDataFilesOnly(4)
		})
	}
}

func TestAnEmptyPartitionValueIsStillFound(t *testing.T) {
	f := newFixtureOf(t, laketest.Schema, byName, nil)
	for id := range 5 {
		f.Append(row(id, ""))
	}
	lake.PrepareFilters()
	for _, task := range []Task{RewriteManifests, RewriteDataFiles} {
		f.do(task, "rewrote 5")
		if rows := f.Rows(table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("name"), ""))); len(rows) != 5 {
			t.Errorf("after %s, a filter finds %v", task, rows)
		}
	}
}

func TestDeletesStayInTheirPartitionUnlessTheyAreGlobal(t *testing.T) {
	f := newFixtureOf(t, laketest.Schema, byName, nil)
	respecify := func(change func(*table.UpdateSpec) *table.UpdateSpec) {
		f.Change(func(_ context.Context, tx *table.Transaction) error { return change(tx.UpdateSpec(true)).Commit() })
	}
	f.Append(row(1, "a"), row(2, "a"), row(1, "b"), row(2, "b"), row(3, "b"))
	f.upsert("id", row(1, "a"), row(3, "b"))
	f.do(RewriteDataFiles, "dropped 2 delete files")
	f.wantRows("1|a", "1|b", "2|a", "2|b", "3|b")
	respecify(func(u *table.UpdateSpec) *table.UpdateSpec { return u.RemoveField("name") })
	f.upsert("id", row(2, "c"))
	f.do(RewriteDataFiles, "dropped 1 delete file")
	f.wantRows("1|a", "1|b", "2|c", "3|b")
}

func TestAllTasksBesideABusyWriter(t *testing.T) {
	f := newFixture(t, nil)
	f.fill(0, 0)
	stop, tidied := make(chan struct{}), make(chan error)
	go func() {
		var err error
		for isLast := false; !isLast && err == nil; {
			select {
			case <-stop:
				isLast = true
			default:
			}
			// The writer reads its parent's manifests as it commits, so that one must not expire at once.
			for _, task := range Tasks() {
				_, failure := Run(t.Context(), f.Table, task, Settings{MinInputFiles: 2, RetainLast: 20, MaxSnapshotAge: 1})
				err = errors.Join(err, failure)
			}
		}
		tidied <- err
	}()
	random, names := mathrand.New(mathrand.NewPCG(3, 4)), map[int]string{0: "a"}
	for step := 1; step <= 30; step++ {
		id := step
		if random.IntN(2) == 0 {
			id = random.IntN(step)
			f.upsert("id", row(id, fmt.Sprint(step)))
		} else {
			f.Append(row(id, fmt.Sprint(step)))
		}
		names[id] = fmt.Sprint(step)
	}
	close(stop)
	must(0, <-tidied)
	var want []string
	for id, name := range names {
		want = append(want, fmt.Sprint(id, "|", name))
	}
	slices.Sort(want)
	f.wantRows(want...)
	f.wantDataFilesOnly(1)
}

func TestManyManifestsAreMergedOnTheWay(t *testing.T) {
	for name, other := range map[string]func(fixture){"append": func(f fixture) { f.fill(99, 99) }, "delete": func(f fixture) { f.deleteID(50) }} {
		t.Run(name, func(t *testing.T) {
			f := newFixtureOf(t, laketest.Schema, byName, nil)
			f.Append(row(50, "lone"), row(51, "kept"))
			f.fill(1, manyManifests)
			var want []string
			done := f.interrupted(func() { other(f); want = f.Rows() })
			f.wantRows(want...)
			f.wantDataFilesOnly(len(want) - manyManifests + 1)
			if done.inputs != manyManifests || f.strays() != nil {
				t.Errorf("%s, and left %v behind", done, f.strays())
			}
		})
	}
}
