package exec

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// service is a server that gives back the number in a request's path, when the test lets it.
type service struct {
	*httptest.Server
	arrived chan request

	mu             sync.Mutex
	inFlight, most int
}

type request struct {
	n      int
	answer func()
	// ended is closed when the caller has had its answer, or has given up.
	ended <-chan struct{}
}

// openWithService returns a session in which echo(n) asks the service.
func openWithService(t *testing.T, config Config, options string) (*Session, *service) {
	v := &service{arrived: make(chan request, 4096)}
	v.Server = httptest.NewServer(v)
	t.Cleanup(v.Close)
	host := v.Listener.Addr().String()
	config.AllowHTTP = []string{host}
	s := openSession(t, config)
	run(t, s, fmt.Sprintf(`CREATE FUNCTION echo(n INTEGER) RETURNS INTEGER LANGUAGE javascript AS $$
		async function echo(n) { return (await fetch("%s/" + n)).json() }
	$$ WITH (async = true, timeout = '10 minutes', allow_http = '%s', %s)`, v.URL, host, options))
	return s, v
}

func (v *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, _ := strconv.Atoi(r.URL.Path[1:])
	answered := make(chan struct{})
	v.count(1)
	v.arrived <- request{n: n, answer: func() { close(answered) }, ended: r.Context().Done()}
	select {
	case <-answered:
	case <-r.Context().Done():
	}
	v.count(-1)
	fmt.Fprint(w, n)
}

func (v *service) count(change int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.inFlight += change
	v.most = max(v.most, v.inFlight)
}

// hold waits until n more requests are in flight, and returns them in the order of their numbers.
func (v *service) hold(n int) (held []request) {
	for range n {
		held = append(held, <-v.arrived)
	}
	slices.SortFunc(held, func(a, b request) int { return a.n - b.n })
	return held
}

// serve answers total requests, each only once as many as width are in flight or no more are to come.
func (v *service) serve(total, width int) {
	held := v.hold(width - 1)
	for range total - len(held) {
		held = append(held, <-v.arrived)
		held[0].answer()
		held = held[1:]
	}
	for _, r := range held {
		r.answer()
	}
}

func (v *service) expectMost(t *testing.T, want int) {
	t.Helper()
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.most != want {
		t.Errorf("%d requests were in flight at once, want %d", v.most, want)
	}
}

func TestAsyncCallsFillTheirBoundAndKeepToIt(t *testing.T) {
	const rows, concurrency = 30, 5
	queries := map[string]int{
		"SELECT echo(n) FROM generate_series(1, 30) n":                                rows,
		"SELECT echo(n) FROM t LIMIT 30 EMIT CHANGES":                                 rows,
		"SELECT n FROM file WHERE echo(n) > 0 EMIT CHANGES":                           rows,
		"SELECT echo(n) % 2, sum(echo(-n)) FROM t GROUP BY 1":                         2 * rows,
		"SELECT echo(n) FROM t UNION ALL SELECT wrapped(n) FROM file":                 2 * rows,
		"SELECT CASE WHEN n % 20 = 0 THEN echo(n) END FROM generate_series(1, 600) n": rows,
		"SELECT 1 FROM t a JOIN t b ON a.n = b.n AND echo(a.n + b.n) > 0":             rows,
		"SELECT r FROM t, pair(n) r":                                                  rows,
		"UPDATE t SET n = echo(n)":                                                    rows,
	}
	for _, shape := range shapes {
		for query, calls := range queries {
			s, v := openWithService(t, shape, fmt.Sprint("concurrency = ", concurrency))
			dir := t.TempDir()
			appendFile(t, dir, "n.json", strings.Repeat(`{"n": 1}`+"\n", rows))
			run(t, s, "CREATE SOURCE file (n INTEGER) WITH (connector = 'file', path = '"+dir+"/n.json')")
			run(t, s, fmt.Sprint("CREATE TABLE t AS SELECT n FROM generate_series(1, ", rows, ") n"))
			run(t, s, "CREATE FUNCTION wrapped(n INTEGER) RETURNS INTEGER RETURN echo(n) + 1")
			run(t, s, fmt.Sprintf(`CREATE FUNCTION pair(n INTEGER) RETURNS SETOF INTEGER LANGUAGE javascript AS $$
				async function* pair(n) { yield n; yield await (await fetch("%s/" + n)).json() }
			$$ WITH (async = true, concurrency = %d, allow_http = '%s')`, v.URL, concurrency, v.Listener.Addr()))
			go v.serve(calls, concurrency)
			run(t, s, query)
			v.expectMost(t, concurrency)
		}
	}
}

