//go:build services

package pgserver

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestBinaryValuesAreThoseOfPostgres(t *testing.T) {
	ours, theirs := serve(t, Config{}).connect().PgConn(), must(pgconn.Connect(t.Context(), os.Getenv("MILLRACE_TEST_POSTGRES")))
	defer theirs.Close(t.Context())
	for typ, values := range samples {
		for _, value := range values {
			expect(t, fmt.Sprintf("%s %x", value, echo(t, ours, typ, []byte(value), 0, 1)), fmt.Sprintf("%s %x", value, echo(t, theirs, typ, []byte(value), 0, 1)))
		}
	}
	const sql = "COPY (VALUES (1, 'a', 1.50), (NULL, '', NULL)) TO STDOUT (FORMAT binary)"
	var got, want strings.Builder
	must(ours.CopyTo(t.Context(), &got, sql))
	must(theirs.CopyTo(t.Context(), &want, sql))
	expect(t, got.String(), want.String())
}
