package icebergsource

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

// schemaOfTypes has the columns a, b and so on.
func schemaOfTypes(list ...iceberg.Type) *iceberg.Schema {
	var fields []iceberg.NestedField
	for i, t := range list {
		fields = append(fields, iceberg.NestedField{ID: i + 1, Name: string(rune('a' + i)), Type: t})
	}
	return iceberg.NewSchema(0, fields...)
}

var primitive = iceberg.PrimitiveTypes

func TestEveryTypeIsInferredAndRead(t *testing.T) {
	f := newFixtureOf(t, schemaOfTypes(primitive.Bool, primitive.Int32, primitive.Float32, iceberg.DecimalTypeOf(30, 2), primitive.Date, primitive.Time,
		primitive.Timestamp, primitive.TimestampTzNs, primitive.UUID, iceberg.FixedTypeOf(2), primitive.Binary,
		&iceberg.ListType{ElementID: 20, Element: &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 21, Name: "x", Type: primitive.Int64}}}},
		&iceberg.MapType{KeyID: 22, KeyType: primitive.String, ValueID: 23, ValueType: primitive.Float64},
	), *iceberg.UnpartitionedSpec, iceberg.Properties{"format-version": "3"})
	f.Append(`{"a": true, "b": 1, "c": 1.5, "d": "12.34", "e": "2026-01-02", "f": "03:04:05", "g": "2026-01-02T03:04:05", "h": "2026-01-02T03:04:05.123456789Z",
		"i": "f79c3e09-677c-4bbd-a479-3f349cb785e7", "j": "AQI=", "k": "AQ==", "l": [{"x": 1}], "m": [{"key": "k", "value": 2}]}`, `{}`)
	f.inferredJob().want(`t|1|1.5|12.34|2026-01-02|03:04:05|2026-01-02 03:04:05|2026-01-02 03:04:05.123456+00|f79c3e09-677c-4bbd-a479-3f349cb785e7|\x0102|\x01|{(1)}|{k:2}`,
		strings.Repeat("NULL|", 12)+"NULL")
	f.job("b text, l jsonb").want(`1|[{"x": 1}]`, "NULL|NULL")
	f.job("l date").wantError(sqlerr.DatatypeMismatch, `"l"`)
	f.job("z text").wantError(sqlerr.UndefinedColumn, "a, b, c")
}

func TestAnUnreadableRowIsNamedUnlessItIsDeleted(t *testing.T) {
	f := newFixture(t)
	f.Append(row(1, "x"), row(2, "7"), row(3, "y"))
	f.delta("id", []string{row(1, "")}, nil)
	if got := must(f.job("name integer").read(nil)); len(got) != 2 || got[0] != "7" || !strings.Contains(got[1], `.parquet": column "name"`) {
		t.Errorf("read %q", got)
	}
}

func TestColumnsOutlastChangesOfTheSchema(t *testing.T) {
	point := &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 4, Name: "x", Type: primitive.Int32}}}
	f := newFixtureOf(t, schemaOfTypes(primitive.Int32, primitive.String, point), *iceberg.UnpartitionedSpec, iceberg.Properties{"format-version": "3"})
	f.Append(`{"a": 1, "b": "one", "c": {"x": 10}}`)
	first, inferred, running := f.head(), f.inferredJob(), f.job("a bigint, b text", "follow", "true")
	running.want("1|one")
	running.stop()
	f.alter(func(u *table.UpdateSchema) *table.UpdateSchema {
		return u.RenameColumn([]string{"b"}, "label").RenameColumn([]string{"c", "x"}, "y").
			UpdateColumn([]string{"a"}, table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: primitive.Int64, Valid: true}})
	})
	f.job("b text").want("one")
	f.alter(func(u *table.UpdateSchema) *table.UpdateSchema {
		return u.AddColumn([]string{"b"}, primitive.String, "", false, nil).AddColumn([]string{"d"}, primitive.Int64, "", false, iceberg.Int64Literal(7_000_000))
	})
	f.Append(`{"a": 2, "label": "two", "b": "new", "c": {"y": 20}, "d": 8}`)
	running.want("2|two")
	inferred.want("1|one|(10)", "2|two|(20)")
	f.inferredJob().want("1|one|(10)|NULL|7000000", "2|two|(20)|new|8")
	f.job("b text, c jsonb").want(`NULL|{"y": 10}`, `new|{"y": 20}`)
	f.job("b text, d bigint", "snapshot_id", first).want("one|7000000")
	f.job("a bigint").where(connector.Less, 0, types.NewInt(2)).want("1")

	f.alter(func(u *table.UpdateSchema) *table.UpdateSchema { return u.DeleteColumn([]string{"label"}) })
	f.Append(`{"a": 3}`)
	running.want("3|NULL")
	f.job("label text").wantError(sqlerr.UndefinedColumn, "dropped")
}

