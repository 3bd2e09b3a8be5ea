package millrace_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace"
)

func TestNamedParameters(t *testing.T) {
	db := openDB(t, "")
	for query, want := range map[string]any{
		"SELECT :n + @n + $n":                    int64(6),
		"SELECT 2=@n":                            true,
		"SELECT @n":                              int64(2),
		"SELECT @ -5 + :n::bigint":               int64(3),
		"SELECT ':x @y' || $$ $z $$ || :n -- :w": ":x @y $z 2",
		"SELECT (ARRAY[5, :n, 7])[n:n][1] FROM (SELECT 2 n) t":   int64(2),
		"SELECT (ARRAY[:n, 6])[:n]::text FROM (SELECT 1 AS n) t": "{2}",
		"SELECT (ARRAY[5, 6])[@n]":                               int64(6),
		"SELECT (MAP {:n: :n, 3:n})[2] FROM (SELECT 1 n) t":      int64(2),
		"SELECT 1 LIMIT:n":                                       int64(1),
		`SELECT '{"2": 1}'::jsonb ? :n::text`:                    true,
		"SELECT :n; SELECT :n * 2":                               int64(4),
	} {
		t.Run(query, func(t *testing.T) { wantValue(t, db.QueryRow(query, sql.Named("n", 2)), want) })
	}
	prepared, err := db.Prepare("SELECT @to - :From")
	noError(t, err)
	defer prepared.Close()
	wantValue(t, prepared.QueryRow(sql.Named("From", 1), sql.Named("to", 10)), int64(9))
	wantValue(t, db.QueryRow("SELECT @n FROM (SELECT ? AS n) t", -3), int64(3))

	n := sql.Named("n", 1)
	wantState(t, db.QueryRow("SELECT :n, :m", n).Err(), "42P02")
	wantState(t, db.QueryRow("SELECT :m", n).Err(), "42P02")
	wantState(t, db.QueryRow("SELECT :n", n, n).Err(), "42601")
	wantState(t, db.QueryRow("SELECT :n", 1).Err(), "42601")
	wantState(t, db.QueryRow("SELECT :n, $1", n).Err(), "42601")
	wantState(t, db.QueryRow("SELECT ?; SELECT :n", n).Err(), "42601")
	wantState(t, db.QueryRow("CREATE FUNCTION f(x INTEGER) RETURNS INTEGER RETURN :n", n).Err(), "42P02")
	wantState(t, db.QueryRow("SELECT $1", 1, 2).Err(), "42601")
	if err := db.QueryRow("SELECT :n + absent", n).Err(); err == nil || !strings.Contains(err.Error(), "SELECT :n + absent") {
		t.Errorf("the error does not show the text as it was written: %v", err)
	}
}

type person struct {
	Name   string
	Scores []int
	Age    *int
}

type chain struct{ Next *chain }

