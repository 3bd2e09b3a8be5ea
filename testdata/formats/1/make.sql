-- This script wrote data/ and out/, in format version 1. To write them again, with results.txt:
--   go test ./exec/faults -run FormatVersion1 -remake
-- Once the format is released they are evidence of what users have, and stay as they are.

CREATE TABLE shops (id INTEGER PRIMARY KEY, region TEXT, opened DATE, facts JSONB, tags TEXT[]);
CREATE TABLE sales (id INTEGER, shop INTEGER, amount NUMERIC, weight DOUBLE PRECISION, ts TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '10 seconds') APPEND ONLY;
CREATE TABLE rates (shop INTEGER, rate INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '10 seconds') APPEND ONLY;

CREATE FUNCTION tax(amount NUMERIC) RETURNS NUMERIC RETURN amount * 0.1;
CREATE FUNCTION label(region TEXT) RETURNS TEXT LANGUAGE plpgsql AS $$ BEGIN RETURN upper(region); END $$;
CREATE FUNCTION ratio(id INTEGER) RETURNS INTEGER RETURN 60 / (id - 6);
CREATE FUNCTION inverse(id INTEGER) RETURNS INTEGER RETURN 60 / (id % 4) WITH (async = true, on_error = 'null');

CREATE MATERIALIZED VIEW totals AS
  SELECT shop, count(*) AS n, count(DISTINCT amount) AS amounts, sum(tax(amount)) AS tax, avg(weight) AS weight, min(ts) AS first,
    round(stddev(amount), 3) AS spread, string_agg(id::text, ',' ORDER BY id) AS ids, percentile_cont(0.5) WITHIN GROUP (ORDER BY weight) AS median
  FROM sales GROUP BY shop;
CREATE MATERIALIZED VIEW regions AS
  SELECT label(region) AS region, sum(n) AS n, max(tax) AS tax FROM shops LEFT JOIN totals ON shop = id GROUP BY 1;
CREATE MATERIALIZED VIEW labels AS SELECT DISTINCT label(region) FROM shops;
CREATE MATERIALIZED VIEW idle AS SELECT id FROM shops WHERE id NOT IN (SELECT shop FROM sales);
CREATE MATERIALIZED VIEW busiest AS SELECT shop, n FROM totals ORDER BY n DESC, shop LIMIT 2;
CREATE MATERIALIZED VIEW dearest AS SELECT DISTINCT ON (shop) shop, id FROM sales ORDER BY shop, amount DESC, id;
CREATE MATERIALIZED VIEW running AS SELECT id, sum(amount) OVER (PARTITION BY shop ORDER BY id) FROM sales;
CREATE MATERIALIZED VIEW previous AS SELECT id, ts, lag(id) OVER (PARTITION BY shop ORDER BY ts) FROM sales EMIT ON WINDOW CLOSE;
CREATE MATERIALIZED VIEW hops AS
  SELECT window_end, count(*), max(amount) FROM HOP(sales, ts, INTERVAL '1 minute', INTERVAL '2 minutes') GROUP BY window_end EMIT ON WINDOW CLOSE;
CREATE MATERIALIZED VIEW visits AS
  SELECT shop, window_start, window_end, count(*) FROM SESSION(sales, ts, INTERVAL '1 minute', shop) GROUP BY shop, window_start, window_end;
CREATE MATERIALIZED VIEW nearby AS
  SELECT id, rate FROM sales s LEFT JOIN rates r ON r.shop = s.shop AND r.ts BETWEEN s.ts AND s.ts + INTERVAL '1 minute';
CREATE MATERIALIZED VIEW rated AS SELECT id, rate FROM sales s ASOF LEFT JOIN rates r ON r.shop = s.shop AND s.ts >= r.ts;
CREATE MATERIALIZED VIEW booked AS SELECT s.id, region FROM sales s JOIN shops FOR SYSTEM_TIME AS OF proctime() ON shops.id = shop;
CREATE MATERIALIZED VIEW young AS SELECT id FROM shops WHERE opened > now() - INTERVAL '500 years';
CREATE MATERIALIZED VIEW inverses AS SELECT sum(inverse(id)) FROM sales;
CREATE MATERIALIZED VIEW finished AS SELECT sum(n) FROM generate_series(1, 100) AS g(n);
CREATE MATERIALIZED VIEW paused AS SELECT count(*), sum(tax(amount)) FROM sales;
CREATE MATERIALIZED VIEW failed AS SELECT sum(ratio(id)) FROM sales;
CREATE SINK minutes AS
  SELECT window_end, shop, sum(amount) FROM TUMBLE(sales, ts, INTERVAL '1 minute') GROUP BY window_end, shop EMIT ON WINDOW CLOSE
  WITH (connector = 'file', path = '/out', format = 'csv', header = false);

INSERT INTO shops VALUES (1, 'north', '2020-01-01', '{"floors": 2}', '{a,b}'), (2, 'north', '2021-06-30', NULL, NULL),
  (3, 'south', '2022-02-02', '[]', '{}'), (4, 'west', '1200-01-01', 'true', '{NULL}');
INSERT INTO rates VALUES (1, 100, '2024-05-01 09:00:00'), (2, 200, '2024-05-01 09:01:00'), (1, 110, '2024-05-01 09:01:30');
INSERT INTO sales VALUES (1, 1, 10.50, 0.5, '2024-05-01 09:00:05'), (2, 2, 3, 1.25, '2024-05-01 09:00:40'),
  (3, 1, 10.5, 2, '2024-05-01 09:00:50'), (4, 3, 7.125, NULL, '2024-05-01 09:01:20'), (5, 1, 1, 4, '2024-05-01 09:01:45');
FLUSH;

-- The jobs stay on the first revisions, but for one, whose earlier rows keep their values.
CREATE OR REPLACE FUNCTION tax(amount NUMERIC) RETURNS NUMERIC RETURN amount * 0.2;
CREATE OR REPLACE FUNCTION label(region TEXT) RETURNS TEXT LANGUAGE plpgsql AS $$ BEGIN RETURN initcap(region); END $$;
ALTER MATERIALIZED VIEW labels UPGRADE FUNCTIONS;
ALTER MATERIALIZED VIEW paused PAUSE;
UPDATE shops SET region = 'east' WHERE id = 2;
INSERT INTO sales VALUES (6, 2, 8, 1, '2024-05-01 09:02:05');
