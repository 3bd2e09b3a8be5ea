-- Each has a plan in views.ndjson, which `go test ./exec -run StoredPlans -plans.add` gives a new one.
CREATE MATERIALIZED VIEW expressions AS SELECT id, CASE WHEN kind IN ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'é') AND NOT price IS NULL THEN -1.5 ELSE coalesce(price, 0) END AS c,
  nullif(length(kind), 2) AS n, 'x' = ANY (tags) AS has, ROW(id, kind) AS r, '\xff00'::BYTEA AS b, INTERVAL '-1 month 2 days' AS i, 0.1::FLOAT8 * id AS f FROM items ORDER BY id DESC;
CREATE MATERIALIZED VIEW grouped AS SELECT price, count(*) AS n, avg(id) FILTER (WHERE id / 1 > 1) AS a, count(DISTINCT kind) AS d, min(tags) AS m,
  string_agg(kind, ',' ORDER BY id DESC) AS s, percentile_cont(0.5) WITHIN GROUP (ORDER BY id) AS p FROM items GROUP BY price;
CREATE MATERIALIZED VIEW rolled AS SELECT kind, id, sum(price) AS s, count(DISTINCT price) AS n FROM items GROUP BY ROLLUP (kind, id);
CREATE MATERIALIZED VIEW joined AS SELECT id, rate FROM items FULL JOIN kinds ON items.kind = kinds.kind AND twice(id) > rate;
CREATE MATERIALIZED VIEW subqueries AS SELECT id, (SELECT rate FROM kinds WHERE kinds.kind = items.kind) AS rate,
  (SELECT max(o.id) FROM items o WHERE o.price < items.price) AS cheaper FROM items WHERE NOT EXISTS (SELECT FROM kinds WHERE rate = id + 1);
CREATE MATERIALIZED VIEW sets AS SELECT kind FROM items EXCEPT ALL (SELECT kind FROM kinds UNION ALL VALUES ('b'));
CREATE MATERIALIZED VIEW shared AS WITH n AS (SELECT kind, count(*) AS n FROM items GROUP BY kind) SELECT a.kind, b.n FROM n a JOIN n b ON a.n >= b.n;
CREATE MATERIALIZED VIEW best AS SELECT id FROM items ORDER BY price DESC NULLS LAST LIMIT 2 OFFSET 1;
CREATE MATERIALIZED VIEW leaders AS SELECT who, n FROM clicks QUALIFY rank() OVER (PARTITION BY who ORDER BY n DESC) = 1;
CREATE MATERIALIZED VIEW earliest AS SELECT DISTINCT ON (who) who, n FROM clicks ORDER BY who, ts;
CREATE MATERIALIZED VIEW framed AS SELECT id, lag(price) OVER w AS l, ntile(2) OVER w AS t, dense_rank() OVER w AS d, first_value(kind) OVER w AS f,
  sum(price) OVER (ORDER BY id RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW) AS s FROM items WINDOW w AS (ORDER BY id);
CREATE MATERIALIZED VIEW unnested AS SELECT id, tag, n, jsonb_each(doc) AS pair FROM items LEFT JOIN unnest(tags) WITH ORDINALITY AS t(tag, n) ON true;
CREATE MATERIALIZED VIEW series AS SELECT g FROM generate_series(1, 5) g;
CREATE MATERIALIZED VIEW called AS SELECT id, twice(id) AS t, slow(id) AS s, square, rates() AS rate FROM items, upto(id);
CREATE MATERIALIZED VIEW folded AS SELECT total(id) AS t FROM items;
CREATE MATERIALIZED VIEW hopping AS SELECT window_start, count(*) AS n FROM HOP(clicks, ts, INTERVAL '30 seconds', INTERVAL '1 minute') GROUP BY 1;
CREATE MATERIALIZED VIEW tumbling AS SELECT window_end, n FROM TUMBLE(clicks, ts, INTERVAL '1 minute');
CREATE MATERIALIZED VIEW cumulating AS SELECT window_end, sum(n) AS n FROM CUMULATE(clicks, ts, INTERVAL '1 minute', INTERVAL '2 minutes') GROUP BY window_start, window_end;
CREATE MATERIALIZED VIEW sessions AS SELECT who, window_end, count(*) AS n FROM SESSION(clicks, ts, INTERVAL '5 minutes', who) GROUP BY who, window_start, window_end;
CREATE MATERIALIZED VIEW closed AS SELECT date_time, doubled FROM bids EMIT ON WINDOW CLOSE;
CREATE MATERIALIZED VIEW banded AS SELECT a.n, b.n AS later FROM clicks a JOIN clicks b ON a.who = b.who AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '2 minutes';
CREATE MATERIALIZED VIEW nearest AS SELECT a.n, b.n AS earlier FROM clicks a ASOF LEFT JOIN clicks b ON a.ts > b.ts;
CREATE MATERIALIZED VIEW looked_up AS SELECT id, rate FROM items LEFT JOIN kinds FOR SYSTEM_TIME AS OF proctime() USING (kind);
CREATE MATERIALIZED VIEW past AS SELECT n FROM clicks WHERE ts < now() - INTERVAL '1 day';
CREATE MATERIALIZED VIEW limited AS SELECT count(*) AS n FROM (SELECT FROM clicks LIMIT 3) AS t;
CREATE MATERIALIZED VIEW upserted AS SELECT * FROM latest_bids;
