package shell

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// activity is what the system tables say of jobs and live queries, or of one.
type activity struct {
	shell *Shell
	// only is the name or the id of the one, or empty.
	only                       string
	jobs, operators, functions series
}

// topRateSpan is how far back a rate looks. Counts move a batch at a time, so one over a short time would jump.
const topRateSpan = 10 * time.Second

// series is the recent readings of a query that has a column "key". rows are those of the latest.
type series struct {
	rows     []record
	readings []reading
}

type reading struct {
	at    time.Time
	byKey map[string]record
}

// record is a row, by the names of its columns. NULL is empty.
type record map[string]string

func (r record) number(column string) float64 {
	number, _ := strconv.ParseFloat(r[column], 64) // NULL counts as 0
	return number
}

func (a *activity) read(ctx context.Context) error {
	chosen, pinned := "true", "true"
	if a.only != "" {
		chosen = quoteText(a.only) + " IN (query_name, query_id::TEXT)"
		pinned = "(name, arguments, revision) IN (SELECT name, arguments, revision FROM sys.function_pins WHERE " + chosen + ")"
	}
	// In a cluster, the rows of other servers have no query_id.
	err := a.jobs.read(ctx, a.shell, `SELECT * FROM (
		SELECT query_id AS key, query_id, query_name, state, error, rows_read, rows_written, lag_seconds FROM sys.job_stats WHERE query_id IS NOT NULL
		UNION ALL SELECT id, id, 'query ' || id, state, error, sum(messages_sent) FILTER (WHERE cardinality(inputs) = 0),
			sum(messages_sent) FILTER (WHERE operator_id = 0), NULL
		FROM sys.queries LEFT JOIN sys.operators ON query_id = id WHERE kind = 'live query' GROUP BY id, state, error) AS j
		WHERE `+chosen+` ORDER BY state <> 'failed', (state = 'running' AND lag_seconds >= 10) IS NOT TRUE, query_name`)
	if err != nil {
		return err
	}
	if a.only != "" && len(a.jobs.rows) == 0 {
		return sqlerr.New(sqlerr.UndefinedObject, "job %q does not exist", a.only).WithHint(`\top without a name lists the jobs.`)
	}
	err = a.operators.read(ctx, a.shell, `SELECT query_id || '/' || operator_id AS key, query_id, operator_id, name, tasks, is_bottleneck,
		array_to_string(inputs, ' ') AS inputs, array_to_string(functions, ' ') AS functions, messages_sent, "load", blocked_seconds, state_bytes
		FROM sys.operators WHERE query_id IS NOT NULL AND `+chosen+` ORDER BY operator_id`)
	if err != nil {
		return err
	}
	return a.functions.read(ctx, a.shell, `SELECT name || '(' || arguments || ')@' || revision AS key, name || '@' || revision AS label,
		"rows", errors, timeouts, seconds, memory_bytes FROM sys.function_stats
		WHERE ("rows" > 0 OR errors > 0 OR instances > 0) AND `+pinned+` ORDER BY errors = 0, seconds DESC, 1`)
}

func (a *activity) hasRunningJob() bool {
	return slices.ContainsFunc(a.jobs.rows, func(job record) bool { return job["state"] == "running" })
}

func (s *series) read(ctx context.Context, from *Shell, sql string) error {
	columns, rows, err := from.fetchNamed(ctx, sql)
	if err != nil {
		return err
	}
	latest := reading{time.Now(), map[string]record{}}
	s.rows, s.readings = nil, append(s.readings, latest)
	for len(s.readings) > 2 && latest.at.Sub(s.readings[0].at) > topRateSpan {
		s.readings = s.readings[1:]
	}
	for _, values := range rows {
		row := record{}
		for c, value := range values {
			row[columns[c].Name] = value
		}
		s.rows, latest.byKey[row["key"]] = append(s.rows, row), row
	}
	return nil
}

// rate returns how much a count has lately grown in a second. That is unknown if the row is new, or the count has started again.
func (s *series) rate(row record, column string) (perSecond float64, known bool) {
	for _, old := range s.readings {
		before, elapsed := old.byKey[row["key"]], s.readings[len(s.readings)-1].at.Sub(old.at)
		if grown := row.number(column) - before.number(column); before[column] != "" && grown >= 0 && elapsed > 0 {
			return grown / elapsed.Seconds(), true
		}
	}
	return 0, false
}

// branch is an operator, and how far it is from its job's output.
type branch struct {
	record
	depth int
}

// tree returns a job's operators as EXPLAIN orders them, each before its inputs. One that several read comes once.
func (a *activity) tree(job record) (branches []branch) {
	unlisted := map[string]record{}
	for _, operator := range a.operators.rows {
		if operator["query_id"] == job["query_id"] {
			unlisted[operator["operator_id"]] = operator
		}
	}
	var list func(id string, depth int)
	list = func(id string, depth int) {
		if operator := unlisted[id]; operator != nil {
			delete(unlisted, id)
			branches = append(branches, branch{operator, depth})
			for input := range strings.FieldsSeq(operator["inputs"]) {
				list(input, depth+1)
			}
		}
	}
	list("0", 0) // the output
	return branches
}
