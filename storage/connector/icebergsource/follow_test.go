package icebergsource

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
	"github.com/millrace-sql/millrace/storage/lake/upkeep"
)

const plain, keyed = "id bigint, name text", "key id bigint, name text"

func (f fixture) compact() {
	must(upkeep.Run(f.t.Context(), f.Table, "rewrite_data_files", upkeep.NewSettings(f.Options())))
}

func TestAppendsAreFollowedOnce(t *testing.T) {
	f := newFixture(t)
	j := f.job(plain, "follow", "true")
	j.want()
	for id := range 5 {
		f.Append(row(id, "a"))
	}
	j.want("0|a", "1|a", "2|a", "3|a", "4|a")
	before := f.head()
	if f.compact(); f.head() == before {
		t.Fatal("nothing was compacted")
	}
	j.want()
	j.stop()
	f.Append(row(5, "b"))
	f.expire()
	j.want("5|b")

	// A poll of an unchanged table needs no manifest.
	manifests := must(filepath.Glob(filepath.Join(f.Dir, "warehouse/*/events/metadata/*.avro")))
	if len(manifests) == 0 {
		t.Fatal("no manifest was found")
	}
	for _, manifest := range manifests {
		if err := os.Remove(manifest); err != nil {
			t.Fatal(err)
		}
	}
	j.want()
}

func TestLatestStartsWhereTheJobWasCreated(t *testing.T) {
	f := newFixture(t)
	f.Append(row(1, "a"))
	first := f.head()
	j := f.job(plain, "follow", "true", "start", "latest")
	j.want()
	j.stop()
	f.Append(row(2, "b"))
	j.want("2|b")
	f.job(plain, "follow", "true", "start", "latest", "snapshot_id", first).want("2|b")
	f.job(plain, "follow", "true", "snapshot_id", first).want("1|a", "2|b")
}

func TestWhatCannotBeFollowedIsAnError(t *testing.T) {
	follow := func(t *testing.T) (fixture, *job) {
		f := newFixture(t)
		f.Append(row(1, "a"), row(2, "b"))
		j := f.job(plain, "follow", "true")
		j.want("1|a", "2|b")
		return f, j
	}
	t.Run("delete", func(t *testing.T) {
		f, j := follow(t)
		f.Append(row(3, "c"))
		f.deleteID(1)
		if j.wantError(sqlerr.FeatureNotSupported, f.head(), "PRIMARY KEY"); !slices.Equal(j.changes, []string{"3|c"}) {
			t.Errorf("the commits before it gave %q", j.changes)
		}
	})
	t.Run("expiry", func(t *testing.T) {
		f, j := follow(t)
		read := f.head()
		f.Append(row(3, "c"))
		f.Append(row(4, "d"))
		f.expire()
		j.wantError(sqlerr.ObjectNotInRequiredState, read, "expired", "REBUILD")
	})
	t.Run("rollback", func(t *testing.T) {
		f, j := follow(t)
		first := f.Current().CurrentSnapshot().SnapshotID
		f.Append(row(3, "c"))
		j.want("3|c")
		read := f.head()
		f.Change(func(_ context.Context, tx *table.Transaction) error { return tx.RollbackToSnapshot(first) })
		j.wantError(sqlerr.ObjectNotInRequiredState, read, "rolled back")
	})
	t.Run("another table", func(t *testing.T) {
		_, j := follow(t)
		other := fixture{laketest.New(t), t}
		other.Current()
		successor := other.job(plain, "follow", "true")
		successor.request.Positions = j.request.Positions
		successor.wantError(sqlerr.ObjectNotInRequiredState, "created again")
	})
	t.Run("expiry within the first snapshot", func(t *testing.T) {
		f := newFixture(t)
		f.Append(row(1, "a"))
		j, read := f.job(plain, "follow", "true"), f.head()
		_, err := j.read(func() bool {
			f.Append(row(2, "b"))
			f.expire()
			return true
		})
		if err == nil {
			t.Fatal("it read on")
		}
		j.wantError(sqlerr.ObjectNotInRequiredState, read, "before all of it")
	})
}

func TestARewrittenRowIsNotDeletedFirst(t *testing.T) {
	f := newFixture(t)
	f.Append(row(1, "a"), row(2, "b"), row(3, "c"))
	j := f.job(keyed, "follow", "true")
	j.want("1|a", "2|b", "3|c")
	f.deleteID(2)
	j.want("-2", "1|a", "3|c")
	f.delta("id", []string{row(1, ""), row(3, "")}, []string{row(3, "d")})
	j.want("-1", "3|d")
	f.delta("name", []string{row(0, "c")}, nil)
	j.want()
	f.delta("name", []string{row(0, "d")}, nil)
	f.expire()
	j.want("-3")
}

func TestChangesAddUpToTheTableAcrossRestarts(t *testing.T) {
	mergeOnRead := func(format string) iceberg.Properties {
		return iceberg.Properties{"format-version": format, table.WriteDeleteModeKey: table.WriteModeMergeOnRead}
	}
	for seed, properties := range []iceberg.Properties{{"format-version": "1"}, nil, mergeOnRead("2"), mergeOnRead("3")} {
		t.Run(fmt.Sprint(properties), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			f := newFixtureOf(t, laketest.Schema, *iceberg.UnpartitionedSpec, properties)
			// The library's copy-on-write brings back the rows that equality deletes have taken.
			hasDeleteFiles := properties[table.WriteDeleteModeKey] != ""
			sometimes := func() bool { return random.IntN(4) == 0 }
			follower, nextID := f.job(keyed, "follow", "true"), 0
			follower.request.ChunkBytes = 40
			someRows := func(first, n int) (rows []string) {
				for id := first; id < first+n; id++ {
					rows = append(rows, row(id, fmt.Sprint(random.IntN(8))))
				}
				return rows
			}
			for step := range 18 {
				switch kind, id := random.IntN(6), random.IntN(nextID+1); {
				case kind == 0 && step > 0:
					f.compact()
				case kind == 1 && step > 0 && hasDeleteFiles:
					upserted := someRows(min(id, nextID-4), 4)
					f.delta("id", upserted, upserted[1:])
				case kind == 2 && step > 0 && hasDeleteFiles:
					f.delta("name", someRows(0, 1), nil)
				case kind <= 4 && step > 0:
					f.Delete(iceberg.IsIn(iceberg.Reference("id"), int64(id), int64(id/2), int64(id+3)))
				default:
					f.Append(someRows(nextID, 15)...)
					nextID += 15
				}
				if step%3 == 1 {
					continue
				}
				want, snapshot := f.Rows(), f.job(plain)
				snapshot.request.ChunkBytes = 80
				if got := slices.Sorted(slices.Values(must(snapshot.read(sometimes)))); !slices.Equal(got, want) {
					t.Fatalf("step %d: the snapshot has %q, want %q", step, got, want)
				}
				must(follower.read(sometimes))
				if got := slices.Sorted(maps.Values(follower.byFirstKey)); !slices.Equal(got, want) {
					t.Fatalf("step %d: the changes add up to %q, want %q", step, got, want)
				}
			}
		})
	}
}
