package guest

import (
	"errors"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Locate points an error at its line of the body in the user's statement.
func Locate(err error, def *Definition) error {
	located, pos := sqlerr.From(err), def.BodyPos
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Line > 0 {
		lines := strings.SplitAfter(def.Body, "\n")
		line := min(failure.Line, len(lines))
		pos.Offset += len(strings.Join(lines[:line-1], "")) + len(indentOf(lines[line-1]))
		return located.Within("function %s, line %d", def.Name, line).At(pos)
	}
	return located.Within("function %s", def.Name).At(pos)
}

// Dedent removes the indentation that all lines share. The first line follows
// the opening quote, so it has no say and is left alone.
func Dedent(body string) string {
	lines := strings.SplitAfter(body, "\n")
	common, found := "", false
	for _, line := range lines[1:] {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if !found {
			common, found = indentOf(line), true
		}
		for !strings.HasPrefix(line, common) {
			common = common[:len(common)-1]
		}
	}
	for i := 1; i < len(lines); i++ {
		lines[i] = strings.TrimPrefix(lines[i], common)
	}
	return strings.Join(lines, "")
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
