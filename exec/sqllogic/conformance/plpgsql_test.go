//go:build conformance

package conformance

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/exec/sqllogic"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// controlExceptions gives, for a name in a statement of plpgsql_control, why that cannot run.
var controlExceptions = map[string]string{
	"conttesttbl":    "only continue_test1 needs this table",
	"continue_test1": "it loops over the rows of a table, and over EXECUTE",
	"for_vect":       "it loops over the rows of queries",
}

var (
	// echoed matches a statement in psql's transcript, up to the end of its last line.
	echoed   = regexp.MustCompile(`(?ms)^((?:do|create|select|insert|drop)\b(?:[^$;]|\$\$.*?\$\$|\$proc\$.*?\$proc\$)*);[^\n]*\n`)
	voidBody = regexp.MustCompile(`(?s)returns void as \$\$(.*?)[;\s]*\$\$`)
	reported = regexp.MustCompile(`(?m)^(NOTICE|ERROR): +(.*)|^-+\n (.*)\n\(1 row\)`)
)

// TestPLpgSQLControl compares notices, errors and results with PostgreSQL's transcript.
func TestPLpgSQLControl(t *testing.T) {
	tally, log := newTally(t), &noticeLog{Handler: slog.DiscardHandler}
	db := must(millrace.Open("", millrace.WithLogger(slog.New(log))))
	defer db.Close()
	transcript := string(must(os.ReadFile(suiteFiles(t, "postgres/plpgsql/expected/plpgsql_control.out")[0])))
	outputs := echoed.Split(transcript, -1)[1:]
statements:
	for i, match := range echoed.FindAllStringSubmatch(transcript, -1) {
		for name, reason := range controlExceptions {
			if strings.Contains(match[1], name) {
				t.Logf("%s: %s", name, reason)
				tally.add(differs, nil)
				continue statements
			}
		}
		var want []string
		for _, line := range reported.FindAllStringSubmatch(outputs[i], -1) {
			want = append(want, strings.TrimSpace(line[1]+line[3]+" "+line[2]))
		}
		log.lines = nil
		outcome := runControlStatement(db, match[1])
		if got := slices.Concat(log.lines, outcome); slices.Equal(got, want) {
			tally.add(sqllogic.Passed, nil)
		} else {
			tally.add(sqllogic.Wrong, fmt.Sprintf("%s\ngot  %q\nwant %q", match[1], got, want))
		}
	}
}

var functionPlace = regexp.MustCompile(`^function \w+ \(revision \d+\), line \d+: `)

// runControlStatement returns a statement's result or error, if it has one. Millrace has neither
// DO nor VOID, so those bodies run in functions that return empty text, which is how VOID prints.
func runControlStatement(db *sql.DB, statement string) (outcome []string) {
	if body, isBlock := strings.CutPrefix(statement, "do "); isBlock {
		statement = "create or replace function anonymous() returns void as " + body + " language plpgsql; select anonymous()"
	}
	statement = voidBody.ReplaceAllString(statement, "returns text as $$$$ begin ${1}; return ''; end $$$$")
	var err error
	if strings.HasPrefix(statement, "select") {
		var result sql.NullString
		if err = db.QueryRow(statement).Scan(&result); err == nil {
			return []string{result.String}
		}
	} else if _, err = db.Exec(statement); err == nil {
		return nil
	}
	return []string{"ERROR " + functionPlace.ReplaceAllString(sqlerr.From(err).Message, "")}
}

// noticeLog keeps the notices that functions raise.
type noticeLog struct {
	slog.Handler
	lines []string
}

func (*noticeLog) Enabled(context.Context, slog.Level) bool { return true }

func (l *noticeLog) WithAttrs([]slog.Attr) slog.Handler { return l }

func (l *noticeLog) Handle(_ context.Context, record slog.Record) error {
	if level, text, _ := strings.Cut(record.Message, ": "); level == "NOTICE" || level == "INFO" {
		l.lines = append(l.lines, level+" "+text)
	}
	return nil
}
