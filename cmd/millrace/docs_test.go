package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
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

func runExamples(t *testing.T, page string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	langtest.RequireUsed(t, strings.Join(example.FindAllString(string(text), -1), "\n"))
	engine, err := exec.Open(exec.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	var out bytes.Buffer
	sh := shell.New(engine, shell.DefaultSettings(), &out, &out)
	defer sh.Close()
	for _, match := range example.FindAllStringSubmatch(string(text), -1) {
		sql, want := match[1], trimLines(match[2])
		out.Reset()
		err := sh.RunScript(t.Context(), "", strings.NewReader(sql))
		got := trimLines(out.String())
		if want == "" && err != nil {
			t.Errorf("%s\nfailed: %v\n%s", sql, err, got)
		} else if want != "" && want != got && want != trimLines(commandTag.ReplaceAllString(out.String(), "")) {
			t.Errorf("%s\nprinted:\n%s\n\nand the page says:\n%s", sql, got, want)
		}
	}
}

var trailingSpace = regexp.MustCompile(`(?m) +$`)

// trimLines drops the white space that editors strip from a page.
func trimLines(text string) string {
	return strings.TrimRight(trailingSpace.ReplaceAllString(text, ""), "\n")
}
