package exec

import (
	"strings"
	"testing"
)

func TestATerminatedJobIsAuditedByName(t *testing.T) {
	m := quietMachine(t)
	m.run("CREATE TABLE t (n INTEGER)")
	m.run("CREATE MATERIALIZED VIEW v AS SELECT n FROM t")
	m.run("TERMINATE %s", m.run("SELECT id FROM sys.queries WHERE name = 'v'")[0])
	equalRows(t, m.run("SELECT object FROM sys.audit_log WHERE command = 'TERMINATE'"), "v")
}

func TestALongPasswordInAURLIsNotAudited(t *testing.T) {
	m := quietMachine(t)
	m.run("CREATE TABLE t (url TEXT DEFAULT 'https://me:%s@host.test')", strings.Repeat("hunter2", maxAuditedStatement))
	equalRows(t, m.run("SELECT outcome, strpos(statement, 'hunter2') FROM sys.audit_log"), "ok|0")
}
