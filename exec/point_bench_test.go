package exec

import (
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
)

// BenchmarkSmallStatements measures what a prepared statement costs beyond its rows.
func BenchmarkSmallStatements(b *testing.B) {
	const rows = 100_000
	for name, sql := range map[string]string{
		"constant": "SELECT $1::BIGINT",
		"point":    "SELECT name, amount FROM t WHERE id = $1 % 100000",
		"insert":   "INSERT INTO t VALUES ($1, 'name', 1.5)",
		"update":   "UPDATE t SET amount = amount + 1 WHERE id = $1 % 100000",
	} {
		b.Run(name, func(b *testing.B) {
			s, statement := openSession(b, Config{}), mustParse(b, sql)
			run(b, s, "CREATE TABLE t (id BIGINT PRIMARY KEY, name TEXT, amount DOUBLE PRECISION)")
			run(b, s, "INSERT INTO t SELECT n, 'name', n FROM generate_series(0, 99999) n")
			b.ReportAllocs()
			for n := int64(rows); b.Loop(); n++ {
				result, err := s.Execute(b.Context(), statement, []Param{{Type: types.BigInt, Value: types.NewInt(n)}})
				if err != nil {
					b.Fatal(err)
				}
				for err == nil {
					_, err = result.Next()
				}
			}
		})
	}
}
