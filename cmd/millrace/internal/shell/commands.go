package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// command is one backslash command.
type command struct {
	name, arguments, help string
	minArgs, maxArgs      int
	run                   action
}

func commands() []command {
	const many = math.MaxInt
	return []command{
		{`\d`, "[NAME]", "list relations, or the columns of one", 0, 1, (*Shell).describe},
		{`\d+`, "[NAME]", "the same, with definitions", 0, 1, (*Shell).describeFully},
		{`\dt`, "[PATTERN]", "list tables; * and ? are wildcards", 0, 1, lister(`\dt`, "name")},
		{`\dt+`, "[PATTERN]", "the same, with definitions", 0, 1, lister(`\dt`, "name, definition")},
		{`\dv`, "[PATTERN]", "list views", 0, 1, lister(`\dv`, "name")},
		{`\dv+`, "[PATTERN]", "the same, with definitions", 0, 1, lister(`\dv`, "name, definition")},
		{`\dm`, "[PATTERN]", "list materialized views", 0, 1, lister(`\dm`, "name")},
		{`\dm+`, "[PATTERN]", "the same, with definitions", 0, 1, lister(`\dm`, "name, definition")},
		{`\ds`, "[PATTERN]", "list sinks", 0, 1, lister(`\ds`, "name")},
		{`\ds+`, "[PATTERN]", "the same, with definitions", 0, 1, lister(`\ds`, "name, definition")},
		{`\df`, "[PATTERN]", "list functions", 0, 1, (*Shell).listFunctions},
		{`\df+`, "[PATTERN]", "the same, with authors and definitions", 0, 1, (*Shell).listFunctionsFully},
		{`\sf`, "NAME[(TYPES)]", "show a function's definition", 1, many, (*Shell).showFunction},
		{`\ef`, "[NAME[(TYPES)]]", "edit a function's definition, and run it", 0, many, (*Shell).editFunction},
		{`\diff`, "NAME [OLD [NEW]]", "compare two revisions of a function", 1, 3, (*Shell).diff},
		{`\top`, "[JOB]", "watch jobs, operators and functions; q ends", 0, 1, (*Shell).top},
		{`\e`, "[FILE]", "edit the last statement or a file, and run it", 0, 1, (*Shell).edit},
		{`\g`, "[FILE | |COMMAND]", "run the unfinished statement, or else the last", 0, 1, (*Shell).runBuffer},
		{`\gx`, "[FILE | |COMMAND]", "the same, with a line for each value", 0, 1, (*Shell).runBufferExpanded},
		{`\watch`, "[SECONDS] [c=COUNT]", "run that statement again and again", 0, 2, (*Shell).watch},
		{`\p`, "", "print that statement", 0, 0, (*Shell).printBuffer},
		{`\r`, "", "discard the unfinished statement", 0, 0, (*Shell).resetBuffer},
		{`\copy`, "TABLE FROM|TO FILE", "run COPY, with a file name that needs no quotes", 1, many, nil},
		{`\echo`, "[-n] [TEXT]", "print text; with -n, without a newline", 0, many, (*Shell).echo},
		{`\i`, "FILE", "run a script", 1, 1, (*Shell).include},
		{`\ir`, "FILE", "the same, with a path from the script that it is in", 1, 1, (*Shell).includeRelative},
		{`\o`, "[FILE | |COMMAND]", "send results there, or again to standard output", 0, 1, (*Shell).redirect},
		{`\set`, "[NAME [VALUE]]", "set a variable, or list them all", 0, many, (*Shell).set},
		{`\unset`, "NAME", "remove a variable", 1, 1, (*Shell).unset},
		{`\pset`, "[NAME [VALUE]]", "change an output setting, or list them all", 0, 2, (*Shell).pset},
		{`\x`, "[on|off|auto]", "print a line for each value", 0, 1, setter("expanded")},
		{`\t`, "[on|off]", "print rows only, without header or footer", 0, 1, setter("tuples_only")},
		{`\timing`, "[on|off]", "print how long each statement takes", 0, 1, (*Shell).time},
		{`\h`, "[TOPIC]", "show the syntax of a statement, or describe a function", 0, many, (*Shell).explain},
		{`\?`, "", "show this help", 0, 0, (*Shell).help},
		{`\q`, "", "quit", 0, 0, func(*Shell, context.Context, []string) error { return errQuit }},
	}
}

