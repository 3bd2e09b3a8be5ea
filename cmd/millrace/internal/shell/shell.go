// Package shell runs statements and backslash commands on one session, in the manner of psql.
//
// Scripts and the terminal share one path: text is fed to a splitter as it
// arrives, and each complete piece runs before the next is scanned. A piece that
// fails is reported here. Errors are returned only when the caller must stop:
// ErrStopped, a canceled context, or input or output that has failed.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// ErrStopped says that a script ended at an error, which has been reported.
var ErrStopped = errors.New("script stopped at an error")

// errQuit ends the script, or the terminal session, that holds \q.
var errQuit = errors.New("quit")

// maxScriptDepth bounds \i within \i, so that a script that includes itself fails.
const maxScriptDepth = 64

// Shell is one session with its settings.
type Shell struct {
	Settings
	// Stdin, unless it is nil, is the standard input of the process, which then holds no statements.
	Stdin       io.Reader
	stdin       *input
	unreadStdin string
	script      script

	session Session
	stdout  *checkedWriter
	stderr  io.Writer
	// redirected is nil unless \o has sent results elsewhere.
	redirected *target
	// keyboard is nil unless the shell is interactive.
	keyboard      *keyboard
	lastStatement sqlerr.Source
	timing        bool
	failed        bool
	depth         int // of the scripts being run
}

// New starts a session on engine. Rows go to stdout, and errors and notices to stderr.
func New(engine *exec.Engine, settings Settings, stdout, stderr io.Writer) *Shell {
	s := newShell(settings, stdout, stderr)
	for _, notice := range engine.StartNotices() {
		s.notify(notice)
	}
	session := engine.NewSession(s.notify)
	session.LogsRaised = s.Log != nil // so that a flood of them is summarized
	session.Client.Interface, s.session = "shell", embedded{session}
	return s
}

// Connect is New for the session that open returns, which is to give its notices to notify.
func Connect(open func(notify func(exec.Notice)) (Session, error), settings Settings, stdout, stderr io.Writer) (_ *Shell, err error) {
	s := newShell(settings, stdout, stderr)
	if s.session, err = open(s.notify); err != nil {
		return nil, err
	}
	return s, nil
}

func newShell(settings Settings, stdout, stderr io.Writer) *Shell {
	if settings.Screen == nil {
		settings.Screen = terminal.NewScreen(stdout, stderr)
		stdout, stderr = settings.Screen.Stdout, settings.Screen.Stderr
	}
	return &Shell{Settings: settings, stdout: &checkedWriter{w: stdout}, stderr: stderr}
}

func (s *Shell) notify(n exec.Notice) {
	if s.Log != nil {
		logNotice(s.Log, n)
		return
	}
	fmt.Fprintf(s.stderr, "%s:  %s\n", n.Severity, output.Harmless(n.Message))
}

// Close ends the session.
func (s *Shell) Close() {
	s.session.Close()
	if err := s.endRedirection(); err != nil {
		s.Report(err)
	}
}

// FinishSinks returns when the sinks that the shell's statements have named have written all the input that there is.
func (s *Shell) FinishSinks(ctx context.Context) error {
	defer s.showProgress()()
	return s.session.FinishSinks(ctx)
}

// Failed reports whether any statement or command has failed.
func (s *Shell) Failed() bool { return s.failed }

// Report prints an error.
func (s *Shell) Report(err error) {
	if s.failed = true; s.Log != nil {
		LogError(s.Log, "a script has failed", err)
		return
	}
	fmt.Fprintln(s.stderr, output.Harmless(sqlerr.From(err).Error()))
}

// RunFile runs the script at path.
func (s *Shell) RunFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return readError(err)
	}
	defer file.Close()
	return s.RunScript(ctx, path, file)
}

// RunScript runs each piece of r as it arrives. Errors are placed in the file of the given name, if any.
func (s *Shell) RunScript(ctx context.Context, name string, r io.Reader) error {
	return s.runScript(ctx, name, blocksOf(r), false)
}

// RunArgument runs the text of a -c. Unless that has the data of a COPY FROM STDIN, standard input does.
func (s *Shell) RunArgument(ctx context.Context, text string) error {
	return s.runScript(ctx, "", func() (all string, _ error) {
		all, text = text, ""
		return all, io.EOF
	}, true)
}

func (s *Shell) runScript(ctx context.Context, name string, read func() (string, error), isArgument bool) error {
	if s.depth == maxScriptDepth {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "scripts include each other more than %d deep", maxScriptDepth)
	}
	s.depth++
	defer func() { s.depth-- }()

	splitter := parser.NewSplitter(name, s.variable)
	in := input{read: read}
	defer func(outer script) { s.script = outer }(s.script)
	s.script = script{name: name, splitter: splitter, more: in.next, isArgument: isArgument}
	for ended := false; !ended; {
		text, err := in.next(ctx)
		splitter.Feed(text)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, io.EOF):
			ended = true
			splitter.Close()
		case err != nil:
			return readError(err)
		}
		if err := s.runPieces(ctx, splitter); errors.Is(err, errQuit) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// runPieces runs what the splitter has complete.
func (s *Shell) runPieces(ctx context.Context, splitter *parser.Splitter) error {
	for piece, ok := splitter.Next(); ok; piece, ok = splitter.Next() {
		typed := s.depth == 0
		if typed {
			piece.Source.LinesBefore = 0
		}
		run := s.runStatements
		if piece.Command {
			run = s.runCommand
		}
		switch err := run(ctx, piece.Source); {
		case s.stdout.err != nil:
			return s.stdout.err
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errQuit), errors.Is(err, ErrStopped):
			return err
		case err != nil:
			if s.Report(err); s.stopOnError && !typed && !s.Checking {
				return ErrStopped
			}
		}
	}
	return nil
}

func readError(err error) error {
	code := sqlerr.IOError
	if errors.Is(err, fs.ErrNotExist) {
		code = sqlerr.UndefinedFile
	}
	return sqlerr.New(code, "could not read script: %w", err)
}

// checkedWriter keeps its first error, so that no failed write goes unnoticed.
type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (n int, err error) {
	if c.err != nil {
		return 0, c.err
	}
	n, err = c.w.Write(p)
	c.err = outputError(err)
	return n, c.err
}