func TestAsyncCallsOverlapWithinABatchWhereThereIsNoOperator(t *testing.T) {
	s, v := openWithService(t, Config{Workers: 1}, "concurrency = 4")
	run(t, s, "CREATE TABLE t AS SELECT n FROM generate_series(1, 12) n")
	var serving sync.WaitGroup
	serving.Go(func() {
		for answered := 0; answered < 12; {
			for _, r := range v.hold(4) {
				r.answer()
				answered++
			}
		}
	})
	equalRows(t, run(t, s, "SELECT count(b.n) FROM (SELECT n FROM t ORDER BY n LIMIT 20) a LEFT JOIN (SELECT n FROM t ORDER BY n LIMIT 20) b ON a.n = b.n AND echo(a.n + b.n) > 4"), "10")
	serving.Wait()
	v.expectMost(t, 4)
}

// Each write is an epoch of its own, so barriers lie between all the calls.
func TestAsyncCallsOverlapAcrossBarriersAndKeepTheirPlaces(t *testing.T) {
	for _, ordered := range []bool{true, false} {
		s, v := openWithService(t, Config{Workers: 3}, fmt.Sprint("ordered = ", ordered))
		run(t, s, "CREATE TABLE t (n INTEGER) APPEND ONLY")
		live := mustStart(t, s, "SELECT echo(n) FROM t EMIT CHANGES")
		run(t, s, "INSERT INTO t VALUES (1)")
		v.hold(1)[0].answer()
		expectRows(t, live, "+|1")
		equalRows(t, run(t, s, "SELECT instances FROM sys.function_stats"), "1")

		for n := 2; n <= 4; n++ {
			run(t, s, fmt.Sprintf("INSERT INTO t VALUES (%d)", n))
		}
		for _, r := range slices.Backward(v.hold(3)) {
			r.answer()
			<-r.ended
		}
		expectRows(t, live, "+|2", "+|3", "+|4")
		live.Close()
	}
}

func TestUnorderedResultsLeaveAsTheyFinish(t *testing.T) {
	s, v := openWithService(t, Config{}, "ordered = false")
	result := mustStart(t, s, "SELECT echo(n) FROM generate_series(1, 4) n")
	defer result.Close()
	for _, r := range slices.Backward(v.hold(4)) {
		r.answer()
		expectRows(t, result, strconv.Itoa(r.n))
	}
}

func TestAsyncCallsEndWithTheirQuery(t *testing.T) {
	const endless = "FROM generate_series(1, 1000000000) n"
	s, v := openWithService(t, Config{}, "concurrency = 3")
	expectEnded := func(held []request) {
		for _, r := range held {
			<-r.ended
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	result, err := start(ctx, s, "SELECT echo(n) "+endless)
	if err != nil {
		t.Fatal(err)
	}
	held := v.hold(3)
	cancel()
	_, err = result.Next()
	expectError(t, err, sqlerr.QueryCanceled)
	expectEnded(held)
	result.Close()

	result = mustStart(t, s, "SELECT n "+endless+" WHERE echo(n) > 0 LIMIT 1")
	held = v.hold(3)
	held[0].answer()
	expectRows(t, result, "1")
	expectEnded(held)
	result.Close()
	equalRows(t, run(t, s, "SELECT instances FROM sys.function_stats"), "0")
}

func TestAsyncFailureComesAfterTheRowsBeforeIt(t *testing.T) {
	s := openSession(t, Config{})
	run(t, s, "CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN 12 / (4 - n) WITH (async = true, retries = 1, retry_delay = '1ms')")
	rows, err := try(t.Context(), s, "SELECT f(n) FROM generate_series(1, 100) n")
	expectError(t, err, sqlerr.DivisionByZero)
	equalRows(t, rows, "4", "6", "12")
	equalRows(t, []string{sqlerr.From(err).Detail}, "Arguments of f: n = 4\nThe call failed 2 times.")
}

func TestAsyncCallsChangeNoWindow(t *testing.T) {
	const query = "SELECT window_end, key, sum(%s) FROM HOP(events, ts, INTERVAL '5 s', INTERVAL '10 s') WHERE %[1]s > -50 GROUP BY 1, 2 EMIT ON WINDOW CLOSE"
	forEachSeed(t, 6, func(t *testing.T, seed int, random *rand.Rand) {
		s, dir := openSession(t, shapes[seed%len(shapes)]), t.TempDir()
		writeEvents(t, random, dir, 2, 150)
		run(t, s, eventSource(dir, 3, ""))
		run(t, s, fmt.Sprintf(`CREATE FUNCTION same(n INTEGER) RETURNS INTEGER LANGUAGE plpgsql AS $$
			BEGIN FOR i IN 1..floor(random() * 50000)::INTEGER LOOP END LOOP; RETURN n; END $$ WITH (async = true, ordered = %t)`, seed%2 == 0))
		sameRows(t, query, run(t, s, fmt.Sprintf(query, "same(value)")), run(t, s, fmt.Sprintf(query, "value")))
	})
}
