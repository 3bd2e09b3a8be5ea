//go:build unix

package main

import (
	"strings"
	"testing"
)

const slowJob = `CREATE SOURCE bids WITH (connector = 'nexmark', table = 'bid'); ` +
	`CREATE FUNCTION slow(n BIGINT) RETURNS BOOLEAN LANGUAGE plpgsql AS $$ BEGIN FOR i IN 1..20000 LOOP n := (n * 31 + i) % 1000003; END LOOP; RETURN n = 0; END $$; ` +
	`CREATE SINK scored AS SELECT auction FROM bids WHERE slow(price) WITH (connector = 'blackhole');`

func TestTopMarksTheBottleneckInPlace(t *testing.T) {
	u := openShell(t)
	u.typeKeys("\\top\r")
	u.expect("There are no jobs", "q ends)", "\x1b[1A")
	u.typeKeys("\x03")
	u.expect(prompt)
	u.enter(pasted(slowJob), "CREATE SINK\r\n")
	u.typeKeys("\\top sc\t\r")
	u.expect(" scored | running", "| Filter slow@1\x1b[K\r\n", "Sink", "\n * ", "Filter slow@1", "Scan", "slow@1", "q ends)")
	u.typeKeys("xq")
	u.expect(prompt)
	u.enter("DROP SINK scored; SELECT 6 * 7;", "\n       42\r\n")
	// A key that was typed ahead ends it too, and the transaction goes on.
	u.enter("BEGIN;", "BEGIN\r\n")
	u.enter("\\top\rq\rSELECT 6 * 8;", "There are no jobs", " 48\r\n")
}

func TestTopFollowsAServer(t *testing.T) {
	s := startServer(t, "serve", writeFile(t, "jobs.sql", []byte("CREATE TABLE t (n INTEGER); CREATE MATERIALIZED VIEW v AS SELECT 6 / n FROM t")))
	defer s.stop()
	p := newProcess(t, "--connect", s.postgres, "-c", `\top`)
	typeKeys := startOnTerminal(p, 100)
	p.expect(" v   | running")
	if printed, status := runShell("INSERT INTO t VALUES (0)", "--connect", s.postgres); status != 0 {
		t.Fatal(printed)
	}
	p.expect(" v   | failed", "division by zero")
	typeKeys("q")
	p.expect("division by zero\r\n")
	p.expectStatus(0)

	printed, status := runShell(`\top v`, "--connect", "postgres://reader@"+s.postgres)
	if status != 0 || strings.Count(printed, "failed") != 1 || strings.Contains(printed, "division") || strings.Contains(printed, "\x1b") {
		t.Errorf("in a pipe, the reader got status %d and\n%s", status, printed)
	}
}
