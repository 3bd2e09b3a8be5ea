//go:build unix && services

package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/storage/objectstore/objectstoretest"
)

// TestS3ToS3UnderKills kills the command at random moments, and just before or after the store takes an object.
func TestS3ToS3UnderKills(t *testing.T) {
	const lives, rowsPerObject = 12, 2000
	s3, p, random := objectstoretest.New(t), pipeline{t, t.TempDir()}, rand.New(rand.NewPCG(1, 1))
	p.append("job.sql", fmt.Sprintf(`
		CREATE SOURCE IF NOT EXISTS s (n INT) WITH (connector = 'file', path = '%[1]s/in/*.csv', follow = true, poll_interval = '10ms');
		CREATE SINK IF NOT EXISTS rolled AS SELECT n, n %% 3 AS p FROM s
		WITH (connector = 'file', path = '%[1]s/rolled', format = 'csv', partition_by = 'p', roll_size = '2kB', checkpoint_interval = '10ms');
		CREATE SINK IF NOT EXISTS held FROM s
		WITH (connector = 'file', path = '%[1]s/held', format = 'parquet', roll_interval = '1 hour', checkpoint_interval = '10ms');`, s3.URL))
	seen := map[string]string{}
	for life := range lives {
		var rows strings.Builder
		for n := range rowsPerObject {
			fmt.Fprintln(&rows, life*rowsPerObject+n+1)
		}
		s3.Put(fmt.Sprintf("in/%d.csv", life), "n\n"+rows.String())
		var writes atomic.Int32
		fatal, due, killed := 1+random.Int32N(8), make(chan struct{}), make(chan struct{})
		s3.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method != http.MethodPut || writes.Add(1) != fatal {
				store.ServeHTTP(w, r)
				return
			} else if life%2 == 0 {
				store.ServeHTTP(httptest.NewRecorder(), r)
			}
			close(due)
			<-killed
		})
		command, _ := p.start("--data", "data", "run", "job.sql")
		patience := 5 * time.Second
		if life%3 == 2 {
			patience = time.Duration(random.IntN(150)) * time.Millisecond
		}
		select {
		case <-due:
		case <-time.After(patience):
		}
		command.must(command.Process.Kill())
		command.expectStatus(-1)
		s3.Intercept(nil)
		close(killed)
		for _, name := range s3.Names("rolled/") {
			if content := s3.Get(name); seen[name] != "" && seen[name] != content || !strings.HasSuffix(content, "\n") {
				t.Fatalf("%s has changed, or is not whole", name)
			} else {
				seen[name] = content
			}
		}
	}
	p.finish(0, "--data", "data", "-c", "FLUSH")
	const rows = lives * rowsPerObject
	for _, sink := range []string{"rolled", "held"} {
		command, _ := p.start("-At", "-c", fmt.Sprintf("SELECT count(*), count(DISTINCT n), max(n) FROM '%s/%s'", s3.URL, sink))
		command.expect(fmt.Sprintf("%d|%[1]d|%[1]d\n", rows))
		command.expectStatus(0)
	}
}
