//go:build services

package main

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/storage/objectstore/objectstoretest"
)

func TestClusterLiveQueries(t *testing.T) {
	t.Run("do not make a definition run again", func(t *testing.T) {
		const definitions = 30
		r := newRig(t, startBroker(t), objectstoretest.New(t))
		a, b, topic := r.join(), r.join(), r.newTopic()
		r.produce(topic, message{value: `{"n":1}`})
		a.run("CREATE SOURCE s (n INTEGER) WITH (%s); CREATE FUNCTION f(n INTEGER) RETURNS INTEGER RETURN n", r.kafka(topic))
		var isOver atomic.Bool
		var querying sync.WaitGroup
		for range 4 {
			querying.Go(func() {
				for !isOver.Load() {
					if _, err := b.try("SELECT f(n) FROM s LIMIT 1 EMIT CHANGES"); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		stop := func() {
			isOver.Store(true)
			querying.Wait()
		}
		defer stop()
		for i := range definitions {
			a.run("CREATE VIEW v%d AS SELECT f(n) FROM s", i)
			time.Sleep(10 * time.Millisecond)
		}
		stop()
		log := r.kcat("", "-C", "-e", "-t", fmt.Sprintf("millrace.%s.commands", r.name))
		// The source and the function are definitions too.
		if edits, holds := strings.Count(log, `"edits":`), strings.Count(log, `"hold":`); edits != definitions+2 || holds == 0 {
			t.Errorf("%d definitions took %d commands, beside %d holds", definitions+2, edits, holds)
		}
	})
}
