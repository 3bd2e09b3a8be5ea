//go:build services

package pgserver

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
)

// These run real clients, from Debian's postgresql-client, python3-psycopg and libpostgresql-jdbc-java.

func (s *testServer) url(user string) string {
	return "postgresql://" + s.address + "/any?sslmode=disable&user=" + user + "&password=" + user + "-token"
}

func client(t testing.TB, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return exec.CommandContext(ctx, name, args...)
}

func (s *testServer) psql(user string, args ...string) *exec.Cmd {
	return client(s.t, "psql", append([]string{"-X", "-q", "-v", "ON_ERROR_STOP=1", "-d", s.url(user)}, args...)...)
}

func printed(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command.Path, err, out)
	}
	return string(out)
}

// TestPostgresClients compares what each client prints with testdata/clients, which -rewrite updates.
func TestPostgresClients(t *testing.T) {
	datadriven.RunTest(t, "testdata/clients", func(_ *testing.T, d *datadriven.TestData) string {
		s := serve(t, Config{})
		return printed(t, map[string]*exec.Cmd{
			"psql":    s.psql("admin", "-A", "-t", "-f", "testdata/describe.psql"),
			"psycopg": client(t, "/usr/bin/python3", "testdata/psycopg_client.py", s.url("admin")),
			"jdbc": client(t, "java", "-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/postgresql.jar",
				"testdata/JdbcClient.java", "jdbc:"+s.url("admin")),
		}[d.Cmd])
	})
}

// The headings of these differ between versions of psql.
func TestPsqlDescribesInDetail(t *testing.T) {
	s := serve(t, Config{})
	printed(t, s.psql("admin", "-f", "testdata/describe.psql"))
	for command, want := range map[string]string{
		`\d orders`: `"orders_pkey" PRIMARY KEY, btree (id)`, `\d+ orders`: "extended", `\d+ northern`: "WHERE region = 'north';",
		`\dt+`: "orders", `\di`: "orders_pkey", `\dE`: "lines", `\df+ tw*`: "Doubles", `\l+`: "millrace", `\dn+`: "public",
		`\du`: "reader", `\dp`: "orders", `\dT`: "0 rows", `\dx`: "0 rows", `\da`: "0 rows", `\dt sys.*`: "function_pins",
	} {
		for _, user := range []string{"admin", "reader"} {
			if got := printed(t, s.psql(user, "-c", command)); !strings.Contains(got, want) {
				t.Errorf("%s lacks %q for %s:\n%s", command, want, user, got)
			}
		}
	}
}

func TestPsqlStreamsAndCancels(t *testing.T) {
	s := serve(t, Config{})
	writer := s.connect("CREATE TABLE events (n INT)", "INSERT INTO events VALUES (1)", "CREATE FUNCTION twice(n INT) RETURNS INT RETURN n * 2")
	psql := s.psql("admin", "--csv", "-t", "-v", "FETCH_COUNT=1", "-v", "VERBOSITY=sqlstate", "-c", "SELECT twice(n) FROM events EMIT CHANGES")
	var stderr strings.Builder
	psql.Stderr = &stderr
	lines := bufio.NewScanner(must(psql.StdoutPipe()))
	if err := psql.Start(); err != nil {
		t.Fatal(err)
	}
	lines.Scan()
	expect(t, lines.Text(), "+,2")
	must(writer.Exec(t.Context(), "INSERT INTO events VALUES (2)"))
	lines.Scan()
	expect(t, lines.Text(), "+,4")

	// A request to cancel that comes between two fetches is lost, in PostgreSQL too.
	ended := make(chan error, 1)
	go func() { ended <- psql.Wait() }()
	for interrupts := time.Tick(200 * time.Millisecond); len(ended) == 0; {
		<-interrupts
		_ = psql.Process.Signal(os.Interrupt)
	}
	if !strings.Contains(stderr.String(), "57014") {
		t.Errorf("psql was not cancelled: %v: %s", <-ended, &stderr)
	}
}
