package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/runtimes"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/lang"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// runtimeMain runs "millrace runtime", whose flags are its own.
func runtimeMain(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	command := runtimes.Command{Languages: lang.All(sandbox.NewRuntime(sandbox.DefaultCacheDir())), Stdout: stdout, Stderr: stderr}
	if err := command.Run(ctx, args); err != nil {
		failure := sqlerr.From(err)
		fmt.Fprintln(stderr, "millrace: ERROR: ", failure.Message)
		if failure.Hint != "" {
			fmt.Fprintln(stderr, "HINT: ", failure.Hint)
		}
		return ExitFailure
	}
	return ExitSuccess
}
