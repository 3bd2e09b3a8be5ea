//go:build services

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/storage/objectstore/objectstoretest"
)

// patience bounds what a test of a cluster waits for. Only one that fails takes so long.
const patience = 90 * time.Second

// rig is one cluster's brokers and bucket.
type rig struct {
	*broker
	bucket   *objectstoretest.Prefix
	name     string
	producer *kgo.Client
}

func newRig(t *testing.T, shared *broker, bucket *objectstoretest.Prefix) *rig {
	r := &rig{broker: &broker{t: t, address: shared.address}, bucket: bucket, name: "test-" + rand.Text()}
	var err error
	r.producer, err = kgo.NewClient(kgo.SeedBrokers(strings.Split(r.address, ",")...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	r.must(err)
	t.Cleanup(r.producer.Close)
	return r
}

// kafka returns the options of a source or a sink on a topic.
func (r *rig) kafka(topic string) string {
	return fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s'", r.address, topic)
}

// message is one for a partition. An empty value is a tombstone.
type message struct {
	partition  int
	key, value string
}

func (r *rig) produce(topic string, messages ...message) {
	var records []*kgo.Record
	for _, m := range messages {
		record := &kgo.Record{Topic: topic, Partition: int32(m.partition), Key: []byte(m.key)}
		if m.value != "" {
			record.Value = []byte(m.value)
		}
		records = append(records, record)
	}
	r.must(r.producer.ProduceSync(r.t.Context(), records...).FirstErr())
}

// node is a server process, whose log a failing test prints.
type node struct {
	*rig
	cmd          *exec.Cmd
	log, address string
}

// join starts a server of the cluster.
func (r *rig) join(args ...string) *node {
	return r.serve(append([]string{"--cluster", r.name, "--brokers", r.address, "--artifacts", r.bucket.URL, "--cluster-timeout", "3s"}, args...)...)
}

// serve starts a server that has no compiler on its path.
func (r *rig) serve(args ...string) *node {
	n := &node{rig: r, log: filepath.Join(r.t.TempDir(), "log")}
	log, err := os.Create(n.log)
	r.must(err)
	defer log.Close()
	n.cmd = exec.Command(os.Args[0], append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "off"}, args...)...)
	n.cmd.Env, n.cmd.Stderr = append(os.Environ(), asCommand+"=1", "MILLRACE_TOKEN=admin-token", "MILLRACE_READ_TOKEN=reader-token", "PATH="), log
	r.must(n.cmd.Start())
	r.t.Cleanup(func() {
		if n.kill(); r.t.Failed() {
			r.t.Logf("server %s:\n%s", n.address, n.logged())
		}
	})
	if !comesTo(func() bool { return strings.Contains(n.logged(), "msg=ready") }) {
		r.t.Fatal("a server has not started")
	}
	n.address = regexp.MustCompile(`protocol=postgresql address=(\S+)`).FindStringSubmatch(n.logged())[1]
	return n
}

func comesTo(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (n *node) logged() string {
	text, err := os.ReadFile(n.log)
	n.must(err)
	return string(text)
}

func (n *node) kill() { _, _ = n.cmd.Process.Kill(), n.cmd.Wait() }

func (n *node) signal(signal syscall.Signal) { n.must(n.cmd.Process.Signal(signal)) }

func (n *node) leave() {
	n.t.Helper()
	n.signal(syscall.SIGTERM)
	defer time.AfterFunc(patience, func() { n.signal(syscall.SIGQUIT) }).Stop()
	n.must(n.cmd.Wait())
}

func (n *node) connect(ctx context.Context, user string) (*pgconn.PgConn, error) {
	return pgconn.Connect(ctx, fmt.Sprintf("postgres://%s:%[1]s-token@%s/millrace?sslmode=disable", user, n.address))
}

// tryAs returns the rows of the last statement, each with bars between its values.
func (n *node) tryAs(user, sql string) (rows []string, _ error) {
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	defer cancel()
	conn, err := n.connect(ctx, user)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = string(value)
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return rows, nil
}

func (n *node) try(sql string) ([]string, error) { return n.tryAs("admin", sql) }

func (n *node) run(format string, args ...any) []string {
	n.t.Helper()
	sql := fmt.Sprintf(format, args...)
	rows, err := n.try(sql)
	if err != nil {
		n.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (n *node) gives(sql string, want ...string) {
	n.t.Helper()
	if got := n.run("%s", sql); !slices.Equal(got, want) {
		n.t.Fatalf("%s gives %q, want %q", sql, got, want)
	}
}

func (n *node) comesToGive(sql string, want ...string) {
	n.t.Helper()
	if !comesTo(func() bool { return slices.Equal(n.run("%s", sql), want) }) {
		n.gives(sql, want...)
	}
}

func (n *node) refuses(sql, code, part string) {
	n.t.Helper()
	_, err := n.try(sql)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != code || !strings.Contains(refusal.Message, part) {
		n.t.Errorf("%s gives %v, want %s with %q", sql, err, code, part)
	}
}

// awaitOwners returns when a job's shards all run, on that many servers.
func (n *node) awaitOwners(job string, servers, shards int) {
	n.t.Helper()
	n.comesToGive("SELECT count(DISTINCT node), count(*) FROM sys.shards WHERE state = 'running' AND query_name = '"+job+"'", fmt.Sprint(servers, "|", shards))
}

// sameRows fails unless two lists have each row equally often, and some row at all.
func sameRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	for row, n := range surplus {
		if n != 0 {
			t.Fatalf("%s has %d rows, want %d: %+d of %.200s", what, len(got), len(want), n, row)
		}
	}
	if len(want) == 0 {
		t.Fatalf("%s has no rows to compare", what)
	}
}

// repeat calls step at intervals, until stop is called.
func repeat(t *testing.T, interval time.Duration, step func()) (stop func()) {
	stopping := make(chan struct{})
	var steps sync.WaitGroup
	steps.Go(func() {
		for {
			select {
			case <-stopping:
				return
			case <-time.After(interval):
				step()
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(stopping)
		steps.Wait()
	})
	t.Cleanup(stop)
	return stop
}
