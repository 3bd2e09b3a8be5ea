// Package cli turns a command line into work for the shell, and its outcome into an exit status.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/shell"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/tracing"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The exit statuses are psql's.
const (
	ExitSuccess = 0
	// ExitFailure is a failed -c, or trouble outside the SQL, such as a bad flag or a missing script.
	ExitFailure = 1
	// ExitScriptFailed is a failed statement in a file or a pipe.
	ExitScriptFailed = 3
	// ExitClosedPipe is what shells report of a process whose reader has gone away.
	ExitClosedPipe = 128 + int(syscall.SIGPIPE)
)

// Main runs the command with the given arguments, and returns its exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	// A closed pipe then shows as an error from a write, and the engine still shuts down in order.
	signal.Ignore(syscall.SIGPIPE)
	if len(args) > 0 && args[0] == "runtime" {
		return runtimeMain(args[1:], stdout, stderr)
	}
	if len(args) > 0 && args[0] == completeCommand {
		return completeMain(args[1:], stdout)
	}

	screen := terminal.NewScreen(stdout, stderr)
	status, std := ExitSuccess, newStreams(screen.Stdout, screen.Stderr)
	in, err := parseArguments(args, std.errs)
	switch {
	case err != nil:
		fmt.Fprintf(stderr, "millrace: ERROR:  %s\nTry \"millrace --help\".\n", strings.Replace(err.Error(), "ERROR:  ", "", 1))
		return ExitFailure
	case in.help:
		_, err = io.WriteString(stdout, helpText(in.topic))
	case in.version:
		_, err = fmt.Fprintf(stdout, "millrace %s (%s, %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	default:
		in.settings.Screen = screen
		status, err = in.run(stdin, std, isTerminal(stdin) && isTerminal(stdout))
	}
	switch {
	case errors.Is(err, syscall.EPIPE), std.read.Err() != nil:
		return ExitClosedPipe
	case err != nil && in.settings.Log != nil:
		shell.LogError(in.settings.Log, "millrace cannot go on", err)
		return ExitFailure
	case err != nil:
		fmt.Fprintln(stderr, "millrace:", output.Harmless(sqlerr.From(err).Error()))
		return ExitFailure
	}
	return status
}

func (in *invocation) run(stdin io.Reader, std streams, onTerminal bool) (status int, err error) {
	interactive := len(in.scripts) == 0 && !in.headless && onTerminal
	stopSignals := []os.Signal{syscall.SIGTERM}
	if !interactive {
		stopSignals = append(stopSignals, os.Interrupt)
	}
	ctx, stop := signal.NotifyContext(std.read, stopSignals...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if in.engine.Stdout = std.out; in.settings.Screen.IsTerminal() {
		in.engine.Stdout = inTurns(&output.Escaping{W: std.out})
	}
	if in.adoptLibraries(in.engine.Logger); in.tool != nil {
		return in.tool(ctx, stdin, std)
	}
	if in.connect != "" {
		return in.runConnected(ctx, stdin, std, interactive)
	}

	var copied io.Reader
	in.engine.StdinIsTaken = in.readsScriptFromStdin()
	if !in.engine.StdinIsTaken {
		in.engine.Stdin, copied = shareInput(stdin)
	}
	in.tell("starting", "version", version(), "pid", os.Getpid())
	tracingLog, floods := logging.Limit(in.engine.Logger)
	defer floods.Close()
	var flushSpans func()
	in.engine.Traces, flushSpans = tracing.Start(tracingLog, version())
	defer flushSpans()
	engine, err := exec.Open(in.engine)
	if err != nil {
		return ExitFailure, err
	}
	in.adoptLibraries(engine.Logger())
	sh := shell.New(engine, in.settings, std.out, std.errs)
	sh.Stdin = copied
	defer func() {
		sh.Close()
		err = cmp.Or(engine.Close(), err)
	}()
	if interactive {
		return ExitSuccess, sh.Interact(ctx, in.banner())
	}
	if in.headless {
		return in.runHeadless(ctx, engine, sh, stdin)
	}
	return in.runScripts(ctx, sh, stdin)
}

func (in *invocation) readsScriptFromStdin() bool {
	return len(in.scripts) == 0 && !in.headless || slices.Contains(in.scripts, script{text: "-", isFile: true})
}

// failure is the exit status for an error of the script.
func (s script) failure() int {
	if s.isFile {
		return ExitScriptFailed
	}
	return ExitFailure
}

func (in *invocation) runScripts(ctx context.Context, sh *shell.Shell, stdin io.Reader) (status int, _ error) {
	if len(in.scripts) == 0 && !in.headless {
		in.scripts = []script{{text: "-", isFile: true}}
	}
	for _, s := range in.scripts {
		var err error
		failure := s.failure()
		switch {
		case !s.isFile:
			err = sh.RunArgument(ctx, s.text)
		case s.text == "-":
			err = sh.RunScript(ctx, "<stdin>", stdin)
		default:
			err = sh.RunFile(ctx, s.text)
		}
		if sh.Failed() {
			status = cmp.Or(status, failure)
		}
		switch {
		case errors.Is(err, shell.ErrStopped):
			return status, nil
		case errors.Is(err, context.Canceled) && in.headless:
			return status, nil
		case errors.Is(err, context.Canceled):
			sh.Report(err)
			return failure, nil
		case err != nil:
			return ExitFailure, err
		}
	}
	if in.headless {
		return status, nil
	}
	if failure := sh.FinishSinks(ctx); failure != nil {
		sh.Report(failure)
		status = cmp.Or(status, in.scripts[len(in.scripts)-1].failure())
	}
	return status, nil
}

func (in *invocation) banner() string {
	kept := "Nothing is kept after you quit; start with --data DIR to keep definitions and tables."
	if in.connect != "" {
		kept = "Statements run on the server."
	} else if in.engine.DataDir != "" {
		kept = "Definitions and tables are kept in " + in.engine.DataDir + "."
	}
	return fmt.Sprintf("Millrace %s\n%s\nType \\? for help, \\q to quit.\n\n", version(), kept)
}

// release is set by the linker, for a build that Go cannot stamp with its version.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
