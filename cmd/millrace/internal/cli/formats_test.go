package cli

import (
	"os"
	"strings"
	"testing"
)

// checkFormats holds run to what psql prints for testdata/formats.sql under each set of flags.
func checkFormats(t *testing.T, run func(args ...string) string) {
	golden, err := os.ReadFile("testdata/formats.out")
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range strings.Split(string(golden), "=== flags:")[1:] {
		flags, want, _ := strings.Cut(section, "\n")
		if got := run(append(strings.Fields(flags), "-f", "testdata/formats.sql")...); got != want {
			t.Errorf("with flags%s, got:\n%s\nwant:\n%s", flags, got, want)
		}
	}
}

func TestFormats(t *testing.T) {
	run := func(args ...string) string {
		stdout, stderr, _ := runMain("", args...)
		return stdout + stderr
	}
	checkFormats(t, run)
	checkCopy(t, run)
}

// checkCopy holds run to what psql prints for testdata/copy.sql.
func checkCopy(t *testing.T, run func(args ...string) string) {
	want, err := os.ReadFile("testdata/copy.out")
	if err != nil {
		t.Fatal(err)
	}
	if got := run("-f", "testdata/copy.sql"); got != string(want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
