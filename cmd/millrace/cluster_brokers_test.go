//go:build services

package main

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/storage/objectstore/objectstoretest"
)

// TestClusterOnItsOwnBrokers has the tests that would disturb others on the same brokers.
func TestClusterOnItsOwnBrokers(t *testing.T) {
	for name, test := range map[string]func(*rig, *broker){
		"says which limit a record is over":  testRecordLimits,
		"is not ready while they are frozen": testReadiness,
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

func testReadiness(r *rig, own *broker) {
	if own.kfake == nil {
		r.t.Skip("only kfake can be frozen")
	}
	a := r.join("--http", "127.0.0.1:0")
	address := regexp.MustCompile(`protocol=http address=(\S+)`).FindStringSubmatch(a.logged())[1]
	// A probe that waited for the brokers would time out.
	client := &http.Client{Timeout: 2 * time.Second}
	status := func(path string) int {
		response, err := client.Get("http://" + address + path)
		r.must(err)
		response.Body.Close()
		return response.StatusCode
	}
	if got := status("/readyz"); got != http.StatusOK {
		r.t.Fatalf("at first, the status is %d", got)
	}
	r.must(own.kfake.Signal(syscall.SIGSTOP))
	time.Sleep(5*time.Second + 500*time.Millisecond)
	ready, healthy := status("/readyz"), status("/healthz")
	r.must(own.kfake.Signal(syscall.SIGCONT))
	if ready != http.StatusServiceUnavailable || healthy != http.StatusOK {
		r.t.Errorf("with frozen brokers, /readyz gives %d and /healthz %d", ready, healthy)
	}
	if !comesTo(func() bool { return status("/readyz") == http.StatusOK }) {
		r.t.Error("the server is not ready again")
	}
}
