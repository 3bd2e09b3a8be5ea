package exec

import (
	"fmt"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/meter"
	"github.com/millrace-sql/millrace/exec/pgcatalog"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/udf"
)

// planReport words the readings of a plan's operators.
type planReport struct {
	functions *udf.Registry
	// showsRows is unset for a bare plan. showsCosts adds all that differs from run to run.
	showsRows, showsCosts bool
	// onlyKinds leaves out what the plan says of an operator, which may have paths and constants.
	onlyKinds bool
}

func (s *statement) newReport(explain *ast.Explain) planReport {
	return planReport{functions: s.session.engine.functions, showsRows: explain.Analyze, showsCosts: explain.Analyze && !explain.NoTiming}
}

// lines has one for each operator, and under that one for each function that it calls.
func (p planReport) lines(readings []meter.Reading) (lines []string) {
	for _, r := range readings {
		indent, line := strings.Repeat("  ", r.Depth), r.Kind
		if !p.onlyKinds {
			line = r.Detail()
		}
		if p.showsRows && !r.IsHeading {
			line += "  (" + strings.Join(p.figures(r), ", ") + ")"
		}
		if p.showsCosts && r.IsBottleneck {
			line += "  <- bottleneck" + slowestFunction(r)
		}
		lines = append(lines, indent+line)
		for _, f := range r.Functions {
			lines = append(lines, indent+"  "+p.functionLine(f))
		}
	}
	return lines
}

func (p planReport) figures(r meter.Reading) (figures []string) {
	add := func(shown bool, format string, args ...any) {
		if shown {
			figures = append(figures, fmt.Sprintf(format, args...))
		}
	}
	add(r.Received.Rows != r.Sent.Rows, "rows in=%d", r.Received.Rows)
	add(true, "rows=%d", r.Sent.Rows)
	add(r.Unreadable > 0, "unreadable=%d", r.Unreadable)
	if !p.showsCosts {
		return figures
	}
	add(true, "time=%s", formatTime(r.Busy))
	add(r.Blocked >= time.Millisecond, "blocked=%s", formatTime(r.Blocked))
	add(r.Load >= 0.005, "load=%.0f%%", 100*r.Load)
	add(r.QueueFill > 0, "queue=%.0f%%", 100*r.QueueFill)
	add(r.StateBytes > 0, "state=%s", pgcatalog.PrettySize(r.StateBytes))
	add(r.PeakStateBytes > r.StateBytes, "peak state=%s", pgcatalog.PrettySize(r.PeakStateBytes))
	add(r.StoredBytes > 0, "stored=%s", pgcatalog.PrettySize(r.StoredBytes))
	return figures
}

func (p planReport) functionLine(f meter.FunctionReading) string {
	line := fmt.Sprintf("Function %s: %s", f.Signature(), p.functions.Describe(f.Function).Description)
	switch {
	case p.showsCosts:
		return fmt.Sprintf("%s  (rows=%d, time=%s)", line, f.Rows, formatTime(f.Time))
	case p.showsRows:
		return fmt.Sprintf("%s  (rows=%d)", line, f.Rows)
	}
	return line
}

// slowestFunction names the function that has taken the longest, if functions make up most of the operator's time.
func slowestFunction(r meter.Reading) string {
	var slowest meter.FunctionReading
	for _, f := range r.Functions {
		if f.Time > slowest.Time {
			slowest = f
		}
	}
	if slowest.Function == nil || r.InFunctions < r.Busy/2 {
		return ""
	}
	return fmt.Sprintf(": function %s, revision %d", slowest.Name, slowest.Revision)
}

func formatTime(d time.Duration) string {
	if d >= 10*time.Second {
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return fmt.Sprintf("%.3f ms", 1000*d.Seconds())
}
