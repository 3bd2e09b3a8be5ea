CREATE MATERIALIZED VIEW pairs AS
SELECT count(*) AS keys
FROM (
  SELECT count(*) AS n FROM generate_series(1, 2 * :rows::BIGINT) AS g GROUP BY lpad((g * 7919 % :rows)::TEXT, 140, 'k')
) AS counted
WHERE n = 2;

FLUSH;
SELECT * FROM pairs;
