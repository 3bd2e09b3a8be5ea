package grant

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/secret"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, policy *Policy, asked catalog.Grants) *Access {
	grants := policy.Grants(asked)
	access := must(grants.Open())
	t.Cleanup(func() {
		grants.Close()
		if err := access.Close(); err != nil {
			t.Error(err)
		}
	})
	return access
}

// loopbackPolicy allows more than the tests ask for, and resolves every name to 127.0.0.1.
func loopbackPolicy() *Policy {
	policy := must(NewPolicy(nil, []string{"*.test", "localhost", "127.0.0.0/8"}, secret.Store{}))
	policy.lookup = func(context.Context, string, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("::ffff:127.0.0.1")}, nil
	}
	return policy
}

// serve starts a server that redirects to the URL in its query, and otherwise echoes. It returns its port, with the colon.
func serve(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.RawQuery != "":
			http.Redirect(w, r, r.URL.RawQuery, http.StatusTemporaryRedirect)
		case r.URL.Path == "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case r.URL.Path == "/large":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			fmt.Fprintf(zipped, "%2000s", "")
			zipped.Close()
		default:
			body := must(io.ReadAll(r.Body))
			w.(http.Flusher).Flush()
			fmt.Fprintf(w, "[%s|%s%s%s%s|%s]", r.Host, r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.Header.Get("Cookie"), r.Referer(), body)
		}
	}))
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://127.0.0.1")
}

func post(t *testing.T, access *Access, url string, follow bool) string {
	response, err := access.HTTP(t.Context(), []byte("POST "+url+" HTTP/1.1\r\nHost: forged.test\r\nAuthorization: a\r\nX-Key: b\r\nCookie: c\r\n"+
		"Transfer-Encoding: chunked\r\n\r\n4\r\nbody\r\n0\r\n\r\n"), follow, 1000)
	return fmt.Sprint(string(response), err)
}

func TestRequests(t *testing.T) {
	one, two := serve(t), serve(t)
	ports := strings.NewReplacer(":ONE", one, ":TWO", two)
	for _, c := range []struct{ hosts, url, want string }{
		{"127.0.0.1:ONE", "http://127.0.0.1:ONE/", "[127.0.0.1:ONE|abc|body]"},
		{"127.0.0.1:ONE", "http://127.0.0.1:ONE/", "Content-Length: 26\r\n"},
		{"127.0.0.1:ONE", "http://127.0.0.1:TWO/", `denied for host "127.0.0.1:TWO"`},
		{"127.0.0.1", "http://localhost:ONE/", "denied for host"},
		{"a.test", "http://a.test@127.0.0.1:ONE/", "denied for host"},
		{"", "http://127.0.0.1:ONE/", "allow_http option"},
		{"127.0.0.1", "ftp://127.0.0.1:ONE/", "must start with http"},
		{"127.0.0.1", "/", "must start with http"},
		{"127.0.0.1", "http://127.0.0.1:ONE/large", "larger than the limit"},

		// A name leads to an internal address only if the function is granted that too.
		{"a.test", "http://a.test:ONE/", `denied for internal address "127.0.0.1"`},
		{"*.test localhost", "http://a.test:ONE/", "denied for internal address"},
		{"a.test 127.0.0.1:TWO", "http://a.test:ONE/", "denied for internal address"},
		{"a.test 127.0.0.0/24", "http://A.test:ONE/", "[A.test:ONE|abc|body]"},
		{"localhost", "http://localhost:ONE/", "[localhost:ONE|abc|body]"},

		{"127.0.0.1", "http://127.0.0.1:ONE/?/here", "[127.0.0.1:ONE|abchttp://127.0.0.1:ONE/?/here|body]"},
		{"127.0.0.1", "http://127.0.0.1:ONE/?http://127.0.0.1:TWO/", "[127.0.0.1:TWO||body]"},
		{"127.0.0.1", "http://127.0.0.1:ONE/?http://127.0.0.1:TWO/", RedirectedHeader + ": http://127.0.0.1:TWO/\r\n"},
		{"127.0.0.1", "http://127.0.0.1:ONE/?http://127.0.0.1:TWO/?http://127.0.0.1:ONE/", "[127.0.0.1:ONE||body]"},
		{"127.0.0.1 *.test", "http://a.test:ONE/?http://b.a.test:ONE/", "[b.a.test:ONE||body]"},
		{"127.0.0.1:ONE", "http://127.0.0.1:ONE/?http://127.0.0.1:TWO/", "redirected: permission denied for host"},
		{"127.0.0.1:ONE a.test", "http://127.0.0.1:ONE/?http://a.test:TWO/", "denied for internal address"},
		{"127.0.0.1", "http://127.0.0.1:ONE/loop", "more than 10 redirects"},
	} {
		access := open(t, loopbackPolicy(), catalog.Grants{HTTP: strings.Fields(ports.Replace(c.hosts))})
		if got := post(t, access, ports.Replace(c.url), true); !strings.Contains(got, ports.Replace(c.want)) {
			t.Errorf("%s with %q: got %s, want %s", c.url, c.hosts, got, c.want)
		}
	}
	access := open(t, loopbackPolicy(), catalog.Grants{HTTP: []string{"127.0.0.1"}})
	if got := post(t, access, "http://127.0.0.1"+one+"/?/there", false); !strings.HasPrefix(got, "HTTP/1.1 307 Temporary Redirect\r\n") {
		t.Errorf("without following: %s", got)
	}
}

func TestAConnectionServesOnlyTheFunctionThatOpenedIt(t *testing.T) {
	policy, url := loopbackPolicy(), "http://a.test"+serve(t)
	if got := post(t, open(t, policy, catalog.Grants{HTTP: []string{"a.test", "127.0.0.1"}}), url, true); !strings.Contains(got, "200 OK") {
		t.Fatal(got)
	}
	if got := post(t, open(t, policy, catalog.Grants{HTTP: []string{"a.test"}}), url, true); !strings.Contains(got, "denied") {
		t.Error(got)
	}
}

func TestConnectionsAreKeptForManyCallsAtOnce(t *testing.T) {
	const calls = 200
	var arrived sync.WaitGroup
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Done(); arrived.Wait() }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	access := open(t, loopbackPolicy(), catalog.Grants{HTTP: []string{server.Listener.Addr().String()}})
	for range 3 {
		var round sync.WaitGroup
		arrived.Add(calls)
		for range calls {
			round.Go(func() { must(access.HTTP(t.Context(), []byte("GET "+server.URL+" HTTP/1.1\r\n\r\n"), true, 1)) })
		}
		round.Wait()
	}
	if n := connections.Load(); n >= 2*calls {
		t.Errorf("three rounds of %d calls made %d connections", calls, n)
	}
}
