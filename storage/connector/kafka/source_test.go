package kafka_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const counted = `CREATE SOURCE s (id BIGINT) WITH (KAFKA, topic = 't'%s);
	CREATE MATERIALIZED VIEW v AS SELECT count(*), sum(id) FROM s; FLUSH`

func TestSelectReadsWhatIsCommitted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 3)
	w.run(`CREATE SOURCE s (id BIGINT) WITH (KAFKA, topic = 't')`)
	w.expect(`SELECT count(*) FROM s`, "0")
	begin := func(id string, messages ...string) func(kgo.TransactionEndTry) {
		client := w.newClient(kgo.TransactionalID(id))
		w.must(client.BeginTransaction())
		w.must(client.ProduceSync(t.Context(), records("t", 0, messages...)...).FirstErr())
		return func(how kgo.TransactionEndTry) { w.must(client.EndTransaction(t.Context(), how)) }
	}
	w.produce("t", 1, `{"id":1795292668348461056}`, "tombstone=>")
	begin("a", ids(1, 2)...)(kgo.TryCommit)
	// The last message before the open transaction is one that was aborted after it began.
	aborted, open := begin("b", ids(3, 4)...), begin("c", ids(5, 5)...)
	aborted(kgo.TryAbort)
	w.expect(`SELECT id FROM s ORDER BY id`, "1", "2", "1795292668348461056")
	w.run(`CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM s; FLUSH`)
	w.expect(`SELECT * FROM v`, "3")
	open(kgo.TryCommit)
	w.run(`FLUSH`)
	w.expect(`SELECT * FROM v`, "4")
}

func TestBatchesOfEverySizeAndCodec(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 12, "max.message.bytes", "9000000")
	large := fmt.Sprintf(`{"id":1,"text":"%s"}`, strings.Repeat("x", 1<<20))
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		client := w.newClient(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(8<<20))
		for partition := range int32(12) {
			messages := ids(1, 100)
			if partition%4 == 3 {
				messages = append(messages, large)
			}
			w.must(client.ProduceSync(t.Context(), records("t", partition, messages...)...).FirstErr())
		}
	}
	w.run(`CREATE SOURCE s (id BIGINT, text TEXT) WITH (KAFKA, topic = 't')`)
	w.expect(`SELECT count(*), sum(id), sum(length(text)) FROM s`, fmt.Sprintf("6015|%d|%d", 60*5050+15, 15<<20))
}

func TestMetadataAndUnreadableMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 2)
	list := records("t", 1, "gone=>", `k=>{"id":1}`, `{"id":"two"}`, "{\n\"id\": 3\n}")
	list[1].Headers = []kgo.RecordHeader{{Key: "h", Value: []byte("a")}, {Key: "none"}, {Key: "h", Value: []byte("b")}}
	for _, r := range list {
		r.Timestamp = time.UnixMilli(1714557605123)
	}
	w.must(w.client.ProduceSync(t.Context(), list...).FirstErr())
	w.run(`CREATE SOURCE s (id INT) INCLUDE key AS k INCLUDE partition AS p INCLUDE offset AS o INCLUDE timestamp AS ts
		INCLUDE headers AS hs INCLUDE header 'h' AS h WITH (KAFKA, topic = 't')`)
	w.expectError(`SELECT id FROM s`, sqlerr.InvalidTextRepresentation, "offset 2 of t/1")
	w.run(`ALTER SOURCE s SET (on_error = 'skip')`)
	w.expect(`SELECT id, k, p, o, ts::text, h, cardinality(hs), (hs[2]).key, (hs[1]).value FROM s`,
		"1|k|1|1|2024-05-01 10:00:05.123+00|b|3|none|a", "3||1|3|2024-05-01 10:00:05.123+00||0||")
	w.expect(`SELECT data FROM sys.rejected_rows`, `{"id":"two"}`)
}

func TestColumnsAreInferred(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 2)
	w.expectError(`CREATE SOURCE s WITH (KAFKA, topic = 't')`, sqlerr.InvalidObjectDefinition, "no rows yet")
	w.produce("t", 0, `{"id":1,"zip":"007"}`, "gone=>")
	w.produce("t", 1, `{"id":2,"price":1.5}`)
	w.run(`CREATE SOURCE s WITH (KAFKA, topic = 't')`)
	w.expect(`SELECT id + 1, zip, price * 2 = 3 FROM s ORDER BY id`, "2|007|", "3||true")
}

func TestTombstonesDeleteByKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 1, "cleanup.policy", "compact")
	for i, key := range []string{`{"id":"a"}`, `b`, `"c"`, `4`, `e`} {
		id := []string{"a", "b", "c", "4", "e"}[i]
		w.produce("t", 0, fmt.Sprintf(`%s=>{"id":"%s","n":0}`, key, id), fmt.Sprintf(`%s=>{"id":"%s","n":1}`, key, id))
	}
	w.run(`CREATE SOURCE s (n INT, id TEXT, PRIMARY KEY (id)) WITH (KAFKA, topic = 't');
		CREATE MATERIALIZED VIEW v AS SELECT count(*), sum(n) FROM s; FLUSH`)
	w.expect(`SELECT * FROM v`, "5|5")
	w.produce("t", 0, `{"id":"a"}=>`, `b=>`, `b=>{"id":"b","n":7}`, `"c"=>`, `4=>`, `absent=>`)
	w.run(`FLUSH`)
	w.expect(`SELECT * FROM v`, "2|8")
	w.cluster.Compact()
	w.expect(`SELECT * FROM s ORDER BY id`, "7|b", "1|e")
}

func TestJobResumesAndFindsPartitions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 1)
	w.produce("t", 0, ids(1, 10)...)
	w.run(fmt.Sprintf(counted, ""))
	lag := func() (offsets []string) {
		committed, _ := w.admin.FetchOffsets(t.Context(), "millrace-v")
		for _, o := range committed.Sorted() {
			offsets = append(offsets, fmt.Sprint(o.At))
		}
		return offsets
	}
	w.await(lag, "10")
	grow := func(partition int32) {
		_, err := w.admin.CreatePartitions(t.Context(), 1, "t")
		w.must(err)
		w.client = w.newClient()
		w.produce("t", partition, ids(1, 10)...)
	}
	grow(1)
	w.awaitRows(`SELECT * FROM v`, "20|110")
	w.whileStopped(func() {
		w.equal(lag(), "10", "10")
		w.produce("t", 0, ids(1, 10)...)
		grow(2)
	})
	w.expect(`SELECT * FROM v`, "40|220")
	w.cluster.ShufflePartitionLeaders()
	w.cluster.DropConnections()
	grow(3)
	w.run(`FLUSH`)
	w.expect(`SELECT * FROM v`, "50|275")
	w.await(lag, "20", "10", "10", "10")
}

func TestLatestIsWhereTheJobBegan(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 2)
	w.produce("t", 0, ids(100, 109)...)
	w.run(fmt.Sprintf(counted, ", start = 'latest'"))
	w.whileStopped(func() { w.produce("t", 0, ids(1, 2)...) })
	w.expect(`SELECT * FROM v`, "2|3")
	w.produce("t", 1, ids(3, 3)...)
	w.run(`ALTER MATERIALIZED VIEW v REBUILD; FLUSH`)
	w.expect(`SELECT * FROM v`, "3|6")
	w.expect(`SELECT count(*) FROM s`, "0")
}

