package shell

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/sql/types"
)

// section is one of the tables of \top.
type section struct {
	// headings are separated by commas. One that starts with # is that of a column of numbers.
	headings string
	rows     [][]string
}

// linesAroundSection are its header, the rule below that, and the line after its rows.
const linesAroundSection = 3

// lines lays the activity out in at most the given size. Each section gets an equal part of the height, and what the shorter ones leave.
func (a *activity) lines(width, height int) (lines []string) {
	if len(a.jobs.rows) == 0 {
		return []string{"There are no jobs or live queries."}
	}
	sections := slices.DeleteFunc([]*section{a.jobSection(), a.errorSection(), a.operatorSection(), a.functionSection()},
		func(s *section) bool { return len(s.rows) == 0 })
	room, hidden := height-linesAroundSection*len(sections), map[*section]int{}
	for i, s := range slices.SortedStableFunc(slices.Values(sections), func(x, y *section) int { return len(x.rows) - len(y.rows) }) {
		shown := min(len(s.rows), max(1, room/(len(sections)-i)))
		s.rows, hidden[s], room = s.rows[:shown], len(s.rows)-shown, room-shown
	}
	for _, s := range sections {
		after := ""
		if hidden[s] > 0 {
			after = fmt.Sprintf("(%d more)", hidden[s])
		}
		lines = append(append(lines, output.Fit(s.fields(), s.rows, width)...), after)
	}
	return lines[:max(0, min(len(lines), height))]
}

func (s *section) fields() (fields []types.Field) {
	for heading := range strings.SplitSeq(s.headings, ",") {
		field := types.Field{Name: heading, Type: types.Text}
		if name, isNumber := strings.CutPrefix(heading, "#"); isNumber {
			field = types.Field{Name: name, Type: types.BigInt}
		}
		fields = append(fields, field)
	}
	return fields
}

func (s *section) add(values ...string) { s.rows = append(s.rows, values) }

func (a *activity) jobSection() *section {
	s, bottlenecks := &section{headings: "job,state,#in/s,#out/s,#behind,bottleneck"}, map[string]string{}
	for _, operator := range a.operators.rows {
		if operator["is_bottleneck"] == "t" {
			bottlenecks[operator["query_id"]] = describeOperator(operator)
		}
	}
	for _, job := range a.jobs.rows {
		s.add(job["query_name"], job["state"], wholeNumber(a.jobs.rate(job, "rows_read")), wholeNumber(a.jobs.rate(job, "rows_written")),
			timeSpan(job.number("lag_seconds"), job["lag_seconds"] != ""), bottlenecks[job["query_id"]])
	}
	return s
}

func (a *activity) errorSection() *section {
	s := &section{headings: "job,error"}
	for _, job := range a.jobs.rows {
		if job["error"] != "" {
			s.add(job["query_name"], job["error"])
		}
	}
	return s
}

// operatorSection has the plan of the one job, or else the operators of all that run, with the bottlenecks and the busiest first.
func (a *activity) operatorSection() *section {
	const figures = "#rows,#rows/s,#busy,#blocked,#state"
	if a.only != "" {
		s := &section{headings: "operator," + figures}
		for _, b := range a.tree(a.jobs.rows[0]) {
			s.add(a.operatorValues(a.jobs.rows[0], b.record, b.depth)...)
		}
		return s
	}
	s, running := &section{headings: "job,operator," + figures}, map[string]record{}
	for _, job := range a.jobs.rows {
		if job["state"] == "running" {
			running[job["query_id"]] = job
		}
	}
	for _, operator := range slices.SortedStableFunc(slices.Values(a.operators.rows), func(x, y record) int {
		return cmp.Or(cmp.Compare(y["is_bottleneck"], x["is_bottleneck"]), cmp.Compare(y.number("load"), x.number("load")))
	}) {
		if job, runs := running[operator["query_id"]]; runs {
			s.add(append([]string{job["query_name"]}, a.operatorValues(job, operator, 0)...)...)
		}
	}
	return s
}

func (a *activity) operatorValues(job, operator record, depth int) []string {
	mark := "  "
	if operator["is_bottleneck"] == "t" {
		mark = "* "
	}
	blocked, known := a.operators.rate(operator, "blocked_seconds")
	return []string{
		mark + strings.Repeat(" ", depth) + describeOperator(operator),
		wholeNumber(operator.number("messages_sent"), true), wholeNumber(a.operators.rate(operator, "messages_sent")),
		percentage(operator.number("load"), job["state"] == "running"), percentage(blocked/max(1, operator.number("tasks")), known),
		byteSize(operator.number("state_bytes")),
	}
}

func describeOperator(operator record) string {
	return strings.TrimSpace(operator["name"] + " " + operator["functions"])
}

func (a *activity) functionSection() *section {
	s := &section{headings: "function,#rows,#rows/s,#errors,#timeouts,#per row,#memory"}
	for _, f := range a.functions.rows {
		rows := f.number("rows")
		s.add(f["label"], wholeNumber(rows, true), wholeNumber(a.functions.rate(f, "rows")), f["errors"], f["timeouts"],
			timeSpan(f.number("seconds")/rows, rows > 0), byteSize(f.number("memory_bytes")))
	}
	return s
}

func wholeNumber(n float64, known bool) string {
	if !known {
		return ""
	}
	return humanize.Comma(int64(math.Round(n)))
}

func percentage(share float64, known bool) string {
	if !known {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*min(1, share))
}

// timeSpan keeps three digits, or else the whole seconds.
func timeSpan(seconds float64, known bool) string {
	if !known {
		return ""
	}
	span, step := time.Duration(seconds*float64(time.Second)), time.Nanosecond
	for step < time.Second && span >= 1000*step {
		step *= 10
	}
	return span.Round(step).String()
}

func byteSize(n float64) string {
	if n == 0 {
		return ""
	}
	return humanize.Bytes(uint64(n))
}
