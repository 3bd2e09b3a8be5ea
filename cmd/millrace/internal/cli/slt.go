package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/exec/sqllogic"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// testOptions are what "test" takes beside the engine's flags.
type testOptions struct {
	update    bool
	timeout   time.Duration
	variables map[string]string
}

func (in *invocation) takeTest(paths []string) error {
	if in.tests.timeout <= 0 {
		return errors.New("--timeout must be positive")
	}
	in.tool = in.test
	return in.takeFiles("test", paths)
}

// test runs each file on an engine of its own, and goes on after one that fails.
func (in *invocation) test(ctx context.Context, stdin io.Reader, std streams) (status int, _ error) {
	paths, err := findTests(in.scripts)
	if err != nil {
		return ExitFailure, err
	}
	in.engine.Stdin = stdin
	for _, path := range paths {
		report, passed := in.testFile(ctx, path)
		if err := ctx.Err(); err != nil {
			return ExitFailure, err
		}
		if !passed {
			status = ExitScriptFailed
		} else if in.settings.Quiet {
			continue
		}
		if _, err := fmt.Fprintln(std.out, output.Harmless(report)); err != nil {
			return ExitFailure, err
		}
	}
	return status, nil
}

func (in *invocation) testFile(ctx context.Context, path string) (report string, passed bool) {
	outcomes, err := sqllogic.Run(ctx, path, sqllogic.Options{Engine: in.engine, Timeout: in.tests.timeout, Variables: in.tests.variables})
	records, failed := len(outcomes), 0
	if err == nil && in.tests.update {
		outcomes, err = sqllogic.Update(path, outcomes)
	}
	for _, o := range outcomes {
		if o.Verdict != sqllogic.Passed {
			report, failed = report+o.String()+"\n\n", failed+1
		}
	}
	switch {
	case err != nil:
		return fmt.Sprintf("%sFAIL  %s: %v", report, path, err), false
	case failed > 0:
		return fmt.Sprintf("%sFAIL  %s: %d of %d failed", report, path, failed, records), false
	case len(outcomes) < records:
		return fmt.Sprintf("ok    %s: %d passed, %d updated", path, len(outcomes), records-len(outcomes)), true
	}
	return fmt.Sprintf("ok    %s: %d passed", path, records), true
}

// findTests returns the files that are named, and the .slt files under the directories that are.
func findTests(named []script) (paths []string, _ error) {
	for _, s := range named {
		info, err := os.Stat(s.text)
		if err != nil {
			return nil, sqlerr.New(sqlerr.UndefinedFile, "could not read tests: %w", err)
		}
		if !info.IsDir() {
			paths = append(paths, s.text)
			continue
		}
		found, err := doublestar.Glob(os.DirFS(s.text), "**/*.slt", doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
		if err != nil {
			return nil, sqlerr.New(sqlerr.IOError, "could not read tests under %s: %w", s.text, err)
		} else if len(found) == 0 {
			return nil, sqlerr.New(sqlerr.UndefinedFile, "there is no .slt file under %s", s.text)
		}
		slices.Sort(found)
		for _, name := range found {
			paths = append(paths, filepath.Join(s.text, name))
		}
	}
	return paths, nil
}
