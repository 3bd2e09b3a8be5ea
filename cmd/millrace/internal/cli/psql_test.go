//go:build services

package cli

import (
	"os"
	"os/exec"
	"testing"
)

func TestPsqlPrintsTheSame(t *testing.T) {
	run := func(args ...string) string {
		out, err := exec.Command("psql", append([]string{"-X", os.Getenv("MILLRACE_TEST_POSTGRES")}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	checkFormats(t, run)
	checkCopy(t, run)
}
