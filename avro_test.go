package millrace_test

import (
	"database/sql"
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-sql/millrace/storage/connector/kafka/kafkatest"
)

// avroTopics is an engine, a cluster and a registry, with a client that has its own implementation of Avro.
type avroTopics struct {
	*testing.T
	db       *sql.DB
	client   *kgo.Client
	registry *srfake.Registry
	// with is the options that reach the cluster and the registry.
	with string
}

func newAvroTopics(t *testing.T) *avroTopics {
	t.Setenv("MILLRACE_SECRET_registry", "hunter2")
	a := &avroTopics{T: t, registry: srfake.New(srfake.WithAuth("Basic bWU6aHVudGVyMg=="))}
	t.Cleanup(a.registry.Close)
	cluster, err := kafkatest.Start(kfake.SeedTopics(1, "orders", "totals"))
	a.check(err)
	t.Cleanup(cluster.Close)
	a.client, err = kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("totals"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	a.check(err)
	t.Cleanup(a.client.Close)
	a.db, err = sql.Open("millrace", "")
	a.check(err)
	t.Cleanup(func() { a.db.Close() })
	a.with = fmt.Sprintf(`connector = 'kafka', brokers = '%s', format = 'avro', schema_registry = '%s',
		schema_registry_username = 'me', schema_registry_password = SECRET registry`, cluster.Brokers, a.registry.URL())
	return a
}

func (a *avroTopics) check(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *avroTopics) run(statements ...string) {
	a.Helper()
	for _, statement := range statements {
		_, err := a.db.Exec(strings.ReplaceAll(statement, "$kafka", a.with))
		a.check(err)
	}
}

func (a *avroTopics) expect(query, want string) {
	a.Helper()
	var got string
	if a.check(a.db.QueryRow(query).Scan(&got)); got != want {
		a.Errorf("%s gave %s, want %s", query, got, want)
	}
}

func (a *avroTopics) send(value []byte) {
	a.check(a.client.ProduceSync(a.Context(), &kgo.Record{Topic: "orders", Value: value}).FirstErr())
}

// order sends a record that has the given fields.
func (a *avroTopics) order(fields string, value map[string]any) {
	schema := `{"type": "record", "name": "Order", "fields": [` + fields + `]}`
	id, _, err := a.registry.RegisterSchema("orders-value", sr.Schema{Schema: schema})
	a.check(err)
	framed, err := avro.MustParse(schema).AppendEncode(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), value)
	a.check(err)
	a.send(framed)
}

// expectTotal reads the next message of the topic totals.
func (a *avroTopics) expectTotal(want string) {
	a.Helper()
	fetches := a.client.PollRecords(a.Context(), 1)
	a.check(fetches.Err())
	var got []map[string]any
	for i, framed := range [][]byte{fetches.Records()[0].Key, fetches.Records()[0].Value} {
		if got = append(got, nil); framed != nil {
			registered, _ := a.registry.GetSchema([]string{"totals-key", "totals-value"}[i], 1)
			_, err := avro.MustParse(registered.Schema.Schema).Decode(framed[5:], &got[i])
			a.check(err)
		}
	}
	if fmt.Sprint(got) != want {
		a.Errorf("the message is %v, want %s", got, want)
	}
}

const firstOrder = `{"name": "shop", "type": "string"}, {"name": "units", "type": "int"}`

func TestAvroFromTopicToTopic(t *testing.T) {
	a := newAvroTopics(t)
	a.order(firstOrder, map[string]any{"shop": "a", "units": 2})
	a.run(`CREATE SOURCE orders WITH ($kafka, topic = 'orders', on_error = 'skip')`,
		`CREATE SINK k AS SELECT shop, sum(units) AS units FROM orders GROUP BY shop HAVING sum(units) > 0 WITH ($kafka, topic = 'totals', key = 'shop')`,
		`CREATE SOURCE totals (shop TEXT PRIMARY KEY, units BIGINT) WITH ($kafka, topic = 'totals')`, `FLUSH`)
	a.expectTotal("[map[shop:a] map[shop:a units:2]]")
	a.expect(`SELECT string_agg(shop || units, ',') FROM totals`, "a2")

	a.send([]byte{0, 0, 0, 0, 1, 0x7f})
	a.order(`{"name": "note", "type": "string", "default": ""}, `+firstOrder, map[string]any{"note": "returned", "shop": "a", "units": -2})
	a.run(`FLUSH`, `ALTER SOURCE orders ADD COLUMN note TEXT`)
	a.expectTotal("[map[shop:a] map[]]")
	a.expect(`SELECT count(*) FROM totals`, "0")
	a.expect(`SELECT string_agg(data, ',') FROM sys.rejected_rows WHERE query_name = 'k'`, `\x00000000017f`)
	a.expect(`SELECT array_agg(note ORDER BY units)::TEXT FROM orders`, "{returned,NULL}")
}

func TestAvroWaitsForItsRegistry(t *testing.T) {
	a := newAvroTopics(t)
	var isDown atomic.Bool
	var refused atomic.Int32
	a.registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		down := isDown.Load()
		if down {
			refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return down
	})
	a.run(`CREATE SOURCE orders (units INTEGER) WITH ($kafka, topic = 'orders', on_error = 'skip')`,
		`CREATE MATERIALIZED VIEW total AS SELECT sum(units) AS units FROM orders`)
	isDown.Store(true)
	a.order(firstOrder, map[string]any{"shop": "a", "units": 2})
	// More requests than one run of the job makes.
	for refused.Load() < 4 {
		time.Sleep(10 * time.Millisecond)
	}
	isDown.Store(false)
	for _, err := a.db.Exec(`FLUSH`); err != nil; _, err = a.db.Exec(`FLUSH`) {
		if !strings.Contains(err.Error(), "is being retried") {
			t.Fatal(err)
		}
	}
	a.expect(`SELECT units FROM total`, "2")
	a.expect(`SELECT count(*) FROM sys.rejected_rows`, "0")
}
