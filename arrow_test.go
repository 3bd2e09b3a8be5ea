package millrace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/millrace-sql/millrace"
)

func TestEveryTypeComesBackThroughArrow(t *testing.T) {
	db := openDB(t, "")
	for _, c := range []struct{ typ, value, arrowType string }{
		{"BOOLEAN", "t", "bool"},
		{"SMALLINT", "-3", "int16"},
		{"INTEGER", "4", "int32"},
		{"BIGINT", "-9223372036854775808", "int64"},
		{"REAL", "0.1", "float32"},
		{"DOUBLE PRECISION", "NaN", "float64"},
		{"NUMERIC", "1.50", "utf8"},
		{"NUMERIC(5, 2)", "-1.5", "decimal(5, 2)"},
		{"NUMERIC(38, 2)", "-123456789012345678901234567890.5", "decimal(38, 2)"},
		{"VARCHAR(3)", "é", "utf8"},
		{"BYTEA", `\x00ff`, "binary"},
		{"DATE", "-infinity", "date32"},
		{"TIME", "01:02:03.000004", "time64[us]"},
		{"TIMESTAMP", "1969-12-31 23:59:59.5", "timestamp[us]"},
		{"TIMESTAMPTZ", "infinity", "timestamp[us, tz=UTC]"},
		{"INTERVAL", "1 mon -2 days 3 s", "month_day_nano_interval"},
		{"JSONB", `{"a": [1]}`, "utf8"},
	} {
		for _, shape := range []struct{ typ, value, arrowType string }{
			{"%s", "%s", "%s"},
			{"%s[]", "ARRAY[NULL, %s]", "list<item: %s, nullable>"},
			{"STRUCT<a %s, b INTEGER[]>", "ROW(%s, '{}')", "struct<a: %s, b: list<item: int32, nullable>>"},
			{"MAP(TEXT, %s)", "MAP {'k': %s, 'j': NULL}", "map<utf8, %s, items_nullable>"},
		} {
			typ := fmt.Sprintf(shape.typ, c.typ)
			t.Run(typ, func(t *testing.T) {
				mustExec(t, db, fmt.Sprintf(`DROP TABLE IF EXISTS a, "B"; CREATE TABLE a (v %s); CREATE TABLE "B" (v %[1]s); INSERT INTO a VALUES (NULL), (%s)`,
					typ, fmt.Sprintf(shape.value, "'"+c.value+"'::"+c.typ)))
				records, err := millrace.QueryArrow(t.Context(), db, "SELECT v FROM a")
				noError(t, err)
				defer records.Release()
				if got, want := fmt.Sprint(records.Schema().Field(0).Type), fmt.Sprintf(shape.arrowType, c.arrowType); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
				_, err = millrace.AppendArrow(t.Context(), db, "B", records)
				noError(t, err)
				wantValue(t, db.QueryRow(`SELECT (SELECT array_agg(v)::text FROM a) = (SELECT array_agg(v)::text FROM "B")`), true)
			})
		}
	}
}

// recordsOf returns one record with the field v. It is a slice, without the first of the values.
func recordsOf(t *testing.T, typ arrow.DataType, values string) array.RecordReader {
	t.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader(values))
	noError(t, err)
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: typ, Nullable: true}}, nil)
	n := int64(column.Len())
	records, err := array.NewRecordReader(schema, []arrow.Record{array.NewRecord(schema, []arrow.Array{column}, n).NewSlice(1, n)})
	noError(t, err)
	return records
}