func TestNestedValuesComeBack(t *testing.T) {
	db := openDB(t, "")
	one := 1
	for _, c := range []struct {
		typ   string
		value any
	}{
		{"BIGINT[]", []int64{1, math.MinInt64}},
		{"SMALLINT[]", []int{}},
		{"INTEGER[]", []int(nil)},
		{"INTEGER[]", []*int{nil, &one}},
		{"INTEGER[]", []sql.NullInt64{{}}},
		{"TEXT[][]", [][]string{{"", "NULL"}, {`a,"b\`, "{é}"}, nil}},
		{"TEXT[]", []sql.NullString{{}, {String: "a", Valid: true}}},
		{"REAL[]", []float32{0.1, float32(math.Inf(1))}},
		{"BOOLEAN[]", []bool{true, false}},
		{"BYTEA[]", [][]byte{{0, 255}, nil}},
		{"TIMESTAMP[]", []time.Time{time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)}},
		{"INTERVAL", 30 * time.Hour},
		{"JSONB[]", []json.RawMessage{[]byte(`{"a": 1}`)}},
		{"MAP(TEXT, BIGINT[])", map[string][]int{"b:": {1 << 40}, "a": {2}}},
		{"MAP(INTEGER, TEXT)", map[int]string{10: "x", -1: "y"}},
		{"STRUCT<n TEXT, s INTEGER[], a INTEGER>[]", []person{{"A (1)", []int{1, 2}, nil}, {"", nil, &one}}},
	} {
		t.Run(c.typ, func(t *testing.T) {
			mustExec(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+c.typ+")")
			got := reflect.New(reflect.TypeOf(c.value))
			noError(t, db.QueryRow("INSERT INTO t VALUES ($1); SELECT v FROM t", c.value).Scan(millrace.Into(got.Interface())))
			if !reflect.DeepEqual(got.Elem().Interface(), c.value) {
				t.Errorf("got %#v, want %#v", got.Elem(), c.value)
			}
		})
	}
	wantValue(t, db.QueryRow("SELECT 2 = ANY($1)", []any{1, nil, 2}), true)
	wantValue(t, db.QueryRow("SELECT 2 = ANY($1)", []any{}), false)
	wantValue(t, db.QueryRow("SELECT ($1).name", &person{Name: "Ada"}), "Ada")
	wantValue(t, db.QueryRow("SELECT $1 + $2", uint64(math.MaxUint64), big.NewInt(1)), "18446744073709551616")
	wantValue(t, db.QueryRow("SELECT $1::date", (*sql.NullTime)(nil)), nil)
}

func TestValuesThatDoNotConvert(t *testing.T) {
	db := openDB(t, "")
	endless := []any{nil}
	endless[0] = endless
	for state, values := range map[string][]any{
		"42804": {[]any{1, "a"}, make(chan int), struct{}{}},
		"0A000": {sql.Out{}},
		"22021": {[]string{"\x00"}},
		"54000": {endless, chain{}},
	} {
		for _, value := range values {
			wantState(t, db.QueryRow("SELECT $1", value).Err(), state)
		}
	}
	for _, c := range []struct {
		value, state string
		dest         any
	}{
		{"ARRAY[1, NULL]", "22004", new([]int)},
		{"ARRAY[300]", "22003", new([]int8)},
		{"ARRAY[-1]", "22003", new([]uint)},
		{"ARRAY['a']", "22P02", new([]int)},
		{"INTERVAL '1 month'", "22003", new(time.Duration)},
		{"ARRAY[1]", "42804", []int{}},
		{"1", "42804", new(int)},
		{"ROW(1)", "54000", new(chain)},
	} {
		wantState(t, db.QueryRow("SELECT "+c.value).Scan(millrace.Into(c.dest)), c.state)
	}
}

func TestColumnModifiers(t *testing.T) {
	rows, err := openDB(t, "").Query("SELECT ARRAY[1], 'a'::varchar(5), 1::numeric(7, 2)")
	noError(t, err)
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	noError(t, errors.Join(err, rows.Err()))
	length, _ := columns[1].Length()
	precision, scale, _ := columns[2].DecimalSize()
	if name := columns[0].DatabaseTypeName(); name != "_INT4" || length != 5 || precision != 7 || scale != 2 {
		t.Errorf("got %s, the length %d, and (%d, %d)", name, length, precision, scale)
	}
}

func TestBytesAreStoredAsTextInColumnsOfText(t *testing.T) {
	db := openDB(t, "")
	mustExec(t, db, "CREATE TABLE t (k INT PRIMARY KEY, s VARCHAR(9), j JSONB, b BYTEA, n INT)")
	text := []byte(`["é"]`)
	for k := range 3 {
		_, err := db.Exec("INSERT INTO t VALUES ($1, $2, $2, $2, length($2))", k, text)
		noError(t, err)
	}
	_, err := db.Exec("UPDATE t SET j = $1, s = $2 WHERE k = 0", []byte(nil), []byte("x"))
	noError(t, err)
	_, err = db.Exec("INSERT INTO t (k, s) VALUES (3, $1), (4, $1)", []byte("y"))
	noError(t, err)
	wantValue(t, db.QueryRow("SELECT string_agg(concat(s, j, length(b), n), ' ' ORDER BY k) FROM t"), `x66 ["é"]["é"]66 ["é"]["é"]66 y y`)
	_, err = db.Exec("INSERT INTO t (k, s) VALUES (5, $1)", []byte{0xff})
	wantState(t, err, "22021")
}

func TestIntoReadsNullablesAsTheirValues(t *testing.T) {
	var blobs []sql.Null[[]byte]
	var times []sql.Null[time.Time]
	var raw json.RawMessage
	row := openDB(t, "").QueryRow(`SELECT ARRAY['a'::BYTEA, NULL], ARRAY[TIMESTAMP 'epoch'], '[1]'::JSONB`)
	noError(t, row.Scan(millrace.Into(&blobs), millrace.Into(&times), millrace.Into(&raw)))
	want := []any{[]sql.Null[[]byte]{{V: []byte("a"), Valid: true}, {}}, []sql.Null[time.Time]{{V: time.Unix(0, 0).UTC(), Valid: true}}, json.RawMessage("[1]")}
	if got := []any{blobs, times, raw}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