func (s *Shell) runCommand(ctx context.Context, source *sqlerr.Source) error {
	err := s.dispatch(ctx, source.Text)
	if err == nil || source.Name == "" || errors.Is(err, errQuit) || errors.Is(err, ErrStopped) {
		return err
	}
	// A place in SQL that the command has made is none in the script.
	failure := *sqlerr.From(err)
	if failure.Pos.Source == nil || failure.Pos.Source.Name == "" {
		failure.Pos = sqlerr.Pos{Source: source}
	}
	return &failure
}

func (s *Shell) dispatch(ctx context.Context, line string) error {
	if rest, isCopy := strings.CutPrefix(line, `\copy`); isCopy && strings.IndexAny(rest, " \t(") == 0 {
		return s.clientCopy(ctx, strings.TrimSpace(rest)) // its arguments are SQL, not words
	}
	name, args, err := parseCommand(line)
	if err != nil {
		return err
	}
	for _, c := range commands() {
		if c.name != name {
			continue
		}
		if len(args) < c.minArgs || len(args) > c.maxArgs {
			return sqlerr.New(sqlerr.SyntaxError, "wrong number of arguments for %s", name).
				WithHint("Write %s.", strings.TrimSpace(name+" "+c.arguments))
		}
		if s.Checking && slices.Contains([]string{`\g`, `\gx`, `\watch`}, name) {
			return s.runStatements(ctx, s.script.splitter.TakeUnfinished())
		}
		if s.Checking && !slices.Contains([]string{`\i`, `\ir`, `\r`, `\set`, `\unset`, `\q`}, name) {
			return nil
		}
		return c.run(s, ctx, args)
	}
	hint := `Try \? for help.`
	if alike := spelling.Alike(name, commandNames()); len(alike) > 0 && len(name) > len(`\dx`) {
		hint = "Perhaps you meant " + alike[0] + ". " + hint
	}
	return sqlerr.New(sqlerr.SyntaxError, "invalid command %s", name).WithHint("%s", hint)
}

// parseCommand cuts a backslash command into its name and its arguments.
func parseCommand(line string) (name string, args []string, err error) {
	name = strings.Fields(line)[0]
	rest := strings.TrimSpace(line[len(name):])
	switch name = strings.TrimRight(name, ";"); {
	case slices.Contains([]string{`\o`, `\g`, `\gx`}, name) && strings.HasPrefix(rest, "|"):
		return name, []string{rest}, nil // a command for the system's shell keeps its quotes
	case !slices.Contains([]string{`\echo`, `\set`, `\pset`}, name):
		rest = strings.TrimRight(rest, ";") // it is typed out of habit, except after free text
	}
	args, err = splitWords(rest)
	return name, args, err
}

func commandNames() (names []string) {
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

func (s *Shell) echo(_ context.Context, args []string) error {
	end := "\n"
	if len(args) > 0 && args[0] == "-n" {
		args, end = args[1:], ""
	}
	_, err := fmt.Fprint(s.stdout, strings.Join(args, " "), end)
	return err
}

func (s *Shell) include(ctx context.Context, args []string) error {
	return s.RunFile(ctx, expandHome(args[0]))
}

func (s *Shell) includeRelative(ctx context.Context, args []string) error {
	path := expandHome(args[0])
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(s.script.name), path)
	}
	return s.RunFile(ctx, path)
}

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

// setter returns a command that is short for \pset with the given setting.
func setter(name string) action {
	return func(s *Shell, ctx context.Context, args []string) error {
		return s.pset(ctx, append([]string{name}, args...))
	}
}

func (s *Shell) time(_ context.Context, args []string) error {
	if err := output.SetSwitch(&s.timing, args...); err != nil {
		return err
	}
	s.confirm(output.DescribeSwitch("Timing", s.timing))
	return nil
}
