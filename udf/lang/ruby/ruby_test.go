package ruby_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
	"github.com/millrace-sql/millrace/udf/lang/ruby"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// evaluate runs each piece of code in a function with the given options, and looks for its value in the result or the error.
func evaluate(t *testing.T, cases map[string]string, with string, options ...millrace.Option) {
	langtest.Require(t, "ruby")
	db, err := millrace.Open("", options...)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec("CREATE FUNCTION f(code TEXT) RETURNS TEXT LANGUAGE ruby AS 'eval(code).to_s' WITH (" + with + ")"); err != nil {
		t.Fatal(err)
	}
	for code, want := range cases {
		var got string
		if err := db.QueryRow("SELECT f($1)", code).Scan(&got); err != nil {
			got, _, _ = strings.Cut(err.Error(), "\n")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", code, got, want)
		}
	}
}

func TestHTTP(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/here", http.StatusFound)
		case "/absent":
			http.NotFound(w, r)
		case "/large":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			fmt.Fprint(zipped, strings.Repeat("x", 300_000))
			_ = zipped.Close()
		default:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, r.Method, " ", r.URL, " ", r.Header.Get("X-Key"), string(body))
		}
	})
	server, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer server.Close()
	defer secure.Close()
	hosts := []string{server.Listener.Addr().String(), secure.Listener.Addr().String()}
	at := func(code string) string { return fmt.Sprintf("base = URI(%q); %s", server.URL, code) }
	evaluate(t, map[string]string{
		at(`Net::HTTP.get(base + "/a?b=c", "X-Key" => "k")`):                                         "GET /a?b=c k",
		at(`Net::HTTP.post(base + "/p", "é").body.force_encoding("UTF-8")`):                          "POST /p é",
		at(`Net::HTTP.get_response(base + "/moved").code`):                                           "302",
		at(`Net::HTTP.get(base + "/large").size`):                                                    "300000",
		at(`Net::HTTP.start(base.host, base.port) { [_1.head("/1").code, _1.put("/2", "x").body] }`): `["200", "PUT /2 x"]`,
		at(`URI.open("#{base}/moved").read`):                                                         "GET /here",
		at(`URI.open("#{base}/large").read.size`):                                                    "300000",
		at(`URI.open("#{base}/absent")`):                                                             "OpenURI::HTTPError: 404",
		// The engine does not trust the test server's certificate, which shows that it spoke TLS.
		fmt.Sprintf("Net::HTTP.get(URI(%q))", secure.URL): "certificate",
		fmt.Sprintf("URI.open(%q)", secure.URL):           "certificate",
	}, fmt.Sprintf("allow_http = '%s'", strings.Join(hosts, ",")), millrace.WithUDFAllowHTTP(hosts...))
	evaluate(t, map[string]string{at(`Net::HTTP.get(base)`): "allow_http"}, "author = 'nobody'", millrace.WithUDFAllowHTTP(hosts...))
}

func TestFilesAndSecrets(t *testing.T) {
	dir := t.TempDir()
	files := fstest.MapFS{"granted/a.txt": {Data: []byte("naïve")}, "granted/lib.rb": {Data: []byte("LOADED = 7")}, "secrets/token": {Data: []byte("a=é")}}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	in := func(code string) string { return fmt.Sprintf("dir = %q; %s", dir, code) }
	evaluate(t, map[string]string{
		in(`File.read("#{dir}/granted/a.txt").upcase`):            "NAÏVE",
		in(`Dir.children("#{dir}/granted").sort`):                 `["a.txt", "lib.rb"]`,
		in(`Dir.glob("#{dir}/granted/*.txt").size`):               "1",
		in(`eval File.read("#{dir}/granted/lib.rb"); LOADED * 6`): "42",
		in(`File.read("#{dir}/secrets/token")`):                   "allow_read",
		in(`File.write("#{dir}/granted/a.txt", "new")`):           "can only read",
		`[ENV.keys, ENV["token"].size]`:                           `[["token"], 3]`,
	}, fmt.Sprintf("allow_read = '%s/granted', secrets = 'token'", dir),
		millrace.WithUDFAllowRead(dir), millrace.WithSecretsDir(filepath.Join(dir, "secrets")))
}

func TestOnlyThePinnedPackageIsBuiltFrom(t *testing.T) {
	_, err := ruby.New(sandbox.NewRuntime("")).BuildPack(t.Context(), t.TempDir(), "ruby_test.go", io.Discard)
	if err == nil || !strings.Contains(err.Error(), "its checksum is") {
		t.Errorf("got %v", err)
	}
}