func TestAppendArrowConverts(t *testing.T) {
	db := openDB(t, "")
	text, small, fixed := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8, arrow.FixedWidthTypes
	for _, c := range []struct {
		from                      arrow.DataType
		values, to, want, failure string
	}{
		{from: small, values: `[1, -2, null]`, to: "BIGINT", want: "{-2,NULL}"},
		{from: arrow.PrimitiveTypes.Uint64, values: `[0, 7]`, to: "INTEGER", want: "{7}"},
		{from: arrow.Null, values: `[null, null]`, to: "INTEGER[]", want: "{NULL}"},
		{from: arrow.BinaryTypes.LargeString, values: `["", "2024-01-02"]`, to: "DATE", want: "{2024-01-02}"},
		{from: arrow.BinaryTypes.StringView, values: `["", "more than twelve bytes"]`, to: "TEXT", want: `{"more than twelve bytes"}`},
		{from: &arrow.DictionaryType{IndexType: small, ValueType: text}, values: `["a", "b", null, "a"]`, to: "TEXT", want: "{b,NULL,a}"},
		{from: &arrow.Decimal256Type{Precision: 50, Scale: 2}, values: `["0", "-1.25"]`, to: "NUMERIC", want: "{-1.25}"},
		{from: fixed.Timestamp_ns, values: `[0, -1]`, to: "TIMESTAMPTZ", want: `{"1969-12-31 23:59:59.999999+00"}`},
		{from: fixed.Date64, values: `[0, -86400000]`, to: "DATE", want: "{1969-12-31}"},
		{from: fixed.Time32s, values: `[0, 61]`, to: "TIME", want: "{00:01:01}"},
		{from: fixed.Duration_ms, values: `[0, 1500]`, to: "INTERVAL", want: "{00:00:01.5}"},
		{from: arrow.FixedSizeListOf(2, small), values: `[[1, 2], [3, 4]]`, to: "REAL[]", want: "{{3,4}}"},
		{from: arrow.LargeListOf(small), values: `[[1, 2], [], [3]]`, to: "INTEGER[]", want: "{{},{3}}"},
		{from: arrow.StructOf(arrow.Field{Name: "a", Type: small}), values: `[{"a": 1}, {"a": 2}]`, to: "STRUCT<a INTEGER>", want: "{(2)}"},
		{from: arrow.MapOf(text, small), values: `[[], [{"key": "b", "value": 1}, {"key": "a", "value": 2}]]`, to: "MAP(TEXT, INTEGER)", want: `{"{a:2,b:1}"}`},

		{from: text, values: `["", "a", "\u0000"]`, to: "TEXT", failure: "22021"},
		{from: text, values: `["", "a", "long"]`, to: "VARCHAR(2)", failure: "22001"},
		{from: text, values: `["", "{"]`, to: "JSONB", failure: "22P02"},
		{from: arrow.PrimitiveTypes.Int32, values: `[0, 1, 40000]`, to: "SMALLINT", failure: "22003"},
		{from: small, values: `[0, 1, null]`, to: "INTEGER NOT NULL", failure: "23502"},
		{from: small, values: `[0, 1, 1]`, to: "INTEGER PRIMARY KEY", failure: "23505"},
		{from: small, values: `[0, 1]`, to: "DATE", failure: "42804"},
		{from: fixed.Timestamp_s, values: `[0, 9000000000000000]`, to: "TIMESTAMPTZ", failure: "22008"},
		{from: fixed.Time32s, values: `[0, -1]`, to: "TIME", failure: "22008"},
		{from: fixed.Float16, values: `[0, 1]`, to: "REAL", failure: "0A000"},
	} {
		t.Run(fmt.Sprint(c.from, " to ", c.to), func(t *testing.T) {
			mustExec(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+c.to+")")
			_, err := millrace.AppendArrow(t.Context(), db, "t", recordsOf(t, c.from, c.values))
			if c.failure != "" {
				wantState(t, err, c.failure)
			} else {
				noError(t, err)
			}
			wantValue(t, db.QueryRow("SELECT coalesce(array_agg(v)::text, '') FROM t"), c.want)
		})
	}
}

