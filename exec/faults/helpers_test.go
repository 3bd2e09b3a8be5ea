package faults

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/storage/disk"
)

// patience is how long a test waits before it calls something stuck.
const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// engine is an open engine with one session.
type engine struct {
	*exec.Engine
	t       *testing.T
	session *exec.Session
}

func tryOpen(t *testing.T, config exec.Config) (*engine, error) {
	opened, err := exec.Open(config)
	if err != nil {
		return nil, err
	}
	return &engine{opened, t, opened.NewSession(nil)}, nil
}

func open(t *testing.T, files disk.FS, dir string) *engine {
	t.Helper()
	e, err := tryOpen(t, exec.Config{FS: files, DataDir: dir, Workers: 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.close)
	return e
}

func (e *engine) close() {
	if err := e.Close(); err != nil {
		e.t.Error(err)
	}
}

// try runs statements, and returns all their rows, with | between values and a space between rows.
func (e *engine) try(sql string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var rows []string
	for _, statement := range must(e.session.Parse(&sqlerr.Source{Text: sql})) {
		result, err := e.session.Execute(ctx, statement, nil)
		if err != nil {
			return "", err
		}
		if rows, err = appendRows(rows, result); err != nil {
			return "", err
		}
	}
	return strings.Join(rows, " "), nil
}

func appendRows(rows []string, result *exec.Result) ([]string, error) {
	defer result.Close()
	for {
		batch, err := result.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for i := range batch.Len {
			cells := make([]string, len(batch.Columns))
			for c, column := range batch.Columns {
				if !column.IsNull(i) {
					cells[c] = string(textform.Append(nil, column.Type(), column.Datum(i), time.UTC))
				}
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
}

func (e *engine) run(sql string) string {
	e.t.Helper()
	rows, err := e.try(sql)
	if err != nil {
		e.t.Fatalf("%s\n%v", sql, err)
	}
	return rows
}

func (e *engine) expect(sql, want string) {
	e.t.Helper()
	if got := e.run(sql); got != want {
		e.t.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (e *engine) expectError(sql string, code sqlerr.Code, text string) {
	e.t.Helper()
	_, err := e.try(sql)
	expectError(e.t, err, code, text)
}

// await runs statements until they give what is wanted.
func (e *engine) await(sql, want string) {
	e.t.Helper()
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		got, err := e.try(sql)
		if err == nil && got == want {
			return
		} else if time.Since(start) > patience {
			e.t.Fatalf("%s\n got %s, %v\nwant %s", sql, got, err, want)
		}
	}
}

func hasCode(err error, code sqlerr.Code) bool { return err != nil && sqlerr.From(err).Code == code }

func expectError(t *testing.T, err error, code sqlerr.Code, text string) {
	t.Helper()
	if !hasCode(err, code) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

// tree returns the content of each file under dir, by its relative path.
func tree(files disk.FS, dir string) map[string]string {
	contents := map[string]string{}
	names, err := files.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return contents
	}
	for _, name := range must(names, err) {
		path := filepath.Join(dir, name)
		if !must(files.Stat(path)).IsDir() {
			contents[name] = string(must(disk.ReadFile(files, path)))
			continue
		}
		for inner, content := range tree(files, path) {
			contents[filepath.Join(name, inner)] = content
		}
	}
	return contents
}

func plant(files disk.FS, dir string, contents map[string]string) {
	for name, content := range contents {
		path := filepath.Join(dir, name)
		must(0, disk.MkdirAll(files, filepath.Dir(path), os.ModePerm))
		must(0, disk.WriteFile(files, path, []byte(content), 0o644))
	}
}

// published returns, sorted, the lines that a reader finds in /out, where the sinks write. A partial one has no line break.
func published(files disk.FS) (lines []string) {
	contents := tree(files, "/out")
	for name := range maps.Keys(contents) {
		if !strings.HasPrefix(filepath.Base(name), ".") {
			lines = slices.AppendSeq(lines, strings.Lines(contents[name]))
		}
	}
	slices.Sort(lines)
	return lines
}
