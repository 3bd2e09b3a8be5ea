package native_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
)

func open(t *testing.T, language string, options ...millrace.Option) *sql.DB {
	t.Helper()
	langtest.Require(t, language)
	db, err := millrace.Open("", options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// expect looks for want in a query's one value, or in its error.
func expect(t *testing.T, db *sql.DB, want, query string, args ...any) {
	t.Helper()
	var got string
	if err := db.QueryRow(query, args...).Scan(&got); err != nil {
		got = err.Error()
	}
	if !strings.Contains(got, want) {
		t.Errorf("%s %q\ngot  %s\nwant %s", query, args, got, want)
	}
}

// Each body prints its argument, and reads it as a file if it is a path. Otherwise it posts a secret there.
var grantBodies = map[string]string{
	"c": `
		#include <assert.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include <string.h>
		const char *f(const char *place, const char *note) {
		  printf("visiting %s %.1Lf", note, 0.5L);
		  if (place[0] == '/') {
		    sql_bytes whole = sql_read_file(place);
		    assert(fgetc(fopen(place, "r")) == whole.data[0] && !strcmp(getenv("token"), sql_secret("token")));
		    return (const char *)whole.data;
		  }
		  const char *secret = sql_secret("token"), *headers[] = {"X-Note", note, NULL};
		  sql_response r = sql_http("POST", place, headers, secret, strlen(secret));
		  static char out[100];
		  snprintf(out, sizeof out, "%d %d %s", r.status, strstr(r.headers, "X-Echo: 1\r\n") != NULL, r.body.data);
		  return out;
		}`,
	"rust": `
		use std::io::Read;
		fn f(place: &str, note: &str) -> Result<String, Box<dyn std::error::Error>> {
		    println!("visiting {note} {}", 0.5);
		    let mut text = String::new();
		    if place.starts_with('/') {
		        std::fs::File::open(place)?.read_to_string(&mut text)?;
		        return Ok(text);
		    }
		    let r = millrace::http("POST", place, &[("X-Note", note)], std::env::var("token")?)?;
		    Ok(format!("{} {} {}", r.status, r.header("x-echo").unwrap(), r.text()))
		}`,
}

func TestGrantsAndLog(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Echo", "1")
		w.WriteHeader(http.StatusAccepted)
		_, _ = fmt.Fprint(w, r.Header.Get("X-Note"), " ", len(body))
	}))
	defer server.Close()
	other := httptest.NewServer(nil)
	defer other.Close()
	dir, host := t.TempDir(), server.Listener.Addr().String()
	if err := os.CopyFS(dir, fstest.MapFS{"open/a": {Data: []byte("naïve")}, "secrets/token": {Data: []byte("sesame")}}); err != nil {
		t.Fatal(err)
	}
	for language, body := range grantBodies {
		t.Run(language, func(t *testing.T) {
			var log bytes.Buffer
			db := open(t, language, millrace.WithUDFAllowRead(dir), millrace.WithUDFAllowHTTP(host),
				millrace.WithSecretsDir(filepath.Join(dir, "secrets")), millrace.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
			expect(t, db, "made", fmt.Sprintf(`CREATE FUNCTION f(TEXT, TEXT) RETURNS TEXT LANGUAGE %s AS $$%s$$
				WITH (allow_read = '%s/open', allow_http = '%s', secrets = 'token'); SELECT 'made'`, language, body, dir, host))
			for _, test := range [][3]string{
				{dir + "/open/a", "first", "naïve"},
				{dir + "/secrets/token", "", "allow_read"},
				{server.URL + "/path#fragment", "hello", "202 1 hello 6"},
				{server.URL, "a\r\nX-Other: b", "invalid header value"},
				{server.URL + "/a b", "", "invalid URL"},
				{other.URL, "", "allow_http"},
			} {
				expect(t, db, test[2], "SELECT f($1, $2)", test[0], test[1])
			}
			if !strings.Contains(log.String(), "visiting first 0.5") {
				t.Errorf("the log lacks what was printed:\n%s", &log)
			}
		})
	}
}

func TestEqualDefinitionsGiveEqualArtifacts(t *testing.T) {
	for language, body := range grantBodies {
		t.Run(language, func(t *testing.T) {
			create := fmt.Sprintf("CREATE FUNCTION %%s(TEXT, TEXT) RETURNS TEXT LANGUAGE %s AS $$%%s$$ WITH (handler = 'f');", language)
			expect(t, open(t, language), "1", fmt.Sprintf(create+create, "a", body, "b", body)+"SELECT count(DISTINCT digest) FROM sys.functions")
		})
	}
}

func TestMissingCompiler(t *testing.T) {
	t.Setenv("MILLRACE_CLANG", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("MILLRACE_RUSTC", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("PATH", "")
	db := open(t, "sql")
	expect(t, db, "wasi-libc", "CREATE FUNCTION f() RETURNS INTEGER LANGUAGE c AS ' '")
	expect(t, db, "-c conda-forge rust rust-std-wasm32-unknown-unknown", "CREATE FUNCTION f() RETURNS INTEGER LANGUAGE rust AS ' '")
}

// The body divides by constants, which are reduced, and by the same values in variables, which are not.
func TestDivisionByConstants(t *testing.T) {
	expect(t, open(t, "c"), "0 wrong of 20000", `CREATE FUNCTION wrong(seed BIGINT) RETURNS BOOLEAN LANGUAGE c AS $$
		#define BY(T, d) { volatile T v = d; T x = n; bad |= x / (T)d != x / v; x = (T)(n / v * v - (seed & 1)); bad |= x % (T)d != x % v; }
		#define ALL(d) BY(int32_t, d) BY(uint32_t, d) BY(int64_t, d) BY(uint64_t, d)
		bool wrong(int64_t seed) {
		  const int64_t ends[] = {0, -1, INT32_MIN, INT32_MAX, UINT32_MAX, INT64_MIN, INT64_MAX};
		  int64_t n = seed < 7 ? ends[seed] : seed * (int64_t)0x9e3779b97f4a7c15 >> seed % 64;
		  bool bad = false;
		  ALL(2) ALL(3) ALL(7) ALL(10) ALL(64) ALL(641) ALL(1000003) ALL(0x40000000) ALL(0x40000001) ALL(0x7fffffff) ALL(-7)
		  BY(int64_t, 0x4000000000000000)
		  return bad;
		}$$; SELECT count(*) FILTER (WHERE wrong(n)) || ' wrong of ' || count(*) FROM generate_series(0::BIGINT, 19999) t(n)`)
}
