package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/remote"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/shell"
	"github.com/millrace-sql/millrace/exec"
)

// checkConnect refuses the flags that would seem to change the server's engine.
func checkConnect(flags *pflag.FlagSet) error {
	if !flags.Changed("connect") {
		return nil
	}
	if flags.Lookup("connect").Value.String() == "" {
		return errors.New("--connect needs a URL")
	}
	for _, name := range []string{"data", "paused", "workers", "memory", "metrics", "udf-allow-read", "udf-allow-http", "artifacts", "secrets-dir"} {
		if flags.Changed(name) {
			return fmt.Errorf("--%s is for an engine in this process, and cannot go with --connect", name)
		}
	}
	return nil
}

// runConnected runs the shell or the scripts on a server.
func (in *invocation) runConnected(ctx context.Context, stdin io.Reader, std streams, interactive bool) (int, error) {
	var session *remote.Session
	sh, err := shell.Connect(func(notify func(exec.Notice)) (_ shell.Session, err error) {
		session, err = remote.Open(ctx, in.connect, notify)
		return session, err
	}, in.settings, std.out, std.errs)
	if err != nil {
		return ExitFailure, err
	}
	defer sh.Close()
	session.Reconnects = interactive
	session.NeedsNestedTypes = func() bool { return sh.Style.Format == output.JSON }
	if !in.readsScriptFromStdin() {
		sh.Stdin = stdin
	}
	if interactive {
		return ExitSuccess, sh.Interact(ctx, in.banner())
	}
	return in.runScripts(ctx, sh, stdin)
}
