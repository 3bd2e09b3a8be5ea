package report

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/job"
)

func TestChart(t *testing.T) {
	fast, slow := Outcome{Usage: engine.Usage{Wall: time.Second}}, Outcome{Usage: engine.Usage{Wall: 4 * time.Second}}
	missing := Outcome{Err: engine.ErrNotInstalled}
	r := Report{
		Engines: []Engine{{Name: "A"}, {Name: "B"}, {Name: "Missing"}},
		Jobs: []Job{
			{job.Job{Name: "won & more"}, 1, []Outcome{fast, slow, missing}},
			{job.Job{Name: "lost"}, 1, []Outcome{slow, fast, missing}},
			{job.Job{Name: "startup", Startup: true}, 1, []Outcome{fast, slow, missing}},
		},
	}
	var drawn struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(Chart(r.Panels("Jobs")), &drawn); err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(drawn.Texts, "|"), "Jobs: speed over B's|0.5x|1x|2x|won & more|4.0x|lost|0.2x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
