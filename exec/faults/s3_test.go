//go:build services

package faults

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/objectstore/objectstoretest"
)

func refuse(method string, status int, code string) objectstoretest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if method == "" || r.Method == method {
			objectstoretest.Refuse(w, status, code)
		} else {
			store.ServeHTTP(w, r)
		}
	}
}

func TestS3Paths(t *testing.T) {
	s3, e := objectstoretest.New(t), open(t, nil, "")
	for i, name := range []string{"d/1.json", "d/2 é+%20&.json", "d/sub/3.json", "d/.4.json", "d/_tmp/5.json", "d2/6.json", "[7].json"} {
		s3.Put(name, fmt.Sprintf(`{"n": %d}`, i+1))
	}
	s3.Put("d/empty.json", "")
	for path, want := range map[string]string{
		"d": "1 2 3", "d/": "1 2 3", "d/*.json": "1 2", "d/**/*.json": "1 2 3", "d*/?.json": "1 6", "d/{1,sub/3}.json": "1 3",
		"d/_tmp": "5", "*/_tmp/*": "5", "d/.4.json": "4", "d/2 é+%20&.json": "2", "[7].json": "7",
	} {
		e.expect(fmt.Sprintf("SELECT n FROM '%s/%s'", s3.URL, path), want)
	}
	e.expectError("SELECT * FROM '"+s3.URL+"/d/*.csv'", sqlerr.UndefinedFile, "no file matches")
	e.expectError("SELECT * FROM '"+s3.URL+"/d/0.json'", sqlerr.UndefinedFile, "0.json")
	e.expectError("SELECT * FROM '"+s3.URL+"/d/[.json'", sqlerr.InvalidParameterValue, "glob")
	e.expectError("SELECT * FROM 's3://no-such-bucket/a.json'", sqlerr.UndefinedObject, "no-such-bucket")
	e.expectError("COPY (SELECT 1) TO 's3://no-such-bucket/a.json'", sqlerr.UndefinedObject, "no-such-bucket")

	s3.Put("bad.csv", "n\n1\nx\n")
	e.run("CREATE SOURCE bad (n INT) WITH (connector = 'file', path = '" + s3.URL + "/bad.csv')")
	e.expectError("SELECT n FROM bad", sqlerr.InvalidTextRepresentation, "line 3 of "+s3.URL+"/bad.csv")
}

func TestS3Credentials(t *testing.T) {
	s3, e := objectstoretest.New(t), open(t, nil, "")
	s3.Put("a.csv", "n\n1\n")
	objectstoretest.SetEnv(t, "http://127.0.0.1:1", "", "")
	define := fmt.Sprintf("CREATE SOURCE s (n INT) WITH (connector = 'file', path = '%s/*.csv', endpoint = '%s', access_key_id = '%s', secret_access_key = ", s3.URL, s3.Endpoint, s3.KeyID)

	t.Setenv("MILLRACE_SECRET_lake", "mistaken")
	e.run(define + "SECRET lake)")
	e.expectError("SELECT n FROM s", sqlerr.InvalidAuthorization, s3.URL)
	t.Setenv("MILLRACE_SECRET_lake", s3.Secret)
	e.expect("SELECT n FROM s", "1")
}

// TestS3Formats writes objects of several blocks and parts, and reads them while every third answer breaks off.
func TestS3Formats(t *testing.T) {
	s3, e := objectstoretest.New(t), open(t, nil, "")
	const rows = "SELECT i, md5(i::text) || md5((-i)::text) AS s FROM generate_series(1, 150000) AS g(i)"
	const digest = "SELECT count(*), sum(i), sum(length(s)), max(s) FROM "
	want := e.run(digest + "(" + rows + ") AS r")
	var requests atomic.Int64
	s3.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Header.Get("Range") != "" && requests.Add(1)%3 == 0 {
			w = halving{w}
		}
		store.ServeHTTP(w, r)
	})
	for _, name := range []string{"a.csv", "a.ndjson", "a.csv.gz", "a.ndjson.zst", "a.parquet", "a.avro"} {
		e.run(fmt.Sprintf("COPY (%s) TO '%s/%s'", rows, s3.URL, name))
		e.expect(fmt.Sprintf("%s'%s/%s'", digest, s3.URL, name), want)
	}
	e.run("CREATE TABLE t (i INT, s TEXT); COPY t FROM '" + s3.URL + "/a.parquet'")
	e.expect(digest+"t", want)

	before := s3.Get("a.csv")
	e.expectError(fmt.Sprintf("COPY (SELECT s, s AS again, 1 / (150000 - i) FROM (%s) AS r) TO '%s/a.csv'", rows, s3.URL), sqlerr.DivisionByZero, "")
	if s3.Get("a.csv") != before || s3.Uploads() > 0 {
		t.Error("a COPY that failed has left something")
	}

	s3.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if first := strings.HasPrefix(r.Header.Get("Range"), "bytes=0-"); first || r.Method != http.MethodGet {
			store.ServeHTTP(w, r)
		} else {
			panic(http.ErrAbortHandler)
		}
	})
	for _, name := range []string{"a.csv", "a.csv.gz", "a.ndjson.zst", "a.parquet", "a.avro"} {
		e.expectError(fmt.Sprintf("%s'%s/%s'", digest, s3.URL, name), sqlerr.ConnectionFailure, name)
	}
}

