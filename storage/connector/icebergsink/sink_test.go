package icebergsink

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

func TestAppendsWithoutEmptyCommits(t *testing.T) {
	j := newJob(t, laketest.New(t), idAndName).start()
	j.commit()
	j.commit("1|a", "2|~")
	j.commit()
	j.commit("1|a")
	j.wantRows("1|a", "1|a", "2|(null)")
	current := j.Current()
	if n := len(current.Metadata().Snapshots()); n != 2 || current.Metadata().Version() != 2 {
		t.Errorf("%d snapshots in version %d", n, current.Metadata().Version())
	}
	if summary := current.CurrentSnapshot().Summary; summary.Operation != table.OpAppend || summary.Properties[lake.SinkSummaryKey] != "b2" {
		t.Errorf("the summary is %v", summary)
	}
}

func TestRecoveryCommitsOnce(t *testing.T) {
	j := newJob(t, laketest.New(t), idAndName).start()
	j.checkpoint("1|a")
	state := j.request.State
	_, _, err := j.sync("2|never")
	must(t, err)
	for _, file := range j.files() {
		if !lake.IsPending(j.Current(), file) {
			t.Errorf("%s is not pending", file)
		}
	}
	j.start().wantRows("1|a")
	if files := j.files(); len(files) != 1 || lake.IsPending(j.Current(), files[0]) {
		t.Errorf("the files are %q", files)
	}
	// The marker outlives the snapshot, and holds for a copy of the data directory too.
	j.Append(`{"id": 3, "name": "other"}`)
	j.Change(func(_ context.Context, tx *table.Transaction) error {
		return tx.ExpireSnapshots(table.WithOlderThan(0), table.WithRetainLast(1))
	})
	for _, owner := range []string{"a1", "copy"} {
		j.request.State, j.request.Owner = state, owner
		j.start().wantRows("1|a", "3|other")
	}
	j.commit("4|d")
	j.wantRows("1|a", "3|other", "4|d")
}

func TestCopyLeavesTheOriginalsFiles(t *testing.T) {
	j := newJob(t, laketest.New(t), idAndName).start()
	prepared, _, err := j.sync("1|a")
	must(t, err)
	copied := j.request
	copied.Owner = "copy"
	must(t, j.sink.Recover(t.Context(), copied))
	must(t, prepared.Publish(t.Context()))
	j.wantRows("1|a")
}

func TestRecoveryRefusesWhatItCannotCommit(t *testing.T) {
	j := newJob(t, laketest.New(t), idAndName).start()
	j.checkpoint("1|a")
	other := newJob(t, laketest.New(t), idAndName)
	other.request.State = j.request.State
	wantError(t, other.tryStart(), "dropped or replaced")
	other.Current()
	wantError(t, other.tryStart(), "dropped or replaced")
	must(t, os.Remove(j.files()[0]))
	wantError(t, j.tryStart(), "was removed before it could be committed")
}

func TestCommitsBesideOtherWriters(t *testing.T) {
	l := laketest.New(t)
	var want []string
	var writers sync.WaitGroup
	for w := range 3 {
		j := newJob(t, l, idAndName)
		j.request.Owner = fmt.Sprint("w", w)
		j.start()
		for i := range 4 {
			want = append(want, fmt.Sprint(i, "|", w))
		}
		rows := want[len(want)-4:]
		writers.Go(func() {
			for _, row := range rows {
				j.commit(row)
			}
		})
	}
	writers.Wait()
	newJob(t, l, idAndName).wantRows(want...)
}

func TestUpserts(t *testing.T) {
	j := newJob(t, laketest.New(t), idAndName, "key", "id", "partition_by", "name").start()
	j.commit("!9|gone")
	j.commit("1|a", "2|a", "1|b", "~|a", "3|c", "!3|c")
	j.wantRows("1|b", "2|a", "(null)|a")
	if j.total("delete-files") != 0 || len(j.files()) != 2 {
		t.Errorf("deletes for an empty table: %q", j.files())
	}
	j.commit("1|c", "!2|a", "~|b")
	j.wantRows("1|c", "(null)|b")
	j.commit("!1|c")
	j.wantRows("(null)|b")
	if spec := j.Current().Spec(); spec.ID() != 0 || len(j.Current().Metadata().PartitionSpecs()) != 2 {
		t.Errorf("the specs are %v, by default %v", j.Current().Metadata().PartitionSpecs(), spec)
	}
}

