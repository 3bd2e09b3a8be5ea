package engine

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/cache"
)

// Cases returns Millrace and DuckDB as engines of the jobs that have a Case.
// They take Input to be the directory that keeps generated files.
func Cases(command, peers string) []Engine {
	duckdb := Peers(peers)[0]
	return []Engine{caseRunner{Millrace(command), duckdb}, caseRunner{duckdb, duckdb}}
}

type caseRunner struct {
	Engine
	duckdb Engine
}

func (e caseRunner) Run(ctx context.Context, t Task) (Result, error) {
	if t.Script = t.Job.Case.Query; e.Engine == e.duckdb {
		t.Script = t.Job.Case.DuckDB
	}
	for name, source := range t.Job.Case.Inputs {
		path, err := e.input(ctx, t, name, source)
		if err != nil {
			return Result{}, fmt.Errorf("generating %s: %w", name, err)
		}
		t.Script = strings.ReplaceAll(t.Script, ":'"+name+"'", quote(path))
	}
	return e.Engine.Run(ctx, t)
}

func (e caseRunner) input(ctx context.Context, t Task, name, source string) (string, error) {
	statement, err := os.ReadFile(source)
	if err != nil {
		return "", err
	}
	dir, err := cache.Ensure(t.Input, fmt.Sprintf("%s-rows%d-%08x", name, t.Rows, crc32.ChecksumIEEE(statement)), func(dir string) error {
		t.Repeats, t.Script = 0, strings.NewReplacer(":rows", fmt.Sprint(t.Rows), ":'output'", quote(filepath.Join(dir, name))).Replace(string(statement))
		_, err := e.duckdb.Run(ctx, t)
		return err
	})
	return filepath.Join(dir, name), err
}