func TestLostDataIsAnError(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 1)
	w.produce("t", 0, ids(1, 4)...)
	w.must(w.cluster.DeleteRecords("t", 0, 2))
	w.run(fmt.Sprintf(counted, ""))
	w.expect(`SELECT * FROM v`, "2|7")
	w.must(w.cluster.DeleteRecords("t", 0, 4))
	w.expectError(`ALTER MATERIALIZED VIEW v REBUILD`, sqlerr.ObjectNotInRequiredState, "offsets 2 to 3 of t/0")
	w.whileStopped(func() {
		w.produce("t", 0, ids(5, 8)...)
		w.must(w.cluster.DeleteRecords("t", 0, 7))
	})
	w.expectError(`FLUSH`, sqlerr.ObjectNotInRequiredState, "offsets 4 to 6 of t/0 were removed, by retention")
	w.run(`ALTER SOURCE s SET (on_data_loss = 'skip'); ALTER MATERIALIZED VIEW v RESUME; FLUSH; ALTER SOURCE s SET (on_data_loss = 'fail'); FLUSH`)
	w.expect(`SELECT * FROM v`, "3|15")

	w.must(w.cluster.DeleteTopic("t"))
	w.createTopic("t", 1)
	w.client = w.newClient()
	w.produce("t", 0, ids(1, 20)...)
	w.awaitRows(`SELECT state, error LIKE '%deleted and created again%' FROM sys.queries WHERE name = 'v'`, "failed|true")
	w.run(`ALTER SOURCE s SET (on_data_loss = 'skip'); ALTER MATERIALIZED VIEW v RESUME; FLUSH`)
	w.expect(`SELECT * FROM v`, "23|225")
}

func at(times ...string) (messages []string) {
	for _, clock := range times {
		messages = append(messages, `{"ts":"2024-05-01 10:`+clock+`"}`)
	}
	return messages
}

const windows = `CREATE SOURCE s (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (KAFKA, topic = 't'%s);
	CREATE MATERIALIZED VIEW v AS SELECT extract(second FROM window_start)::int AS s, count(*) FROM TUMBLE(s, ts, INTERVAL '1 second')
	GROUP BY window_start EMIT ON WINDOW CLOSE`

func TestEachPartitionHasItsWatermark(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 2)
	w.produce("t", 0, at("00:01", "00:30")...)
	w.run(fmt.Sprintf(windows, "") + "; FLUSH")
	w.expect(`SELECT * FROM v`)
	w.whileStopped(func() { w.produce("t", 1, at("00:01", "00:02")...) })
	w.run(`FLUSH`)
	w.expect(`SELECT * FROM v`, "1|2")
}

func TestLastWindowOfAQuietTopicCloses(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 3)
	w.produce("t", 0, at("00:01", "00:02", "00:02.5")...)
	w.run(fmt.Sprintf(windows, ", idle_timeout = '300ms'"))
	w.awaitRows(`SELECT * FROM v ORDER BY 1`, "1|1", "2|2")
}

func TestOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("t", 2)
	w.run(fmt.Sprintf(counted, ", timeout = '1s'") + `; CREATE SINK k FROM s WITH (KAFKA, topic = 'out', timeout = '2s')`)
	w.cluster.SetAway(true)
	w.expectError(`FLUSH`, sqlerr.UnableToConnect, `topic "t"`)
	w.cluster.SetAway(false)
	w.produce("t", 0, ids(1, 3)...)
	w.awaitRows(`SELECT * FROM v`, "3|6")
	w.await(func() []string { return w.consume("out") }, ids(1, 3)...)
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for options, message := range map[string]string{
		`connector = 'kafka', topic = 't'`:                                  `needs the option "brokers"`,
		`connector = 'kafka', topic = 't', brokers = 'tcp://b:1'`:           `expected host:port`,
		`KAFKA, topic = 'a,b'`:                                              `expected one name`,
		`KAFKA, topic = 't', start = 'now'`:                                 `earliest, latest`,
		`KAFKA, topic = 't', sasl_username = 'u', sasl_password = 'p'`:      `reference to a secret`,
		`KAFKA, topic = 't', sasl_username = 'u', sasl_password = SECRET p`: `needs sasl_mechanism`,
		`KAFKA, topic = 't', tls_cert = SECRET c`:                           `go together`,
	} {
		w.expectError(`CREATE SOURCE s (id INT) WITH (`+options+`)`, sqlerr.InvalidParameterValue, message)
	}
	w.run(`CREATE SOURCE s (id INT) WITH (KAFKA, topic = 'absent')`)
	w.expectError(`SELECT * FROM s`, sqlerr.UndefinedFile, "does not exist")
	w.cluster.Close()
	w.expectError(`SELECT * FROM s`, sqlerr.UnableToConnect, "connection refused")
	w.expectError(`CREATE SINK k AS SELECT 1 WITH (KAFKA, topic = 't')`, sqlerr.UnableToConnect, "connection refused")
}
