package kafka_test

import "testing"

func TestLagCountsFromWhereAJobBegan(t *testing.T) {
	w := newWorld(t)
	w.createTopic("in", 2)
	w.produce("in", 0, ids(1, 4)...)
	w.produce("in", 1, ids(5, 6)...)
	w.run(`CREATE SOURCE everything (id BIGINT) WITH (KAFKA, topic = 'in');
		CREATE SOURCE news (id BIGINT) WITH (KAFKA, topic = 'in', start = 'latest');
		CREATE MATERIALIZED VIEW a AS SELECT * FROM everything;
		CREATE MATERIALIZED VIEW b AS SELECT * FROM news;
		FLUSH; ALTER MATERIALIZED VIEW a PAUSE; ALTER MATERIALIZED VIEW b PAUSE`)
	w.produce("in", 0, ids(7, 9)...)
	w.produce("in", 1, ids(10, 11)...)
	const lag = `SELECT concat_ws(' ', query_name, rows_read, source_lag, source_lag_unit) FROM sys.job_stats ORDER BY 1`
	w.awaitRows(lag, "a 6 5 messages", "b 0 5 messages")
	w.run(`ALTER MATERIALIZED VIEW a RESUME; ALTER MATERIALIZED VIEW b RESUME; FLUSH`)
	w.awaitRows(lag, "a 11 0 messages", "b 5 0 messages")
}