// halving drops the connection in the middle of the first write.
type halving struct{ http.ResponseWriter }

func (w halving) Write(p []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(p[:(len(p)+1)/2]) // the connection is dropped either way
	w.ResponseWriter.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func TestS3Follow(t *testing.T) {
	s3, dir := objectstoretest.New(t), t.TempDir()
	e := open(t, nil, dir)
	e.run("CREATE SOURCE s (w TEXT) WITH (connector = 'file', path = '" + s3.URL + "/in', format = 'text', follow = true, poll_interval = '1 hour');" +
		"CREATE MATERIALIZED VIEW v AS SELECT w FROM s")
	const all = "FLUSH; SELECT w FROM v ORDER BY 1"
	s3.Put("in/b", "1\n2")
	e.expect(all, "1 2")
	s3.Put("in/a", "3\n")
	s3.Put("in/b", "1\n2")
	e.expect(all, "1 2 3")
	s3.Put("in/a", "3\n4\n")
	s3.Put("in/b", "5\n6\n7\n")
	e.expect(all, "1 2 3 4 5 6 7")

	e.close()
	s3.Delete("in/b")
	s3.Put("in/a", "3\n4\n8\n")
	s3.Put("in/c", "9\n")
	s3.Intercept(refuse("", http.StatusServiceUnavailable, "SlowDown"))
	e = open(t, nil, dir)
	e.await("SELECT state, error LIKE '%Unavailable%' FROM sys.queries WHERE name = 'v'", "running|t")
	s3.Intercept(nil)
	e.await(all, "1 2 3 4 5 6 7 8 9")

	e.close()
	s3.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Header.Get("Range") != "" {
			t.Errorf("%s was read again", r.URL.Path)
		}
		store.ServeHTTP(w, r)
	})
	e = open(t, nil, dir)
	e.expect(all, "1 2 3 4 5 6 7 8 9")

	s3.Intercept(nil)
	e.run("ALTER SOURCE s SET (poll_interval = '20ms')")
	s3.Put("in/d", "x\n")
	e.await("SELECT max(w) FROM v", "x")
}

func TestS3SinkOutlastsFaults(t *testing.T) {
	s3, dir := objectstoretest.New(t), t.TempDir()
	e := open(t, nil, filepath.Join(dir, "data"))
	e.run("CREATE TABLE t (n INT, p TEXT) APPEND ONLY")
	e.expectError("CREATE SINK k FROM t WITH (connector = 'file', path = 's3://no-such-bucket/out')", sqlerr.UndefinedObject, "no-such-bucket")
	e.run("CREATE SINK k FROM t WITH (connector = 'file', path = '" + s3.URL + "/out', format = 'csv', partition_by = 'p');" +
		"CREATE SOURCE out (n INT) WITH (connector = 'file', path = '" + s3.URL + "/out', follow = true)")
	e.expectError("CREATE SINK loop FROM out WITH (connector = 'file', path = '"+s3.URL+"/out/')", sqlerr.InvalidObjectDefinition, "")
	const written = "SELECT n FROM out ORDER BY 1"
	e.expect("INSERT INTO t VALUES (1, 'a/b'), (2, NULL); FLUSH;"+written, "1 2")
	if names := s3.Names(""); len(names) != 2 || !strings.HasPrefix(names[1], "out/p=a%2Fb/part-") {
		t.Errorf("got %q", names)
	}

	// The store takes an object, and its answer is lost.
	var lost atomic.Bool
	s3.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method == http.MethodPut && !lost.Swap(true) {
			store.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		store.ServeHTTP(w, r)
	})
	e.run("INSERT INTO t VALUES (3, 'c')")
	e.await("FLUSH;"+written, "1 2 3")

	s3.Intercept(refuse(http.MethodPut, http.StatusForbidden, "AccessDenied"))
	e.expectError("INSERT INTO t VALUES (4, 'c'); FLUSH", sqlerr.InsufficientPrivilege, "access denied")
	e.await("SELECT state FROM sys.queries WHERE name = 'k'", "failed")
	e.run(fmt.Sprintf("BACKUP TO '%s/backup'", dir))
	e.close()

	// The backup has what was yet to be uploaded, and the original does not add it again.
	s3.Intercept(nil)
	for _, name := range []string{"backup", "data"} {
		e = open(t, nil, filepath.Join(dir, name))
		e.expect("ALTER SINK k RESUME; FLUSH;"+written, "1 2 3 4")
		e.close()
		if left := tree(disk.OS{}, filepath.Join(dir, name, "outbox")); len(left) > 0 {
			t.Errorf("%s still has %v", name, left)
		}
	}
}

