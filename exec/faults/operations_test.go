package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/disk/disktest"
)

var (
	stride = flag.Int("stride", 41, "put a fault at one in so many file operations; 1 for each in turn")
	seed   = flag.Uint64("seed", 1, "which operations get a fault, and how writes are torn")
)

// smallDisk makes for small memtables, so that a few rows lead to flushes and compactions.
const smallDisk = 4 << 20

// reopen is the step that closes the engine and opens it again.
const reopen = ""

// steps each happen whole or not at all, and may be repeated until they have.
var steps = []string{
	`CREATE TABLE accounts (id INTEGER PRIMARY KEY, branch INTEGER, amount BIGINT, note TEXT)`,
	`CREATE TABLE events (n INTEGER, account INTEGER) APPEND ONLY`,
	`CREATE FUNCTION fee(n BIGINT) RETURNS BIGINT RETURN 1000 / n WITH (on_error = 'null')`,
	`INSERT INTO accounts SELECT i, i % 3, i * 10, '' FROM generate_series(1, 9) g(i)`,
	`CREATE MATERIALIZED VIEW branches AS SELECT branch, count(*) AS n, sum(amount) AS total FROM accounts GROUP BY branch`,
	`CREATE MATERIALIZED VIEW richest AS SELECT max(total) AS total, sum(n) AS n FROM branches`,
	`INSERT INTO events SELECT i, i % 9 FROM generate_series(0, 19) g(i)`,
	`CREATE SINK fees AS SELECT n, n % 2 AS odd, fee(n % 10) FROM events
	   WITH (connector = 'file', path = '/out', format = 'csv', header = false, partition_by = 'odd', checkpoint_interval = '5ms')`,
	`CREATE MATERIALIZED VIEW activity AS SELECT branch, count(*) AS n FROM events JOIN accounts ON account = id GROUP BY branch`,
	`FLUSH`,
	`BEGIN; UPDATE accounts SET amount = amount + 1 WHERE id < 5; INSERT INTO events VALUES (20, 1), (21, 2); COMMIT`,
	`CREATE OR REPLACE FUNCTION fee(n BIGINT) RETURNS BIGINT RETURN 2000 / n WITH (on_error = 'null')`,
	`INSERT INTO accounts SELECT i, 3, i, repeat(md5(i::text), 100) FROM generate_series(10, 60) g(i)`,
	`FLUSH`,
	`INSERT INTO events VALUES (22, 11), (23, 12)`,
	reopen,
	// With little memory, the second file commits as an import.
	`BEGIN; COPY accounts FROM 'testdata/accounts-1.csv'; COPY accounts FROM 'testdata/accounts-2.csv'; COMMIT`,
	`DELETE FROM accounts WHERE id % 2 = 0`,
	`ALTER SINK fees UPGRADE FUNCTIONS`,
	`INSERT INTO events VALUES (24, 11), (30, 13)`,
	`VACUUM FUNCTIONS KEEP 1`,
	`ALTER MATERIALIZED VIEW activity REBUILD`,
	`DROP MATERIALIZED VIEW richest`,
	`INSERT INTO events VALUES (31, 1)`,
	`FLUSH`,
}

// observations show all that the steps change.
var observations = []string{
	`SELECT name FROM sys.relations ORDER BY 1`,
	`SELECT count(*), sum(amount * id), sum(length(note)) FROM accounts`,
	`SELECT count(*), sum(n) FROM events`,
	`SELECT * FROM branches ORDER BY 1`,
	`SELECT * FROM richest`,
	`SELECT * FROM activity ORDER BY 1`,
	`SELECT fee(1)`,
	`SELECT name, revision FROM sys.function_revisions ORDER BY 1, 2`,
	`SELECT revision FROM sys.function_pins WHERE query_name = 'fees'`,
}

const rejections = `SELECT count(*), (SELECT sum(count) FROM sys.rejected_counts) FROM sys.rejected_rows`

// fault is what happens at one file operation. It returns that operation's error.
type fault func(*trial) error

var faults = map[string]fault{
	"error":     func(*trial) error { return syscall.EIO },
	"kill":      func(r *trial) error { r.crash(r.files.AfterKill); return nil },
	"power cut": func(r *trial) error { r.crash(r.cutPower); return nil },
	"full disk": func(r *trial) error {
		files := r.files
		files.Leave(0)
		time.AfterFunc(50*time.Millisecond, func() { files.Leave(smallDisk) })
		return nil
	},
}

