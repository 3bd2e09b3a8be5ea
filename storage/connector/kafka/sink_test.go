package kafka_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const tableSink = `CREATE TABLE t (id BIGINT) APPEND ONLY; CREATE SINK k FROM t WITH (KAFKA, topic = 'out', partitions = 1);
	INSERT INTO t VALUES (1); FLUSH`

func TestEveryFormatReadsBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, format := range []string{"json", "csv", "tsv"} {
		w.run(strings.ReplaceAll(`CREATE SINK k_FORMAT AS SELECT 1795292668348461056 AS id, E'a,"b"\n' AS s WITH (KAFKA, topic = 'FORMAT', format = 'FORMAT');
			CREATE SOURCE FORMAT_rows (id BIGINT, s TEXT) WITH (KAFKA, topic = 'FORMAT', format = 'FORMAT'); FLUSH`, "FORMAT", format))
		w.expect(`SELECT * FROM `+format+`_rows`, "1795292668348461056|a,\"b\"\n")
	}
	w.run(`CREATE SINK lines AS VALUES (''), ('x') WITH (KAFKA, topic = 'text', format = 'text');
		CREATE SOURCE text_rows (line TEXT) WITH (KAFKA, topic = 'text', format = 'text'); FLUSH`)
	w.expect(`SELECT length(line) FROM text_rows ORDER BY 1`, "0", "1")
}

func TestUpsertsAndTombstones(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("out", 1, "cleanup.policy", "compact")
	w.run(`CREATE TABLE t (id INT PRIMARY KEY, n INT)`)
	if err := w.try(`CREATE SINK k FROM t WITH (KAFKA, topic = 'out')`); err == nil {
		t.Fatal("a sink without a key took a result that changes")
	}
	w.expectError(`CREATE SINK k AS SELECT 1 WITH (KAFKA, topic = 'out')`, sqlerr.InvalidParameterValue, "is compacted")
	w.run(`CREATE SINK k FROM t WITH (KAFKA, topic = 'out', key = 'id');
		INSERT INTO t VALUES (1, 1); FLUSH; UPDATE t SET n = 2; FLUSH; DELETE FROM t; FLUSH`)
	w.equal(w.consume("out"), `{"id":1}=>{"id":1,"n":1}`, `{"id":1}=>{"id":1,"n":2}`, `{"id":1}=>`)

	registry := srfake.New()
	defer registry.Close()
	avro := "format = 'avro', schema_registry = '" + registry.URL() + "'"
	for _, options := range []string{"format = 'avro'", avro, avro + ", key_format = 'text'", "format = 'json'", "key_format = 'text'", "format = 'csv'", "format = 'debezium-json'"} {
		w.run(strings.ReplaceAll(`CREATE SINK copy FROM t WITH (KAFKA, topic = 'copy', key = 'id', OPTIONS);
			CREATE SOURCE s (id INT PRIMARY KEY, n INT) WITH (KAFKA, topic = 'copy', OPTIONS);
			INSERT INTO t SELECT i, i FROM generate_series(1, 100) i; FLUSH; UPDATE t SET n = 0 WHERE id > 10; DELETE FROM t WHERE id > 50; FLUSH`, "OPTIONS", options))
		w.expect(`SELECT count(*), sum(n) FROM s`, "50|55")
		w.run(`DROP SINK copy; DROP SOURCE s; DELETE FROM t`)
		w.must(w.cluster.DeleteTopic("copy"))
	}
}

func TestLargeMessageStaysOutOfTheCheckpoint(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("out", 1, "max.message.bytes", "2000")
	w.run(`CREATE TABLE t (s TEXT) APPEND ONLY; CREATE SINK k FROM t WITH (KAFKA, topic = 'out', format = 'text', compression = 'none');
		INSERT INTO t SELECT repeat('x', 1872) FROM generate_series(1, 3); FLUSH; INSERT INTO t VALUES (repeat('y', 2000000))`)
	w.expectError(`FLUSH`, sqlerr.ProgramLimitExceeded, "a message of 2000000 bytes")
	_, err := w.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("3000000")}}, "out")
	w.must(err)
	w.run(`ALTER SINK k RESUME; FLUSH`)
	w.equal(w.consume("out"), append(slices.Repeat([]string{strings.Repeat("x", 1872)}, 3), strings.Repeat("y", 2000000))...)
}

func TestFullSinkAsksForACheckpoint(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run(`CREATE TABLE t (s TEXT) APPEND ONLY; CREATE SINK k FROM t WITH (KAFKA, topic = 'out', checkpoint_interval = '1 hour');
		INSERT INTO t SELECT string_agg(md5(i::text), '') FROM generate_series(1, 600000) i GROUP BY i / 100`)
	w.awaitRows(`SELECT count(*) > 0 FROM sys.checkpoints WHERE reason = 'limit'`, "true")
}

// Each request of a transaction fails in turn, in ways that leave it done and not done.
func TestFaultsRepeatNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run(tableSink)
	last := 1
	for _, key := range []kmsg.Key{kmsg.AddPartitionsToTxn, kmsg.Produce, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn} {
		for _, fault := range []*kerr.Error{kerr.RequestTimedOut, kerr.ProducerFenced, nil} {
			if fault != nil {
				w.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: fault})
			} else {
				w.cluster.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
					w.cluster.DropControl()
					w.cluster.DropConnections()
					return nil, nil, false
				})
			}
			last++
			w.run(fmt.Sprintf(`INSERT INTO t VALUES (%d)`, last))
			w.await(func() []string { return []string{fmt.Sprint(w.try(`FLUSH`))} }, "<nil>")
		}
	}
	w.equal(w.consume("out"), ids(1, last)...)
}

