package python_test

import (
	"archive/zip"
	"bytes"
	"database/sql"
	"errors"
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

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t testing.TB, dir string, options ...millrace.Option) *sql.DB {
	langtest.Require(t, "python")
	db := must(millrace.Open(dir, options...))
	t.Cleanup(func() { check(db.Close()) })
	return db
}

// result returns what a query gives, or the SQLSTATE and message of its error.
func result(db *sql.DB, query string) (text string) {
	if err := db.QueryRow(query).Scan(&text); err != nil {
		if e, ok := errors.AsType[*millrace.Error](err); ok {
			return e.SQLState() + " " + e.Error()
		}
		return err.Error()
	}
	return text
}

// expect creates a function from body and options, and looks for want in its result.
func expect(t *testing.T, db *sql.DB, body, options, want string) {
	t.Helper()
	got := result(db, fmt.Sprintf("CREATE OR REPLACE FUNCTION f() RETURNS TEXT LANGUAGE python AS $$%s$$ WITH (%s); SELECT f()", body, options))
	if !strings.Contains(got, want) {
		t.Errorf("%s\nWITH (%s)\ngot  %s\nwant %s", body, options, got, want)
	}
}

func tree(files ...string) fstest.MapFS {
	all := fstest.MapFS{}
	for _, file := range files {
		name, content, _ := strings.Cut(file, ": ")
		all[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return all
}

func writeWheel(name string, files fstest.MapFS) {
	var out bytes.Buffer
	wheel := zip.NewWriter(&out)
	check(errors.Join(wheel.AddFS(files), wheel.Close()))
	check(os.WriteFile(name, out.Bytes(), 0o600))
}

func TestModules(t *testing.T) {
	db := open(t, "")
	t.Chdir(t.TempDir())
	check(os.CopyFS(".", tree(
		"lib/one.py: N = 1", "lib/.venv/skipped.so: ", "clash/one.py: N = 2", "three.py: N = 3", "empty/README: ", "linked/a.py: ",
		"pkg/__init__.py: from .inner import N", "pkg/inner.py: N = 2", "pkg/data.txt: some data", "bad.py: \n\nN = 1 // 0",
	)))
	check(os.Symlink("../three.py", "linked/out.py"))
	writeWheel("pure.whl", tree("four/__init__.py: N = 4", "four-1.data/purelib/five.py: N = 5", "four-1.dist-info/METADATA: Name: four\nVersion: 1.2"))
	writeWheel("native.whl", tree("fast/__init__.py: ", "fast/core.cpython-311-x86_64-linux-gnu.so: "))
	for _, c := range []struct{ body, modules, want string }{
		{"import one, pkg, three, four, five; return f'{one.N}{pkg.N}{three.N}{four.N}{five.N}'", "lib, pkg/, three.py, pure.whl", "12345"},
		{"from importlib import resources; return (resources.files('pkg') / 'data.txt').read_text()", "pkg", "some data"},
		{"from importlib import metadata; return metadata.version('four')", "pure.whl", "1.2"},
		{"import bad; return 1", "bad.py", "line 1: ZeroDivisionError: integer division or modulo by zero (bad.py, line 3)"},
		{"import one; return 1", "pkg", "No module named 'one'"},
		{"return 1", "native.whl", "fast/core.cpython-311-x86_64-linux-gnu.so is native code"},
		{"return 1", "lib, clash", "one.py is given twice"},
		{"return 1", "empty", "holds no .py file"},
		{"return 1", "linked", "path escapes"},
		{"return 1", "missing", "no such file"},
		{"return 1", "empty/README", "is not a directory, a wheel"},
	} {
		expect(t, db, c.body, "modules = '"+c.modules+"'", c.want)
	}
}

func TestModulesAreStored(t *testing.T) {
	data, lib := t.TempDir(), t.TempDir()
	db := open(t, data)
	for _, n := range []string{"1", "2", "2"} {
		check(os.WriteFile(filepath.Join(lib, "own.py"), []byte("N = "+n), 0o600))
		expect(t, db, "import own; return f'N is {own.N}'", "modules = '"+lib+"'", "N is "+n)
	}
	check(errors.Join(db.Close(), os.RemoveAll(lib)))
	if got := result(open(t, data), "SELECT f() || ' in revision ' || revision FROM sys.functions"); got != "N is 2 in revision 2" {
		t.Error(got)
	}
}

func TestHTTP(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/here", http.StatusFound)
		case "/never":
			<-r.Context().Done()
		case "/absent":
			http.NotFound(w, r)
		default:
			fmt.Fprintf(w, "%s %s key=%s body=%s.", r.Method, r.URL, r.Header.Get("Key"), must(io.ReadAll(r.Body)))
		}
	}))
	defer server.Close()
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	secure.StartTLS()
	defer secure.Close()
	host, secureHost := server.Listener.Addr().String(), secure.Listener.Addr().String()
	db := open(t, "", millrace.WithUDFAllowHTTP(host, secureHost))
	prelude := fmt.Sprintf("\nfrom urllib.request import *\nimport http.client\nhost, url = %q, %q\n", host, server.URL)
	for body, want := range map[string]string{
		"return urlopen(url + '/a?b=c', timeout=5).read().decode()":                             "GET /a?b=c key= body=.",
		"return urlopen(url + '?b').read().decode()":                                            "GET /?b key=",
		"return urlopen(Request(url, b'x' * 3, {'Key': 'k'})).read().decode()":                  "POST / key=k body=xxx.",
		"return urlopen(Request(url, iter([b'a', b'b']), method='PUT')).read().decode()":        "PUT / key= body=ab.",
		"return urlopen(url + '/moved').url":                                                    server.URL + "/here",
		"return urlopen(url + '/never', timeout=0.01)":                                          "TimeoutError: timed out",
		"import socket; socket.setdefaulttimeout(0.01); urlopen(url + '/never')":                "TimeoutError: timed out",
		"h = urlopen(url).headers; return f'{h.get_content_charset()} {h[\"content-length\"]}'": "utf-8 17",
		`urlopen(Request(url + '/', headers={'Key': 'a\r\nOther: b'}))`:                         "Invalid header value",
		"urlopen(url + '/a b')": "InvalidURL",
		"return urlopen(Request(url + '/', headers={'Key': b'raw'})).read().decode()": "key=raw ",
		"return urlopen(Request(url + '/p', b'xy', {'Key': 'k'})).read().decode()":    "POST /p key=k body=xy.",
		"return str(urlopen(Request(url + '/', method='HEAD')).read())":               "b''",
		"return urlopen(url + '/absent')":                                             "HTTPError: HTTP Error 404",
		"return urlopen('" + secure.URL + "')":                                        "certificate",
		`c = http.client.HTTPConnection(host)
c.request('HEAD', '/1'); c.getresponse().read(); c.request('GET', '/2')
return c.getresponse().read().decode()`: "GET /2",
	} {
		expect(t, db, prelude+body, fmt.Sprintf("allow_http = '%s, %s'", host, secureHost), want)
	}
	denied := "import urllib.error\ntry: urlopen(url + '/')\nexcept urllib.error.URLError as error: return f'caught {error}'"
	expect(t, db, prelude+denied, "timeout = '1m'", "caught <urlopen error")
	expect(t, db, prelude+"urlopen(url)", "timeout = '1m'", "allow_http")
}

