package lake_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

// commit is a snapshot that adds one row. Its ID is also its sequence number and its time.
type commit struct{ id, parent, rows int64 }

// kept is a table's metadata with other snapshots. The last is the head.
type kept struct {
	table.Metadata
	version int
	commits []commit
}

func (k kept) snapshot(c commit) *table.Snapshot {
	s := &table.Snapshot{SnapshotID: c.id, TimestampMs: c.id, Summary: &table.Summary{
		Operation: table.OpAppend, Properties: iceberg.Properties{"added-records": "1", "total-records": fmt.Sprint(c.rows)},
	}}
	if c.parent != 0 {
		s.ParentSnapshotID = &c.parent
	}
	if k.version > 1 {
		s.SequenceNumber = c.id
	}
	return s
}

func (k kept) SnapshotByID(id int64) *table.Snapshot {
	if i := slices.IndexFunc(k.commits, func(c commit) bool { return c.id == id }); i >= 0 {
		return k.snapshot(k.commits[i])
	}
	return nil
}

func (k kept) SnapshotByName(string) *table.Snapshot {
	if len(k.commits) == 0 {
		return nil
	}
	return k.snapshot(k.commits[len(k.commits)-1])
}

func TestHistoryAfter(t *testing.T) {
	base, err := table.NewMetadata(laketest.Schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, "/events", nil)
	if err != nil {
		t.Fatal(err)
	}
	first, second, third := commit{1, 0, 1}, commit{2, 1, 2}, commit{3, 2, 3}
	for _, c := range []struct {
		name    string
		version int
		from    commit
		commits []commit
		want    []int64
		broken  lake.Break
	}{
		{"empty", 2, commit{}, nil, nil, lake.Unbroken},
		{"from the start", 2, commit{}, []commit{first, second}, []int64{1, 2}, lake.Unbroken},
		{"unchanged", 2, second, []commit{first, second}, nil, lake.Unbroken},
		{"new commits", 2, first, []commit{first, second, third}, []int64{2, 3}, lake.Unbroken},
		{"only the start has expired", 2, second, []commit{third}, []int64{3}, lake.Unbroken},
		{"and the link to it is erased", 2, second, []commit{{3, 0, 3}}, []int64{3}, lake.Unbroken},
		{"a later commit has expired", 2, first, []commit{third}, []int64{3}, lake.Expired},
		{"and the link to it is erased", 2, first, []commit{{3, 0, 3}}, []int64{3}, lake.Expired},
		{"a tag keeps the start before a gap", 2, first, []commit{first, third}, []int64{3}, lake.Expired},
		{"the first commit has expired", 2, commit{}, []commit{second}, []int64{2}, lake.Expired},
		{"and the link to it is erased", 2, commit{}, []commit{{2, 0, 2}}, []int64{2}, lake.Expired},
		{"rolled back", 2, second, []commit{second, first}, nil, lake.RolledBack},
		{"rolled back and written", 2, second, []commit{first, second, {3, 1, 2}}, []int64{3}, lake.RolledBack},
		{"the same in format 1", 1, second, []commit{first, second, {3, 1, 2}}, []int64{3}, lake.RolledBack},
		{"the same and expired", 2, second, []commit{{3, 1, 2}}, []int64{3}, lake.RolledBack},
		{"and the link is erased", 2, second, []commit{{3, 0, 2}}, []int64{3}, lake.RolledBack},
		{"the branch is removed", 2, second, nil, nil, lake.RolledBack},
	} {
		meta := kept{base, c.version, c.commits}
		from := lake.PositionAfter(meta, nil)
		if c.from.id != 0 {
			from = lake.PositionAfter(meta, meta.snapshot(c.from))
		}
		if from, err = lake.DecodePosition(from.Encode()); err != nil {
			t.Fatal(err)
		}
		h := lake.HistoryAfter(meta, table.MainBranch, from)
		var got []int64
		for _, s := range h.Commits {
			got = append(got, s.SnapshotID)
		}
		if !slices.Equal(got, c.want) || h.Break != c.broken {
			t.Errorf("%s: got %v with break %d, want %v with %d", c.name, got, h.Break, c.want, c.broken)
		}
		if again := lake.HistoryAfter(meta, table.MainBranch, h.Head); len(again.Commits) > 0 || again.Break != lake.Unbroken {
			t.Errorf("%s: the head is followed by %+v", c.name, again)
		}
	}
	other := lake.Position{Table: "another", Snapshot: 2, Sequence: 2}
	if h := lake.HistoryAfter(kept{base, 2, []commit{first, second}}, table.MainBranch, other); h.Break != lake.Replaced || len(h.Commits) != 2 {
		t.Errorf("from another table: got %+v", h)
	}
}
