//go:build unix

package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

var lakeKills = flag.Int("lake-kills", 3, "how many times TestKillBesideAnotherWriter kills the command, for each kind of sink")

const (
	rowsPerStep, lakeKeys = 20, 30
	// eagerTasks have every task take all that it may.
	eagerTasks = "min_input_files = 2, max_snapshot_age = '1ms', retain_last = 3, min_orphan_age = '1ms'"
)

// lakeTrial is a sink with its maintenance, and another writer of the same table. The sink's IDs are positive, and the other's negative.
type lakeTrial struct {
	*testing.T
	lake    *laketest.Lake
	random  *rand.Rand
	upserts bool
	// fed counts the rows of the sink's input, and written those that the other writer has appended, of which others are left.
	fed, written int
	others       []int64
}

func (r *lakeTrial) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *lakeTrial) monitor() string {
	return "CREATE SOURCE IF NOT EXISTS commits WITH (connector = 'iceberg_monitor', poll_interval = '10ms', " + r.lake.With() + ");\n"
}

// start returns a process whose jobs are running.
func (r *lakeTrial) start() *life {
	query, key := "SELECT n AS id, n::text AS name FROM input", ""
	if r.upserts {
		query, key = fmt.Sprintf("SELECT n %% %d AS id, max(n)::text AS name FROM input GROUP BY 1", lakeKeys), "key = 'id', "
	}
	l := &life{process: newProcess(r.T, "--data", "data", "-qAt", "-f", "-")}
	var err error
	l.Dir = r.lake.Dir
	l.in, err = l.StdinPipe()
	r.must(err)
	l.stderr = l.startPiped()
	l.lines = bufio.NewReader(l.out)
	if _, isAlive := l.ask(r.monitor() + `
		CREATE SOURCE IF NOT EXISTS input (n BIGINT) WITH (connector = 'file', path = 'input.ndjson', follow = true);
		CREATE SINK IF NOT EXISTS lake AS ` + query + ` WITH (connector = 'iceberg', commit_interval = '10ms', ` + key + r.lake.With() + `);
		CREATE MAINTENANCE IF NOT EXISTS tidy ON commits (
			rewrite_data_files WHEN commit_count >= 2, rewrite_manifests WHEN commit_count >= 3, expire_snapshots WHEN commit_count >= 2,
			delete_orphan_files WHEN commit_count >= 40
		) WITH (checkpoint_interval = '10ms', ` + eagerTasks + `);
		SELECT 1;`); !isAlive {
		r.Fatalf("%v:\n%s", l.Wait(), l.stderr)
	}
	return l
}

// step gives the sink more input, and has the other writer commit.
func (r *lakeTrial) step() {
	file, err := os.OpenFile(filepath.Join(r.lake.Dir, "input.ndjson"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	r.must(err)
	for range rowsPerStep {
		r.fed++
		_, err = fmt.Fprintf(file, "{\"n\": %d}\n", r.fed)
		r.must(err)
	}
	r.must(file.Close())
	if len(r.others) > 0 && r.random.IntN(3) == 0 {
		i := r.random.IntN(len(r.others))
		r.lake.Delete(iceberg.EqualTo(iceberg.Reference("id"), r.others[i]))
		r.others = slices.Delete(r.others, i, i+1)
		return
	}
	var rows []string
	for range 2 {
		r.written++
		r.others, rows = append(r.others, int64(-r.written)), append(rows, fmt.Sprintf(`{"id": %d, "name": "other"}`, -r.written))
	}
	r.lake.Append(rows...)
}

// expected returns the table's rows once the sink has committed so many of its input.
func (r *lakeTrial) expected(committed int) (rows []string) {
	for n := 1; n <= committed; n++ {
		if !r.upserts {
			rows = append(rows, fmt.Sprintf("%d|%d", n, n))
		} else if n > committed-lakeKeys {
			rows = append(rows, fmt.Sprintf("%d|%d", n%lakeKeys, n))
		}
	}
	for _, id := range r.others {
		rows = append(rows, fmt.Sprintf("%d|other", id))
	}
	slices.Sort(rows)
	return rows
}

// check reads every snapshot, and returns how much of its input the sink has committed, which must be all of it up to some row.
func (r *lakeTrial) check() (committed int) {
	for _, snapshot := range r.lake.Current().Metadata().Snapshots() {
		r.lake.Rows(table.WithSnapshotID(snapshot.SnapshotID))
	}
	rows := r.lake.Rows()
	for _, row := range rows {
		var id, n int
		if _, err := fmt.Sscanf(row, "%d|%d", &id, &n); err == nil {
			committed = max(committed, n)
		}
	}
	if want := r.expected(committed); !slices.Equal(rows, want) {
		r.Fatalf("after %d rows of input, the table has\n%q\nand not\n%q", committed, rows, want)
	}
	return committed
}

func (r *lakeTrial) kill() {
	l := r.start()
	for range 2 + r.random.IntN(6) {
		r.step()
		time.Sleep(time.Duration(r.random.IntN(40)) * time.Millisecond)
	}
	time.AfterFunc(time.Duration(r.random.IntN(150))*time.Millisecond, func() { _ = l.Process.Kill() })
	r.step()
	_ = l.Wait() // its status says more
	if status := l.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL || strings.Contains(l.stderr.String(), "ERROR") {
		r.Fatalf("%v:\n%s", l.ProcessState, l.stderr)
	}
}

// vacuum runs all four tasks in a process that knows nothing of the sink, whose last commit may be pending.
func (r *lakeTrial) vacuum() {
	if out, err := newProcess(r.T, "-c", r.monitor()+"VACUUM ICEBERG commits WITH ("+eagerTasks+")").CombinedOutput(); err != nil {
		r.Fatalf("%v:\n%s", err, out)
	}
}

func (r *lakeTrial) finish() {
	l := r.start()
	_, err := io.WriteString(l.in, `FLUSH; SELECT task, detail FROM sys.iceberg_maintenance WHERE state = 'failed';
		SELECT 'too few of the tasks have run' FROM sys.iceberg_maintenance WHERE state = 'succeeded' HAVING count(DISTINCT task) < 3;`)
	r.must(err)
	r.must(l.in.Close())
	failures, err := io.ReadAll(l.lines)
	r.must(err)
	if err := l.Wait(); err != nil || len(failures) > 0 {
		r.Fatalf("%v:\n%s%s", err, failures, l.stderr)
	}
}

func TestKillBesideAnotherWriter(t *testing.T) {
	for name, upserts := range map[string]bool{"appends": false, "upserts": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &lakeTrial{T: t, lake: laketest.New(t), random: rand.New(rand.NewPCG(*killSeed, 0)), upserts: upserts}
			if upserts {
				// When the library rewrites a file to delete from it, it brings back the rows that equality deletes had removed.
				_, err := r.lake.Create(t.Context(), laketest.Schema, *iceberg.UnpartitionedSpec, iceberg.Properties{table.WriteDeleteModeKey: table.WriteModeMergeOnRead})
				r.must(err)
			}
			r.step()
			committed := 0
			for kill := range *lakeKills {
				if r.kill(); kill%3 == 1 {
					r.vacuum()
				}
				before := committed
				if committed = r.check(); committed < before {
					t.Fatalf("the table had %d rows of input, and now has %d", before, committed)
				}
			}
			r.finish()
			if committed = r.check(); committed != r.fed {
				t.Fatalf("the table has %d of %d rows of input", committed, r.fed)
			}
		})
	}
}
