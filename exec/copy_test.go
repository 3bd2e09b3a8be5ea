package exec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

type testClient struct {
	in      io.Reader
	out     bytes.Buffer
	columns []types.Field
}

func (c *testClient) CopyIn(columns []types.Field) (io.Reader, error) {
	c.columns = columns
	return c.in, nil
}

func (c *testClient) CopyOut(columns []types.Field) (io.Writer, error) {
	c.columns = columns
	return &c.out, nil
}

func tryCopy(ctx context.Context, s *Session, sql string, in io.Reader) (*testClient, error) {
	client := &testClient{in: in}
	statement, err := parse(sql)
	if err == nil {
		_, err = s.Copy(ctx, statement.(*ast.Copy), nil, client)
	}
	return client, err
}

func mustCopy(t *testing.T, s *Session, sql, in string) (out string) {
	t.Helper()
	client, err := tryCopy(t.Context(), s, sql, strings.NewReader(in))
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return client.out.String()
}

func TestCopyGivesBackWhatItWrote(t *testing.T) {
	const columns = `(id BIGINT, body TEXT, doc JSONB, at TIMESTAMPTZ, raw BYTEA, tags TEXT[], amount NUMERIC(9, 2), ratio DOUBLE PRECISION)`
	s, dir := openSession(t, Config{Workers: 3, BatchRows: 100, ChunkBytes: 1000}), t.TempDir()
	run(t, s, `CREATE TABLE original `+columns)
	run(t, s, `CREATE TABLE copied `+columns)
	run(t, s, `INSERT INTO original SELECT 1795292668348461056 + i, body, jsonb_build_array(body), TIMESTAMPTZ '2024-03-04 05:06:07.8' + i * INTERVAL '1 day',
		decode(md5(body), 'hex'), ARRAY[body, NULL], nullif(i % 7, 0) / 4.0, i / 7::FLOAT
		FROM generate_series(1, 500) g(i), LATERAL (SELECT (ARRAY['', NULL, 'NA', ' a ', '\.', '\N', E'\r\n\\.\n', '"', ',|;', E'é\t\\'])[i % 10 + 1] AS body) b`)
	want := run(t, s, `TABLE original`)
	for _, options := range []string{
		``, `(DELIMITER '|', NULL '-', HEADER)`, `CSV`, `(FORMAT csv, HEADER, QUOTE '''', ESCAPE '\', NULL 'NA')`, `(FORMAT json)`,
		`(format = 'csv')`, `(FORMAT tsv)`, `(FORMAT avro)`, `(FORMAT parquet)`,
	} {
		run(t, s, `TRUNCATE copied`)
		mustCopy(t, s, `COPY copied FROM STDIN `+options, mustCopy(t, s, `COPY original TO STDOUT `+options, ""))
		equalRows(t, run(t, s, `TABLE copied`), want...)
	}
	for _, name := range []string{"plain", "a.txt.gz", "a.csv", "a.tsv.zst", "a.json", "a.ndjson.gz", "a.avro", "a.parquet"} {
		run(t, s, `TRUNCATE copied`)
		run(t, s, fmt.Sprintf(`COPY original TO '%s/%s'`, dir, name))
		run(t, s, fmt.Sprintf(`COPY copied FROM '%s/%s'`, dir, name))
		equalRows(t, run(t, s, `TABLE copied`), want...)
	}
}

func TestAFailedCopyLeavesNothing(t *testing.T) {
	s, dir := openSession(t, Config{}), t.TempDir()
	path := filepath.Join(dir, "kept.csv")
	run(t, s, `COPY (SELECT 1 AS n) TO '`+path+`'`)
	_, err := try(t.Context(), s, `COPY (SELECT 1 / (200000 - i) FROM generate_series(1, 200000) g(i)) TO '`+path+`'`)
	expectError(t, err, sqlerr.DivisionByZero)
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the directory has %v", files)
	}
	if text, _ := os.ReadFile(path); string(text) != "n\n1\n" {
		t.Errorf("the file has %q", text)
	}

	run(t, s, `CREATE TABLE t (n INTEGER)`)
	client, err := tryCopy(t.Context(), s, `COPY t FROM STDIN`, io.MultiReader(strings.NewReader("1\n2\n"), iotest.ErrReader(errors.New("the client gave up"))))
	expectError(t, err, sqlerr.ObjectNotInRequiredState, "the client gave up")
	if len(client.columns) != 1 {
		t.Errorf("the client was told of %v", client.columns)
	}
	if client, _ = tryCopy(t.Context(), s, `COPY t FROM STDIN (nope 1)`, nil); client.columns != nil {
		t.Error("the client was asked for the data of an invalid statement")
	}
	equalRows(t, run(t, s, `SELECT count(*) FROM t`), "0")
}

func numberedRows(ids ...int) string {
	var text strings.Builder
	for _, id := range ids {
		fmt.Fprintf(&text, "%d\trow %[1]d\n", id)
	}
	return text.String()
}

