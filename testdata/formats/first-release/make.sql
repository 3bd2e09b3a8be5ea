-- The first release, which took no checkpoints, wrote data/ from this script. No later build can.
CREATE TABLE accounts (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, balance NUMERIC(10, 2), tags TEXT[]);
CREATE TABLE payments (account INTEGER, amount INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts) APPEND ONLY;
CREATE TABLE dropped (n INTEGER);
CREATE FUNCTION fee(amount INTEGER) RETURNS INTEGER RETURN amount / 10;
CREATE FUNCTION shout(s TEXT) RETURNS TEXT LANGUAGE plpgsql AS $$ BEGIN RETURN upper(s) || '!'; END $$;
CREATE VIEW owners AS SELECT id, shout(owner) AS owner FROM accounts;
CREATE MATERIALIZED VIEW fees AS SELECT owner, sum(fee(amount)) AS fees FROM payments JOIN owners ON account = id GROUP BY owner;
CREATE MATERIALIZED VIEW all_fees AS SELECT sum(fees) AS fees FROM fees;
CREATE MATERIALIZED VIEW minutes AS
  SELECT window_end, count(*) AS n FROM TUMBLE(payments, ts, INTERVAL '1 minute') GROUP BY window_end EMIT ON WINDOW CLOSE;
CREATE OR REPLACE FUNCTION fee(amount INTEGER) RETURNS INTEGER RETURN amount / 2;
INSERT INTO accounts VALUES (1, 'ann', 10.5, '{a,b}'), (2, 'bob', NULL, NULL), (3, 'cy', 0, '{}');
DELETE FROM accounts WHERE id = 3;
INSERT INTO payments VALUES (1, 100, '2024-05-01 09:00:10'), (2, 50, '2024-05-01 09:00:20'), (1, 30, '2024-05-01 09:01:05');
INSERT INTO dropped VALUES (1);
DROP TABLE dropped;
