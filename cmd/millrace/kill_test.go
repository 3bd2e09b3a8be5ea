//go:build unix

package main

import (
	"bufio"
	"bytes"
	_ "embed"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	kills    = flag.Int("kills", killsPerTrial, "how many times TestKillAtRandomMoments kills the command")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of its input and its moments")
)

//go:embed testdata/killed.sql
var killedPipeline string

const (
	killsPerTrial = 10
	// A step appends to each file and commits one transaction. There are more than all the kills of a trial can use.
	maxStepsPerLife, steps = 8, 8*killsPerTrial + 5
	ordersPerStep, shops   = 120, 40
)

const results = `FLUSH;
	SELECT * FROM per_shop ORDER BY 1; SELECT * FROM per_region ORDER BY 1; SELECT * FROM leaders ORDER BY 1;
	SELECT * FROM rated ORDER BY 1; SELECT * FROM visit_minutes ORDER BY 1, 2;
	SELECT query_name, reason, count FROM sys.rejected_counts ORDER BY 1, 2;
	SELECT query_name, reason, data FROM sys.rejected_rows ORDER BY 1, 2, 3;
	SELECT name, state FROM sys.queries WHERE kind IN ('sink', 'materialized view') ORDER BY 1;
`

// input is all that the pipeline is fed.
type input struct {
	// followed has the content of each file that grows, and archive that of each which is there from the start.
	followed, archive map[string]string
	transactions      []string
}

func newInput(random *rand.Rand) *input {
	moment := func(id int) string {
		delay := random.IntN(4)
		if random.IntN(100) == 0 {
			delay = random.IntN(120) // perhaps late
		}
		return time.Unix(int64(1e9+id/4-delay), 0).UTC().Format(time.DateTime)
	}
	orders := func(count int) string {
		var text strings.Builder
		for id := range count {
			if random.IntN(200) == 0 {
				fmt.Fprintf(&text, "{\"id\": %d, broken\n", id)
			}
			fmt.Fprintf(&text, `{"id": %d, "shop": %d, "amount": %d, "ts": %q}`+"\n", id, random.IntN(shops), random.IntN(100), moment(id))
		}
		return text.String()
	}
	payments := []string{"id,ts\n"}
	for id := range steps * ordersPerStep {
		if random.IntN(3) > 0 {
			payments = append(payments, fmt.Sprintf("%d,%s\n", id, moment(id+30)))
		}
	}
	in := &input{
		followed: map[string]string{"orders.ndjson": orders(steps * ordersPerStep), "payments.csv": strings.Join(payments, "")},
		archive:  map[string]string{"a": orders(9000), "b": orders(6000), "c": orders(300)},
	}
	for step := range steps {
		var visits []string
		for i := range ordersPerStep / 4 {
			id := step*ordersPerStep/4 + i
			visits = append(visits, fmt.Sprintf("(%d, %d, '%s')", id, random.IntN(shops), moment(id*4)))
		}
		in.transactions = append(in.transactions, fmt.Sprintf(`BEGIN; INSERT INTO progress VALUES (%d); INSERT INTO visits VALUES %s;
			DELETE FROM shops WHERE id IN (%d, %d); INSERT INTO shops VALUES (%[3]d, %[3]d %% 7, %[1]d);
			UPDATE shops SET rating = (rating * 7 + 3) %% 50, region = (region + 1) %% 7 WHERE id %% 5 = %[1]d %% 5; COMMIT;`,
			step, strings.Join(visits, ", "), random.IntN(shops), random.IntN(shops)))
	}
	return in
}

// trial is the pipeline in a directory of its own.
type trial struct {
	*testing.T
	*input
	dir    string
	random *rand.Rand
	// acknowledged counts the steps whose transactions have returned.
	acknowledged int
	// read has the content of each file that a reader of the sinks has seen.
	read map[string]string
}

func (r *trial) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newTrial(t *testing.T, in *input, random *rand.Rand) *trial {
	r := &trial{T: t, input: in, dir: t.TempDir(), random: random, read: map[string]string{}}
	r.must(os.Mkdir(filepath.Join(r.dir, "archive"), 0o700))
	for name, content := range in.archive {
		r.must(os.WriteFile(filepath.Join(r.dir, "archive", name), []byte(content), 0o600))
	}
	r.grow(1)
	return r
}

// grow gives the followed files their content for so many steps, which ends in the middle of a line.
func (r *trial) grow(step int) {
	for name, content := range r.followed {
		file, err := os.OpenFile(filepath.Join(r.dir, name), os.O_WRONLY|os.O_CREATE, 0o600)
		r.must(err)
		size, err := file.Seek(0, io.SeekEnd)
		r.must(err)
		_, err = file.WriteString(content[size:max(int(size), len(content)*step/steps)])
		r.must(err)
		r.must(file.Close())
	}
}

// life is one process of a trial.
type life struct {
	*process
	in     io.WriteCloser
	lines  *bufio.Reader
	stderr *bytes.Buffer
}

func (r *trial) start(flags ...string) *life {
	l := &life{process: newProcess(r.T, append(flags, "--data", "data", "-qAt", "-f", "-")...)}
	var err error
	l.Dir = r.dir
	l.in, err = l.StdinPipe()
	r.must(err)
	l.stderr = l.startPiped()
	l.lines = bufio.NewReader(l.out)
	return l
}

