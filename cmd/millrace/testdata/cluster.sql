-- A cluster must give each of these views as one process does. The sources are those of the test.
CREATE MATERIALIZED VIEW every_type AS
SELECT id % 50 AS g, bool_and(amount > 5), min(ts), max(ts) - min(ts) AS span, sum(amount ^ 9), avg(amount::FLOAT8), max(id::INTEGER::SMALLINT), max(amount::REAL) AS most,
  array_agg(id ORDER BY id) FILTER (WHERE id < 200), count(DISTINCT region), max(nullif(region, 'r1')) AS last_region, percentile_disc(0.5) WITHIN GROUP (ORDER BY amount)
FROM orders GROUP BY 1;

CREATE MATERIALIZED VIEW of_changes WITH (shards = 5) AS
SELECT n, count(*) FROM (SELECT count(*) AS n FROM orders GROUP BY id % 700 + length(region)) AS counted GROUP BY n;

CREATE MATERIALIZED VIEW repeated AS SELECT region, tier(amount) FROM orders;

CREATE MATERIALIZED VIEW remembered AS SELECT id % 40, tier(avg(amount)) FROM orders GROUP BY 1;

CREATE MATERIALIZED VIEW in_order AS SELECT region, sum(amount) FROM orders GROUP BY ROLLUP (region) ORDER BY 2 DESC;

CREATE MATERIALIZED VIEW leaders AS
SELECT * FROM (SELECT region, id, row_number() OVER (PARTITION BY region ORDER BY amount DESC, id) AS place FROM orders) AS ranked WHERE place <= 3;

CREATE MATERIALIZED VIEW unpaid AS
SELECT zone, count(*) FROM orders o LEFT JOIN regions USING (region) WHERE NOT EXISTS (SELECT FROM payments p WHERE p.id = o.id) GROUP BY zone;

CREATE MATERIALIZED VIEW looked_up AS
SELECT window_start, zone, name, count(*) FROM TUMBLE(orders, ts, INTERVAL '10 seconds') AS o
JOIN regions FOR SYSTEM_TIME AS OF proctime() AS r ON o.region = r.region LEFT JOIN (VALUES (0, 'north'), (1, 'south')) AS names(number, name) ON number = zone
GROUP BY 1, 2, 3 EMIT ON WINDOW CLOSE;

CREATE MATERIALIZED VIEW sessions AS
SELECT region, window_start, window_end, count(*) FROM SESSION(orders, ts, INTERVAL '500 milliseconds', region) GROUP BY 1, 2, 3 EMIT ON WINDOW CLOSE;

CREATE MATERIALIZED VIEW busiest AS
WITH counts AS (SELECT window_start, region, count(*) AS n FROM HOP(orders, ts, INTERVAL '5 seconds', INTERVAL '15 seconds') GROUP BY 1, 2)
SELECT c.* FROM counts c JOIN (SELECT window_start, max(n) AS n FROM counts GROUP BY 1) AS most USING (window_start, n);

CREATE MATERIALIZED VIEW together AS
SELECT kind, count(*) FROM (SELECT region AS kind FROM orders UNION ALL SELECT method FROM payments UNION ALL VALUES ('none')) AS everything GROUP BY kind
;

CREATE MATERIALIZED VIEW timed AS SELECT ts, region FROM orders;

-- These read views.
CREATE MATERIALIZED VIEW of_timed AS
SELECT window_start, region, count(*) FROM TUMBLE(timed, ts, INTERVAL '5 seconds') GROUP BY 1, 2 EMIT ON WINDOW CLOSE;

CREATE MATERIALIZED VIEW of_windows WITH (shards = 2) AS
SELECT window_start, sum(count) FROM of_timed GROUP BY 1 EMIT ON WINDOW CLOSE;

CREATE MATERIALIZED VIEW of_leaders WITH (shards = 2) AS SELECT a.place, count(*), sum(b.id) FROM leaders a JOIN leaders b USING (region) GROUP BY 1;

CREATE MATERIALIZED VIEW of_repeated WITH (shards = 7) AS SELECT tier, count(*), max(sum) FROM repeated JOIN in_order USING (region) GROUP BY 1;

CREATE MATERIALIZED VIEW short_lived AS SELECT * FROM of_leaders
