package millrace_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace"
)

// defineAttempt creates attempt(code), which gives what some JavaScript comes to.
func defineAttempt(t *testing.T, db *sql.DB, options string) {
	t.Helper()
	mustExec(t, db, `CREATE OR REPLACE FUNCTION attempt(code TEXT) RETURNS TEXT LANGUAGE javascript
		AS $$ return String(await eval(code)) $$ WITH (`+options+`)`)
}

func attempt(ctx context.Context, db *sql.DB, code string) (result string) {
	if err := db.QueryRowContext(ctx, "SELECT attempt($1)", code).Scan(&result); err != nil {
		return err.Error()
	}
	return result
}

func wantAttempts(t *testing.T, db *sql.DB, cases map[string]string) {
	t.Helper()
	for code, want := range cases {
		if got := attempt(t.Context(), db, code); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", code, got, want)
		}
	}
}

func TestFetch(t *testing.T) {
	var meeting sync.WaitGroup
	meeting.Add(3)
	cancelled, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/meet":
			meeting.Done()
			meeting.Wait()
		case "/cancel":
			cancel()
			<-r.Context().Done()
		case "/never":
			<-r.Context().Done()
		case "/moved":
			http.Redirect(w, r, "/echo", http.StatusFound)
		case "/echo":
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("X-Seen", r.Method+" "+r.Header.Get("Content-Type")+" "+r.Header.Get("X-Key")+" "+r.URL.RawQuery)
			_, _ = w.Write(body)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close() // waits until every request has been given up
	host := server.Listener.Addr().String()
	db := openDB(t, "", millrace.WithUDFAllowHTTP("127.0.0.1"))
	at := func(cases map[string]string) map[string]string {
		placed := map[string]string{}
		for code, want := range cases {
			placed[strings.ReplaceAll(code, "'/", "'"+server.URL+"/")] = want
		}
		return placed
	}

	defineAttempt(t, db, "allow_http = ''")
	wantAttempts(t, db, at(map[string]string{"fetch('/echo')": "line 1: TypeError: permission denied for host"}))
	defineAttempt(t, db, "allow_http = '"+host+"'")
	wantAttempts(t, db, at(map[string]string{
		"fetch('/none').then(async r => [r.status, r.ok, r.statusText, await r.text()])":                                       "404,false,Not Found,404 page",
		"fetch('/echo', {method: 'post', body: '[\"é\"]'}).then(r => r.json())":                                                "é",
		"fetch('/echo', {method: 'PUT', body: Uint8Array.of(0, 255)}).then(r => r.arrayBuffer()).then(b => new Uint8Array(b))": "0,255",
		"fetch('/echo?a b#c', {headers: {'X-Key': 'k'}}).then(r => r.headers.get('x-seen') + '.')":                             "GET  k a%20b.",
		"fetch(new Request('/echo', {method: 'POST', body: new URLSearchParams('a=1')})).then(r => [...r.headers])":            "x-www-form-urlencoded",
		"fetch('/none', {method: 'HEAD'}).then(async r => [r.status, (await r.text()).length])":                                "404,0",
		"fetch('/moved').then(r => [r.redirected, r.url])":                                                                     "true," + server.URL + "/echo",
		"fetch('/moved', {redirect: 'manual'}).then(r => r.status)":                                                            "302",
		"fetch('/moved', {redirect: 'error'})":                                                                                 "the response is a redirect",
		"Promise.all([1, 2, 3].map(() => fetch('/meet'))).then(all => all.map(r => r.ok))":                                     "true,true,true",
		"Promise.all(Array.from({length: 30}, () => fetch('/echo'))).then(all => 'all ' + all.length)":                         "all 30",
		"fetch('/never', {signal: AbortSignal.timeout(20)}).catch(e => e.name)":                                                "TimeoutError",
		"Promise.race([fetch('/never'), new Promise(r => setTimeout(r, 20, 'gave up'))])":                                      "gave up",
	}))
	if got := attempt(cancelled, db, "fetch('"+server.URL+"/cancel')"); !strings.Contains(got, "cancel") {
		t.Errorf("a cancelled query gave %s", got)
	}
	defineAttempt(t, db, "timeout = '300ms', allow_http = '"+host+"'")
	wantAttempts(t, db, at(map[string]string{"fetch('/never').catch(() => 'caught')": "time limit of 300ms exceeded"}))
}

