package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Loops returns the engines that run a task's Loop: native Go, and then the given
// command with each script in dir, which is named for the language of its functions.
func Loops(command, dir string) ([]Engine, error) {
	scripts, err := filepath.Glob(filepath.Join(dir, "*.sql"))
	engines := []Engine{native{}}
	for _, script := range scripts {
		engines = append(engines, language{millrace{command}, script})
	}
	return engines, err
}

type native struct{}

func (native) Name() string { return "Native Go" }

func (native) Version(context.Context) (string, error) { return runtime.Version(), nil }

func (native) Run(_ context.Context, t Task) (Result, error) {
	return measure(t.Repeats, func(_ string, outputs []string) (usages []Usage, err error) {
		for _, output := range outputs {
			start := time.Now()
			sum := t.Loop.Sum(t.Rows)
			took := time.Since(start)
			usages = append(usages, Usage{Wall: took, CPU: took})
			if err := os.WriteFile(filepath.Join(output, AnswerFile), fmt.Appendln(nil, sum), 0o600); err != nil {
				return nil, err
			}
		}
		return usages, nil
	})
}

type language struct {
	millrace
	script string
}

func (l language) Name() string { return strings.TrimSuffix(filepath.Base(l.script), ".sql") }

// Run leaves the compiler out of the times, by creating the functions in a data directory first.
func (l language) Run(ctx context.Context, t Task) (Result, error) {
	return measure(t.Repeats, l.prepared(ctx, l.script, "--workers", "1", "-c", t.Loop.Query(t.Rows)))
}