func TestEqualityDeletesOutlastAWiderKey(t *testing.T) {
	f := newFixtureOf(t, schemaOfTypes(primitive.Int32), *iceberg.UnpartitionedSpec, nil)
	f.Append(`{"a": 1}`, `{"a": 2}`, `{"a": 3}`)
	f.delta("a", []string{`{"a": 1}`}, nil)
	f.alter(func(u *table.UpdateSchema) *table.UpdateSchema {
		return u.UpdateColumn([]string{"a"}, table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: primitive.Int64, Valid: true}})
	})
	f.delta("a", []string{`{"a": 2}`}, nil)
	f.job("a bigint").want("3")
}

func TestAFileWithoutFieldIDsTakesItsPartitionsValue(t *testing.T) {
	spec := partitionedBy(2, iceberg.IdentityTransform{})
	f := newFixtureOf(t, schemaOfTypes(primitive.Int64, primitive.String, primitive.UUID, primitive.TimestampTz), spec, iceberg.Properties{
		table.DefaultNameMappingKey: `[{"field-id": 1, "names": ["a", "old"]}, {"field-id": 3, "names": ["c"]}, {"field-id": 4, "names": ["d"]}]`,
	})
	layout, path := arrow.NewSchema([]arrow.Field{
		{Name: "old", Type: arrow.PrimitiveTypes.Int32}, {Name: "c", Type: &arrow.FixedSizeBinaryType{ByteWidth: 16}}, {Name: "d", Type: &arrow.TimestampType{Unit: arrow.Microsecond}},
	}, nil), filepath.Join(f.Dir, "imported.parquet")
	content := must(array.TableFromJSON(memory.DefaultAllocator, layout, []string{`[{"old": 1, "c": "AAAAAAAAAAAAAAAAAAAAAQ==", "d": "2026-01-01T00:00:00"}]`}))
	if err := pqarrow.WriteTable(content, must(os.Create(path)), 10, nil, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	file := must(iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, path, iceberg.ParquetFile, map[int]any{1000: "west"}, nil, nil, 1, must(os.Stat(path)).Size()))
	f.Change(func(ctx context.Context, tx *table.Transaction) error {
		return tx.AddDataFiles(ctx, []iceberg.DataFile{file.Build()}, nil)
	})
	j := f.inferredJob()
	j.request.Zone = time.FixedZone("", 3600)
	j.want("1|west|00000000-0000-0000-0000-000000000001|2026-01-01 00:00:00+00")
	if err := os.Truncate(path, 20); err != nil {
		t.Fatal(err)
	}
	f.inferredJob().wantError(sqlerr.BadFileFormat, "imported.parquet")
}

func TestSnapshotsOfThePast(t *testing.T) {
	f := newFixture(t)
	first := f.Append(row(1, "a")).CurrentSnapshot()
	time.Sleep(2 * time.Millisecond) // snapshots are timed by the millisecond
	f.Append(row(2, "b"))
	at := func(offset int64) string { return time.UnixMilli(first.TimestampMs + offset).Format(time.RFC3339Nano) }
	f.job(plain, "snapshot_id", fmt.Sprint(first.SnapshotID)).want("1|a")
	f.job(plain, "as_of", at(0)).want("1|a")
	f.job(plain, "as_of", "2999-01-01").want("1|a", "2|b")
	f.job(plain, "as_of", at(-1)).wantError(sqlerr.UndefinedObject, "no snapshot as of")
	f.job(plain, "snapshot_id", "5").wantError(sqlerr.UndefinedObject, "no snapshot 5")
	f.job(plain, "ref", "audit").wantError(sqlerr.UndefinedObject, `"audit"`)

	must(0, f.Apply(t.Context(), f.Current(), table.NewSetSnapshotRefUpdate("v1", first.SnapshotID, table.TagRef, 0, 0, 0)))
	f.job(plain, "ref", "v1").want("1|a")
	f.job(plain, "ref", "v1", "follow", "true").wantError(sqlerr.WrongObjectType, "only a branch")

	layout, rows := records(laketest.Schema, []string{row(3, "c")})
	tx := f.Current().NewTransactionOnBranch("audit")
	for batch := range rows {
		if err := tx.Append(t.Context(), must(array.NewRecordReader(layout, []arrow.RecordBatch{batch})), nil); err != nil {
			t.Fatal(err)
		}
	}
	must(tx.Commit(t.Context()))
	if got := must(f.job(plain, "ref", "audit", "follow", "true").read(nil)); !slices.Contains(got, "3|c") {
		t.Errorf("the branch has %q", got)
	}
	f.job(plain).want("1|a", "2|b")
}

