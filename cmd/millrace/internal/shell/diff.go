package shell

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// overload has the definitions of the revisions that one function keeps.
type overload struct {
	definitions map[int]string
	current     int
}

// diff is \diff. Without a second revision it takes the current one, and without a first the one before that.
func (s *Shell) diff(ctx context.Context, args []string) error {
	var numbers []int
	for _, arg := range args[1:] {
		n, err := strconv.Atoi(arg)
		if err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "a revision must be a number, and not %q", arg)
		}
		numbers = append(numbers, n)
	}
	parts := nameParts(args[0], literally)
	name := parts[len(parts)-1]
	overloads, err := s.overloads(ctx, args[0], name)
	if err != nil {
		return err
	}
	text, missing := "", 0
	for _, o := range overloads {
		pair := []int{o.current - 1, o.current}
		copy(pair, numbers)
		switch from, to := o.definitions[pair[0]], o.definitions[pair[1]]; {
		case from == "":
			missing = pair[0]
		case to == "":
			missing = pair[1]
		case from == to:
			text += fmt.Sprintf("Revisions %d and %d of %s have the same definition.\n", pair[0], pair[1], name)
		default:
			text += udiff.Unified(fmt.Sprint(name, " revision ", pair[0]), fmt.Sprint(name, " revision ", pair[1]), from+"\n", to+"\n")
		}
	}
	if text == "" && missing == 0 && len(numbers) == 0 {
		return sqlerr.New(sqlerr.UndefinedObject, "function %q has only one revision", name)
	} else if text == "" {
		return sqlerr.New(sqlerr.UndefinedObject, "function %q has no revision %d", name, missing).
			WithHint("sys.function_revisions lists those that are kept.")
	}
	return s.printDiff(text)
}

// overloads returns the functions with the given name, which the user has spelled as written.
func (s *Shell) overloads(ctx context.Context, written, name string) (all []overload, _ error) {
	// This fails as the user would expect if there is none, or if its body is not theirs to see.
	if _, err := s.fetch(ctx, showCreate(written)); err != nil {
		return nil, err
	}
	named := " WHERE name = " + quoteText(name)
	current, err := s.fetch(ctx, "SELECT arguments, revision FROM sys.functions"+named)
	if err != nil {
		return nil, err
	}
	rows, err := s.fetch(ctx, "SELECT arguments, revision, definition FROM sys.function_revisions"+named)
	// The table lists one function after the other, each from its oldest revision to its current one.
	definitions := map[int]string{}
	for _, row := range rows {
		revision, _ := strconv.Atoi(row[1])
		definitions[revision] = row[2]
		if slices.ContainsFunc(current, func(f []string) bool { return slices.Equal(f, row[:2]) }) {
			all, definitions = append(all, overload{definitions, revision}), map[int]string{}
		}
	}
	return all, err
}

func (s *Shell) printDiff(text string) error {
	out, finish := s.openOutput(s.Style.Pager)
	if escaping, onTerminal := out.(*output.Escaping); onTerminal && s.Screen.HasColor() {
		colors := map[byte]terminal.Color{'-': terminal.Red, '+': terminal.Green, '@': terminal.Cyan}
		var painted strings.Builder
		for line := range strings.Lines(output.Harmless(text)) {
			fmt.Fprintln(&painted, colors[line[0]].Paint(strings.TrimSuffix(line, "\n")))
		}
		out, text = escaping.W, painted.String()
	}
	_, err := io.WriteString(out, text)
	return finish(err)
}
