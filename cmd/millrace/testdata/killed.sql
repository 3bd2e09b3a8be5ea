-- The pipeline that TestKillAtRandomMoments kills. Each start runs it again.

CREATE TABLE IF NOT EXISTS progress (step INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS shops (id INTEGER PRIMARY KEY, region INTEGER, rating INTEGER);
CREATE TABLE IF NOT EXISTS visits (id INTEGER, shop INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5 seconds') APPEND ONLY;

CREATE SOURCE IF NOT EXISTS orders (
  id INTEGER, shop INTEGER, amount INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5 seconds'
) WITH (connector = 'file', path = 'orders.ndjson', follow = true, on_error = 'skip');
CREATE SOURCE IF NOT EXISTS payments (
  id INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5 seconds'
) WITH (connector = 'file', path = 'payments.csv', follow = true);
CREATE SOURCE IF NOT EXISTS archive (
  id INTEGER, shop INTEGER, amount INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5 seconds'
) WITH (connector = 'file', path = 'archive/*', format = 'json', on_error = 'skip');

CREATE FUNCTION IF NOT EXISTS share(amount INTEGER) RETURNS INTEGER RETURN 1000 / amount WITH (on_error = 'null');
CREATE FUNCTION IF NOT EXISTS score(amount INTEGER) RETURNS INTEGER LANGUAGE plpgsql AS $$
DECLARE total INTEGER := 0;
BEGIN
  FOR i IN 1 .. amount * 20 LOOP total := (total * 31 + i) % 1009; END LOOP;
  RETURN total / amount;
END $$ WITH (async = true, concurrency = 4, on_error = 'null');
-- Its result depends on every row, and on their order.
CREATE AGGREGATE IF NOT EXISTS chain(n INTEGER) RETURNS INTEGER LANGUAGE javascript AS $$
  const create_state = () => 1, accumulate = (state, n) => (state * 31 + n) % 1000003;
$$;

-- Views of views, over tables that change.
CREATE MATERIALIZED VIEW IF NOT EXISTS per_shop WITH (checkpoint_interval = '15ms') AS
  SELECT shop, count(*) AS n, count(DISTINCT amount) AS amounts, max(amount) AS most, sum(share(amount)) AS shares, chain(id)
  FROM orders GROUP BY shop;
CREATE MATERIALIZED VIEW IF NOT EXISTS per_region WITH (checkpoint_interval = '10ms') AS
  SELECT region, sum(n) AS n, min(rating) AS worst, chain(rating) FROM shops LEFT JOIN per_shop ON shop = id GROUP BY region;
CREATE MATERIALIZED VIEW IF NOT EXISTS leaders WITH (checkpoint_interval = '25ms') AS
  SELECT region, n, sum(n) OVER (ORDER BY region) AS running FROM (SELECT * FROM per_region ORDER BY n DESC, region LIMIT 3) AS top;
CREATE MATERIALIZED VIEW IF NOT EXISTS rated WITH (checkpoint_interval = '20ms') AS
  SELECT id, score(rating) FROM shops WHERE id NOT IN (SELECT shop FROM visits WHERE id % 97 = 0);
CREATE MATERIALIZED VIEW IF NOT EXISTS visit_minutes WITH (checkpoint_interval = '30ms') AS
  SELECT window_end, shop, count(*) AS n FROM TUMBLE(visits, ts, INTERVAL '1 minute') GROUP BY window_end, shop EMIT ON WINDOW CLOSE;

CREATE SINK IF NOT EXISTS scored AS SELECT id, shop % 3 AS lane, score(amount) FROM orders
  WITH (connector = 'file', path = 'out/scored', partition_by = 'lane', checkpoint_interval = '10ms', roll_interval = '25ms');
CREATE SINK IF NOT EXISTS hops AS
  SELECT window_end, shop, count(*), sum(amount), chain(id) FROM HOP(orders, ts, INTERVAL '20 seconds', INTERVAL '1 minute')
  GROUP BY window_end, shop EMIT ON WINDOW CLOSE
  WITH (connector = 'file', path = 'out/hops', checkpoint_interval = '15ms', roll_size = '8KB');
CREATE SINK IF NOT EXISTS paid AS
  SELECT o.id, o.ts, p.ts AS paid_at FROM orders AS o LEFT JOIN payments AS p
    ON p.id = o.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '10 seconds' EMIT ON WINDOW CLOSE
  WITH (connector = 'file', path = 'out/paid', format = 'csv', header = false, checkpoint_interval = '20ms', roll_interval = '1ms');
CREATE SINK IF NOT EXISTS matched AS SELECT v.id, o.amount FROM visits AS v JOIN orders AS o ON o.id = v.id * 3
  WITH (connector = 'file', path = 'out/matched', checkpoint_interval = '15ms');
CREATE SINK IF NOT EXISTS stays AS
  SELECT shop, window_start, window_end, count(*) FROM SESSION(visits, ts, INTERVAL '20 seconds', shop)
  GROUP BY shop, window_start, window_end EMIT ON WINDOW CLOSE
  WITH (connector = 'file', path = 'out/stays', checkpoint_interval = '10ms', roll_interval = '1ms');
CREATE SINK IF NOT EXISTS minutes FROM visit_minutes
  WITH (connector = 'file', path = 'out/minutes', checkpoint_interval = '5ms', roll_interval = '1ms');
-- This one comes to the end of its input.
CREATE SINK IF NOT EXISTS archived AS
  SELECT window_end, shop, sum(score(amount)) FROM TUMBLE(archive, ts, INTERVAL '1 minute') GROUP BY window_end, shop EMIT ON WINDOW CLOSE
  WITH (connector = 'file', path = 'out/archived', checkpoint_interval = '5ms', roll_interval = '1ms');