func TestAppendArrowTakesADictionaryOfAnyType(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, "CREATE TABLE t (v TEXT[])")
	words := recordsOf(t, arrow.ListOf(arrow.BinaryTypes.LargeString), `[[], ["a"], ["b"]]`)
	indices := recordsOf(t, arrow.PrimitiveTypes.Uint32, `[0, 1, 1, 0]`)
	words.Next()
	indices.Next()
	typ := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint32, ValueType: words.Schema().Field(0).Type}
	column := array.NewDictionaryArray(typ, indices.Record().Column(0), words.Record().Column(0))
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: typ}}, nil)
	records, err := array.NewRecordReader(schema, []arrow.Record{array.NewRecord(schema, []arrow.Array{column}, 3)})
	noError(t, err)
	_, err = millrace.AppendArrow(t.Context(), db, "t", records)
	noError(t, err)
	wantValue(t, db.QueryRow("SELECT string_agg(v[1], '') FROM t"), "bba")
}

// cutShort is a reader that fails after its records.
type cutShort struct{ array.RecordReader }

func (cutShort) Err() error { return fmt.Errorf("in the middle of a message: %w", io.EOF) }

func TestAppendArrowIsOneWrite(t *testing.T) {
	db := openDB(t, t.TempDir())
	mustExec(t, db, `CREATE TABLE t (v BIGINT PRIMARY KEY, twice BIGINT AS v * 2, note TEXT DEFAULT 'new');
		CREATE MATERIALIZED VIEW total AS SELECT count(note) AS n, sum(twice) AS s FROM t`)
	series := func() array.RecordReader {
		records, err := millrace.QueryArrow(t.Context(), db, "SELECT v FROM generate_series(1, :n) AS v", sql.Named("n", 20000))
		noError(t, err)
		t.Cleanup(records.Release)
		return records
	}
	_, err := millrace.AppendArrow(t.Context(), db, "t", cutShort{series()})
	wantState(t, err, "58030")
	_, err = millrace.AppendArrow(t.Context(), db, "t; DROP TABLE t", series())
	wantState(t, err, "42P01")

	tx, err := db.Begin()
	noError(t, err)
	n, err := millrace.AppendArrow(t.Context(), tx, "t", series())
	noError(t, err)
	wantValue(t, tx.QueryRow("SELECT count(*) FROM t"), n)
	wantValue(t, db.QueryRow("SELECT count(*) FROM t"), int64(0))
	noError(t, tx.Commit())
	wantValue(t, db.QueryRow("SELECT n || ' ' || s FROM total"), "20000 400020000")
}

func TestArrowReaderEnds(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1); CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN n")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var readers [2]array.RecordReader
	for i, ctx := range []context.Context{t.Context(), ctx} {
		var err error
		readers[i], err = millrace.QueryArrow(ctx, db, "SELECT f(n) FROM t EMIT CHANGES")
		noError(t, err)
		if !readers[i].Next() || fmt.Sprint(readers[i].Record().Columns()) != `[["+"] [1]]` {
			t.Fatal(readers[i].Record(), readers[i].Err())
		}
	}
	readers[0].Release()
	go cancel()
	if readers[1].Next() || !errors.Is(readers[1].Err(), context.Canceled) {
		t.Errorf("got %v", readers[1].Err())
	}
	readers[1].Release()
	mustExec(t, db, "DROP FUNCTION f")

	for value, state := range map[string]string{"'NaN'::numeric(5, 2)": "22003", "INTERVAL '3000000 hours'": "22015"} {
		records, err := millrace.QueryArrow(t.Context(), db, "SELECT "+value)
		noError(t, err)
		records.Next()
		wantState(t, records.Err(), state)
	}
}

func TestArrowCopiesWithinATransaction(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, "CREATE TABLE t (n INT)")
	tx, err := db.Begin()
	noError(t, err)
	_, err = tx.Exec("INSERT INTO t SELECT generate_series(1, 50000)")
	noError(t, err)
	records, err := millrace.QueryArrow(t.Context(), tx, "SELECT n FROM t")
	noError(t, err)
	defer records.Release()
	_, err = millrace.AppendArrow(t.Context(), tx, "t", records)
	noError(t, errors.Join(err, records.Err(), tx.Commit()))
	wantValue(t, db.QueryRow("SELECT count(*) FROM t"), int64(100000))
}
