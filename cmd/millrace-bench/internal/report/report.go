// Package report holds the outcome of a benchmark run and prints it as Markdown.
//
// Every engine that was asked for has a line for every job: its figures, or
// the reason why it has none.
package report

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
)

// A Report describes one run of a suite.
type Report struct {
	Machine string
	Method  string
	Engines []Engine // the first is the one that ratios are about
	Jobs    []Job
	// Table, whose first row is its heading, stands in for the figures of a suite that compares no engines.
	Table [][]string
}

// An Engine has a version, or an error if it could not be run.
type Engine struct {
	Name    string
	Version string
	Err     error
}

// A Job has one outcome for each of the report's engines, in their order.
type Job struct {
	job.Job
	Rows     int64 // of input
	Outcomes []Outcome
}

// compares reports whether the job has a rate in both the first engine and the one at index.
func (j Job) compares(index int) bool {
	return j.Outcomes[0].Err == nil && j.Outcomes[index].Err == nil && !j.Startup
}

// An Outcome is how one engine did on one job. With an error, it has no figures.
type Outcome struct {
	engine.Usage
	AnswerRows int
	Err        error
}

// ErrMismatch marks the outcomes of a job on which the engines disagree.
var ErrMismatch = errors.New("answers differ")

// absence returns the reason why the engine took no part, if that is the case.
func (o Outcome) absence() error {
	for _, reason := range []error{engine.ErrNotInstalled, engine.ErrNotDefined, engine.ErrUnsupported} {
		if errors.Is(o.Err, reason) {
			return reason
		}
	}
	return nil
}

// Err joins the failures and mismatches. It is no failure that an engine is absent, or a peer slow.
func (r Report) Err() error {
	var failures []error
	for _, j := range r.Jobs {
		for i, o := range j.Outcomes {
			if o.Err != nil && o.absence() == nil && (i == 0 || !errors.Is(o.Err, engine.ErrTimeout)) {
				failures = append(failures, fmt.Errorf("%s on %s: %w", j.Name, r.Engines[i].Name, o.Err))
			}
		}
	}
	return errors.Join(failures...)
}

// Markdown returns the table of figures, followed by the jobs and the method.
func (r Report) Markdown() string {
	var b strings.Builder
	if r.Table != nil {
		r.writeTable(&b)
	} else {
		r.writeComparison(&b)
	}
	for _, j := range r.Jobs {
		fmt.Fprintf(&b, "- `%s`: %s\n", j.Name, j.Description)
	}
	r.writeMethod(&b)
	return b.String()
}

func (r Report) writeTable(b *strings.Builder) {
	writeRow(b, r.Table[0]...)
	b.WriteString("| --- |" + strings.Repeat(" ---: |", len(r.Table[0])-1) + "\n")
	for _, row := range r.Table[1:] {
		writeRow(b, row...)
	}
	b.WriteString("\n")
}

func (r Report) writeComparison(b *strings.Builder) {
	writeRow(b, "Job", "Engine", "Million rows/s", "Time", "CPU time", "Peak memory",
		"Time ratio", "CPU ratio", "Memory ratio", "Answer")
	b.WriteString("| --- | --- |" + strings.Repeat(" ---: |", figureColumns) + " --- |\n")
	for _, j := range r.Jobs {
		for i, o := range j.Outcomes {
			cells := append([]string{j.Name, r.Engines[i].Name}, r.figures(j, i)...)
			writeRow(b, append(cells, verdict(j, o))...)
		}
	}
	for i := 1; i < len(r.Engines); i++ {
		r.writeMeans(b, i)
	}
	fmt.Fprintf(b, "\nA ratio is the engine's figure divided by %[1]s's: above 1, %[1]s is ahead.\n\n", r.Engines[0].Name)
}

func writeRow(b *strings.Builder, cells ...string) {
	b.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

const figureColumns = 7

func (r Report) figures(j Job, index int) []string {
	cells := make([]string, figureColumns)
	o, base := j.Outcomes[index], j.Outcomes[0]
	if o.Err != nil {
		return cells
	}
	if !j.Startup {
		cells[0] = fmt.Sprintf("%.2f", float64(j.Rows)/o.Wall.Seconds()/1e6)
	}
	cells[1] = fmt.Sprintf("%.3f s", o.Wall.Seconds())
	cells[2] = fmt.Sprintf("%.3f s", o.CPU.Seconds())
	if o.PeakBytes > 0 {
		cells[3] = fmt.Sprintf("%.0f MB", float64(o.PeakBytes)/1e6)
	}
	if index > 0 && base.Err == nil {
		cells[4], cells[5], cells[6] = ratio(o.Wall, base.Wall), ratio(o.CPU, base.CPU), ratio(o.PeakBytes, base.PeakBytes)
	}
	return cells
}

// writeMeans adds the geometric means of an engine's ratios, over the jobs that have them.
func (r Report) writeMeans(b *strings.Builder, index int) {
	var wall, cpu, memory, jobs float64
	for _, j := range r.Jobs {
		if o, base := j.Outcomes[index], j.Outcomes[0]; j.compares(index) {
			wall += math.Log(float64(o.Wall) / float64(base.Wall))
			cpu += math.Log(float64(o.CPU) / float64(base.CPU))
			memory += math.Log(float64(o.PeakBytes) / float64(base.PeakBytes))
			jobs++
		}
	}
	if mean := func(logs float64) string { return ratio(math.Exp(logs/jobs), 1) }; jobs > 0 {
		writeRow(b, "Geometric mean", r.Engines[index].Name, "", "", "", "", mean(wall), mean(cpu), mean(memory), english.Plural(int(jobs), "job", ""))
	}
}

// ratio is empty if the base was not measured.
func ratio[T ~int64 | float64](figure, base T) string {
	quotient := float64(figure) / float64(base)
	if math.IsInf(quotient, 0) || math.IsNaN(quotient) {
		return ""
	}
	return fmt.Sprintf("%.2fx", quotient)
}

func verdict(j Job, o Outcome) string {
	switch {
	case o.absence() != nil:
		return o.absence().Error()
	case errors.Is(o.Err, ErrMismatch):
		return "**" + ErrMismatch.Error() + "**"
	case errors.Is(o.Err, engine.ErrTimeout):
		return "**" + engine.ErrTimeout.Error() + "**"
	case o.Err != nil:
		return "**failed**"
	}
	answered := 0
	for _, other := range j.Outcomes {
		if other.Err == nil {
			answered++
		}
	}
	rows := english.Plural(o.AnswerRows, "row", "")
	if answered == 1 || j.Varies {
		return rows + ", not compared"
	}
	return rows + ", equal"
}

func (r Report) writeMethod(b *strings.Builder) {
	fmt.Fprintf(b, "\nMachine: %s.\n\n", r.Machine)
	for _, e := range r.Engines {
		if e.Err != nil {
			fmt.Fprintf(b, "- %s: **%v**\n", e.Name, e.Err)
		} else {
			fmt.Fprintf(b, "- %s %s\n", e.Name, e.Version)
		}
	}
	fmt.Fprintf(b, "\nMethod: %s\n", r.Method)
}