func TestUpsertsDoNotTrustTotals(t *testing.T) {
	j := newJob(t, laketest.New(t), idAndName, "key", "id").start()
	j.commit("1|a")
	current := j.Current()
	next := *current.CurrentSnapshot()
	next.ParentSnapshotID, next.SnapshotID, next.SequenceNumber = new(next.SnapshotID), 7, next.SequenceNumber+1
	next.Summary = &table.Summary{Operation: table.OpAppend, Properties: iceberg.Properties{"total-data-files": "0"}}
	must(t, j.writer.(*writer).table.Apply(t.Context(), current, table.NewAddSnapshotUpdate(&next),
		table.NewSetSnapshotRefUpdate(table.MainBranch, next.SnapshotID, table.BranchRef, -1, -1, -1)))
	j.commit("1|b")
	j.wantRows("1|b")
}

// The buffer is so small that a commit has several snapshots, or files that stay open, and the job dies at random.
func TestRandomChanges(t *testing.T) {
	for _, more := range [][]string{{}, {"partition_by", "bucket(20, id)"}, {"key", "id"}, {"key", "id", "partition_by", "truncate(1, name)"}} {
		t.Run("with "+strings.Join(more, " "), func(t *testing.T) {
			random, j := rand.New(rand.NewPCG(1, 2)), newJob(t, laketest.New(t), idAndName, more...)
			j.sink.bufferBytes = 3000
			j.start()
			committed, serial, isKeyed := map[int]string{}, 0, len(j.sink.key) > 0
			for step := range 6 {
				next := maps.Clone(committed)
				for range 1 + random.IntN(4) {
					var rows []string
					for range 30 {
						id := serial
						if serial++; isKeyed {
							id = random.IntN(60)
						}
						row := fmt.Sprintf("%d|%d-%d", id, random.IntN(2), serial)
						if next[id] = row; isKeyed && random.IntN(4) == 0 {
							row = "!" + row
							delete(next, id)
						}
						rows = append(rows, row)
					}
					j.send(j.batch(rows...))
				}
				switch step % 3 {
				case 0:
					j.commit()
					committed = next
				case 1:
					j.start()
				case 2:
					j.checkpoint()
					j.start()
					committed = next
				}
			}
			j.wantRows(slices.Collect(maps.Values(committed))...)
			if want := j.total("data-files") + j.total("delete-files"); len(j.files()) != want {
				t.Errorf("%d files, of which the table has %d", len(j.files()), want)
			}
		})
	}
}

// Each row is found by a scan that prunes partitions.
func TestPartitionsOfEveryType(t *testing.T) {
	for _, c := range []struct {
		typ, by, directory string
		values             []string
		literal            iceberg.Literal
	}{
		{"boolean", "v", "v=true", []string{"t", "f"}, iceberg.BoolLiteral(true)},
		{"smallint", "truncate(10, v)", "v_trunc_10=-10", []string{"-1", "1"}, iceberg.Int32Literal(-1)},
		{"bigint", "bucket(v, 16)", "v_bucket_16=3", []string{"34", "35"}, iceberg.Int64Literal(34)},
		{"float8", "v", "v=1.5", []string{"1.5", "NaN"}, iceberg.Float64Literal(1.5)},
		{"numeric", "v", "v=-1.5", []string{"-1.5", "2"}, iceberg.StringLiteral("-1.500000000000000000")},
		{"text", "v", "v=.._.._a_b_", []string{"../../a b%", "", "null", strings.Repeat("é", 300)}, iceberg.StringLiteral("../../a b%")},
		{"text", "identity(v)", "v=/", []string{"", "x"}, iceberg.StringLiteral("")},
		{"bytea", "truncate(1, v)", "v_trunc_1=", []string{"ab", "cd"}, iceberg.BinaryLiteral("ab")},
		{"bytea", "v", "v=/", []string{"", "cd"}, iceberg.BinaryLiteral{}},
		{"date", "v", "v=1969-12-31", []string{"1969-12-31", "2024-01-01"}, iceberg.DateLiteral(-1)},
		{"date", "month(v)", "v_month=1969-12", []string{"1969-12-31", "1970-01-01"}, iceberg.DateLiteral(-1)},
		{"time", "v", "v=00_00_01", []string{"00:00:01", "12:00"}, iceberg.TimeLiteral(1e6)},
		{"timestamp", "v", "v=1970-01-01T00_00_01", []string{"1970-01-01 00:00:01", "2024-01-01"}, iceberg.TimestampLiteral(1e6)},
		{"timestamp", "HOURS(v)", "v_hour=1969-12-31-23", []string{"1969-12-31 23:59:59", "1970-01-01 00:00:01"}, iceberg.TimestampLiteral(-1e6)},
		{"timestamptz", "day(v)", "v_day=1969-12-31", []string{"1970-01-01 00:59:59+01", "1970-01-01 00:00:01"}, iceberg.TimestampLiteral(-1e6)},
	} {
		t.Run(c.typ+" by "+c.by, func(t *testing.T) {
			j, rows := newJob(t, laketest.New(t), "id bigint, v "+c.typ, "partition_by", c.by).start(), []string{"9|~"}
			for i, value := range c.values {
				rows = append(rows, fmt.Sprint(i, "|", value))
			}
			j.checkpoint(rows...)
			j.start()
			if len(j.files()) != len(rows) || !slices.ContainsFunc(j.files(), func(f string) bool { return strings.Contains(f, "/data/"+c.directory) }) {
				t.Errorf("the files are %q", j.files())
			}
			j.commit("8|" + c.values[1])
			lake.PrepareFilters()
			v := iceberg.Reference("v")
			for want, filter := range map[string]iceberg.BooleanExpression{"0": iceberg.LiteralPredicate(iceberg.OpEQ, v, c.literal), "9": iceberg.IsNull(v)} {
				if got := j.Rows(table.WithRowFilter(filter), table.WithSelectedFields("id")); !slices.Equal(got, []string{want}) {
					t.Errorf("%s finds %q", filter, got)
				}
			}
		})
	}
}

