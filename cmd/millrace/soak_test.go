//go:build unix

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

var soakTime = flag.Duration("soak", 3*time.Second, "how long TestManyClients runs")

const (
	soakClients = 200
	// deadlocked is longer than any step takes, even on a busy machine.
	deadlocked = 2 * time.Minute
	// soakSamples is how often the server's memory is read.
	soakSamples = 30
)

// soakClient takes random steps on a connection of its own.
type soakClient struct {
	id     int
	url    string
	conn   *pgx.Conn
	random *rand.Rand
	// versions numbers the bodies of the function "stamp", which returns its number.
	versions *atomic.Int64
}

func (c *soakClient) step(ctx context.Context) (err error) {
	if c.conn == nil {
		if c.conn, err = pgx.Connect(ctx, c.url); err != nil {
			return err
		}
	}
	run := func(sql string, args ...any) error {
		_, err := c.conn.Exec(ctx, fmt.Sprintf(sql, args...))
		return err
	}
	passing := c.random.IntN(3)
	switch c.random.IntN(12) {
	case 0:
		return run("CREATE OR REPLACE FUNCTION stamp(n BIGINT) RETURNS BIGINT LANGUAGE plpgsql AS 'BEGIN RETURN %d; END'", c.versions.Add(1))
	case 1:
		return run("CREATE OR REPLACE FUNCTION passing%d(n BIGINT) RETURNS BIGINT RETURN n + %d", passing, c.id)
	case 2:
		return tolerate(run("DROP FUNCTION IF EXISTS passing%d", passing), "2BP01")
	case 3:
		return tolerate(run("SELECT sum(passing%d(n)) FROM generate_series(1, 100) n", passing), "42883")
	case 4, 5, 6:
		return run("DELETE FROM t WHERE id = %[1]d; INSERT INTO t VALUES (%[1]d, stamp(1))", c.id)
	case 7:
		return c.vanish(ctx)
	}
	var revisions int
	err = c.conn.QueryRow(ctx, "SELECT count(DISTINCT stamp(n)) FROM generate_series(1, $1::BIGINT) n", 10000).Scan(&revisions)
	if err == nil && revisions != 1 {
		return fmt.Errorf("one query saw %d revisions", revisions)
	}
	return err
}

// vanish drops the connection in the middle of a live query.
func (c *soakClient) vanish(ctx context.Context) error {
	conn := c.conn.PgConn()
	c.conn = nil
	if results := conn.Exec(ctx, "SELECT stamp(id) FROM t EMIT CHANGES"); !results.NextResult() {
		return results.Close()
	}
	return conn.Conn().Close()
}

func tolerate(err error, code string) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == code {
		return nil
	}
	return err
}

func (s *server) metric(name string) float64 {
	_, rest, _ := strings.Cut(s.get(http.DefaultClient, "http://"+s.http+"/metrics"), "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	s.must(err)
	return value
}

// TestManyClients is brief unless it is given a time, as in -soak=10m -timeout=15m.
func TestManyClients(t *testing.T) {
	s := startServer(t, "serve", "--data", t.TempDir())
	defer s.stop()
	query := func(sql string) string {
		printed, status := runShell(sql, "-qtA", "--connect", s.postgres)
		if status != 0 {
			t.Fatal(printed)
		}
		return strings.TrimSpace(printed)
	}
	query(`CREATE FUNCTION stamp(n BIGINT) RETURNS BIGINT RETURN 0; CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT);
		INSERT INTO t VALUES (-1, 0); CREATE MATERIALIZED VIEW total AS SELECT sum(v) FROM t`)
	goroutines := s.metric("go_goroutines")

	var versions, steps atomic.Int64
	clients, failed := errgroup.WithContext(t.Context())
	end := time.Now().Add(*soakTime)
	for id := range soakClients {
		c := &soakClient{id: id, url: "postgres://admin:admin-token@" + s.postgres, random: rand.New(rand.NewPCG(1, uint64(id))), versions: &versions}
		clients.Go(func() (err error) {
			for taken := 0; err == nil && (taken < 3 || time.Now().Before(end)); taken++ {
				ctx, cancel := context.WithTimeout(failed, deadlocked)
				err = c.step(ctx)
				cancel()
				steps.Add(1)
			}
			if c.conn != nil {
				err = errors.Join(err, c.conn.Close(failed))
			}
			return err
		})
	}
	var heap []float64
	for len(heap) < soakSamples && failed.Err() == nil {
		time.Sleep(time.Until(end) / time.Duration(soakSamples-len(heap)))
		heap = append(heap, s.metric("go_memstats_heap_alloc_bytes")/(1<<20))
	}
	if err := clients.Wait(); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d steps, %d revisions; heap in MB: %.0f", steps.Load(), versions.Load(), heap)
	// The first third warms up. The slack is for where in the collector's cycle each sample falls.
	if middle, last := slices.Max(heap[soakSamples/3:2*soakSamples/3]), slices.Min(heap[2*soakSamples/3:]); last > 1.2*middle+128 {
		t.Errorf("the heap has grown from at most %.0f MB to at least %.0f", middle, last)
	}
	const left = "SELECT (SELECT count(*) FROM sys.function_pins) + (SELECT count(*) FROM sys.queries WHERE name <> 'total')"
	for limit := time.Now().Add(deadlocked); query(left) != "0" || s.metric("go_goroutines") > goroutines+soakClients/4; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("%v goroutines are left, and these queries: %s", s.metric("go_goroutines"), query("SHOW QUERIES"))
		}
	}
	if query("SELECT (SELECT * FROM total) = sum(v) FROM t") != "t" {
		t.Error("the view differs from its table")
	}
}
