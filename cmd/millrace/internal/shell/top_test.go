package shell

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"
)

func TestTopPrintsOneJobsPlan(t *testing.T) {
	_, run := newTestShell(t)
	run(`CREATE MATERIALIZED VIEW "It's" AS SELECT fee(cost) FROM other; CREATE MATERIALIZED VIEW unasked AS SELECT fee(customer) FROM orders;
		INSERT INTO other VALUES (1), (2), (3); FLUSH; ALTER MATERIALIZED VIEW "It's" PAUSE`)
	printed := run(`\top "It's"`)
	words := strings.Join(strings.Fields(printed), " ")
	for _, want := range []string{"It's | paused", "View | 3 |", "Remember fee@2 | 3 |", "fee@2 | 3 | | 0 | 0 |"} {
		if !strings.Contains(words, want) || strings.Contains(words, "unasked") || strings.Contains(words, "fee@1") {
			t.Errorf("want %q, and no other job, in\n%s", want, printed)
		}
	}
	if printed := run(`\top nope`); !strings.Contains(printed, `job "nope" does not exist`) {
		t.Errorf("got %s", printed)
	}
}

func TestTopRatesStartWithTheirCounts(t *testing.T) {
	var s series
	for second, count := range []string{"", "900", "10", "10", "50"} {
		s.readings = append(s.readings, reading{time.Unix(int64(second), 0), map[string]record{"k": {"n": count}}})
	}
	if rate, known := s.rate(record{"key": "k", "n": "50"}, "n"); !known || rate != 20 {
		t.Errorf("got %v, %v", rate, known)
	}
	if _, known := s.rate(record{"key": "new", "n": "50"}, "n"); known {
		t.Error("a new row has a rate")
	}
}

func TestTopFitsTheScreen(t *testing.T) {
	a := &activity{}
	for i := range 100 {
		id := fmt.Sprint(i)
		a.jobs.rows = append(a.jobs.rows, record{"query_id": id, "query_name": strings.Repeat("名\x1b\n", i), "state": "running"})
		a.operators.rows = append(a.operators.rows, record{"query_id": id, "name": "Scan", "load": "0.9"})
	}
	a.jobs.rows[1]["error"] = "out of luck"
	a.operators.rows[2] = record{"query_id": "2", "name": "Sort", "load": "0.8", "is_bottleneck": "t"}
	for height := range 30 {
		lines := a.lines(79, height)
		if len(lines) > height || slices.ContainsFunc(lines, func(l string) bool { return uniseg.StringWidth(l) > 79 || strings.ContainsAny(l, "\x1b\n") }) {
			t.Fatalf("in %d lines:\n%q", height, lines)
		}
		for _, want := range []string{"out of luck", "* Sort", " more)"} {
			if text := strings.Join(lines, "\n"); height >= 12 && !strings.Contains(text, want) {
				t.Errorf("no %q in %d lines:\n%s", want, height, text)
			}
		}
	}
}