func TestNamesOfPartitions(t *testing.T) {
	j := newJob(t, laketest.New(t), "1-a text, d date, d_day int", "partition_by", "1-a, day(d), d_day", "key", "1-a").start()
	j.commit("x|1970-01-02|1")
	j.commit("x|1970-01-03|2")
	j.wantRows("x|1970-01-03|2")
	if !strings.Contains(j.files()[len(j.files())-1]+j.files()[0], "/_1_a=x/d_day_partition=1970-01-02/d_day=1/") {
		t.Errorf("the files are %q", j.files())
	}
}

func TestExistingTable(t *testing.T) {
	schema := iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "note", Type: iceberg.StringType{}},
		iceberg.NestedField{ID: 2, Name: "The-Id", Type: iceberg.UUIDType{}, Required: true},
		iceberg.NestedField{ID: 3, Name: "N", Type: iceberg.Int64Type{}})
	spec := iceberg.NewPartitionSpec(
		iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "note", Transform: iceberg.IdentityTransform{}},
		iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1001, Name: "b", Transform: iceberg.BucketTransform{NumBuckets: 4}})
	const id = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
	for _, version := range []string{"1", "2", "3"} {
		l := laketest.New(t)
		_, err := l.Create(t.Context(), schema, spec, iceberg.Properties{"format-version": version})
		must(t, err)
		j := newJob(t, l, "n smallint, the-id text").start()
		j.commit("1|" + id)
		j.wantRows("(null)|" + id + "|1")
		keyed := newJob(t, l, "n smallint, the-id text", "key", "the-id")
		if version != "1" {
			keyed.start().commit("2|" + id)
			j.wantRows("(null)|" + id + "|2")
			continue
		}
		wantError(t, keyed.tryStart(), "format version 1")
		for fields, want := range map[string]string{
			"n bigint": `requires column "The-Id"`, "the-id text, x int": `"x" does not exist`, "the-id text, n float8": "long cannot hold double",
		} {
			wantError(t, newJob(t, l, fields).tryStart(), want)
		}
		wantError(t, newJob(t, l, "the-id text", "partition_by", "the-id").tryStart(), `is partitioned by "note, bucket(4, The-Id)"`)
		_, _, err = j.sync("1|~")
		wantError(t, err, "not-null")
	}
}

func TestFollowsTheTablesSpec(t *testing.T) {
	j := newJob(t, laketest.New(t), idAndName, "key", "id").start()
	j.commit("1|a")
	prepared := j.checkpoint("2|a")
	j.Change(func(_ context.Context, tx *table.Transaction) error {
		return tx.UpdateSpec(true).AddIdentity("name").Commit()
	})
	must(t, prepared.Publish(t.Context()))
	j.commit("1|b")
	j.wantRows("1|b", "2|a")
	if !slices.ContainsFunc(j.files(), func(f string) bool { return strings.Contains(f, "/name=b/") }) {
		t.Errorf("the files are %q", j.files())
	}
}

func TestBadDefinitions(t *testing.T) {
	l, fields := laketest.New(t), connectortest.Columns("id bigint, x float8")
	for _, c := range [][3]string{
		{"partition_by", "id,", "expected a list"}, {"partition_by", "day(id", "expected a list"}, {"partition_by", "week(id)", "no transform"},
		{"partition_by", "bucket(0, id)", "positive number"}, {"partition_by", "day()", "one column"}, {"partition_by", "y", "no column"},
		{"partition_by", "id, identity(id)", "more than once"}, {"key", "x", "cannot be in the key"},
		{"commit_interval", "2 days", "between"}, {"format", "json", "writes Parquet"},
	} {
		_, err := define(l, fields, c[0], c[1])
		wantError(t, err, c[2])
	}
	wantError(t, newJob(t, l, idAndName, "partition_by", "day(name)").tryStart(), "cannot partition by day(name)")
	wantError(t, newJob(t, l, "a numeric(5,2), b numeric", "partition_by", "a, b").tryStart(), "not supported")
	wantError(t, newJob(t, l, "i interval").tryStart(), "no type for interval")
}

