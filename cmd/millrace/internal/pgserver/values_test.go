package pgserver

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

// samples has values of each type, as they print.
var samples = map[string][]string{
	"boolean":     {"t", "f"},
	"smallint":    {"-32768", "7"},
	"integer":     {"-2147483648", "7"},
	"bigint":      {"-9223372036854775808", "7"},
	"real":        {"1.1", "-Infinity", "-0"},
	"float8":      {"1e+300", "0.1", "Infinity"},
	"numeric":     {"0", "0.00", "-1.50", "10000", "0.00001234", "123456789012345678901234567890.123456789", "100000000.0", "NaN"},
	"text":        {"", "é\t\\N\n\"", "PAR1", "\ufeffa", `\.`},
	"bytea":       {`\x`, `\x00ff5c`},
	"date":        {"2024-02-29", "0044-03-15 BC", "infinity", "-infinity"},
	"time":        {"00:00:00", "24:00:00", "01:02:03.456789"},
	"timestamp":   {"1969-12-31 23:59:59.999999", "infinity", "-infinity"},
	"timestamptz": {"2024-03-04 05:06:07.89+00"},
	"interval":    {"1 year 2 mons -3 days +04:05:06.7"},
	"jsonb":       {`{"a": [1, null]}`, "null"},
	"int[]":       {"{}", "{1,NULL,-3}"},
	"text[]":      {`{"a b","",NULL}`},
	"numeric[]":   {"{1.50,NaN}"},
	"int[][]":     {"{{1,2},{3,NULL},{5,6}}"},
}

// echo sends a value as a parameter of a type, and returns it as a result. The formats are 0 for text and 1 for binary.
func echo(t *testing.T, conn *pgconn.PgConn, typ string, value []byte, in, out int16) []byte {
	t.Helper()
	result := conn.ExecParams(t.Context(), "SELECT $1::"+typ, [][]byte{value}, nil, []int16{in}, []int16{out}).Read()
	if result.Err != nil {
		t.Fatalf("%s %q: %v", typ, value, result.Err)
	}
	return result.Rows[0][0]
}

func TestValuesSurviveTheirBinaryForm(t *testing.T) {
	conn := serve(t, Config{}).connect().PgConn()
	for typ, values := range samples {
		for _, value := range values {
			expect(t, string(echo(t, conn, typ, echo(t, conn, typ, []byte(value), 0, 1), 1, 0)), value)
		}
		expect(t, echo(t, conn, typ, nil, 1, 1) == nil, true)
	}
}

func TestGoValues(t *testing.T) {
	conn := serve(t, Config{}).connect()
	day := time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		got := text(t, conn, "SELECT concat_ws('|', $1 + 1, $2::numeric, $3::date, $4::timestamptz, $5::interval, $6::bigint[], $7::bytea, $8::text)",
			mode, 41, 1.25, day, day, time.Hour, []int64{1, 2}, []byte{0}, "it's")
		expect(t, got, `42|1.25|2024-03-04|2024-03-04 00:00:00+00|01:00:00|{1,2}|\x00|it's`)
	}
	rows := must(conn.Query(t.Context(), `SELECT 1.5::real, DATE '2024-03-04', ARRAY['a', NULL], '{"a": 1}'::jsonb, ROW(1, 'a'), ARRAY[ROW(1)]`))
	expect(t, fmt.Sprint(must(pgx.CollectOneRow(rows, pgx.CollectableRow.Values))), "[1.5 2024-03-04 00:00:00 +0000 UTC [a <nil>] map[a:1] (1,a) [(1)]]")
	_, err := pgx.CollectRows(must(conn.Query(t.Context(), "SELECT ARRAY[ARRAY[1], ARRAY[2, 3]]")), pgx.CollectableRow.Values)
	expect(t, code(err), "0A000")
}

func TestDeclaredTypesThatOnlyPostgreSQLHas(t *testing.T) {
	result := serve(t, Config{}).connect().PgConn().ExecParams(t.Context(), "SELECT $1, $2, $3",
		[][]byte{bytes.Repeat([]byte{0xab}, 16), {255, 255, 255, 255}, []byte("[1,2]")}, []uint32{pgoid.UUID, pgoid.OID, pgoid.JSON}, []int16{1}, nil).Read()
	expect(t, fmt.Sprintf("%s %v", result.Rows, result.Err), "[[abababab-abab-abab-abab-abababababab 4294967295 [1, 2]]] <nil>")
	const id = "77b2768f-8b98-4599-895e-e1b7dd369225"
	expect(t, must(decodeParam(types.Text, pgoid.UUID, []byte(strings.ReplaceAll(strings.ToUpper(id), "-", "")), false, nil)).Bytes, id)
}

func TestNumericsKeepTheirDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func() string {
		var b strings.Builder
		for range random.IntN(30) {
			b.WriteByte("0000000159"[random.IntN(10)])
		}
		return b.String()
	}
	for range 2000 {
		n := must(numeric.Parse([]string{"0", "-0"}[random.IntN(2)] + digits() + "." + digits()))
		expect(t, must(decodeNumeric(appendNumeric(nil, n))).String(), n.String())
	}
}

// Whatever is accepted can be printed and sent back.
func FuzzBinaryValues(f *testing.F) {
	all := []types.Type{types.ArrayOf(types.Text), types.ArrayOf(types.ArrayOf(types.Integer))}
	all = append(all, types.All...)
	for _, seed := range [][]byte{{}, {1}, {0, 0, 0, 1}, {0, 1, 0, 0, 0, 0, 0, 2, 0, 7}, make([]byte, 8), make([]byte, 16)} {
		f.Add(seed)
	}
	f.Add(must(appendBinary(nil, all[1], must(textform.Parse(all[1], "{{1,NULL}}", nil)), nil)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, typ := range all {
			if value, err := decodeParam(typ, pgoid.Of(typ), data, true, nil); err == nil && !value.Null {
				again := must(decodeParam(typ, pgoid.Of(typ), must(appendBinary([]byte{}, typ, value, nil)), true, nil))
				expect(t, string(textform.Append(nil, typ, again, nil)), string(textform.Append(nil, typ, value, nil)))
			}
		}
	})
}
