package millrace_test

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/exec/sqllogic"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
)

var update = flag.Bool("update", false, "write the results that the scripts in testdata give into them")

// configurations must all give the same answers. Results are recorded under the first.
var configurations = []struct {
	name string
	exec.Config
}{
	{"default", exec.Config{Workers: 4}},
	{"serial", exec.Config{Workers: 1, BatchRows: 7, ChunkBytes: 256, Memory: 2 << 10}},
	{"tiny", exec.Config{Workers: 4, BatchRows: 1, ChunkBytes: 64}},
}

func TestScripts(t *testing.T) {
	paths, err := doublestar.Glob(os.DirFS("."), "testdata/**/*.slt")
	if len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(path[len("testdata/"):], func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			langtest.RequireUsed(t, string(text))
			for i, c := range configurations {
				if !t.Run(c.name, func(t *testing.T) { runScript(t, path, c.Config, *update && i == 0) }) {
					break
				}
			}
		})
	}
}

func runScript(t *testing.T, path string, config exec.Config, update bool) {
	outcomes, err := sqllogic.Run(t.Context(), path, sqllogic.Options{Engine: config})
	if err == nil && update {
		outcomes, err = sqllogic.Update(path, outcomes)
	}
	if err != nil {
		t.Error(err)
	}
	for _, o := range slices.DeleteFunc(outcomes, func(o sqllogic.Outcome) bool { return o.Verdict == sqllogic.Passed }) {
		t.Errorf("\n%s\n", o)
	}
}
