package toolchain

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
)

// The most of a compiler's output that an error shows.
const (
	maxShownLines     = 20
	maxShownLineRunes = 500
)

// Rejection is the failure of a compiler that ran to its end.
type Rejection struct {
	// Output is what it printed, with paths relative to the Workspace.
	Output string
}

func (r *Rejection) Error() string { return excerpt(r.Output) }

// Diagnostic is one error that a compiler reported.
type Diagnostic struct {
	File    string
	Line    int
	Message string
}

// diagnostic is the form that Go, clang, and rustc with --error-format=short have in common.
var diagnostic = regexp.MustCompile(`(?m)^(?:\.[/\\])?([^\s:]+):(\d+)(?::\d+)?: (?:(?:fatal )?error(?:\[\w+\])?: )?([^\r\n]+)`)

// Diagnostics returns the errors that have a place, in order.
func (r *Rejection) Diagnostics() []Diagnostic {
	var found []Diagnostic
	for _, match := range diagnostic.FindAllStringSubmatch(r.Output, -1) {
		line, err := strconv.Atoi(match[2])
		if err == nil && !strings.HasPrefix(match[3], "warning: ") && !strings.HasPrefix(match[3], "note: ") {
			found = append(found, Diagnostic{File: match[1], Line: line, Message: excerpt(match[3])})
		}
	}
	return found
}

// Diagnose turns a *Rejection into a *guest.Failure in the compiler's own words, for guest.Locate.
// Its line is that of the first error in bodyFile, whose lines must be numbered as the body's are.
// Any other error is returned as it is.
func Diagnose(err error, bodyFile string) error {
	rejection, ok := errors.AsType[*Rejection](err)
	if !ok {
		return err
	}
	shown := rejection.Error()
	first := Diagnostic{}
	first.Message, _, _ = strings.Cut(shown, "\n")
	for i, d := range rejection.Diagnostics() {
		if d.File == bodyFile {
			first = d
			break
		}
		if i == 0 {
			first.Message = d.Message
		}
	}
	failure := sqlerr.New(sqlerr.SyntaxError, "%s", first.Message)
	if strings.Contains(shown, "\n") {
		failure = failure.WithDetail("%s", shown)
	}
	return &guest.Failure{Err: failure, Line: first.Line}
}

func excerpt(output string) string {
	lines := strings.SplitN(strings.TrimSpace(output), "\n", maxShownLines+1)
	if len(lines) > maxShownLines {
		lines[maxShownLines] = "..."
	}
	for i, line := range lines {
		if runes := []rune(line); len(runes) > maxShownLineRunes {
			lines[i] = string(runes[:maxShownLineRunes]) + "..."
		}
	}
	return strings.Join(lines, "\n")
}
