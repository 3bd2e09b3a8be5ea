package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// command is one backslash command.
type command struct {
	name, arguments, help string
	minArgs, maxArgs      int
	run                   func(s *Shell, ctx context.Context, args []string) error
}

func commands() []command {
	const many = math.MaxInt
	return []command{
		{`\d`, "[NAME]", "list relations, or the columns of one", 0, 1, (*Shell).describe},
		{`\df`, "[PATTERN]", "list functions; * and ? are wildcards", 0, 1, (*Shell).listFunctions},
		{`\dt`, "", "list tables", 0, 0, lister("TABLES")},
		{`\dv`, "", "list views", 0, 0, lister("VIEWS")},
		{`\dm`, "", "list materialized views", 0, 0, lister("MATERIALIZED VIEWS")},
		{`\ds`, "", "list sinks", 0, 0, lister("SINKS")},
		{`\sf`, "NAME", "show a function's definition", 1, 1, (*Shell).showFunction},
		{`\echo`, "[-n] [TEXT]", "print text; with -n, without a newline", 0, many, (*Shell).echo},
		{`\i`, "FILE", "run a script", 1, 1, (*Shell).include},
		{`\set`, "[NAME [VALUE]]", "set a variable, or list them all", 0, many, (*Shell).set},
		{`\unset`, "NAME", "remove a variable", 1, 1, (*Shell).unset},
		{`\pset`, "[NAME [VALUE]]", "change an output setting, or list them all", 0, 2, (*Shell).pset},
		{`\x`, "[on|off]", "print a line for each value", 0, 1, (*Shell).expand},
		{`\timing`, "[on|off]", "print how long each statement takes", 0, 1, (*Shell).time},
		{`\?`, "", "show this help", 0, 0, (*Shell).help},
		{`\q`, "", "quit", 0, 0, func(*Shell, context.Context, []string) error { return errQuit }},
	}
}

func (s *Shell) runCommand(ctx context.Context, source *sqlerr.Source) error {
	err := s.dispatch(ctx, source.Text)
	if err == nil || source.Name == "" || errors.Is(err, errQuit) || errors.Is(err, ErrStopped) {
		return err
	}
	return sqlerr.From(err).At(sqlerr.Pos{Source: source})
}

func (s *Shell) dispatch(ctx context.Context, line string) error {
	words, err := splitWords(line)
	if err != nil {
		return err
	}
	name, args := strings.TrimRight(words[0], ";"), words[1:]
	for _, c := range commands() {
		if c.name != name {
			continue
		}
		if len(args) < c.minArgs || len(args) > c.maxArgs {
			return sqlerr.New(sqlerr.SyntaxError, "wrong number of arguments for %s", name).
				WithHint("Write %s.", strings.TrimSpace(name+" "+c.arguments))
		}
		return c.run(s, ctx, args)
	}
	return sqlerr.New(sqlerr.SyntaxError, "invalid command %s", name).WithHint(`Try \? for help.`)
}

func (s *Shell) help(context.Context, []string) error {
	for _, c := range commands() {
		fmt.Fprintf(s.stdout, "  %-22s %s\n", c.name+" "+c.arguments, c.help)
	}
	fmt.Fprintln(s.stdout, "\nA statement ends with a semicolon. Ctrl-C cancels it, and Ctrl-D quits.")
	return nil
}

func (s *Shell) echo(_ context.Context, args []string) error {
	end := "\n"
	if len(args) > 0 && args[0] == "-n" {
		args, end = args[1:], ""
	}
	_, err := fmt.Fprint(s.stdout, strings.Join(args, " "), end)
	return err
}

func (s *Shell) include(ctx context.Context, args []string) error { return s.RunFile(ctx, args[0]) }

func (s *Shell) set(_ context.Context, args []string) error {
	if len(args) > 0 {
		return s.SetVariable(args[0], strings.Join(args[1:], ""))
	}
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		fmt.Fprintf(s.stdout, "%s = '%s'\n", name, s.variables[name])
	}
	return nil
}

func (s *Shell) unset(_ context.Context, args []string) error { return s.unsetVariable(args[0]) }

func (s *Shell) pset(_ context.Context, args []string) error {
	if len(args) == 0 {
		for _, name := range output.SettingNames {
			fmt.Fprintf(s.stdout, "%-14s %s\n", name, s.Style.Describe(name))
		}
		return nil
	}
	if err := s.Style.Set(args[0], args[1:]...); err != nil {
		return err
	}
	s.confirm(s.Style.Describe(args[0]))
	return nil
}

func (s *Shell) expand(ctx context.Context, args []string) error {
	return s.pset(ctx, append([]string{"expanded"}, args...))
}

func (s *Shell) time(_ context.Context, args []string) error {
	if err := output.SetSwitch(&s.timing, args...); err != nil {
		return err
	}
	s.confirm(output.DescribeSwitch("Timing", s.timing))
	return nil
}
