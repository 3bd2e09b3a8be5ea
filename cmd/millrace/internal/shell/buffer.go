package shell

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// takeBuffer returns the statement that has not been ended yet, which it discards, or else the last one.
func (s *Shell) takeBuffer() *sqlerr.Source {
	source := s.script.splitter.TakeUnfinished()
	if source.Text = strings.TrimSpace(source.Text); source.Text == "" {
		*source = s.lastStatement
	} else if s.depth == 0 {
		source.LinesBefore = 0
	}
	return source
}

func (s *Shell) printBuffer(context.Context, []string) error {
	text := cmp.Or(strings.TrimSpace(s.script.splitter.Unfinished()), s.lastStatement.Text, "The query buffer is empty.")
	_, err := fmt.Fprintln(s.stdout, output.Harmless(text))
	return err
}

func (s *Shell) resetBuffer(context.Context, []string) error {
	s.script.splitter.TakeUnfinished()
	s.confirm("Query buffer reset (cleared).")
	return nil
}

// runBuffer is \g.
func (s *Shell) runBuffer(ctx context.Context, args []string) (err error) {
	source := s.takeBuffer()
	if len(args) > 0 {
		only, failure := openTarget(args)
		if failure != nil {
			return failure
		}
		defer func(outer *target) { s.redirected, err = outer, cmp.Or(err, only.Close()) }(s.redirected)
		s.redirected = only
	}
	return s.runStatements(ctx, source)
}

// runBufferExpanded is \gx.
func (s *Shell) runBufferExpanded(ctx context.Context, args []string) error {
	defer func(expanded bool) { s.Style.Expanded = expanded }(s.Style.Expanded)
	s.Style.Expanded = true
	return s.runBuffer(ctx, args)
}

// watch is \watch. It ends at an error, after the given count, or at Ctrl-C.
func (s *Shell) watch(ctx context.Context, args []string) error {
	source := s.takeBuffer()
	interval, count, err := parseWatch(args)
	if err != nil {
		return err
	}
	if source.Text == "" {
		return sqlerr.New(sqlerr.SyntaxError, `\watch cannot be used with an empty query`)
	}
	defer func(pager bool) { s.Style.Pager = pager }(s.Style.Pager)
	s.Style.Pager = false
	for {
		due := time.After(interval)
		if s.Style.Format == output.Aligned && !s.Style.TuplesOnly {
			fmt.Fprintf(s.results(), "%s (every %gs)\n\n", time.Now().Format(time.ANSIC), interval.Seconds())
		}
		if err := cmp.Or(s.runStatements(ctx, source), s.stdout.err); err != nil {
			return err
		}
		if count--; count == 0 {
			return nil
		}
		select {
		case <-due:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// parseWatch returns a count of 0 if none is given.
func parseWatch(args []string) (interval time.Duration, count int, _ error) {
	interval = 2 * time.Second
	for _, arg := range args {
		name, value, isNamed := strings.Cut(arg, "=")
		if !isNamed {
			name, value = "i", arg
		}
		number, err := strconv.ParseFloat(value, 64)
		switch isValid := err == nil && number >= 0 && number <= math.MaxInt32; {
		case isValid && (name == "i" || name == "interval"):
			interval = time.Duration(number * float64(time.Second))
		case isValid && (name == "c" || name == "count") && number >= 1 && number == math.Trunc(number):
			count = int(number)
		default:
			return 0, 0, sqlerr.New(sqlerr.InvalidParameterValue, `invalid argument %q for \watch`, arg).WithHint(`Write \watch [SECONDS] [c=COUNT].`)
		}
	}
	return interval, count, nil
}

// edit is \e.
func (s *Shell) edit(_ context.Context, args []string) error {
	if len(args) > 0 {
		return s.editFile(expandHome(args[0]))
	}
	s.lastStatement = *s.takeBuffer()
	return s.editText(s.lastStatement.Text)
}

const functionTemplate = "CREATE FUNCTION name(argument INTEGER) RETURNS INTEGER LANGUAGE sql AS $$\n  SELECT argument\n$$;"

// editFunction is \ef.
func (s *Shell) editFunction(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return s.editText(functionTemplate)
	}
	definitions, err := s.definitions(ctx, args)
	if err != nil {
		return err
	}
	for i, definition := range definitions {
		definitions[i] = asReplacement(definition)
	}
	return s.editText(strings.Join(definitions, "\n\n"))
}

// asReplacement returns the definition of a function as a whole statement that makes a new revision of it.
func asReplacement(definition string) string {
	tokens := slices.DeleteFunc(scanTokens(definition), func(t token) bool { return t.kind == commentToken })
	kind := slices.IndexFunc(tokens, func(t token) bool { return t.name() == "function" || t.name() == "aggregate" })
	name, last := kind+1, tokens[len(tokens)-1]
	if tokens[name].name() == "if" && tokens[name+1].name() == "not" {
		name += len([]string{"IF", "NOT", "EXISTS"})
	}
	return "CREATE OR REPLACE " + tokens[kind].text + " " + strings.TrimSuffix(definition[tokens[name].start:last.end()], ";") + ";"
}

func (s *Shell) editText(text string) error {
	file, err := os.CreateTemp("", "millrace-*.sql")
	if err != nil {
		return outputError(err)
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintln(file, text)
	// An old time tells whether the file is saved, however soon that is.
	if err = cmp.Or(err, file.Close(), os.Chtimes(file.Name(), time.Time{}, time.Now().Add(-time.Minute))); err != nil {
		return outputError(err)
	}
	return s.editFile(file.Name())
}

// editFile runs the user's editor. If that saves the file, its text is the next input.
func (s *Shell) editFile(path string) error {
	editor := "vi"
	if runtime.GOOS == "windows" {
		editor = "notepad"
	}
	editor = cmp.Or(os.Getenv("MILLRACE_EDITOR"), os.Getenv("EDITOR"), os.Getenv("VISUAL"), editor)
	before, cmd := savedAt(path), terminal.Command(editor, path)
	if s.keyboard != nil {
		cmd.Stdin = os.Stdin
	}
	if err := cmd.Run(); err != nil {
		return sqlerr.New(sqlerr.IOError, "editor %q failed: %w", editor, err).WithHint("Set EDITOR to the one that you use.")
	}
	if savedAt(path).Equal(before) {
		s.confirm("No changes.")
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return readError(err)
	}
	if s.depth == 0 {
		s.endEntry()
		s.keyboard.entry = string(text)
	}
	splitter := s.script.splitter
	splitter.TakeUnfinished()
	splitter.PutBack(string(text)+"\n"+splitter.TakeRest(), -strings.Count(string(text), "\n")-1)
	return nil
}

// savedAt returns the zero time for a file that is not there.
func savedAt(path string) (when time.Time) {
	if info, err := os.Stat(path); err == nil {
		when = info.ModTime()
	}
	return when
}
