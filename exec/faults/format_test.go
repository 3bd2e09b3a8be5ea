package faults

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/disk/disktest"
)

var remake = flag.Bool("remake", false, "write the directory of the current format version again, from its script")

const formats = "../../testdata/formats"

func TestADirectoryOfTheFirstReleaseOpensWhole(t *testing.T) {
	dir := t.TempDir()
	plant(disk.OS{}, dir, tree(disk.OS{}, filepath.Join(formats, "first-release", "data")))
	e := open(t, disk.OS{}, dir)
	e.expect(`SELECT * FROM accounts ORDER BY id; SELECT fee(10), shout('a')`, "1|ann|10.50|{a,b} 2|bob|| 5|A!")
	e.expect(`SELECT * FROM fees ORDER BY 1; SELECT * FROM all_fees; SELECT n FROM minutes`, "ANN!|13 BOB!|5 18 2")
	e.run(`INSERT INTO payments VALUES (2, 10, '2024-05-01 09:02:00')`)
	e.close()

	e = open(t, disk.OS{}, dir)
	e.run(`ALTER MATERIALIZED VIEW fees UPGRADE FUNCTIONS; INSERT INTO payments VALUES (2, 10, '2024-05-01 09:03:00')`)
	e.expect(`SELECT * FROM all_fees; SELECT n FROM minutes ORDER BY window_end`, "24 2 1 1")
}

// resume runs resume.sql, and returns each query with its rows, and then the sink's output.
func resume(e *engine, files disk.FS, dir string) string {
	var results strings.Builder
	script := string(must(os.ReadFile(filepath.Join(dir, "resume.sql"))))
	for _, statement := range must(e.session.Parse(&sqlerr.Source{Text: script})) {
		text := statement.Info().Text
		if rows := e.run(text); strings.HasPrefix(text, "SELECT") {
			results.WriteString(text + "\n  " + rows + "\n")
		}
	}
	return results.String() + strings.Join(published(files), "")
}

func remakeFormat(t *testing.T, dir string) {
	build := func() (*engine, disk.FS) {
		files := disktest.New(16 * smallDisk)
		e := open(t, files, "/data")
		e.run(string(must(os.ReadFile(filepath.Join(dir, "make.sql")))))
		e.await(`SELECT state FROM sys.queries WHERE name = 'failed'`, "failed")
		return e, files
	}
	e, files := build()
	plant(disk.OS{}, dir, map[string]string{"results.txt": resume(e, files, dir)})

	e, files = build()
	e.close()
	open(t, files, "/data").close() // so that most of the log becomes a table
	must(0, files.Remove("/data/store/RESERVE"))
	for _, name := range []string{"data", "out"} {
		must(0, os.RemoveAll(filepath.Join(dir, name)))
		plant(disk.OS{}, filepath.Join(dir, name), tree(files, "/"+name))
	}
}

func TestFormatVersion1Resumes(t *testing.T) {
	dir := filepath.Join(formats, "1")
	if *remake {
		remakeFormat(t, dir)
	}
	files := disktest.New(16 * smallDisk)
	plant(files, "/", tree(disk.OS{}, dir))
	if got, want := resume(open(t, files, "/data"), files, dir), string(must(os.ReadFile(filepath.Join(dir, "results.txt")))); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
