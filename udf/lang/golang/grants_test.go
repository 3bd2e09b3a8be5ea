package golang_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
)

const reachBody = `
import ("io"; "net"; "net/http"; "os"; "strings")

func reach(how, what string) (string, error) {
	switch how {
	case "secret":
		return os.Getenv(what), nil
	case "file":
		content, err := os.ReadFile(what)
		return string(content), err
	case "write":
		return "", os.WriteFile(what, nil, 0o600)
	case "dial":
		_, err := net.Dial("tcp", what)
		return "", err
	}
	// The reader hides its length, so the request is chunked.
	response, err := http.Post(what, "text/plain", io.MultiReader(strings.NewReader("ping")))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.Status + " " + string(content), err
}`

func TestGrants(t *testing.T) {
	langtest.Require(t, "go")
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/echo", http.StatusSeeOther)
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s", r.Method, r.URL, body)
	})
	server, other := httptest.NewServer(handler), httptest.NewServer(handler)
	defer server.Close()
	defer other.Close()
	host, granted, outside := server.Listener.Addr().String(), filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	check(t, os.WriteFile(granted, []byte("granted"), 0o600))
	check(t, os.WriteFile(outside, []byte("outside"), 0o600))
	t.Setenv("MILLRACE_SECRET_KEY", "hush")

	db, err := millrace.Open("", millrace.WithUDFAllowHTTP(host), millrace.WithUDFAllowRead(filepath.Dir(granted)))
	check(t, err)
	defer db.Close()
	_, err = db.Exec(fmt.Sprintf("CREATE FUNCTION reach(TEXT, TEXT) RETURNS TEXT LANGUAGE go AS $$%s$$ WITH (allow_http = '%s', allow_read = '%s', secrets = 'KEY')",
		reachBody, host, filepath.Dir(granted)))
	check(t, err)
	for _, c := range [][3]string{
		{"secret", "KEY", "hush"},
		{"file", granted, "granted"},
		{"file", outside, "allow_read"},
		{"write", granted, "can only read"},
		{"dial", host, "allow_http"},
		{"http", server.URL + "/echo?a=1", "200 OK POST /echo?a=1 ping"},
		{"http", server.URL + "/moved", "200 OK GET /echo"},
		{"http", other.URL, "allow_http"},
	} {
		var got string
		if err := db.QueryRow("SELECT reach($1, $2)", c[0], c[1]).Scan(&got); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("%s %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
