package kafka_test

import (
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func TestChangeEventsKeepTheMetadataOfTheirMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("in", 1)
	w.produce("in", 0,
		`{"id":1}=>{"op":"c","after":{"id":1,"n":1}}`, `{"id":2}=>{"op":"c","after":{"id":2,"n":2}}`,
		// Compaction has left only the tombstone of this delete.
		`{"id":1}=>`,
		`{"id":3}=>{"op":"u","before":{"id":2},"after":{"id":3,"n":2}}`)
	w.run(`CREATE SOURCE s (PRIMARY KEY (id)) INCLUDE offset AS at INCLUDE key TEXT AS k WITH (KAFKA, topic = 'in', format = 'debezium-json')`)
	w.expect(`SELECT * FROM s`, `3|2|3|{"id":3}`)
	w.produce("in", 0, `{"id":4}=>{"id":4}`)
	w.expectError(`CREATE MATERIALIZED VIEW v AS SELECT id FROM s; FLUSH`, sqlerr.InvalidTextRepresentation, "offset 4 of")
}

func TestChangesWithoutAKeyStayInOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("events", 4)
	w.createTopic("changes", 4)
	w.run(`CREATE TABLE t (id INT PRIMARY KEY, n INT);
		CREATE SINK events FROM t WITH (KAFKA, topic = 'events', format = 'debezium-json');
		CREATE SINK changes AS SELECT * FROM t EMIT CHANGES WITH (KAFKA, topic = 'changes');
		INSERT INTO t SELECT i, 0 FROM generate_series(1, 5000) g(i); FLUSH; UPDATE t SET n = 1; FLUSH;
		CREATE SOURCE copied (id INT PRIMARY KEY, n INT) WITH (KAFKA, topic = 'events', format = 'debezium-json');
		CREATE SOURCE logged (op TEXT) INCLUDE partition AS p WITH (KAFKA, topic = 'changes')`)
	w.expect(`SELECT count(*), sum(n) FROM copied`, `5000|5000`)
	w.expect(`SELECT count(*), max(p) FROM logged`, `15000|0`)
}

func TestASourceTakesTheKeyOptionOfItsSink(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.createTopic("in", 1)
	w.produce("in", 0, `1=>{"id":1,"n":1}`, `1=>{"id":1,"n":2}`)
	w.run(`CREATE SOURCE s (id INT PRIMARY KEY, n INT) WITH (KAFKA, topic = 'in', key = 'id');
		CREATE SOURCE inferred (PRIMARY KEY (id)) WITH (KAFKA, topic = 'in', key = 'id')`)
	w.expect(`SELECT * FROM s UNION ALL SELECT * FROM inferred`, `1|2`, `1|2`)
	w.expectError(`CREATE SOURCE other (id INT PRIMARY KEY, n INT) WITH (KAFKA, topic = 'in', key = 'n')`, sqlerr.InvalidParameterValue, "PRIMARY KEY")
	w.expectError(`CREATE SOURCE none (id INT) WITH (KAFKA, topic = 'in', key = 'id')`, sqlerr.InvalidParameterValue, "PRIMARY KEY")
}