func TestBadOptionsAreRefused(t *testing.T) {
	l := laketest.New(t)
	for _, bad := range [][]string{{"snapshot_id", "x"}, {"as_of", "infinity"}, {"as_of", "2026-01-01", "ref", "a"}, {"start", "latest"}, {"poll_interval", "0"}} {
		set := l.Options(bad...)
		if _, err := New(connector.Definition{Options: set}); err == nil && set.Err() == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func (j *job) where(op connector.Operator, column int, values ...types.Datum) *job {
	j.source = j.source.(connector.Skipper).Skip(connector.Condition{Op: op, Column: column, Values: values}, "")
	return j
}

func TestFiltersSkipFilesAndKeepEveryMatch(t *testing.T) {
	f := newFixtureOf(t, schemaOfTypes(primitive.Int32, primitive.String, primitive.Float64, iceberg.DecimalTypeOf(5, 2), primitive.TimestampTz),
		partitionedBy(5, iceberg.DayTransform{}), nil)
	f.Append(`{"a": 1, "b": "apple", "c": 1, "d": "1.50", "e": "2026-01-01T23:00:00Z"}`)
	f.Append(`{"a": 2, "b": "pear", "c": "NaN", "d": "2.50", "e": "2026-01-02T00:00:00Z"}`, `{"a": 3, "b": "plum", "c": 0, "d": "3.00", "e": "2026-01-02T01:00:00Z"}`)
	f.Append(`{"a": 4}`)
	for _, test := range []struct {
		column       int
		op           connector.Operator
		values, want string
	}{
		{0, connector.Equal, "3", "2 3"}, {0, connector.In, "1,4", "1 4"}, {0, connector.Less, "2", "1"}, {0, connector.Less, "9999999999", "1 2 3 4"},
		{1, connector.StartsWith, "p", "2 3"}, {1, connector.IsNull, "", "4"}, {1, connector.IsNotNull, "", "1 2 3"},
		{2, connector.Greater, "5", "1 2 3"}, {2, connector.Less, "0.5", "2 3"}, {2, connector.Equal, "NaN", "1 2 3 4"},
		{3, connector.LessOrEqual, "1.5", "1"}, {3, connector.Less, "1.501", "1 2 3 4"},
		{4, connector.Less, "2026-01-02", "1"}, {4, connector.GreaterOrEqual, "2026-01-02", "2 3"}, {4, connector.Less, "infinity", "1 2 3 4"},
	} {
		j := f.job("a bigint, b text, c double precision, d numeric, e timestamptz")
		var values []types.Datum
		for text := range strings.FieldsFuncSeq(test.values, func(r rune) bool { return r == ',' }) {
			values = append(values, must(textform.Parse(j.source.(*source).columns[test.column].Type, text, time.UTC)))
		}
		j.request.Columns = []int{0}
		if got := strings.Join(must(j.where(test.op, test.column, values...).read(nil)), " "); got != test.want {
			t.Errorf("column %d %s %s: read %q, want %q", test.column, test.op, test.values, got, test.want)
		}
	}
	// As text, 1 is not what it is in the table.
	f.job("a text").where(connector.Greater, 0, types.NewString("10")).want("1", "2", "3", "4")
}

func TestTheLeastIntegerIsFoundInItsTruncatedPartition(t *testing.T) {
	f := newFixtureOf(t, schemaOfTypes(primitive.Int32), partitionedBy(1, iceberg.TruncateTransform{Width: 10}), nil)
	f.Append(`{"a": -2147483648}`, `{"a": 50}`)
	f.job("a integer").where(connector.Less, 0, types.NewInt(0)).want("-2147483648")
}

func TestAFilterKeepsADeleteWhoseOtherColumnsDoNotMatch(t *testing.T) {
	f := newFixture(t)
	current := f.Append(row(1, "a"), row(2, "a"))
	layout, deleted := records(laketest.Schema, []string{row(1, "z")})
	for written, err := range table.WriteRecords(t.Context(), current, layout, deleted) {
		file := must(iceberg.NewDataFileBuilder(current.Spec(), iceberg.EntryContentEqDeletes, must(written, err).FilePath(), iceberg.ParquetFile, nil, nil, nil, 1, written.FileSizeBytes())).
			EqualityFieldIDs([]int{1}).LowerBoundValues(written.LowerBoundValues()).UpperBoundValues(written.UpperBoundValues()).Build()
		f.Change(func(ctx context.Context, tx *table.Transaction) error {
			return tx.NewRowDelta(nil).AddDeletes(file).Commit(ctx)
		})
	}
	f.job(plain).where(connector.Equal, 1, types.NewString("a")).want("2|a")
}

func TestFiltersSkipRowGroups(t *testing.T) {
	f := newFixtureOf(t, laketest.Schema, *iceberg.UnpartitionedSpec,
		iceberg.Properties{table.ParquetRowGroupLimitKey: "2", table.WriteDeleteModeKey: table.WriteModeMergeOnRead})
	f.Append(row(1, "a"), row(2, "b"), row(3, "c"), row(4, "d"), row(5, "e"), row(6, "f"))
	f.deleteID(4)
	f.job(plain).where(connector.Greater, 0, types.NewInt(2)).want("3|c", "5|e", "6|f")
	f.job(plain).where(connector.LessOrEqual, 0, types.NewInt(3)).want("1|a", "2|b", "3|c")
	j := f.job(plain).where(connector.In, 1, types.NewString("a"), types.NewString("f"))
	if got := must(j.read(func() bool { return true })); !slices.Equal(got, []string{"1|a", "2|b", "5|e", "6|f"}) {
		t.Errorf("read %q", got)
	}
}
