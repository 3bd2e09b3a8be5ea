//go:build unix

package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

// answer runs SQL on the pipeline's data directory, and returns its rows and its warnings.
func (p pipeline) answer(sql string) (rows, warnings string) {
	p.Helper()
	command, stderr := p.start("--data", "data", "-At", "-c", sql)
	out, err := io.ReadAll(command.out)
	command.must(err)
	if err := command.Wait(); err != nil {
		p.Fatalf("%s\n%v\n%s", sql, err, stderr)
	}
	return strings.TrimSpace(string(out)), stderr.String()
}

// expectAnswer also checks that nothing is warned of.
func (p pipeline) expectAnswer(sql, want string) {
	p.Helper()
	if got, warnings := p.answer(sql); got != want || warnings != "" {
		p.Errorf("%s\ngot:\n%s\nwant:\n%s\n%s", sql, got, want, warnings)
	}
}

func TestIcebergMonitorAcrossRestarts(t *testing.T) {
	l, p := laketest.New(t), pipeline{t, t.TempDir()}
	l.AddCommits(1, 1000)
	const read = "FLUSH; SELECT * FROM totals"
	p.expectAnswer(`CREATE SOURCE commits WITH (connector = 'iceberg_monitor', poll_interval = '1 hour', `+l.With()+`);
		CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS polls, sum(commit_count) AS commits, sum(data_file_bytes) AS bytes FROM commits;`+read, "1|1|1000")
	last := l.AddCommits(250, 1000)
	for range 2 {
		p.expectAnswer(read, "2|251|251000")
	}
	p.expectAnswer("SELECT * FROM commits", fmt.Sprint(last, "|251|251|251000|0|0|0|0"))
	p.expectAnswer("ALTER MATERIALIZED VIEW totals REBUILD;"+read, "1|251|251000")
}

func TestIcebergMonitorDefinitions(t *testing.T) {
	l, p := laketest.New(t), pipeline{t, t.TempDir()}
	l.Append(`{"id": 1}`)
	monitor := func(columns, options string) string {
		return fmt.Sprintf("CREATE SOURCE m %s WITH (connector = 'iceberg_monitor', %s %s); SELECT * FROM m;", columns, l.With(), options)
	}
	p.expectAnswer(monitor("(data_file_count INTEGER, commit_count NUMERIC(3, 1), twice AS data_file_count * 2)", "")+"DROP SOURCE m", "1|1.0|2")
	p.expectAnswer(monitor("", ", start = 'latest'"), "")
	for want, sql := range map[string]string{
		`has no column "files"`:  monitor("(files BIGINT)", ""),
		"cannot be read as text": monitor("(commit_count TEXT)", ""),
		`option "max_read_back"`: monitor("", ", max_read_back = 0"),
		`option "follow"`:        monitor("", ", follow = true"),
	} {
		if got := p.finish(1, "-c", sql); !strings.Contains(got, want) {
			t.Errorf("%s\ngot %s, want %s", sql, got, want)
		}
	}
}
