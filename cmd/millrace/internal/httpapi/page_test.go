//go:build services

package httpapi

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec"
)

// slowOutput takes a tenth of a second for each write.
type slowOutput struct{}

func (slowOutput) Write(p []byte) (int, error) {
	time.Sleep(100 * time.Millisecond)
	return len(p), nil
}

const markup = `<img src=x onerror="document.title = 1"><b>bold</b> &amp; </td>`

func TestPageInChromium(t *testing.T) {
	b := openBrowser(t)
	f := startWith(t, exec.Config{Stdout: slowOutput{}, Workers: 2})
	signIn := func(token string) {
		b.await("document.activeElement.id", "token")
		b.enter(token)
	}
	open := func(job string) {
		link := "[...document.querySelectorAll('#jobs a')].find(a => a.textContent === `" + job + "`)"
		b.await(link+".focus(), document.activeElement.textContent", job)
		b.enter("")
		b.awaitText("#job-title", job)
	}

	b.call("Page.navigate", fields{"url": f.url})
	signIn("wrong")
	b.awaitText("#problem", "The server does not accept that token.")
	b.awaitText("main")
	signIn(adminToken)
	b.awaitText(".empty code", "CREATE MATERIALIZED VIEW", "CREATE SINK", "CREATE FUNCTION")

	t.Log("a slow function")
	f.sql(`CREATE SOURCE bids WITH (connector = 'nexmark', table = 'bid');
		CREATE FUNCTION quick(n BIGINT) RETURNS BIGINT RETURN n % 7;
		CREATE FUNCTION slow(n BIGINT) RETURNS BOOLEAN LANGUAGE plpgsql AS $$
			BEGIN FOR i IN 1..20000 LOOP n := (n * 31 + i) % 1000003; END LOOP; RETURN n % 2 = 0; END $$ WITH (description = '`+markup+`');
		CREATE SINK scored AS SELECT quick(auction) FROM bids WHERE slow(price) WITH (connector = 'blackhole')`, 200)
	b.awaitText(".bottleneck strong", "Filter")
	b.awaitText(".verdict .slow, #jobs .slow", "Filter slow@1", "Filter slow@1")
	b.await("document.querySelector('.chart .curve').getBBox().height > 0 || /^[1-9]/.test(document.querySelector('.key b').textContent)", "true")
	b.awaitText(".description", markup)
	f.sql("ALTER SINK scored PAUSE; CREATE OR REPLACE FUNCTION quick(n BIGINT) RETURNS BIGINT RETURN n % 5", 200)
	b.awaitText("#functions tr:has(.slow) :is(b, .pin)", "1", "scored")

	t.Log("a slow sink")
	f.sql("CREATE SINK printed AS SELECT quick(auction) FROM bids WITH (connector = 'stdout')", 200)
	open("printed")
	b.awaitText(".bottleneck strong", "Sink")
	b.await("document.querySelector('.flow.held') !== null", "true")
	b.await("document.activeElement.textContent", "printed") // the focus has outlasted the refreshes

	t.Log("a failed job")
	f.sql(`CREATE TABLE t (s TEXT); CREATE MATERIALIZED VIEW "<i>&#odd" AS SELECT s::INTEGER FROM t`, 200)
	f.sql("INSERT INTO t VALUES ('<u>')", 200)
	open("<i>&#odd")
	b.await(`document.querySelector('.failure').textContent.includes('"<u>"')`, "true")
	b.awaitText("#summary .state", "1 failed", "1 running", "1 paused")
	b.await("document.querySelectorAll('main img, main i, main u, .description *').length + document.title", "0Millrace")
	b.call("Emulation.setDeviceMetricsOverride", fields{"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false})
	b.await("document.documentElement.scrollWidth <= 360", "true")

	t.Log("the reader")
	b.evaluate("document.getElementById('sign-out').click()")
	b.await("document.body.textContent.includes('printed') || sessionStorage.length > 0", "false")
	signIn(readerToken)
	b.awaitText(".failure", "Only admin is shown the reason.")
	open("printed")
	b.call("Page.reload", fields{})
	b.awaitText(".bottleneck strong", "Sink")

	t.Log("no server")
	f.stop()
	b.await("document.getElementById('problem').textContent.startsWith('The server does not answer. These figures are from')", "true")
	b.awaitText(".stale #job-title", "printed")

	for _, url := range b.requested {
		if !strings.HasPrefix(url, f.url+"/") || strings.Contains(url, "token") {
			t.Errorf("the page asked for %s", url)
		}
	}
	if len(b.requested) == 0 || len(b.complaints) > 0 {
		t.Errorf("after %d requests, the browser complains: %s", len(b.requested), b.complaints)
	}
}
