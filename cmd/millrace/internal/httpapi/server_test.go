package httpapi

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/millrace-sql/millrace/exec"
)

const adminToken, readerToken = "admin-token", "reader-token"

type fixture struct {
	*testing.T
	url  string
	stop context.CancelFunc
}

func start(t *testing.T, adjust ...func(*Config)) fixture {
	return startWith(t, exec.Config{}, adjust...)
}

func startWith(t *testing.T, settings exec.Config, adjust ...func(*Config)) fixture {
	engine, err := exec.Open(settings)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	started := make(chan struct{})
	close(started)
	config := Config{
		Engine: engine, Tokens: map[exec.User]string{exec.Admin: adminToken, exec.Reader: readerToken}, Logger: slog.New(slog.DiscardHandler),
		Started: started, MaxConnections: 100, MaxBodyBytes: 4096, StallTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	for _, change := range adjust {
		change(&config)
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- Serve(ctx, listener, config) }()
	t.Cleanup(func() {
		if err := errors.Join(<-ended, engine.Close()); err != nil {
			t.Error(err)
		}
	})
	return fixture{t, "http://" + listener.Addr().String(), stop}
}

func (f fixture) open(token, route, body string) *http.Response {
	f.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequestWithContext(f.Context(), method, f.url+path, strings.NewReader(body))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.Fatal(err)
	}
	return response
}

// expect returns the body of a response, which must have the status and hold each of parts.
func (f fixture) expect(token, route, body string, status int, parts ...string) string {
	f.Helper()
	response := f.open(token, route, body)
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		f.Errorf("%s %s with token %q: got %d %.300s (%v), want %d", route, body, token, response.StatusCode, got, err, status)
	}
	for _, part := range parts {
		if !strings.Contains(string(got), part) {
			f.Errorf("%s %s: no %s in %.900s", route, body, part, got)
		}
	}
	return string(got)
}

func object(field, value string) string {
	text, _ := json.Marshal(map[string]string{field: value})
	return string(text)
}

func (f fixture) sql(text string, status int, parts ...string) string {
	f.Helper()
	return f.expect(adminToken, "POST /v1/sql", object("sql", text), status, parts...)
}

func (f fixture) await(condition string) {
	for !strings.Contains(f.sql("SELECT "+condition, 200), "true") && !f.Failed() {
		time.Sleep(5 * time.Millisecond)
	}
}

var twice = object("definition", "CREATE FUNCTION twice(x INTEGER) RETURNS INTEGER RETURN x * 2 /* private */ + 0")

func TestEveryRouteChecksItsToken(t *testing.T) {
	f := start(t)
	f.expect(adminToken, "PUT /v1/functions/twice", twice, 201)
	cases := map[string]struct {
		body             string
		stranger, reader int
	}{
		"GET /{$}":                      {"", 401, 200},
		"GET /page/{file}":              {"", 200, 200},
		"GET /debug/pprof/{profile...}": {"", 401, 403},
		"GET /healthz":                  {"", 200, 200},
		"GET /readyz":                   {"", 200, 200},
		"GET /metrics":                  {"", 401, 200},
		"GET /v1/openapi.json":          {"", 401, 200},
		"GET /v1/functions":             {"", 401, 200},
		"GET /v1/functions/{name}":      {"", 401, 200},
		"PUT /v1/functions/{name}":      {twice, 401, 403},
		"DELETE /v1/functions/{name}":   {"", 401, 403},
		"POST /v1/functions/validate":   {twice, 401, 403},
		"POST /v1/sql":                  {object("sql", "SELECT twice(1), * FROM sys.functions"), 401, 200},
	}
	for _, r := range new(server).routes() {
		c, route := cases[r.pattern], strings.NewReplacer("{name}", "twice", "{$}", "", "{file}", "main.js", "{profile...}", "heap").Replace(r.pattern)
		for _, token := range []string{"", "wrong", adminToken[1:], adminToken + "x"} {
			f.expect(token, route, c.body, c.stranger)
		}
		if body := f.expect(readerToken, route, c.body, c.reader); strings.Contains(body, "private") {
			t.Errorf("%s shows the reader a function's body", route)
		}
		method, path, _ := strings.Cut(strings.NewReplacer("{$}", "", "...", "").Replace(r.pattern), " ")
		if !gjson.GetBytes(description, "paths").Map()[path].Get(strings.ToLower(method)).Exists() {
			t.Errorf("%s is not in the OpenAPI description", r.pattern)
		}
	}
	for _, sql := range []string{"CREATE TABLE t (n INTEGER)", "SELECT 1; DROP FUNCTION twice", "SELECT * FROM 'rows.csv'", "FLUSH"} {
		f.expect(readerToken, "POST /v1/sql", object("sql", sql), 403, "42501")
	}
	f.expect(adminToken, "GET /v1/functions/twice", "", 200, "private", `"created_by":"admin"`)
}