func TestS3SinkIsGivenAnotherPath(t *testing.T) {
	s3, dir := objectstoretest.New(t), t.TempDir()
	e := open(t, nil, filepath.Join(dir, "data"))
	e.run("CREATE TABLE t (n INT) APPEND ONLY; CREATE SINK k FROM t WITH (connector = 'file', path = '" + s3.URL + "/first')")
	s3.Intercept(refuse(http.MethodPut, http.StatusForbidden, "AccessDenied"))
	e.expectError("INSERT INTO t VALUES (1); FLUSH", sqlerr.InsufficientPrivilege, "")
	s3.Intercept(nil)
	e.expectError("ALTER SINK k SET (path = '"+dir+"/local'); ALTER SINK k RESUME; FLUSH", sqlerr.ObjectNotInRequiredState, "yet to upload")
	e.expect("ALTER SINK k SET (path = '"+s3.URL+"/second'); ALTER SINK k RESUME; FLUSH; SELECT n FROM '"+s3.URL+"/second'", "1")
	e.expect("ALTER SINK k SET (path = '"+dir+"/local'); INSERT INTO t VALUES (2); FLUSH; SELECT n FROM '"+dir+"/local'", "2")
}

func TestS3Artifacts(t *testing.T) {
	s3, dir := objectstoretest.New(t), t.TempDir()
	start := func(name, url string) *engine {
		e := must(tryOpen(t, exec.Config{DataDir: filepath.Join(dir, name), Artifacts: url}))
		t.Cleanup(e.close)
		return e
	}
	expectObjects := func(want int) {
		t.Helper()
		if names := s3.Names(""); len(names) != want {
			t.Fatalf("got %q, want %d", names, want)
		}
	}
	const create = "CREATE OR REPLACE FUNCTION f(n INT) RETURNS INT LANGUAGE plpgsql AS 'BEGIN RETURN n + %d; END';"
	a, b := start("a", s3.URL), start("b", "")
	a.run(fmt.Sprintf(create, 1))
	url := a.run("SELECT artifact_url FROM sys.functions")
	if local := must(os.ReadFile(filepath.Join(dir, "a", "artifacts", filepath.Base(url)))); s3.Get(strings.TrimPrefix(url, s3.URL+"/")) != string(local) {
		t.Errorf("%s is not the artifact", url)
	}
	b.run(fmt.Sprintf(create, 1))
	b.close()
	b = start("b", s3.URL)
	expectObjects(2)
	b.run(fmt.Sprintf(create, 2) + "VACUUM FUNCTIONS KEEP 1; DROP FUNCTION f; VACUUM FUNCTIONS")
	expectObjects(1)

	s3.Intercept(refuse("", http.StatusServiceUnavailable, "SlowDown"))
	a.close()
	a = start("a", s3.URL)
	a.expectError(fmt.Sprintf(create, 3), sqlerr.IOError, "SlowDown")
	a.expect("SELECT f(1)", "2")
	a.close()

	s3.Intercept(nil)
	for _, name := range []string{"a", "moved"} {
		if err := os.RemoveAll(filepath.Join(dir, name, "artifacts")); err != nil {
			t.Fatal(err)
		}
		a = start(name, s3.URL)
		a.expect(fmt.Sprintf("BACKUP TO '%s/%s.backup'; SELECT f(1)", dir, name), "2")
		a.close()
		start(name+".backup", "").expect("SELECT f(1)", "2")
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(dir, map[string]string{"a": "moved", "moved": "a"}[name])); err != nil {
			t.Fatal(err)
		}
	}
}
