//go:build services

package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// broker is the cluster at MILLRACE_TEST_KAFKA, or else kfake, as a process. kcat writes and reads it.
type broker struct {
	t       *testing.T
	address string
	kfake   *os.Process
}

func startBroker(t *testing.T) *broker {
	b := &broker{t: t, address: os.Getenv("MILLRACE_TEST_KAFKA")}
	if b.address != "" {
		return b
	}
	path := filepath.Join(t.TempDir(), "kfake")
	if out, err := exec.Command("go", "build", "-o", path, "../../storage/connector/kafka/kafkatest/kfake").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cmd := exec.Command(path)
	out, err := cmd.StdoutPipe()
	b.must(err)
	b.must(cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	b.must(err)
	b.address, b.kfake = strings.TrimSpace(line), cmd.Process
	return b
}

func (b *broker) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// newTopic creates a topic of three partitions, which is deleted after the test.
func (b *broker) newTopic() string {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(b.address, ",")...))
	b.must(err)
	admin, name := kadm.NewClient(client), "millrace-test-"+rand.Text()
	_, err = admin.CreateTopic(b.t.Context(), 3, -1, nil, name)
	b.must(err)
	b.t.Cleanup(func() {
		defer client.Close()
		_, _ = admin.DeleteTopic(context.WithoutCancel(b.t.Context()), name)
	})
	return name
}

func (b *broker) kcat(input string, args ...string) string {
	cmd := exec.CommandContext(b.t.Context(), "kcat", append([]string{"-q", "-b", b.address}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), os.Stderr
	out, err := cmd.Output()
	b.must(err)
	return string(out)
}

// committed returns the messages of a topic, each as its key, a bar and its value.
func (b *broker) committed(topic string) []string {
	return strings.Fields(b.kcat("", "-C", "-e", "-t", topic, "-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=20", "-K", "|"))
}

func TestKafkaToKafkaUnderKills(t *testing.T) {
	const rounds, rowsPerRound, groups = 24, 2000, 10
	b, random := startBroker(t), mathrand.New(mathrand.NewPCG(6, 6))
	in, rows, counts := b.newTopic(), b.newTopic(), b.newTopic()
	dir := t.TempDir()
	script := filepath.Join(dir, "pipeline.sql")
	b.must(os.WriteFile(script, fmt.Appendf(nil, `
		CREATE SOURCE IF NOT EXISTS s (id BIGINT) WITH (connector = 'kafka', brokers = '%[1]s', topic = '%[2]s');
		CREATE SINK IF NOT EXISTS copied FROM s WITH (connector = 'kafka', brokers = '%[1]s', topic = '%[3]s', checkpoint_interval = '10ms');
		CREATE SINK IF NOT EXISTS counted AS SELECT id %% %[5]d AS g, count(*) AS n FROM s GROUP BY 1
		WITH (connector = 'kafka', brokers = '%[1]s', topic = '%[4]s', key = 'g', checkpoint_interval = '10ms');
		SELECT 'started';`, b.address, in, rows, counts, groups), 0o600))

	for round := range rounds {
		var input strings.Builder
		for i := range rowsPerRound {
			fmt.Fprintf(&input, "{\"id\":%d}\n", round*rowsPerRound+i)
		}
		p := newProcess(t, "-qAt", "--data", filepath.Join(dir, "data"), "run", script)
		stderr := p.startPiped()
		p.expect("started")
		b.kcat(input.String(), "-P", "-t", in, "-X", "enable.idempotence=true", "-X", "batch.num.messages=50")
		time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
		if round%3 == 0 && b.kfake != nil {
			b.must(b.kfake.Signal(syscall.SIGUSR1))
			time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		}
		b.must(p.Process.Kill())
		if p.expectStatus(-1); t.Failed() {
			t.Fatalf("round %d: %s", round, stderr)
		}
	}
	if len(b.committed(rows)) == 0 {
		t.Fatal("no run lived to commit anything")
	}
	last := newProcess(t, "--data", filepath.Join(dir, "data"), "-c", "FLUSH")
	if out, err := last.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	times := map[string]int{}
	for _, message := range b.committed(rows) {
		times[message]++
	}
	for id := range rounds * rowsPerRound {
		if n := times[fmt.Sprintf(`|{"id":%d}`, id)]; n != 1 {
			t.Fatalf("row %d is there %d times", id, n)
		}
	}
	// A count that was written twice, or lost, would not rise from one message of its key to the next, up to the total.
	latest := make([]int, groups)
	for _, message := range b.committed(counts) {
		var key, g, n int
		if _, err := fmt.Sscanf(message, `{"g":%d}|{"g":%d,"n":%d}`, &key, &g, &n); err != nil || key != g || n <= latest[g] {
			t.Fatalf("%s comes after counts of %v: %v", message, latest, err)
		}
		latest[g] = n
	}
	for g, n := range latest {
		if n != rounds*rowsPerRound/groups {
			t.Errorf("group %d ends at %d", g, n)
		}
	}
}

func TestKafkaQuietTopicClosesItsLastWindow(t *testing.T) {
	b := startBroker(t)
	topic := b.newTopic()
	b.kcat(`{"ts":"2024-05-01 10:00:01"}`+"\n"+`{"ts":"2024-05-01 10:00:01.5"}`+"\n", "-P", "-t", topic)
	p := newProcess(t, "-qAt", "-c", fmt.Sprintf(`
		CREATE SOURCE s (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (connector = 'kafka', brokers = '%s', topic = '%s', idle_timeout = '500ms');
		SELECT window_start, count(*) FROM TUMBLE(s, ts, INTERVAL '1 second') GROUP BY 1 EMIT ON WINDOW CLOSE LIMIT 1`, b.address, topic))
	p.startPiped()
	p.expect("2024-05-01 10:00:01|2\n")
	p.expectStatus(0)
}