// A limit on transactions that the rows would break shows that they have left memory.
func TestCopyLoadsMoreThanFitsInMemory(t *testing.T) {
	const rows, summary = 20_000, `SELECT count(*), sum(id), count(*) FILTER (WHERE body = 'row ' || id) FROM `
	ids := rand.New(rand.NewPCG(1, 2)).Perm(rows)
	data, want := numberedRows(ids...), fmt.Sprintf("%d|%d|%[1]d", rows, rows*(rows-1)/2)
	for name, config := range map[string]Config{"stored": {DataDir: t.TempDir()}, "in temporary files": {Memory: 1 << 20}} {
		t.Run(name, func(t *testing.T) {
			config.TransactionBytes, config.ChunkBytes = 1<<20, 4000
			s := openSession(t, config)
			run(t, s, `CREATE TABLE heap (id INTEGER, body TEXT)`)
			run(t, s, `CREATE TABLE keyed (id INTEGER PRIMARY KEY, body TEXT)`)
			run(t, s, `CREATE TABLE log (id INTEGER PRIMARY KEY, body TEXT) APPEND ONLY`)
			run(t, s, `INSERT INTO keyed VALUES (-1, 'gone'), (`+fmt.Sprint(ids[rows-1])+`, 'replaced')`)
			run(t, s, `CREATE MATERIALIZED VIEW of_heap AS SELECT * FROM heap`)
			run(t, s, `CREATE MATERIALIZED VIEW of_keyed AS SELECT * FROM keyed`)
			run(t, s, `CREATE MATERIALIZED VIEW of_log AS SELECT * FROM log`)

			_, err := tryCopy(t.Context(), s, `COPY keyed FROM STDIN`, strings.NewReader(data))
			expectError(t, err, sqlerr.UniqueViolation, fmt.Sprintf("(id)=(%d)", ids[rows-1]))
			for _, again := range []int{ids[0], ids[rows/2]} {
				_, err = tryCopy(t.Context(), s, `COPY log FROM STDIN`, strings.NewReader(data+numberedRows(again)))
				expectError(t, err, sqlerr.UniqueViolation, fmt.Sprintf("(id)=(%d)", again))
			}

			run(t, s, `BEGIN`)
			run(t, s, `TRUNCATE keyed`)
			mustCopy(t, s, `COPY keyed FROM STDIN`, data)
			mustCopy(t, s, `COPY heap FROM STDIN`, numberedRows(ids[:rows/2]...))
			mustCopy(t, s, `COPY heap FROM STDIN`, numberedRows(ids[rows/2:]...))
			run(t, s, `COMMIT`)
			mustCopy(t, s, `COPY log FROM STDIN`, data)
			for _, relation := range []string{"heap", "keyed", "log", "of_heap", "of_keyed", "of_log"} {
				equalRows(t, run(t, s, summary+relation), want)
			}
			for _, relation := range []string{"heap", "of_log"} {
				if mustCopy(t, s, `COPY `+relation+` TO STDOUT`, "") != data {
					t.Errorf("%s has the rows in another order", relation)
				}
			}
		})
	}
}

func TestATransactionSeesWhatItHasLoaded(t *testing.T) {
	s := openSession(t, Config{Memory: 1 << 20, ChunkBytes: 4000})
	other, data := s.engine.NewSession(nil), numberedRows(rand.New(rand.NewPCG(1, 2)).Perm(5000)...)
	run(t, s, `CREATE TABLE t (id INTEGER PRIMARY KEY, body TEXT)`)
	load := func() {
		run(t, s, `BEGIN`)
		mustCopy(t, s, `COPY t FROM STDIN`, data+numberedRows(-1))
	}
	load()
	equalRows(t, run(t, s, `SELECT count(*) FROM t`), "5001")
	equalRows(t, run(t, other, `SELECT count(*) FROM t`), "0")
	run(t, s, `ROLLBACK`)

	load()
	_, err := try(t.Context(), s, `INSERT INTO t VALUES (-1, '')`)
	expectError(t, err, sqlerr.UniqueViolation)
	run(t, s, `ROLLBACK`)

	load()
	run(t, other, `INSERT INTO t VALUES (-1, 'first')`)
	_, err = try(t.Context(), s, `COMMIT`)
	expectError(t, err, sqlerr.UniqueViolation)
	equalRows(t, run(t, s, `TABLE t`), "-1|first")
}

func TestCopyOfChangeEvents(t *testing.T) {
	s := openSession(t, Config{})
	const format = ` (format = 'debezium-json')`
	run(t, s, `CREATE TABLE t (name TEXT, id INT PRIMARY KEY, raw BYTEA)`)
	events := mustCopy(t, s, `COPY (SELECT i AS id, 'n' || i AS name, 'a'::BYTEA AS raw FROM generate_series(1, 3) g(i)) TO STDOUT`+format, "")
	mustCopy(t, s, `COPY t FROM STDIN`+format, events+`{"op":"d","before":{"id":1}}`+"\n"+`{"op":"u","after":{"id":2,"name":"new"}}`)
	equalRows(t, run(t, s, `SELECT id, name, coalesce(length(raw), 0) FROM t ORDER BY id`), "2|new|0", "3|n3|1")
	_, err := tryCopy(t.Context(), s, `COPY t (name) FROM STDIN`+format, nil)
	expectError(t, err, sqlerr.InvalidObjectDefinition, "PRIMARY KEY")
	_, err = tryCopy(t.Context(), s, `COPY (SELECT * FROM t EMIT CHANGES) TO STDOUT`+format, nil)
	expectError(t, err, sqlerr.FeatureNotSupported)
}
