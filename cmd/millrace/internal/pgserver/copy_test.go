package pgserver

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

func TestCopyMessages(t *testing.T) {
	data := func(text string) *pgproto3.CopyData { return &pgproto3.CopyData{Data: []byte(text)} }
	done := &pgproto3.CopyDone{}
	play(t, serve(t, Config{}).connect("CREATE TABLE t (a INT, b TEXT)"), []step{
		{simple("COPY t FROM STDIN"), "CopyInResponse"},
		{messages{data("1\tone\n2\tt"), data("\\nwo\n"), done}, "COPY 2, I"},
		{simple("COPY t FROM STDIN"), "CopyInResponse"},
		{messages{data("3\tthree\n"), &pgproto3.CopyFail{Message: "no"}}, "57014, I"},
		{simple("COPY t FROM STDIN"), "CopyInResponse"},
		{messages{data("x\ty\n"), data("4\tfour\n"), done}, "22P02, I"},
		{pipeline("COPY t (a) FROM STDIN CSV"), "ParseComplete, BindComplete, CopyInResponse"},
		{messages{data("5\n"), done, &pgproto3.Sync{}}, "COPY 1, I"},
		{simple("COPY (SELECT * FROM t ORDER BY a) TO STDOUT CSV"), `CopyOutResponse, "1,one\n", "2,\"t\nwo\"\n", "5,\n", CopyDone, COPY 3, I`},
		{simple("COPY (SELECT NULL) TO STDOUT BINARY"), fmt.Sprintf("CopyOutResponse, %q, %q, CopyDone, COPY 1, I", binaryHeader+"\x00\x01\xff\xff\xff\xff", binaryTrailer)},
		{simple("COPY (SELECT 1 LIMIT 0) TO STDOUT BINARY"), fmt.Sprintf("CopyOutResponse, %q, CopyDone, COPY 0, I", binaryHeader+binaryTrailer)},
		{simple("COPY nothing FROM STDIN"), "42P01, I"},
		{simple("COPY t FROM STDIN (FORMAT binary, HEADER)"), "42601, I"},
		{simple("COPY t FROM STDIN BINARY"), "CopyInResponse"},
		{messages{data(binaryHeader + "\x00\x02\x00\x00"), done}, "22P04, I"},
		{simple("COPY t FROM STDIN BINARY"), "CopyInResponse"},
		{messages{data(binaryHeader + "\x00\x02\x00\x00\x00\x01a"), done}, "22P03, I"},
	})
}

func TestCancelledCopyLeavesTheConnectionUsable(t *testing.T) {
	conn := serve(t, Config{}).connect(createTable)
	expect(t, exchange(conn, simple("COPY t FROM STDIN")...), "CopyInResponse")
	expect(t, conn.PgConn().CancelRequest(t.Context()), nil)
	expect(t, exchange(conn), "57014, I")
	expect(t, exchange(conn, simple("SELECT count(*) FROM t")...), "RowDescription, [0], SELECT 1, I")
}

func TestBrokenOffCopyStoresNothing(t *testing.T) {
	s := serve(t, Config{})
	other, conn := s.connect(createTable), s.connect()
	exchange(conn, &pgproto3.Query{String: "COPY t FROM STDIN"}, &pgproto3.CopyData{Data: []byte("1\n")})
	expect(t, conn.PgConn().Conn().Close(), nil)
	eventually(t, func() bool { return s.Connections() == 1 })
	expect(t, text(t, other, "SELECT count(*)::text FROM t"), "0")
}

func TestStalledCopyHoldsUpNoWriter(t *testing.T) {
	s := serve(t, Config{})
	other, conn := s.connect("CREATE TABLE t (n INT PRIMARY KEY)"), s.connect()
	for _, c := range []struct{ copied, meanwhile, want string }{
		{"1\n", "INSERT INTO t VALUES (2)", "COPY 1, I"},
		{"3\n4\n", "INSERT INTO t VALUES (3)", "23505, I"},
		{"5\n", "ALTER TABLE t ADD COLUMN m INT", "40001, I"},
	} {
		expect(t, exchange(conn, &pgproto3.Query{String: "COPY t FROM STDIN"}, &pgproto3.CopyData{Data: []byte(c.copied)}), "CopyInResponse")
		must(other.Exec(t.Context(), c.meanwhile))
		expect(t, exchange(conn, &pgproto3.CopyDone{}), c.want)
	}
	expect(t, text(t, other, "SELECT array_agg(n ORDER BY n)::text FROM t"), "{1,2,3}")
}

func TestBinaryCopyKeepsEveryValue(t *testing.T) {
	conn := serve(t, Config{}).connect()
	for typ, values := range samples {
		must(conn.Exec(t.Context(), "DROP TABLE IF EXISTS t; CREATE TABLE t (a "+typ+")"))
		for _, value := range append(slices.Clone(values), "NULL") {
			literal := "NULLIF($$" + value + "$$, 'NULL')::" + typ
			var data bytes.Buffer
			must(conn.PgConn().CopyTo(t.Context(), &data, "COPY (SELECT "+literal+") TO STDOUT BINARY"))
			must(conn.PgConn().CopyFrom(t.Context(), &data, "COPY t FROM STDIN BINARY"))
			got := must(conn.PgConn().Exec(t.Context(), "DELETE FROM t RETURNING a").ReadAll())[0].Rows[0][0]
			if got == nil {
				got = []byte("NULL")
			}
			expect(t, string(got), value)
		}
	}
}

func TestCopyFromOfPgx(t *testing.T) {
	conn := serve(t, Config{}).connect("CREATE TABLE t (a BIGINT PRIMARY KEY, b TEXT, c TIMESTAMPTZ)")
	rows := pgx.CopyFromSlice(20_000, func(i int) ([]any, error) {
		if i == 1 {
			return []any{i, strings.Repeat("\\", 2*flushBytes), nil}, nil
		}
		return []any{i, "row", time.Unix(int64(i), 0)}, nil
	})
	expect(t, must(conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"a", "b", "c"}, rows)), 20_000)
	expect(t, text(t, conn, "SELECT concat_ws(' ', sum(a), max(length(b)), count(c), max(c)) FROM t"), "199990000 131072 19999 1970-01-01 05:33:19+00")
}
