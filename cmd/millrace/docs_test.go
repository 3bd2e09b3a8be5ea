package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/shell"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
)

// example matches a block of SQL, and the block of its output if one comes right after.
var example = regexp.MustCompile("(?ms)^```sql\n(.*?)^```$(?:\\s*^```text\n(.*?)^```$)?")

// TestExamples runs the SQL of each page of the manual, in order and in one session.
// Output is compared as a terminal shows it, errors and notices included. A page may
// leave out the command tags, and an example may fail only if its output says so.
func TestExamples(t *testing.T) {
	t.Chdir("../..")
	pages, err := filepath.Glob("docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range append(pages, "README.md") {
		t.Run(page, func(t *testing.T) { runExamples(t, page) })
	}
}

var commandTag = regexp.MustCompile(`(?m)^((CREATE|DROP|ALTER)( [A-Z]+)+|(INSERT 0|UPDATE|DELETE) \d+|SET|FLUSH|TERMINATE)\n`)

// preparations start the engine as a page says that it was started.
var preparations = map[string]func(*testing.T, *exec.Config){
	"avro.md":                func(t *testing.T, _ *exec.Config) { t.Chdir(t.TempDir()) },
	"iceberg.md":             func(t *testing.T, _ *exec.Config) { t.Chdir(t.TempDir()) },
	"iceberg-sink.md":        func(t *testing.T, _ *exec.Config) { t.Chdir(t.TempDir()) },
	"iceberg-tasks.md":       func(t *testing.T, _ *exec.Config) { t.Chdir(t.TempDir()) },
	"parquet.md":             func(t *testing.T, _ *exec.Config) { t.Chdir(t.TempDir()) },
	"iceberg-monitor.md":     func(t *testing.T, _ *exec.Config) { t.Chdir(t.TempDir()) },
	"iceberg-maintenance.md": func(t *testing.T, _ *exec.Config) { t.Chdir(t.TempDir()) },
	"operations.md": func(t *testing.T, config *exec.Config) {
		t.Chdir(t.TempDir())
		config.DataDir = "data"
	},
	// The page only defines its function, so no request is made.
	"sandbox.md": func(t *testing.T, config *exec.Config) {
		t.Setenv("MILLRACE_SECRET_API_KEY", "key")
		config.AllowHTTP = []string{"*.example.com"}
	},
}

func runExamples(t *testing.T, page string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	langtest.RequireUsed(t, strings.Join(example.FindAllString(string(text), -1), "\n"))
	var out screen
	config := exec.Config{Stdout: &out}
	if prepare := preparations[filepath.Base(page)]; prepare != nil {
		prepare(t, &config)
	}
	engine, err := exec.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	sh := shell.New(engine, shell.DefaultSettings(), &out, &out)
	defer sh.Close()
	for _, match := range example.FindAllStringSubmatch(string(text), -1) {
		sql, want := match[1], trimLines(match[2])
		err := sh.RunScript(t.Context(), "", strings.NewReader(sql))
		printed := out.take()
		got := trimLines(printed)
		if want == "" && err != nil {
			t.Errorf("%s\nfailed: %v\n%s", sql, err, got)
		} else if want != "" && want != got && want != trimLines(commandTag.ReplaceAllString(printed, "")) {
			t.Errorf("%s\nprinted:\n%s\n\nand the page says:\n%s", sql, got, want)
		}
	}
}

// screen collects what the shell and sinks print.
type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) take() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.text.Next(s.text.Len()))
}

var trailingSpace = regexp.MustCompile(`(?m) +$`)

// trimLines drops the white space that editors strip from a page.
func trimLines(text string) string {
	return strings.TrimRight(trailingSpace.ReplaceAllString(text, ""), "\n")
}
