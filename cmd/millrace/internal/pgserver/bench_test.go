package pgserver

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

const benchRows = 200_000

func benchTable(b *testing.B) *pgx.Conn {
	return serve(b, Config{}).connect("CREATE TABLE t (a BIGINT PRIMARY KEY, b TEXT, c DOUBLE PRECISION)",
		"INSERT INTO t SELECT i, 'row ' || i, i / 7.0 FROM generate_series(1, 200000) i")
}

func BenchmarkPointQuery(b *testing.B) {
	conn := benchTable(b)
	for i := 0; b.Loop(); i++ {
		must(conn.Exec(b.Context(), "SELECT b FROM t WHERE a = $1", i%benchRows))
	}
}

func BenchmarkManyRows(b *testing.B) {
	conn := benchTable(b)
	for b.Loop() {
		must(conn.Exec(b.Context(), "SELECT * FROM t WHERE a > $1", 0))
	}
}

func BenchmarkBinaryCopy(b *testing.B) {
	conn := benchTable(b)
	for b.Loop() {
		must(conn.Exec(b.Context(), "DROP TABLE IF EXISTS u; CREATE TABLE u (a BIGINT, b TEXT, c DOUBLE PRECISION)"))
		rows := pgx.CopyFromSlice(benchRows, func(i int) ([]any, error) { return []any{i, "some text", float64(i) / 7}, nil })
		must(conn.CopyFrom(b.Context(), pgx.Identifier{"u"}, []string{"a", "b", "c"}, rows))
	}
}
