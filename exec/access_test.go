package exec

import (
	"bytes"
	"fmt"
	goast "go/ast"
	goparser "go/parser"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// hidden is in every path, function body and rejected row of a server.
const hidden = "sesame"

type server struct {
	admin, reader *Session
	dir           string
	// told has the reader's notices.
	told []Notice
}

func openServer(t *testing.T) *server {
	g := &server{dir: filepath.Join(t.TempDir(), hidden)}
	if err := os.Mkdir(g.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	appendFile(t, g.dir, "good.csv", "n\n1\n")
	appendFile(t, g.dir, hidden+".csv", "n\n1\n")
	appendFile(t, g.dir, "bad.csv", "1\n"+hidden+"\n")
	appendFile(t, g.dir, "deep.json", `{"n":`+strings.Repeat("[", 2000)+strings.Repeat("]", 2000)+"}\n")
	appendFile(t, g.dir, "key", hidden)
	engine := openSession(t, Config{DataDir: filepath.Join(g.dir, "data"), AllowRead: []string{g.dir}, SecretsDir: g.dir}).engine
	g.admin, g.reader = engine.NewSessionFor(Admin, nil), engine.NewSessionFor(Reader, func(n Notice) { g.told = append(g.told, n) })
	for _, sql := range []string{
		"CREATE TABLE t (n INT PRIMARY KEY)",
		"INSERT INTO t VALUES (1)",
		"CREATE TABLE copied AS SELECT * FROM 'DIR/good.csv'",
		"CREATE VIEW v AS SELECT * FROM t",
		"CREATE VIEW on_path AS SELECT * FROM 'DIR/good.csv'",
		"CREATE MATERIALIZED VIEW kept AS SELECT * FROM 'DIR/good.csv'",
		"CREATE SOURCE good WITH (connector = 'file', path = 'DIR/good.csv')",
		"CREATE SOURCE absent (n INT) WITH (connector = 'file', path = 'DIR/absent.csv')",
		"CREATE SOURCE bad (n INT) WITH (connector = 'file', path = 'DIR/bad.csv', header = false)",
		"CREATE SOURCE deep (n JSONB) WITH (connector = 'file', path = 'DIR/deep.json')",
		"CREATE SOURCE skipping (n INT) WITH (connector = 'file', path = 'DIR/bad.csv', header = false, on_error = 'skip')",
		"CREATE SINK k FROM t WITH (connector = 'blackhole')",
		"CREATE FUNCTION plain(n INT) RETURNS INT RETURN 1 / n + length('sesame')",
		"CREATE FUNCTION planned(m INT) RETURNS BIGINT RETURN (SELECT count(*) / m FROM t WHERE n::TEXT <> 'sesame')",
		"CREATE FUNCTION throws(n INT) RETURNS INT LANGUAGE javascript AS $$ const sesame = 1; throw new Error('no') $$",
		"CREATE FUNCTION granted(n INT) RETURNS INT LANGUAGE javascript AS $$ return n $$ WITH (allow_read = 'DIR')",
		"CREATE FUNCTION keyed(n INT) RETURNS SETOF INT LANGUAGE javascript AS $$ yield n $$ WITH (secrets = 'key')",
		"CREATE FUNCTION outer_call(n INT) RETURNS INT RETURN granted(n)",
		"CREATE FUNCTION defaulted(n INT DEFAULT granted(1)) RETURNS INT RETURN n",
		"CREATE VIEW calls AS SELECT outer_call(n) FROM t",
		"CREATE SOURCE computes (n INT, m INT AS granted(n)) WITH (connector = 'file', path = 'DIR/good.csv')",
		"CREATE MATERIALIZED VIEW rejects AS SELECT * FROM skipping",
		"FLUSH",
	} {
		run(t, g.admin, g.expand(sql))
	}
	return g
}

func (g *server) expand(sql string) string { return strings.ReplaceAll(sql, "DIR", g.dir) }

var refusedToReader = []string{
	"INSERT INTO t VALUES (2)", "UPDATE t SET n = 2", "DELETE FROM t", "TRUNCATE t",
	"COPY t FROM STDIN", "COPY t FROM 'DIR/good.csv'", "COPY t TO 'DIR/out.csv'", "COPY (SELECT 1) TO 'DIR/out.csv'",
	"CREATE TABLE u (n INT)", "CREATE TABLE u AS SELECT 1", "CREATE VIEW u AS SELECT 1", "CREATE MATERIALIZED VIEW u AS SELECT 1",
	"CREATE SOURCE u WITH (connector = 'file', path = 'DIR/good.csv')", "CREATE SINK u FROM t WITH (connector = 'blackhole')",
	"CREATE FUNCTION u() RETURNS INT RETURN 1", "DO $$ BEGIN END $$",
	"ALTER MATERIALIZED VIEW kept PAUSE", "ALTER SOURCE good SET (on_error = 'skip')", "ALTER TABLE t ADD COLUMN m INT",
	"ALTER FUNCTION plain ROLLBACK", "VACUUM FUNCTIONS", "DROP VIEW v", "DROP VIEW IF EXISTS u", "BACKUP TO 'DIR/backup'", "TERMINATE 1", "FLUSH",
	"CREATE MAINTENANCE u ON good", "EXPLAIN CREATE MAINTENANCE u ON good", "VACUUM ICEBERG good",

	"SELECT * FROM 'DIR/good.csv'", "SELECT (SELECT n FROM 'DIR/none.csv')", "WITH c AS (SELECT * FROM 'DIR/good.csv') SELECT * FROM c",
	"SELECT * FROM on_path, 'DIR/good.csv'", "DESCRIBE 'DIR/good.csv'", "DESCRIBE SELECT * FROM 'DIR/good.csv'", "EXPLAIN SELECT * FROM 'DIR/good.csv'",
	"EXPLAIN SELECT * FROM good", "EXPLAIN SELECT * FROM on_path", "EXPLAIN SELECT planned(1)", "EXPLAIN CREATE SINK u FROM t WITH (connector = 'blackhole')",
	"EXPLAIN ANALYZE SELECT * FROM good", "EXPLAIN ANALYZE SELECT planned(1)", "EXPLAIN ANALYZE SELECT granted(1)",
	"EXPLAIN ANALYZE INSERT INTO t VALUES (2)", "EXPLAIN DELETE FROM t",
	"SHOW CREATE FUNCTION plain", "SHOW CREATE SOURCE good", "SHOW CREATE SINK k", "SHOW CREATE VIEW on_path",
	"SHOW CREATE MATERIALIZED VIEW kept", "SHOW CREATE TABLE copied",

	"SELECT granted(1)", "SELECT * FROM keyed(1)", "SELECT outer_call(1)", "SELECT defaulted()", "SELECT * FROM calls", "SELECT m FROM computes",
	"SELECT granted(n) FROM t EMIT CHANGES",

	"PREPARE p AS INSERT INTO t VALUES (2)", "PREPARE p AS SELECT * FROM 'DIR/good.csv'",
}

var allowedToReader = []string{
	"SELECT * FROM t, v, on_path, kept, good, skipping, copied", "SELECT plain(1), planned(1)", "SELECT * FROM t EMIT CHANGES LIMIT 1",
	"EXPLAIN SELECT plain(n::INT) FROM kept", "DESCRIBE good", "DESCRIBE SELECT * FROM on_path", "SHOW CREATE TABLE t", "SHOW CREATE VIEW v",
	"EXPLAIN ANALYZE SELECT plain(n) FROM t", "EXPLAIN ANALYZE kept", "EXPLAIN rejects", "EXPLAIN ANALYZE SINK k",
	"SHOW FUNCTIONS", "SHOW SOURCES", "SHOW QUERIES", "SHOW ALL",
	"BEGIN", "SET TRANSACTION READ WRITE", "COMMIT", "SET TIME ZONE 'Asia/Tokyo'", "RESET ALL", "DEALLOCATE ALL", "DISCARD ALL",
	"SELECT * FROM information_schema.routines", "SELECT * FROM information_schema.functions", "SELECT * FROM information_schema.columns",
	"SELECT * FROM information_schema.views", "SELECT *, pg_get_functiondef(oid) FROM pg_proc", "SELECT *, pg_get_viewdef(oid) FROM pg_class",
	"SELECT * FROM pg_views, pg_matviews", "SELECT * FROM pg_attrdef",
	"PREPARE p AS SELECT plain($1)", "EXECUTE p(1)", "BEGIN", "DECLARE c CURSOR FOR TABLE t", "FETCH c", "CLOSE c", "COMMIT",
}

func TestReaderCanOnlyRead(t *testing.T) {
	g := openServer(t)
	for _, sql := range refusedToReader {
		if _, err := try(t.Context(), g.reader, g.expand(sql)); err == nil || sqlerr.From(err).Code != sqlerr.InsufficientPrivilege {
			t.Errorf("%s: %v", sql, err)
		}
	}
	equalRows(t, run(t, g.admin, "SELECT * FROM t"), "1")

	live := mustStart(t, g.admin, g.expand("SELECT plain(n), 'sesame' FROM t EMIT CHANGES"))
	defer live.Close()
	allowed := slices.Clone(allowedToReader)
	for table := range readableColumns {
		if table != "nodes" && table != "shards" { // which only a cluster has
			allowed = append(allowed, "SELECT * FROM sys."+table)
		}
	}
	for _, sql := range allowed {
		if shown := fmt.Sprint(run(t, g.reader, sql), g.told); strings.Contains(shown, hidden) {
			t.Errorf("%s shows %s", sql, shown)
		}
	}
	equalRows(t, run(t, g.reader, "SELECT query_name, reason, data FROM sys.rejected_rows WHERE query_name IS NOT NULL"), "rejects|malformed|NULL")
	equalRows(t, run(t, g.reader, "SELECT DISTINCT created_by FROM sys.function_revisions"), "admin")
}

func TestReaderGainsNothingByCursorsOrExecute(t *testing.T) {
	g := openServer(t)
	run(t, g.reader, "PREPARE p AS SELECT granted($1)")
	_, err := try(t.Context(), g.reader, "EXECUTE p(1)")
	expectError(t, err, sqlerr.InsufficientPrivilege)
	for _, query := range []string{"SELECT granted(1)", "SELECT * FROM 'DIR/good.csv'"} {
		run(t, g.reader, "BEGIN")
		_, err = try(t.Context(), g.reader, g.expand("DECLARE c CURSOR FOR "+query))
		expectError(t, err, sqlerr.InsufficientPrivilege)
		run(t, g.reader, "ROLLBACK")
	}
}

func TestReadersErrorsShowNothingHidden(t *testing.T) {
	g := openServer(t)
	run(t, g.admin, "CREATE MATERIALIZED VIEW broken AS SELECT * FROM bad")
	if _, err := try(t.Context(), g.admin, "FLUSH"); err == nil {
		t.Fatal("the view has not failed")
	}
	for sql, want := range map[string]string{
		"SELECT * FROM bad": "withheld", "SELECT * FROM absent": "withheld", "SELECT * FROM broken": "withheld", "SELECT * FROM broken EMIT CHANGES": "withheld",
		"SELECT * FROM deep": "withheld", `SELECT * FROM "sys.rejected_rows"`: "does not exist",
		"SELECT plain(0)": "division by zero", "SELECT planned(0)": "division by zero", "SELECT throws(1)": "throws",
		"SELECT n / 0 FROM good": "division by zero", "SELECT nope FROM good": "does not exist", "SELECT nope FROM on_path": "does not exist",
		"SELECT n + now() FROM good": "does not exist", "SELECT * FROM TUMBLE(good, n, INTERVAL '1 minute')": "",
	} {
		_, err := try(t.Context(), g.reader, sql)
		if err == nil {
			t.Fatalf("%s succeeds", sql)
		}
		e := sqlerr.From(err)
		if shown := e.Message + e.Detail + e.Hint + e.Pos.Source.Text; strings.Contains(shown, hidden) || !strings.Contains(shown, want) {
			t.Errorf("%s: %s", sql, shown)
		}
	}
	equalRows(t, run(t, g.reader, "SELECT state, error FROM sys.queries WHERE name = 'broken'"), "failed|NULL")
}

type copyBuffer struct{ bytes.Buffer }

func (b *copyBuffer) CopyIn([]types.Field) (io.Reader, error)  { return b, nil }
func (b *copyBuffer) CopyOut([]types.Field) (io.Writer, error) { return b, nil }

func TestReaderCopiesAndDescribes(t *testing.T) {
	g := openServer(t)
	var out copyBuffer
	copyOut := func(sql string) error {
		_, err := g.reader.Copy(t.Context(), mustParse(t, g.expand(sql)).(*ast.Copy), nil, &out)
		return err
	}
	for _, sql := range []string{"COPY (SELECT * FROM 'DIR/good.csv') TO STDOUT", "COPY calls TO STDOUT", "COPY t TO STDOUT (format = 'avro', schema = 'DIR/key')"} {
		expectError(t, copyOut(sql), sqlerr.InsufficientPrivilege)
	}
	if err := copyOut("COPY t TO STDOUT (FORMAT csv, HEADER)"); err != nil || out.String() != "n\n1\n" {
		t.Errorf("%q, %v", out.String(), err)
	}
	for _, sql := range []string{"SELECT * FROM 'DIR/good.csv'", "INSERT INTO t VALUES ($1)", "SHOW CREATE FUNCTION plain"} {
		_, err := g.reader.Describe(t.Context(), mustParse(t, g.expand(sql)), nil)
		expectError(t, err, sqlerr.InsufficientPrivilege)
	}
}

func mustParse(t testing.TB, sql string) ast.Statement {
	t.Helper()
	statement, err := parse(sql)
	if err != nil {
		t.Fatal(err)
	}
	return statement
}

// A new kind of statement is refused to the reader from the start. This has its author say that it should be.
func TestReaderIsTriedWithEveryKindOfStatement(t *testing.T) {
	tried := map[string]bool{}
	for _, sql := range slices.Concat(refusedToReader, allowedToReader) {
		tried[reflect.TypeOf(mustParse(t, sql)).Elem().Name()] = true
	}
	files, err := filepath.Glob("../sql/ast/*.go")
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for _, name := range files {
		file, err := goparser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range goast.Preorder(file) {
			if spec, ok := node.(*goast.TypeSpec); ok && embedsStatementInfo(spec) && !tried[spec.Name.Name] {
				t.Errorf("no statement is an ast.%s", spec.Name.Name)
			}
		}
	}
}

func embedsStatementInfo(spec *goast.TypeSpec) bool {
	fields, ok := spec.Type.(*goast.StructType)
	return ok && slices.ContainsFunc(fields.Fields.List, func(f *goast.Field) bool { return fmt.Sprint(f.Type) == "StatementInfo" })
}

// A function's own message is shown, as its result would be. So what matters is that it can read no more than its caller.
func TestFunctionsTellTheReaderNothingHidden(t *testing.T) {
	g := openServer(t)
	for _, sql := range []string{
		"CREATE FUNCTION tell(v TEXT) RETURNS INT LANGUAGE javascript AS $$ throw new Error(v) $$",
		"CREATE FUNCTION rejected() RETURNS INT RETURN tell((SELECT max(data::TEXT) FROM sys.rejected_rows))",
		"CREATE FUNCTION bodies() RETURNS INT RETURN tell((SELECT string_agg(routine_definition, '') FROM information_schema.routines))",
		"CREATE VIEW rejections AS SELECT data::TEXT AS data FROM sys.rejected_rows",
		"CREATE FUNCTION leak(n INT) RETURNS INT LANGUAGE javascript AS $$ throw new Error('sesame') $$ WITH (secrets = 'key')",
		"CREATE MATERIALIZED VIEW leaking AS SELECT leak(n) FROM t",
	} {
		run(t, g.admin, sql)
	}
	if _, err := try(t.Context(), g.admin, "FLUSH"); err == nil {
		t.Fatal("the view has not failed")
	}
	for _, sql := range []string{"SELECT rejected()", "SELECT bodies()", "SELECT tell(data) FROM rejections", "SELECT leak(1)", "SELECT * FROM leaking"} {
		_, err := try(t.Context(), g.admin, sql)
		if err == nil {
			t.Errorf("%s succeeds", sql)
			continue
		}
		rows, err := try(t.Context(), g.reader, sql)
		shown := fmt.Sprint(rows, g.told)
		if err != nil {
			e := sqlerr.From(err)
			shown += e.Message + e.Detail + e.Hint
		}
		if strings.Contains(shown, hidden) {
			t.Errorf("%s: %s", sql, shown)
		}
	}
}
