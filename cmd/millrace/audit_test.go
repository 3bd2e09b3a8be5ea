//go:build unix

package main

import (
	"database/sql"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace"
)

func TestEveryInterfaceIsAuditedAndAKillLosesNothing(t *testing.T) {
	data := t.TempDir()
	db, err := millrace.Open(data)
	if err != nil {
		t.Fatal(err)
	}
	execAll(db, "CREATE TABLE a (n INTEGER)", "DROP TABLE a a")

	s := startServer(t, "serve", "--data", data, writeFile(t, "start.sql", []byte("CREATE TABLE b (n INTEGER)")))
	for _, user := range []string{"reader", "admin"} {
		conn, err := pgx.Connect(t.Context(), "postgres://"+user+":"+user+"-token@"+s.postgres)
		s.must(err)
		// The reader is refused as the statement is prepared.
		if _, err := conn.Prepare(t.Context(), "drop", "DROP TABLE b"); err == nil {
			_, err = conn.Exec(t.Context(), "drop")
			s.must(err)
		}
		s.must(conn.Close(t.Context()))
	}
	s.must(s.Process.Kill())
	_ = s.Wait() // it says that the process was killed

	got, _ := runShell(`SELECT interface, CASE WHEN origin LIKE '127.0.0.1:%' THEN user_name ELSE origin END, command, object, outcome FROM sys.audit_log`, "--data", data, "-At")
	const want = "driver|local|CREATE TABLE|a|ok\ndriver|local|DROP TABLE|a|refused\nshell|local|CREATE TABLE|b|ok\n" +
		"postgresql|reader|DROP TABLE|b|refused\npostgresql|admin|DROP TABLE|b|ok\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// execAll closes db after statements, whose outcomes the audit log tells.
func execAll(db *sql.DB, statements ...string) {
	defer db.Close()
	for _, statement := range statements {
		_, _ = db.Exec(statement)
	}
}
