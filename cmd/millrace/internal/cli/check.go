package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/shell"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (in *invocation) takeCheck(paths []string) error {
	in.tool = in.check
	return in.takeFiles("check", paths)
}

// check has a shell read the scripts, so that variables, \i and the data of a COPY mean what they would in a run.
func (in *invocation) check(ctx context.Context, stdin io.Reader, std streams) (status int, err error) {
	var checker *exec.Checker
	in.engine.Stdin, in.engine.StdinIsTaken = stdin, in.readsScriptFromStdin()
	in.settings.Checking = true
	sh, err := shell.Connect(func(notify func(exec.Notice)) (_ shell.Session, err error) {
		checker, err = exec.OpenChecker(in.engine, notify)
		return checkingSession{checker}, err
	}, in.settings, io.Discard, std.errs)
	if err != nil {
		return ExitFailure, err
	}
	defer func() {
		sh.Close()
		err = cmp.Or(err, checker.Close())
	}()
	return in.runScripts(ctx, sh, stdin)
}

// checkingSession is a shell.Session in which nothing runs.
type checkingSession struct{ checker *exec.Checker }

func (checkingSession) Parse(source *sqlerr.Source) ([]ast.Statement, error) {
	return parser.Parse(source)
}

func (c checkingSession) Execute(ctx context.Context, statement ast.Statement) (*shell.Result, error) {
	return &shell.Result{}, c.checker.Check(ctx, statement)
}

func (c checkingSession) Copy(ctx context.Context, statement *ast.Copy, _ exec.CopyClient) (string, error) {
	return "", c.checker.Check(ctx, statement)
}

func (checkingSession) SharesFiles() bool                 { return true }
func (checkingSession) Zone() *time.Location              { return time.UTC }
func (checkingSession) FinishSinks(context.Context) error { return nil }
func (checkingSession) Close()                            {}