func TestFilesAndSecrets(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	check(os.CopyFS(dir, tree("granted/a.txt: naïve", "other/b.txt: b", "secrets/token: a=b")))
	db := open(t, "", millrace.WithUDFAllowRead(dir), millrace.WithSecretsDir(filepath.Join(dir, "secrets")))
	for body, want := range map[string]string{
		"return open(dir + '/granted/a.txt').read()":                "naïve",
		"return str(os.listdir(dir + '/granted'))":                  "['a.txt']",
		"return open(dir + '/other/b.txt').read()":                  "allow_read",
		"return open(dir + '/granted/../other/b.txt').read()":       "allow_read",
		"return open(dir + '/granted/absent')":                      "FileNotFoundError",
		"return open(dir + '/granted/new', 'w')":                    "Read-only",
		"return f'{list(os.environ)} {os.getenv(\"token\")[::-1]}'": "['token'] b=a",
	} {
		expect(t, db, fmt.Sprintf("import os; dir = %q; %s", dir, body), fmt.Sprintf("allow_read = '%s/granted', secrets = 'token'", dir), want)
	}
}

func TestLog(t *testing.T) {
	var log bytes.Buffer
	db := open(t, "", millrace.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	expect(t, db, "import logging; print('é', 1); logging.warning('careful'); plpy.notice('noted'); print('unfinished', end=''); return 'done'", "timeout = '1m'", "done")
	for _, want := range []string{"é 1", "WARNING:root:careful", "NOTICE: noted", "unfinished"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("%q is not in the log:\n%s", want, &log)
		}
	}
}

func TestSQLStates(t *testing.T) {
	db := open(t, "")
	for body, want := range map[string]string{
		"return f()":                                  "54001",
		"return 'x' * (2**31 - 64)":                   "53200",
		"raise KeyboardInterrupt":                     "38000",
		"import os; os._exit(0)":                      "38000",
		"plpy.error('own', sqlstate='22012')":         "22012",
		"plpy.execute('SELECT 1')":                    "0A000",
		"return []":                                   "42804",
		"return (":                                    "42601",
		"return " + strings.Repeat("-", 50_000) + "1": "54001",
	} {
		expect(t, db, body, "timeout = '1m'", want+" ")
	}
}

func BenchmarkCall(b *testing.B) {
	for name, function := range map[string]string{
		"integer": "(x BIGINT) RETURNS BIGINT AS $$ return x + 1 $$",
		"text":    "(x BIGINT) RETURNS TEXT AS $$ import re; return re.sub('1', '2', str(x)) $$",
		"loop":    "(a BIGINT) RETURNS BIGINT AS $$\nb = 1000003\nwhile b:\n  a, b = b, a % b\nreturn a $$",
	} {
		b.Run(name, func(b *testing.B) {
			db := open(b, "", millrace.WithWorkers(1))
			must(db.Exec("CREATE FUNCTION f" + function + " LANGUAGE python"))
			b.ResetTimer()
			must(db.Exec("SELECT max(f(n)) FROM generate_series(1, $1::BIGINT) s(n)", b.N))
		})
	}
}