func TestLifeOfAFunction(t *testing.T) {
	f := start(t)
	const validate, put, drop = "POST /v1/functions/validate", "PUT /v1/functions/twice", "DELETE /v1/functions/twice"
	f.expect(adminToken, validate, twice, 200, `"valid":true`)
	f.expect(adminToken, validate, object("definition", "CREATE FUNCTION f() RETURNS TEXT LANGUAGE javascript AS $$\nreturn ( $$"), 400, `"line":2`)
	f.expect(adminToken, "GET /v1/functions", "", 200, `{"functions":[]}`)
	f.expect(adminToken, drop, "", 404)
	f.expect(adminToken, "PUT /v1/functions/other", twice, 400, "the path names")
	f.expect(adminToken, put, object("definition", "CREATE FUNCTION twice() RETURNS INTEGER RETURN 1; FLUSH"), 400, "must be one")
	f.expect(adminToken, put, twice, 201, `"revision":1`, `"digest":"`, `"artifact_url":`)
	f.expect(adminToken, put, twice, 200, `"revision":1`)
	f.expect(adminToken, validate, object("definition", "CREATE FUNCTION twice(x INTEGER) RETURNS TEXT RETURN 'a'"), 400, "return type")
	f.sql("CREATE TABLE t (n INTEGER); CREATE MATERIALIZED VIEW v AS SELECT twice(n) FROM t", 200)
	f.expect(adminToken, put, object("definition", "CREATE FUNCTION twice(y INTEGER) RETURNS INTEGER RETURN y + y"), 200,
		`"revision":1`, `"revision":2`, "keeps revision 1")
	f.expect(adminToken, drop, "", 409, "2BP01", `"dependents":[{"dependent":"v","kind":"materialized view"}]`)
	f.expect(adminToken, put, object("definition", "CREATE FUNCTION twice(a DOUBLE PRECISION, b TEXT[]) RETURNS INTEGER RETURN 2"), 201)
	f.expect(adminToken, "PUT /v1/functions/Pairs", object("definition", `CREATE AGGREGATE Pairs(s STRUCT<"A b" INTEGER>) RETURNS INTEGER LANGUAGE javascript
		AS $$ const create_state = () => 0, accumulate = s => s + 2 $$`), 201)
	f.expect(adminToken, "DELETE /v1/functions/Pairs", "", 204)
	f.expect(adminToken, drop, "", 400, "42725")
	f.expect(adminToken, drop+"?argument_types=double+precision,text[]", "", 204)
	f.expect(readerToken, "GET /metrics", "", 200, `millrace_function_rows_total{function="twice",revision="1"}`, `millrace_queries{kind="materialized view"`)
	f.sql("DROP MATERIALIZED VIEW v", 200)
	f.expect(adminToken, drop, "", 204)
	f.expect(adminToken, "GET /v1/functions/twice", "", 404)
}

func TestSQL(t *testing.T) {
	f := start(t)
	got := f.sql("CREATE TABLE t (n INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2); SELECT n, ARRAY[n] AS a FROM t ORDER BY n", 200)
	if want := "{\"n\":1,\"a\":[1]}\n{\"n\":2,\"a\":[2]}\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	f.sql("INSERT INTO t VALUES (3); INSERT INTO t VALUES (1)", 409, "23505")
	f.sql("BEGIN; INSERT INTO t VALUES (4)", 400, "rolled back")
	f.sql("SELECT count(*) FROM t", 200, `{"count":2}`)
	f.sql("SELECT\n  nope FROM t", 400, `"code":"42703"`, `"line":2,"column":3`)
	f.sql("SELECT n FROM generate_series(1, 30000) n; SELECT 1 / 0", 200, "{\"n\":30000}\n{\"error\":{\"code\":\"22012\"")
	f.sql("COPY t FROM STDIN", 400)
	f.sql(strings.Repeat(" ", 5000), 413)
	f.expect(adminToken, "POST /v1/sql", `{"sql": "SELECT n + $1 AS n, $2 AS s, $3::INTEGER AS z FROM t WHERE n = 1", "params": [4, "';", null]}`, 200, `{"n":5,"s":"';","z":null}`)
	for _, body := range []string{"", "[]", "{}", `{"query": "SELECT 1"}`, `{"sql": "SELECT 1"} 1`, `{"sql": "SELECT '\u0000'"}`} {
		f.expect(adminToken, "POST /v1/sql", body, 400)
	}
	response := f.open(adminToken, "POST /v1/sql", object("sql", "DROP TABLE IF EXISTS gone; DELETE FROM t"))
	defer response.Body.Close()
	if h := response.Header; h.Get("Millrace-Command-Tag") != "DELETE 2" || !strings.Contains(h.Get("Millrace-Notice"), "skipping") {
		t.Errorf("the headers are %v", h)
	}
}