func TestGrantsAreCheckedWheneverAFunctionStarts(t *testing.T) {
	data, files := t.TempDir(), t.TempDir()
	noError(t, os.WriteFile(filepath.Join(files, "rate"), []byte("7"), 0o600))
	db := openDB(t, data, millrace.WithUDFAllowRead(files))
	defineAttempt(t, db, "memory = '16MB'")
	mustExec(t, db, fmt.Sprintf(`
		CREATE FUNCTION rate() RETURNS TEXT LANGUAGE javascript AS $$ const r = millrace.readText('%s/rate'); function rate() { return r } $$
		WITH (allow_read = '%[1]s');
		CREATE FUNCTION ungranted() RETURNS TEXT RETURN rate();
		CREATE FUNCTION granted() RETURNS TEXT LANGUAGE sql AS $$ attempt('millrace.readText("%[1]s/rate")') $$ WITH (allow_read = '%[1]s')`, files))
	wantValue(t, db.QueryRow("SELECT ungranted()"), "7")
	_, err := db.Exec("SELECT granted()")
	wantState(t, err, "38000")
	noError(t, db.Close())

	_, err = openDB(t, data).Exec("SELECT rate()")
	if wantState(t, err, "42501"); !strings.Contains(fmt.Sprint(err), "--udf-allow-read '"+files+"'") {
		t.Errorf("the error does not give the flag: %v", err)
	}
}

func TestSecretsAndArgumentsStayOutOfReports(t *testing.T) {
	dir := t.TempDir()
	key := filepath.Join(dir, "KEY")
	noError(t, os.WriteFile(key, []byte("hunter-one\n"), 0o600))
	t.Setenv("MILLRACE_SECRET_OTHER", "other")
	var reports strings.Builder
	db := openDB(t, "", millrace.WithSecretsDir(dir), millrace.WithLogger(slog.New(slog.NewTextHandler(&reports, nil))))
	defineAttempt(t, db, "secrets = 'KEY'")
	wantAttempts(t, db, map[string]string{"millrace.secret('KEY') + '.'": "hunter-one.", "millrace.secret('OTHER')": "secrets option"})
	noError(t, os.WriteFile(key, []byte("hunter-two"), 0o600))
	wantAttempts(t, db, map[string]string{
		"millrace.secret('KEY')": "hunter-two",
		"console.log('using', millrace.secret('KEY')); throw new Error('bad ' + millrace.secret('KEY'))": "Error: bad [secret]",
		"throw new Error('.'.repeat(2034) + millrace.secret('KEY'))":                                     ".[secret]",
	})
	_, err := db.Exec("CREATE FUNCTION early() RETURNS INT LANGUAGE javascript AS $$ throw millrace.secret('KEY'); export default () => 1 $$ WITH (secrets = 'KEY')")
	wantState(t, err, "38000")

	defineAttempt(t, db, "secrets = 'KEY', on_error = 'null'")
	wantValue(t, db.QueryRow("SELECT attempt($1)", "throw 'hunter-two' // an argument"), nil)
	var rejected string
	noError(t, db.QueryRow("SELECT r::TEXT FROM sys.rejected_rows AS r").Scan(&rejected))
	noError(t, os.Remove(key))
	_, missing := db.Exec("SELECT attempt('1')")
	wantState(t, missing, "42704")
	noError(t, db.Close())
	if log := reports.String(); !strings.Contains(log, "using [secret]") || strings.Contains(log, "an argument") {
		t.Errorf("the log is %s", log)
	}
	if all := fmt.Sprint(&reports, err, rejected); strings.Contains(all, "hunter") || !strings.Contains(rejected, "[secret]") {
		t.Errorf("the reports are %s", all)
	}
}
