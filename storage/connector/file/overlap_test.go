package file

import (
	"os"
	"path/filepath"
	"testing"
)

func TestReads(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{os.MkdirAll("data/out", 0o700), os.Mkdir("[a] b", 0o700), os.Symlink("data", "link")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	region := []string{"region="}
	for _, c := range []struct {
		source, dir string
		prefixes    []string
		want        bool
	}{
		{"data/out", "data/out", nil, true},
		{"data", "data/out", region, true},
		{"data", "data/new/deep", nil, true},
		{"link", "data/out", nil, true},
		{"data/*/*.csv", "link/out", nil, true},
		{"data/**", "data/out", region, true},
		{"data/**/*.{csv,tsv}", "data/out", region, true},
		{"data/out/region=eu", "data/out", region, true},
		{"data/out/region=e*/*.csv", "data/out", region, true},
		{"data/_out", "data/_out", nil, true},
		{"[a] b", "[a] b/out", nil, true},
		{"data", "data/_out", nil, false},
		{"data/**", "data/.out", nil, false},
		{"data/out", "data/output", nil, false},
		{"data/out", "data", nil, false},
		{"data/in.csv", "data", nil, false},
		{"data/*.ndjson", "data", nil, false},
		{"data/*.csv", "data", region, false},
		{"data/*", "data/out", nil, false},
	} {
		source, _ := filepath.Abs(c.source)
		dir, _ := filepath.Abs(c.dir)
		if got := Reads(source, dir, c.prefixes, "part-1.csv"); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
