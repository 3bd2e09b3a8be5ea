package millrace_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
)

// getters has, for each language, statements that return the text at url through its usual client.
var getters = map[string]string{
	"javascript": "return (await fetch(url)).text()",
	"python":     "from urllib.request import urlopen\nreturn urlopen(url).read().decode()",
}

// defineGet creates get(url), which may call loopback servers.
func defineGet(t testing.TB, language, body string, concurrency int) *sql.DB {
	langtest.Require(t, language)
	db := openDB(t, "", millrace.WithUDFAllowHTTP("127.0.0.1", "localhost"))
	mustExec(t, db, fmt.Sprintf(`CREATE FUNCTION get(url TEXT) RETURNS TEXT LANGUAGE %s AS $$%s$$
		WITH (async = true, concurrency = %d, allow_http = '127.0.0.1, localhost')`, language, body, concurrency))
	return db
}

// The server answers only once every call has reached it, which each does after its own way of waiting.
func TestCallsOverlapHoweverTheyWait(t *testing.T) {
	const calls = 8
	for name, c := range map[string]struct{ language, waits string }{
		"time.sleep": {"python", "import time; time.sleep(0.01)\n"},
		"asyncio":    {"python", "import asyncio; await asyncio.sleep(0.01)\n"},
		"setTimeout": {"javascript", "await new Promise(resolve => setTimeout(resolve, 10));"},
	} {
		t.Run(name, func(t *testing.T) {
			db := defineGet(t, c.language, c.waits+getters[c.language], calls)
			var meeting sync.WaitGroup
			meeting.Add(calls)
			server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				meeting.Done()
				meeting.Wait()
			}))
			t.Cleanup(server.CloseClientConnections)
			var answered int
			err := db.QueryRow("SELECT count(get($1)) FROM generate_series(1, $2::INTEGER)", server.URL, calls).Scan(&answered)
			if err != nil || answered != calls {
				t.Fatalf("%d of %d calls were answered: %v", answered, calls, err)
			}
			server.Close()
		})
	}
}

// BenchmarkAsyncHTTP reports what share of the rate that its concurrency allows a function reaches. An
// operation is one query, with the start of its instances. The server runs in this process, on the same cores.
func BenchmarkAsyncHTTP(b *testing.B) {
	const latency, rounds = 20 * time.Millisecond, 100
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(latency)
		_, _ = io.WriteString(w, r.URL.Path)
	}))
	defer server.Close()
	for _, language := range []string{"javascript", "python"} {
		for _, concurrency := range []int{16, 64, 128} {
			b.Run(fmt.Sprintf("%s/%d", language, concurrency), func(b *testing.B) {
				db := defineGet(b, language, getters[language], concurrency)
				for b.Loop() {
					mustExec(b, db, fmt.Sprintf("SELECT count(get('%s/' || n)) FROM generate_series(1, %d) n", server.URL, rounds*concurrency))
				}
				b.ReportMetric(100*float64(b.N)*rounds*latency.Seconds()/b.Elapsed().Seconds(), "%-of-allowed")
			})
		}
	}
}