func TestLiveQueryEndsWithItsClientOrTheServer(t *testing.T) {
	f := start(t)
	f.expect(adminToken, "PUT /v1/functions/twice", twice, 201)
	f.sql("CREATE TABLE t (n INTEGER)", 200)
	live := object("sql", "SELECT twice(n) FROM t EMIT CHANGES")
	leaving, staying := f.open(readerToken, "POST /v1/sql", live), f.open(readerToken, "POST /v1/sql", live)
	defer staying.Body.Close()
	f.sql("INSERT INTO t VALUES (4)", 200)
	lines := bufio.NewScanner(staying.Body)
	if lines.Scan(); lines.Text() != `{"op":"+","twice":8}` {
		t.Errorf("got %q", lines.Text())
	}
	f.expect(adminToken, "DELETE /v1/functions/twice", "", 409, `"kind":"query"`)
	leaving.Body.Close()
	f.await("count(*) = 1 FROM sys.function_pins")
	f.stop()
	if lines.Scan(); !strings.Contains(lines.Text(), "57P01") || lines.Scan() || staying.Trailer.Get("Millrace-Sqlstate") != "57P01" {
		t.Errorf("got %q and the trailer %v", lines.Text(), staying.Trailer)
	}
}

func TestClientThatDoesNotReadIsCutOff(t *testing.T) {
	f := start(t, func(c *Config) { c.StallTimeout = time.Second })
	response := f.open(adminToken, "POST /v1/sql", object("sql", "SELECT repeat('x', 100), n FROM generate_series(1, 10000000000) n"))
	defer response.Body.Close()
	f.await("count(*) = 0 FROM sys.queries")
	if _, err := io.Copy(io.Discard, response.Body); err == nil {
		t.Error("the body looks complete")
	}
}

func TestQuietLiveQueryOutlastsTheStallTimeout(t *testing.T) {
	const stall = 500 * time.Millisecond
	f := start(t, func(c *Config) { c.StallTimeout, c.IdleTimeout = stall, stall })
	f.sql("CREATE TABLE t (n INTEGER)", 200)
	response := f.open(adminToken, "POST /v1/sql", object("sql", "SELECT * FROM t LIMIT 1 EMIT CHANGES"))
	defer response.Body.Close()
	time.Sleep(2 * stall)
	f.sql("INSERT INTO t VALUES (1)", 200)
	if got, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(got), `"n":1`) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestConnectionLimit(t *testing.T) {
	f := start(t, func(c *Config) { c.MaxConnections = 1 })
	f.sql("CREATE TABLE t (n INTEGER)", 200)
	response := f.open(adminToken, "POST /v1/sql", object("sql", "SELECT * FROM t EMIT CHANGES"))
	defer response.Body.Close()
	f.sql("SELECT 1", 503, "53300")
	f.expect("", "GET /healthz", "", 200)
}

func TestOnlyAUserKeepsAConnection(t *testing.T) {
	f := start(t)
	for _, route := range []string{"GET /healthz", "GET /metrics", "GET /nothing", "GET /v1/sql"} {
		for token, closes := range map[string]bool{"": true, "wrong": true, readerToken: false} {
			response := f.open(token, route, "")
			response.Body.Close()
			if response.Close != closes {
				t.Errorf("%s with token %q: the connection closes: %v", route, token, response.Close)
			}
		}
	}
}

func TestParamsAreABoundedArray(t *testing.T) {
	f := start(t, func(c *Config) { c.MaxBodyBytes = 1 << 20 })
	send := func(params string, status int, part string) {
		f.expect(readerToken, "POST /v1/sql", `{"sql": "SELECT 1 AS n", "params": `+params+"}", status, part)
	}
	for _, params := range []string{"null", "[]", "[" + strings.Repeat("1,", 65534) + "1]"} {
		send(params, 200, `{"n":1}`)
	}
	for _, params := range []string{"1", "1e999", `"["`, "{}"} {
		send(params, 400, "must be an array")
	}
	send("["+strings.Repeat("1,", 65535)+"1]", 400, "54000")
}

func TestPageAsksForATokenAndLoadsOnlyItsOwnFiles(t *testing.T) {
	f := start(t)
	f.expect("", "GET /", "", 401, `type="password"`)
	response := f.open(readerToken, "GET /", "")
	defer response.Body.Close()
	policy := response.Header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		t.Errorf("the headers are %v", response.Header)
	}
	for _, name := range []string{"nothing.js", "..%2Fpage.go", "%2E"} {
		f.expect("", "GET /page/"+name, "", 404)
	}
}

func TestProfilesComeAlsoBeforeStart(t *testing.T) {
	f := start(t, func(c *Config) { c.Started, c.StallTimeout = make(chan struct{}), 900*time.Millisecond })
	f.expect(adminToken, "GET /debug/pprof/", "", 200, "goroutine")
	f.expect(adminToken, "GET /debug/pprof/goroutine?debug=1", "", 200, "httpapi.Serve")
	f.expect(adminToken, "GET /debug/pprof/profile?seconds=1", "", 200, "\x1f\x8b") // gzip, after longer than the stall timeout
	f.expect(adminToken, "GET /debug/pprof/nothing", "", 404)
}

func TestNotReadyBeforeStart(t *testing.T) {
	started := make(chan struct{})
	f := start(t, func(c *Config) { c.Started = started })
	f.expect("", "GET /healthz", "", 200)
	f.expect("", "GET /readyz", "", 503)
	close(started)
	f.expect("", "GET /readyz", "", 200)
}
