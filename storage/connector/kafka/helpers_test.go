package kafka_test

import (
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector/kafka/kafkatest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a cluster and an engine. In its statements, KAFKA stands for the options that reach the cluster.
type world struct {
	t       testing.TB
	cluster *kafkatest.Cluster
	client  *kgo.Client
	admin   *kadm.Client
	dir     string
	db      *sql.DB
	// isCutOff has the cluster refuse a sink that backupAt has stopped.
	isCutOff *atomic.Bool
}

func newWorld(t testing.TB, options ...kfake.Opt) *world {
	w := &world{t: t, isCutOff: new(atomic.Bool)}
	var err error
	w.cluster, err = kafkatest.Start(append([]kfake.Opt{kfake.DefaultNumPartitions(2)}, options...)...)
	w.must(err)
	t.Cleanup(w.cluster.Close)
	w.client = w.newClient()
	w.admin = kadm.NewClient(w.client)
	return w.engine(t.TempDir())
}

// engine returns the world with another engine.
func (w *world) engine(dir string) *world {
	other := *w
	other.dir = dir
	other.open()
	w.t.Cleanup(func() { other.db.Close() })
	return &other
}

func (w *world) open() {
	var err error
	w.db, err = millrace.Open(w.dir, millrace.WithLogger(slog.New(slog.DiscardHandler)))
	w.must(err)
}

// whileStopped closes the engine, calls change, and opens it again.
func (w *world) whileStopped(change func()) {
	w.must(w.db.Close())
	change()
	w.open()
}

func (w *world) newClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(w.cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(10 * time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
	}, options...)...)
	w.must(err)
	w.t.Cleanup(client.Close)
	return client
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) createTopic(name string, partitions int32, settings ...string) {
	configs := map[string]string{}
	for pair := range slices.Chunk(settings, 2) {
		configs[pair[0]] = pair[1]
	}
	w.must(w.cluster.CreateTopic(name, partitions, configs))
}

// records reads each message as "value", "key=>value" or, for a tombstone, "key=>".
func records(topic string, partition int32, messages ...string) (list []*kgo.Record) {
	for _, message := range messages {
		r := &kgo.Record{Topic: topic, Partition: partition, Value: []byte(message)}
		if key, value, isKeyed := strings.Cut(message, "=>"); isKeyed {
			if r.Key, r.Value = []byte(key), []byte(value); value == "" {
				r.Value = nil
			}
		}
		list = append(list, r)
	}
	return list
}

func (w *world) produce(topic string, partition int32, messages ...string) {
	w.t.Helper()
	w.must(w.client.ProduceSync(w.t.Context(), records(topic, partition, messages...)...).FirstErr())
}

func ids(from, to int) (messages []string) {
	for id := from; id <= to; id++ {
		messages = append(messages, fmt.Sprintf(`{"id":%d}`, id))
	}
	return messages
}

// consume returns what a topic has committed, by partition, in the form that records reads.
func (w *world) consume(topic string) (messages []string) {
	w.t.Helper()
	ends, err := w.admin.ListCommittedOffsets(w.t.Context(), topic)
	w.must(err)
	for partition := range int32(len(ends[topic])) {
		client := w.newClient(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
			kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().AtStart()}}))
		for next := int64(0); next < ends[topic][partition].Offset; {
			fetches := client.PollFetches(w.t.Context())
			w.must(fetches.Err())
			for _, r := range fetches.Records() {
				switch next = r.Offset + 1; {
				case r.Attrs.IsControl():
				case r.Key != nil:
					messages = append(messages, fmt.Sprintf("%s=>%s", r.Key, r.Value))
				default:
					messages = append(messages, string(r.Value))
				}
			}
		}
		client.Close()
	}
	return messages
}

func (w *world) expand(statements string) string {
	return strings.ReplaceAll(statements, "KAFKA", "connector = 'kafka', brokers = '"+w.cluster.Brokers+"'")
}

func (w *world) try(statements string) error {
	_, err := w.db.ExecContext(w.t.Context(), w.expand(statements))
	return err
}

func (w *world) run(statements string) {
	w.t.Helper()
	w.must(w.try(statements))
}

// query returns each row as its values with | between them.
func (w *world) query(query string) (lines []string, _ error) {
	rows, err := w.db.QueryContext(w.t.Context(), w.expand(query))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	for rows.Next() {
		values, targets, cells := make([]sql.NullString, len(columns)), make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		w.must(rows.Scan(targets...))
		for i, value := range values {
			cells[i] = value.String
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines, rows.Err()
}

func (w *world) expect(query string, want ...string) {
	w.t.Helper()
	got, err := w.query(query)
	w.must(err)
	w.equal(got, want...)
}

func (w *world) equal(got []string, want ...string) {
	w.t.Helper()
	if !slices.Equal(got, want) {
		w.t.Fatalf("got %d: %.600s\nwant %d: %.600s", len(got), strings.Join(got, " "), len(want), strings.Join(want, " "))
	}
}

func (w *world) expectError(statements string, code sqlerr.Code, part string) {
	w.t.Helper()
	if err := w.try(statements); err == nil || sqlerr.From(err).Code != code || !strings.Contains(err.Error(), part) {
		w.t.Fatalf("%s\ngot %v, want %s with %q", statements, err, code, part)
	}
}

// await polls until get returns what is wanted.
func (w *world) await(get func() []string, want ...string) {
	w.t.Helper()
	got := get()
	for deadline := time.Now().Add(time.Minute); !slices.Equal(got, want) && time.Now().Before(deadline); got = get() {
		time.Sleep(25 * time.Millisecond)
	}
	w.equal(got, want...)
}

func (w *world) awaitRows(query string, want ...string) {
	w.t.Helper()
	w.await(func() []string {
		got, err := w.query(query)
		if err != nil {
			return []string{err.Error()}
		}
		return got
	}, want...)
}
