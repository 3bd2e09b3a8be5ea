//go:build services

package httpapi

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"os"
	osexec "os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/storage/connector/kafka/kafkatest"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

const grafanaDir = "../../../../docs/grafana/"

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	command := osexec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = strings.NewReader(stdin)
	if out, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

// startPrometheus returns a client of a Prometheus that scrapes f as the reader, and evaluates the alert rules.
func startPrometheus(t *testing.T, f fixture) fixture {
	dir := t.TempDir()
	rules, err := filepath.Abs(grafanaDir + "alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	config := fmt.Sprintf(`{global: {scrape_interval: 500ms, evaluation_interval: 500ms}, rule_files: [%q],
scrape_configs: [{job_name: millrace, authorization: {credentials: %q}, static_configs: [{targets: [%q]}]}]}`,
		rules, readerToken, strings.TrimPrefix(f.url, "http://"))
	if err := os.WriteFile(filepath.Join(dir, "config.yml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	server := osexec.CommandContext(t.Context(), "prometheus", "--config.file=config.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	server.Dir = dir
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		address := regexp.MustCompile(`Listening on" .*address=(\S+)`).FindStringSubmatch(said.String())
		if address != nil && strings.Contains(said.String(), "Server is ready") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return fixture{T: t, url: "http://" + address[1]}
		}
	}
	t.Fatalf("Prometheus did not start:\n%s", &said)
	return fixture{}
}

// askedQueries returns those of the dashboard with its variables filled in, and each metric that a rule names.
func askedQueries(t *testing.T) (queries []string) {
	dashboard, err := os.ReadFile(grafanaDir + "dashboard.json")
	if err != nil || !gjson.ValidBytes(dashboard) {
		t.Fatal("could not read the dashboard:", err)
	}
	variables := strings.NewReplacer("$instance", ".+", "$query", ".+", "$__rate_interval", "1m")
	for _, query := range gjson.GetBytes(dashboard, "panels.#.targets.#.expr|@flatten").Array() {
		queries = append(queries, variables.Replace(query.String()))
	}
	if len(queries) != strings.Count(string(dashboard), `"expr"`) {
		t.Fatalf("found only %d of the dashboard's queries", len(queries))
	}
	for _, match := range regexp.MustCompile(`"label_values\((.+), (\w+)\)"`).FindAllStringSubmatch(string(dashboard), -1) {
		queries = append(queries, fmt.Sprintf("count by (%s) (%s)", match[2], variables.Replace(strings.ReplaceAll(match[1], `\"`, `"`))))
	}
	rules, err := os.ReadFile(grafanaDir + "alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	return append(queries, regexp.MustCompile(`\b(millrace_|process_|up\b)\w*(\{[^}]*\})?`).FindAllString(string(rules), -1)...)
}

func TestPrometheusAnswersTheDashboard(t *testing.T) {
	cluster, err := kafkatest.Start(kfake.NumBrokers(1), kfake.SeedTopics(1, "in"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	lake := laketest.New(t)
	lake.Append(`{"id": 1, "name": "apple"}`)

	f := startWith(t, exec.Config{DataDir: t.TempDir()})
	f.startKnownWorkload()
	f.sql(fmt.Sprintf(`CREATE TABLE t (n INTEGER) APPEND ONLY;
		CREATE SOURCE topic (n INTEGER) WITH (connector = 'kafka', brokers = '%s', topic = 'in');
		CREATE SOURCE lake WITH (connector = 'iceberg', follow = true, %s);
		CREATE SINK mixed AS SELECT inverse(n) FROM t UNION ALL SELECT n FROM topic UNION ALL SELECT id FROM lake WITH (connector = 'blackhole');
		CREATE MATERIALIZED VIEW doomed AS SELECT 1 / n FROM t;
		INSERT INTO t VALUES (0)`, cluster.Brokers, lake.With()), 200)
	prometheus := startPrometheus(t, f)
	hasData := func(query string) bool {
		answer := prometheus.expect("", "GET /api/v1/query?query="+url.QueryEscape(query), "", 200)
		return slices.ContainsFunc(gjson.Get(answer, "data.result.#.value.1").Array(), func(value gjson.Result) bool { return value.Str != "NaN" })
	}
	waiting := append(askedQueries(t), `ALERTS{alertname="MillraceJobFailed", query="doomed"}`, `millrace_job_rows_written_total{query="inverses"} == 7`)
	for deadline := time.Now().Add(2 * time.Minute); len(waiting) > 0 && !t.Failed(); waiting = slices.DeleteFunc(waiting, hasData) {
		if time.Now().After(deadline) {
			t.Fatalf("no data for\n%s", strings.Join(waiting, "\n"))
		}
		f.sql("INSERT INTO t VALUES (1)", 200)
		time.Sleep(500 * time.Millisecond)
	}
	if rules := prometheus.expect("", "GET /api/v1/rules", "", 200); strings.Contains(rules, `"health":"err"`) {
		t.Error(rules)
	}
	promtool(t, f.expect(adminToken, "GET /metrics", "", 200), "check", "metrics")
	promtool(t, "", "check", "rules", grafanaDir+"alerts.yml")
}