func TestAFaultAtEachFileOperation(t *testing.T) {
	undisturbed := newTrial(t, nil, 0)
	if err := undisturbed.run(-1, nil); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d file operations", undisturbed.operations.Load())
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			var trials errgroup.Group
			trials.SetLimit(8) // a trial spends much of its time waiting for a retry
			first := 1 + int64(*seed)%int64(*stride)
			for at := first; at <= undisturbed.operations.Load(); at += int64(*stride) {
				trials.Go(func() error {
					r := newTrial(t, undisturbed.outcome, uint64(at))
					if err := r.run(at, fault); err != nil {
						t.Errorf("at operation %d, %v, and in step %d: %v", at, r.hit, r.done, err)
					}
					return nil
				})
			}
			must(0, trials.Wait())
		})
	}
}

// outcome is what an undisturbed run gives.
type outcome struct {
	// states has what is observed after each number of steps.
	states   []string
	output   []string
	rejected string
}

// trial runs the steps with one fault, and goes on after it as a user would.
type trial struct {
	t *testing.T
	*outcome
	// dir is in the real file system too, for the temporary files of state that does not fit in memory.
	dir        string
	isFirst    bool
	random     *rand.Rand
	operations atomic.Int64
	hit        disktest.Operation
	// done counts the steps that have returned.
	done int

	files *disktest.FS
	// crashed is closed when survivor is set to what the next process finds.
	crashed  chan struct{}
	once     *sync.Once
	survivor *disktest.FS
}

var errCrashed = errors.New("crashed")

func newTrial(t *testing.T, want *outcome, stream uint64) *trial {
	r := &trial{t: t, dir: t.TempDir(), outcome: want, isFirst: want == nil, random: rand.New(rand.NewPCG(*seed, stream))}
	if r.isFirst {
		r.outcome = &outcome{}
	}
	r.boot(disktest.New(smallDisk))
	return r
}

func (r *trial) boot(files *disktest.FS) {
	r.files, r.crashed, r.once = files, make(chan struct{}), new(sync.Once)
}

func (r *trial) cutPower() *disktest.FS {
	return r.files.AfterPowerCut(rand.New(rand.NewPCG(*seed, uint64(r.operations.Load()))))
}

func (r *trial) crash(survivor func() *disktest.FS) {
	r.once.Do(func() {
		r.survivor = survivor()
		close(r.crashed)
	})
}

func (r *trial) run(at int64, fault fault) error {
	var armed sync.Mutex // keeps the fault out of a later life
	isArmed := true
	r.files.Inject(func(op disktest.Operation) error {
		armed.Lock()
		defer armed.Unlock()
		if r.operations.Add(1) != at || !isArmed {
			return nil
		}
		r.hit = op
		return fault(r)
	})
	err := r.live()
	armed.Lock()
	isArmed = false
	armed.Unlock()
	// A power cut at the very end loses whatever a recovery took for durable and was not.
	for range 2 {
		if err != nil && !errors.Is(err, errCrashed) {
			return err
		}
		r.crash(r.cutPower)
		r.boot(r.survivor)
		if err = r.checkOutput(false); err == nil {
			err = r.live()
		}
	}
	return err
}

// attempt runs work, which counts for nothing if the process has crashed by its end.
func attempt[T any](r *trial, work func() (T, error)) (T, error) {
	var value T
	ended := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		ended <- err
	}()
	var none T
	select {
	case err := <-ended:
		select {
		case <-r.crashed:
		default:
			return value, err
		}
	case <-r.crashed:
	case <-time.After(2 * patience):
		return none, errors.New("stuck")
	}
	return none, errCrashed
}

// persist repeats work for as long as the disk fails it.
func persist[T any](r *trial, work func() (T, error)) (T, error) {
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		value, err := attempt(r, work)
		if !hasCode(err, sqlerr.IOError) && !hasCode(err, sqlerr.DiskFull) || r.isFirst || time.Since(start) > patience {
			return value, err
		}
	}
}