// backupAt returns a backup that is taken as the sink makes its nth request of a kind, which is what a crash there would leave.
// The sink goes on if the request is to be served, and is otherwise failed for good.
func (w *world) backupAt(key kmsg.Key, nth int, serve bool, statements string) (dir string) {
	dir = filepath.Join(w.t.TempDir(), "backup")
	w.cluster.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if nth--; nth > 0 {
			return nil, nil, false
		}
		w.cluster.DropControl()
		if err := w.try(`BACKUP TO '` + dir + `'`); err != nil {
			w.t.Error(err)
		}
		if !serve {
			w.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key, kmsg.InitProducerID}, Err: kerr.TransactionalIDAuthorizationFailed, Count: -1,
				When: func(kmsg.Request) bool { return w.isCutOff.Load() }})
		}
		return nil, nil, false
	})
	w.isCutOff.Store(!serve)
	if err := w.try(statements); (err == nil) != serve {
		w.t.Fatalf("the sink ended with %v", err)
	}
	w.must(w.db.Close())
	w.isCutOff.Store(false)
	return dir
}

func TestCrashBetweenCheckpointAndCommit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		key    kmsg.Key
		served bool
	}{{kmsg.AddPartitionsToTxn, false}, {kmsg.TxnOffsetCommit, false}, {kmsg.EndTxn, false}, {kmsg.EndTxn, true}} {
		t.Run(fmt.Sprint(c.key.Name(), c.served), func(t *testing.T) {
			w := newWorld(t)
			w.run(tableSink)
			restored := w.engine(w.backupAt(c.key, 1, c.served, `INSERT INTO t VALUES (2), (3); FLUSH`))
			restored.run(`ALTER SINK k RESUME; INSERT INTO t VALUES (4); FLUSH`)
			w.equal(w.consume("out"), ids(1, 4)...)
		})
	}
}

func TestCrashBetweenTheTransactionsOfACheckpoint(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run(`CREATE TABLE t (id BIGINT) APPEND ONLY;
		CREATE SINK k AS SELECT id, repeat('x', 2000) AS filler FROM t WITH (KAFKA, topic = 'out', checkpoint_interval = '1 hour')`)
	restored := w.engine(w.backupAt(kmsg.EndTxn, 2, false, `INSERT INTO t SELECT generate_series(1, 15000); FLUSH`))
	restored.run(`ALTER SINK k RESUME; FLUSH; CREATE SOURCE s (id BIGINT) WITH (KAFKA, topic = 'out')`)
	restored.expect(`SELECT count(*), count(DISTINCT id) FROM s`, "15000|15000")
}

func TestUnwrittenRowsFollowTheSinkToAnotherTopic(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run(tableSink)
	restored := w.engine(w.backupAt(kmsg.EndTxn, 1, false, `INSERT INTO t VALUES (2); FLUSH`))
	restored.run(`ALTER SINK k SET (topic = 'other'); ALTER SINK k RESUME; FLUSH`)
	w.equal(w.consume("out"), ids(1, 1)...)
	w.equal(w.consume("other"), ids(2, 2)...)
}

func TestExpiredMarkerIsNotGuessedAt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run(tableSink)
	dir := w.backupAt(kmsg.EndTxn, 1, true, `INSERT INTO t VALUES (2); FLUSH`)
	groups, err := w.admin.ListGroups(t.Context())
	w.must(err)
	_, err = w.admin.DeleteGroups(t.Context(), groups.Groups()...)
	w.must(err)
	_, err = w.admin.AlterBrokerConfigs(t.Context(), []kadm.AlterConfig{{Name: "offsets.retention.minutes", Value: new("0")}})
	w.must(err)
	w.engine(dir).expectError(`ALTER SINK k RESUME; FLUSH`, sqlerr.ObjectNotInRequiredState, "may or may not have")
	w.equal(w.consume("out"), ids(1, 2)...)
}

func TestOnlyOneCopyGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run(tableSink)
	dir := filepath.Join(t.TempDir(), "copy")
	w.whileStopped(func() { w.must(os.CopyFS(dir, os.DirFS(w.dir))) })
	w.run(`FLUSH`)
	// A copy that writes nothing does the original no harm.
	other := w.engine(dir)
	other.run(`FLUSH; INSERT INTO t SELECT 0 WHERE false`)
	w.run(`INSERT INTO t VALUES (2)`)
	w.await(func() []string { return w.consume("out") }, ids(1, 2)...)

	other.run(`INSERT INTO t VALUES (2)`)
	other.awaitRows(`SELECT state, error LIKE '%another copy of this sink%' FROM sys.queries WHERE name = 'k'`, "failed|true")
	w.run(`INSERT INTO t VALUES (3); FLUSH`)
	w.equal(w.consume("out"), ids(1, 3)...)

	other.run(`ALTER SINK k SET (on_duplicates = 'allow'); ALTER SINK k RESUME; FLUSH`)
	w.equal(w.consume("out"), append(ids(1, 3), `{"id":2}`)...)
}

func BenchmarkTopicToTopic(b *testing.B) {
	w := newWorld(b)
	w.createTopic("in", 4)
	message := []byte(`{"id":1795292668348461056,"url":"https://example.com/item?id=12345","price":19.99,"ts":"2024-05-01T10:00:05"}`)
	for i := range b.N {
		w.client.Produce(b.Context(), &kgo.Record{Topic: "in", Partition: int32(i % 4), Value: message}, nil)
	}
	w.must(w.client.Flush(b.Context()))
	w.run(`CREATE SOURCE s (id BIGINT, url TEXT, price DOUBLE PRECISION, ts TIMESTAMP) WITH (KAFKA, topic = 'in')`)
	b.SetBytes(int64(len(message)))
	b.ResetTimer()
	w.run(`CREATE SINK k FROM s WITH (KAFKA, topic = 'out'); FLUSH`)
}
