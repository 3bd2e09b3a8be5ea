package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/cache"
)

const (
	// DuckDB has Avro only as an extension that it would download.
	avro = "avro"
	// parquet is the format that every other file is written from.
	parquet = "parquet"
)

// copyOptions has what DuckDB cannot tell from an extension. A .json file is one array.
var copyOptions = map[string]string{"json": "(ARRAY true)", "log": "(FORMAT csv, HEADER false)", "ndjson.zst": "(FORMAT json)"}

// Transfers returns Millrace and DuckDB as engines of the jobs that read or write one file.
// They take Input to be the directory that keeps generated files.
func Transfers(command, peers string) []Engine {
	both := &transfers{millrace: Millrace(command), duckdb: Peers(peers)[0]}
	return []Engine{transferrer{both.millrace, both}, transferrer{both.duckdb, both}}
}

type transfers struct{ millrace, duckdb Engine }

type transferrer struct {
	Engine
	*transfers
}

func (e transferrer) Run(ctx context.Context, t Task) (Result, error) {
	transfer := t.Job.Transfer
	if transfer.Extension == avro && e.Engine == e.duckdb {
		return Result{}, ErrUnsupported
	}
	if !transfer.Written {
		input, err := e.input(ctx, t, transfer.Extension)
		if err != nil {
			return Result{}, err
		}
		return query(ctx, e.Engine, t, input)
	}
	input, err := e.input(ctx, t, parquet)
	if err != nil {
		return Result{}, err
	}
	scratch, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	output := filepath.Join(scratch, "rows."+transfer.Extension)
	written, err := e.write(ctx, e.Engine, t, "SELECT * FROM "+quote(input), output)
	if err != nil {
		return written, err
	}
	t.Repeats = 0
	read, err := query(ctx, e.referee(transfer.Extension), t, output)
	return Result{written.Usage, read.Answer}, err
}

// referee returns the engine that makes the input in a format, and checks the output.
func (both *transfers) referee(extension string) Engine {
	if extension == avro {
		return both.millrace
	}
	return both.duckdb
}

// input returns the file of a job's rows in a format, which it generates if need be.
func (both *transfers) input(ctx context.Context, t Task, extension string) (string, error) {
	rows, err := os.ReadFile(t.Job.File("rows.sql"))
	if err != nil {
		return "", err
	}
	name, sql := "rows."+extension, strings.ReplaceAll(string(rows), ":rows", fmt.Sprint(t.Rows))
	dir, err := cache.Ensure(t.Input, fmt.Sprintf("%s-rows%d-%s", t.Job.Transfer.Shape, t.Rows, extension), func(dir string) (err error) {
		if extension == avro {
			var from string
			from, err = both.input(ctx, t, parquet)
			sql = "SELECT * FROM " + quote(from)
		}
		if t.Repeats = 0; err == nil {
			_, err = both.write(ctx, both.referee(extension), t, sql, filepath.Join(dir, name))
		}
		return err
	})
	return filepath.Join(dir, name), err
}

func (both *transfers) write(ctx context.Context, e Engine, t Task, rows, path string) (Result, error) {
	t.Script = fmt.Sprintf("COPY (%s) TO %s", rows, quote(path))
	if _, extension, _ := strings.Cut(filepath.Base(path), "."); e == both.duckdb {
		t.Script += copyOptions[extension]
	}
	return e.Run(ctx, t)
}

func query(ctx context.Context, e Engine, t Task, input string) (Result, error) {
	file := cmp.Or(t.Job.File(strings.ToLower(e.Name())+".sql"), t.Job.File("query.sql"))
	if file == "" {
		return Result{}, errors.New("the shape has no query")
	}
	sql, err := os.ReadFile(file)
	if err != nil {
		return Result{}, err
	}
	t.Script = strings.ReplaceAll(string(sql), ":'input'", quote(input))
	return e.Run(ctx, t)
}