func TestInterval(t *testing.T) {
	l := laketest.New(t)
	unset, set := newJob(t, l, idAndName).sink, newJob(t, l, idAndName, "commit_interval", "5 seconds").sink
	if got := []time.Duration{unset.Interval(0), unset.Interval(time.Second), set.Interval(time.Second)}; !slices.Equal(got, []time.Duration{time.Minute, time.Second, 5 * time.Second}) {
		t.Errorf("the intervals are %v", got)
	}
}

func FuzzPartitionBy(f *testing.F) {
	f.Add(`day(ts), bucket(16, "id"), truncate(ts, 2), id`)
	fields := connectortest.Columns("id bigint, ts timestamp")
	f.Fuzz(func(t *testing.T, list string) {
		terms, _ := parsePartitionBy(list, fields)
		for _, term := range terms {
			again, err := parsePartitionBy(describeTerm(term.transform, fields[term.column].Name), fields)
			if err != nil || !slices.Equal(again, []partitionTerm{term}) {
				t.Errorf("%v is read back as %v, %v", term, again, err)
			}
		}
	})
}

func BenchmarkCommits(b *testing.B) {
	for _, c := range []struct {
		name    string
		batches int
		rows    int
		more    []string
	}{{"small", 1, 100, nil}, {"large", 250, 4000, nil}, {"partitioned", 250, 4000, []string{"partition_by", "bucket(8, id)"}}} {
		b.Run(c.name, func(b *testing.B) {
			j, rows := newJob(b, laketest.New(b), idAndName, c.more...).start(), make([]string, c.rows)
			for i := range rows {
				rows[i] = fmt.Sprint(i, "|name", i%100)
			}
			batch := j.batch(rows...)
			for b.Loop() {
				for range c.batches {
					j.send(batch)
				}
				j.commit()
			}
		})
	}
}

func TestNestedPartitionSource(t *testing.T) {
	l := laketest.New(t)
	place := &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 3, Name: "city", Type: iceberg.StringType{}}}}
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.Int64Type{}}, iceberg.NestedField{ID: 2, Name: "place", Type: place})
	spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{3}, FieldID: 1000, Name: "city", Transform: iceberg.IdentityTransform{}})
	_, err := l.Create(t.Context(), schema, spec, nil)
	must(t, err)
	j := newJob(t, l, "id bigint, place text", "key", "id")
	j.sink.columns[1].Type = types.StructOf([]types.Field{{Name: "city", Type: types.Text}})
	j.start().commit("1|(Oslo)", "2|~", "3|()")
	if files := j.files(); len(files) != 2 || !strings.Contains(files[0], "/city=Oslo/") || !strings.Contains(files[1], "/city=null/") {
		t.Errorf("the files are %q", files)
	}
	j.commit("1|(Rome)", "!2|~")
	j.wantRows(`1|{"city":"Rome"}`, `3|{"city":null}`)
}

// A commit that took effect, though its answer was lost, is not made again.
func TestLostAnswer(t *testing.T) {
	j := newJob(t, laketest.New(t), idAndName, "key", "id").start()
	prepared := j.checkpoint("1|a")
	for range 2 {
		must(t, prepared.Publish(t.Context()))
	}
	if n := len(j.Current().Metadata().Snapshots()); n != 1 {
		t.Errorf("%d snapshots", n)
	}
}

func TestUpsertsOverREST(t *testing.T) {
	j := newJob(t, laketest.NewOverREST(t), idAndName, "key", "id", "partition_by", "name").start()
	j.commit("1|a", "2|a")
	j.sink.bufferBytes = 1
	j.start().send(j.batch("1|b"))
	j.checkpoint("1|c", "!2|a")
	j.start().wantRows("1|c")
}

func TestTransientMarkersExpire(t *testing.T) {
	j := newJob(t, laketest.New(t), idAndName).start()
	monthAgo := time.Now().AddDate(0, -1, 0).UnixMilli()
	gone, kept := lake.Ticket{Writer: lake.WriterName("x", false), Number: monthAgo}, lake.Ticket{Writer: lake.WriterName("x", true), Number: monthAgo}
	if current := j.Current(); lake.IsPending(current, gone.FilePrefix()+"1.parquet") || !lake.IsPending(current, kept.FilePrefix()+"1.parquet") {
		t.Error("only the file of a durable writer is pending for good")
	}
	for _, ticket := range []lake.Ticket{kept, gone} {
		j.Change(func(_ context.Context, tx *table.Transaction) error { return ticket.Mark(j.Current(), tx) })
	}
	j.commit("1|a")
	if current := j.Current(); gone.IsPassed(current) || !kept.IsPassed(current) {
		t.Errorf("the properties are %v", current.Properties())
	}
}
