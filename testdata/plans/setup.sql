-- What the stored plans beside this file read and call. They rely on it as it is, so only add to it.
CREATE TABLE items (id INTEGER PRIMARY KEY, kind TEXT, price NUMERIC(10,2), tags TEXT[], doc JSONB);
CREATE TABLE kinds (kind TEXT PRIMARY KEY, rate INTEGER);
CREATE TABLE clicks (who TEXT, n INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts) APPEND ONLY;
CREATE SOURCE bids (doubled AS price * 2) WITH (connector = 'nexmark', table = 'bid', events = 200);
INSERT INTO items VALUES (1, 'a', 1.5, '{x,y}', '{"k": 1}'), (2, 'a', 4, '{}', '{"k": 2, "l": null}'), (3, 'b', 9.25, '{z}', '{}'), (4, NULL, NULL, NULL, NULL);
INSERT INTO kinds VALUES ('a', 2), ('c', 3);
INSERT INTO clicks VALUES ('ann', 1, '2024-05-01 09:00:10'), ('bob', 2, '2024-05-01 09:00:50'), ('ann', 3, '2024-05-01 09:01:20'), ('eve', 4, '2024-05-01 12:00');
CREATE FUNCTION twice(n INTEGER) RETURNS INTEGER IMMUTABLE RETURN 2 * n;
CREATE FUNCTION slow(n INTEGER) RETURNS INTEGER RETURN n + 1 WITH (async = true);
CREATE FUNCTION upto(n INTEGER) RETURNS TABLE (i INTEGER, square INTEGER) LANGUAGE sql AS 'SELECT g, g * g FROM generate_series(1, n) g';
CREATE FUNCTION rates() RETURNS SETOF INTEGER LANGUAGE sql AS 'SELECT rate FROM kinds';
CREATE AGGREGATE total(n INTEGER) RETURNS INTEGER LANGUAGE javascript AS $$
  function create_state() { return 0; }
  function accumulate(s, n) { return s + n; }
$$;
CREATE SOURCE latest_bids (auction BIGINT PRIMARY KEY, price BIGINT) WITH (connector = 'nexmark', table = 'bid', events = 200);
