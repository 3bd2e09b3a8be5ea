//go:build conformance

package conformance

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/exec/sqllogic"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// transcripts has PostgreSQL's tests. Each lists, by a part of their text, the statements that cannot run, and why.
var transcripts = map[string][]struct{ part, reason string }{
	"plpgsql_control": {
		{"conttesttbl(", "only continue_test1 needs this table, which has a SERIAL column"},
		{"continue_test1", "it loops over the rows of a table, and a plpgsql function reads no relation"},
	},
	"plpgsql_simple": {
		{"if n = 5 then", "a function can neither replace another nor set search_path while it runs: its query has pinned both"},
		{"simple1", "there are no schemas but public"},
		{"alter function", "volatility is part of a definition, and changes only with a new revision"},
		{"drop function simplesql()", "a function that another calls cannot be dropped"},
		{"returns setof int", "it takes the place of the function that could not be dropped"},
		{"refcursor", "there are no cursors"},
	},
}

var (
	// echoed matches a statement in psql's transcript, up to the end of its last line.
	echoed        = regexp.MustCompile(`(?ms)^((?:do|alter|create|select|insert|drop)\b(?:[^$;']|'[^']*'|\$\$.*?\$\$|\$proc\$.*?\$proc\$)*);[^\n]*\n`)
	namedFunction = regexp.MustCompile(`^(select|create(?: or replace)? function) (\w+)\(`)
	reported      = regexp.MustCompile(`(?m)^(NOTICE|ERROR): +(.*)|^-+\n (.*)\n\(1 row\)`)
)

// TestPLpgSQL compares notices, errors and results with PostgreSQL's transcripts.
func TestPLpgSQL(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(transcripts)) {
		t.Run(name, func(t *testing.T) { runTranscript(t, name) })
	}
}

func runTranscript(t *testing.T, name string) {
	var notices []string
	tally, db := newTally(t), must(millrace.Open("", millrace.WithNoticeHandler(func(n millrace.Notice) {
		notices = append(notices, n.Severity+" "+n.Message)
	})))
	defer db.Close()
	transcript := string(must(os.ReadFile(suiteFiles(t, "postgres/plpgsql/expected/"+name+".out")[0])))
	outputs := echoed.Split(transcript, -1)[1:]
	// left has the reason for each function whose latest definition was left out, and defined has that definition.
	left, defined := map[string]string{}, map[string]string{}
	for i, match := range echoed.FindAllStringSubmatch(transcript, -1) {
		statement, reason := match[1], ""
		for _, exception := range transcripts[name] {
			if strings.Contains(statement, exception.part) {
				reason = exception.reason
			}
		}
		if named := namedFunction.FindStringSubmatch(statement); named != nil && named[1] == "select" {
			// A definition holds its own name, and those of the functions that it calls.
			for function, why := range left {
				if strings.Contains(defined[named[2]], function+"(") {
					reason = cmp.Or(reason, why)
				}
			}
		} else if named != nil {
			left[named[2]], defined[named[2]] = reason, statement
		}
		if reason != "" {
			t.Logf("%.40q: %s", statement, reason)
			tally.add(differs, nil)
			continue
		}
		var want []string
		for _, line := range reported.FindAllStringSubmatch(outputs[i], -1) {
			want = append(want, strings.TrimSpace(line[1]+line[3]+" "+line[2]))
		}
		notices = nil
		outcome := runStatement(db, statement)
		if got := slices.Concat(notices, outcome); slices.Equal(got, want) {
			tally.add(sqllogic.Passed, nil)
		} else {
			tally.add(sqllogic.Wrong, fmt.Sprintf("%s\ngot  %q\nwant %q", statement, got, want))
		}
	}
}

var functionPlace = regexp.MustCompile(`^((function \w+ \(revision \d+\)|DO block), line \d+: )+`)

// runStatement returns a statement's result or error, if it has one.
func runStatement(db *sql.DB, statement string) (outcome []string) {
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