// live is the life of one process: it opens the directory, and runs the steps that remain.
func (r *trial) live() error {
	life, end := context.WithCancel(context.Background())
	defer end()
	files, once, crashed := r.files, r.once, r.crashed
	config := exec.Config{DataDir: r.dir, FS: files, Halt: func(error) {
		once.Do(func() {
			r.survivor = files.AfterKill()
			close(crashed)
		})
		select {}
	}}
	var e *engine
	start := func() (err error) {
		config := config // an engine that crashed while it opened may still be reading it
		config.Workers, config.Memory = 1+r.random.IntN(3), int64(r.random.IntN(2))*(8<<10)
		e, err = persist(r, func() (*engine, error) {
			e, err := tryOpen(r.t, config)
			if err == nil {
				context.AfterFunc(life, func() { _ = e.Close() }) // what a crashed engine does no longer matters
			}
			return e, err
		})
		return err
	}
	if err := start(); err != nil {
		return err
	}
	if err := r.checkState(e, true); err != nil {
		return err
	}
	for r.done < len(steps) {
		step, mayFail := steps[r.done], false
		_, err := attempt(r, func() (string, error) {
			if step == reopen {
				return "", e.Close()
			}
			return e.try(step)
		})
		if mayFail = !r.isFirst && (hasCode(err, sqlerr.IOError) || hasCode(err, sqlerr.DiskFull)); err != nil && !mayFail {
			return err
		} else if step == reopen {
			if err, mayFail = start(), false; err != nil {
				return err
			}
		}
		if mayFail {
			time.Sleep(5 * time.Millisecond)
		} else {
			r.done++
		}
		if mayFail || r.isFirst {
			if err := r.checkState(e, mayFail); err != nil {
				return err
			}
		}
	}
	return r.checkEnd(e)
}

func observe(e *engine) (state string, _ error) {
	if _, err := e.try(`ROLLBACK`); err != nil {
		return "", err
	}
	for _, query := range observations {
		rows, err := e.try(query)
		if err != nil && !hasCode(err, sqlerr.UndefinedTable) && !hasCode(err, sqlerr.UndefinedFunction) {
			return "", fmt.Errorf("%s: %w", query, err)
		}
		state += rows + "\n"
	}
	return state, nil
}

// checkState checks that the steps which returned are there. If inDoubt, the next one may be too, and then counts as done.
func (r *trial) checkState(e *engine, inDoubt bool) error {
	state, err := persist(r, func() (string, error) { return observe(e) })
	switch {
	case err != nil:
		return err
	case r.isFirst && len(r.states) == r.done:
		r.states = append(r.states, state)
	case state == r.states[r.done]:
	case inDoubt && r.done < len(steps) && state == r.states[r.done+1]:
		r.done++
	default:
		return fmt.Errorf("got\n%swant\n%s", state, r.states[r.done])
	}
	digests, err := persist(r, func() (string, error) { return e.try(`SELECT digest FROM sys.function_revisions`) })
	for digest := range strings.FieldsSeq(digests) {
		if _, err := (artifact.Directory{FS: r.files.AfterKill(), Path: filepath.Join(r.dir, "artifacts")}).Get(digest); err != nil {
			return fmt.Errorf("a revision has no artifact: %s", err.Error())
		}
	}
	return err
}

func (r *trial) checkEnd(e *engine) error {
	rejected, err := persist(r, func() (string, error) { return e.try(`FLUSH;` + rejections) })
	if err != nil {
		return err
	}
	if r.output == nil {
		r.output, r.rejected = published(r.files.AfterKill()), rejected
	}
	if rejected != r.rejected {
		return fmt.Errorf("rejected rows: got %s, want %s", rejected, r.rejected)
	}
	if err := r.checkOutput(true); err != nil {
		return err
	}
	return r.checkState(e, false)
}

// checkOutput checks that a reader finds only whole rows, each once, and at the end all.
func (r *trial) checkOutput(isEnd bool) error {
	var files disk.FS = r.files.AfterKill()
	lines := published(files)
	isStray := func(line string) bool { return !slices.Contains(r.output, line) }
	if slices.ContainsFunc(lines, isStray) || len(slices.Compact(slices.Clone(lines))) < len(lines) || isEnd && len(lines) < len(r.output) {
		return fmt.Errorf("the sink has %q, of %q", lines, r.output)
	}
	return nil
}