// ask runs statements, and returns the line that the last one prints, unless the process dies first.
func (l *life) ask(sql string) (answer int, isAlive bool) {
	_, _ = io.WriteString(l.in, sql+"\n") // a death shows in the answer
	line, err := l.lines.ReadString('\n')
	if err != nil {
		return 0, false
	}
	answer, err = strconv.Atoi(strings.TrimSpace(line))
	l.must(err)
	return answer, true
}

// feed takes steps until there are no more or the process dies, and calls before ahead of each.
func (r *trial) feed(l *life, before func(taken int)) {
	committed, isAlive := l.ask(killedPipeline + `SELECT count(*) FROM progress;`)
	if isAlive && committed != r.acknowledged && committed != r.acknowledged+1 {
		r.Fatalf("%d transactions returned, and %d are there", r.acknowledged, committed)
	}
	for taken := 0; isAlive; taken++ {
		if r.acknowledged = committed; committed == steps {
			return
		}
		r.grow(committed + 1)
		before(taken)
		// Reading a view makes the steps keep pace with the jobs.
		committed, isAlive = l.ask(r.transactions[committed] + `SELECT count(*) FROM progress WHERE (SELECT count(*) FROM leaders) >= 0;`)
	}
}

// anyFlags returns flags that no result depends on.
func (r *trial) anyFlags() []string {
	return []string{"--workers", strconv.Itoa(1 + r.random.IntN(5)), "--memory", []string{"1MB", "1GB"}[r.random.IntN(2)]}
}

// kill runs the pipeline and kills it: mostly while input is on its way, and otherwise while it starts and recovers.
func (r *trial) kill(startUp *time.Duration) {
	l, started := r.start(r.anyFlags()...), time.Now()
	killAfter := func(limit time.Duration) {
		time.AfterFunc(time.Duration(r.random.Float64()*float64(limit)), func() { _ = l.Process.Kill() })
	}
	if r.random.IntN(5) == 0 {
		killAfter(*startUp)
	}
	last := r.random.IntN(maxStepsPerLife)
	r.feed(l, func(taken int) {
		switch r.readSinks(); {
		case taken == last:
			killAfter(10 * time.Millisecond)
		case taken > last:
			_ = l.Process.Kill()
		case taken == 0:
			*startUp = time.Since(started)
		}
	})
	_ = l.Wait() // its status says more
	if status := l.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL || strings.Contains(l.stderr.String(), "ERROR") {
		r.Fatalf("%v:\n%s", l.ProcessState, l.stderr)
	}
	r.readSinks()
}

// finish runs the pipeline to its end, and returns the lines of its results and of its sinks.
func (r *trial) finish(flags ...string) (lines []string) {
	l := r.start(flags...)
	r.feed(l, func(int) {})
	_, _ = io.WriteString(l.in, results) // a death shows in the status
	_ = l.in.Close()
	printed, err := io.ReadAll(l.lines)
	r.must(err)
	if err := l.Wait(); err != nil {
		r.Fatalf("%v:\n%s", err, l.stderr)
	}
	lines = slices.Collect(strings.Lines(string(printed)))
	early := r.read
	r.read = map[string]string{}
	r.readSinks()
	for name, content := range early {
		if r.read[name] != content {
			r.Errorf("%s changed after a reader had seen it", name)
		}
	}
	for name, content := range r.read {
		for line := range strings.Lines(content) {
			lines = append(lines, filepath.Dir(name)+": "+line)
		}
	}
	return lines
}

// readSinks reads the files that have been published since it last did.
func (r *trial) readSinks() {
	files := os.DirFS(r.dir)
	for _, pattern := range []string{"out/*/part-*", "out/*/*/part-*"} {
		names, err := fs.Glob(files, pattern)
		r.must(err)
		for _, name := range names {
			if _, isRead := r.read[name]; !isRead {
				content, err := fs.ReadFile(files, name)
				r.must(err)
				r.read[name] = string(content)
			}
		}
	}
}

func TestKillAtRandomMoments(t *testing.T) {
	in := newInput(rand.New(rand.NewPCG(*killSeed, 0)))
	want := newTrial(t, in, nil).finish("--workers", "2")
	startUp := 100 * time.Millisecond
	for n := range (*kills + killsPerTrial - 1) / killsPerTrial {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			r := newTrial(t, in, rand.New(rand.NewPCG(*killSeed, uint64(n+1))))
			var progress []int
			for range killsPerTrial {
				r.kill(&startUp)
				progress = append(progress, len(r.read))
			}
			// Kills that all came before the first checkpoint, or after the last, would show nothing.
			if t.Logf("files published by each kill: %v", progress); len(slices.Compact(progress)) < 3 {
				t.Error("the kills did not come in the middle of the run")
			}
			surplus := map[string]int{}
			for _, line := range r.finish(r.anyFlags()...) {
				surplus[line]++
			}
			for _, line := range want {
				surplus[line]--
			}
			maps.DeleteFunc(surplus, func(_ string, count int) bool { return count == 0 })
			for i, line := range slices.Sorted(maps.Keys(surplus)) {
				if i%(1+len(surplus)/20) == 0 {
					t.Errorf("one of %d differences: %+d of %q", len(surplus), surplus[line], line)
				}
			}
		})
	}
}
