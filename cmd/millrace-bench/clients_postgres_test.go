//go:build services

package main

import (
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
)

func TestClientsAgreeWithPostgres(t *testing.T) {
	bin := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../millrace", "./millrace-bench-client").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Chdir("../..")
	var report strings.Builder
	err := run(t.Context(), []string{
		"-millrace", filepath.Join(bin, "millrace"), "-engines", "millrace", "-suites", "clients", "-rows", "50000", "-repeats", "1",
	}, &report, io.Discard)
	const engines = 3
	if err != nil || strings.Count(report.String(), "1 row, equal") != engines*len(job.Clients()) {
		t.Errorf("%v\n%s", err, &report)
	}
}
