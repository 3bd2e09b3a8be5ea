//go:build services

package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/storage/objectstore/objectstoretest"
)

// TestClusterOnItsOwnBrokers has the tests that would disturb others on the same brokers.
func TestClusterOnItsOwnBrokers(t *testing.T) {
	for name, test := range map[string]func(*rig, *broker){
		"says which limit a record is over": testRecordLimits,
	} {
		t.Run(name, func(t *testing.T) {
			own := startBroker(t)
			test(newRig(t, own, objectstoretest.New(t)), own)
		})
	}
}

func testRecordLimits(r *rig, _ *broker) {
	a, topic := r.join(), r.newTopic()
	a.run("CREATE SOURCE s (n INTEGER) WITH (%s)", r.kafka(topic))
	r.produce(topic, message{value: `{"n":1000000}`})
	for _, c := range []struct{ create, drop, hint string }{
		{"CREATE MATERIALIZED VIEW v AS SELECT repeat('x', 70 * n) FROM s", "DROP MATERIALIZED VIEW v", "up to 64 MB"},
		{"CREATE SINK k AS SELECT repeat('x', 2 * n) FROM s WITH (" + r.kafka(r.newTopic()) + ")", "DROP SINK k", "max.message.bytes"},
	} {
		_, err := a.try(c.create + "; FLUSH")
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "54000" || !strings.Contains(refusal.Hint, c.hint) {
			r.t.Errorf("%s gives %#v, want a hint with %q", c.create, err, c.hint)
		}
		a.run("%s", c.drop)
	}
}
