CREATE MATERIALIZED VIEW matched AS
SELECT count(*) AS pairs, max(payload) AS last
FROM (SELECT g AS id, lpad(g::TEXT, 140, 'p') AS payload FROM generate_series(1, :rows::BIGINT) AS g) AS kept
JOIN (SELECT g * 7919 % :rows AS id FROM generate_series(1, :rows::BIGINT) AS g) AS probes USING (id);

FLUSH;
SELECT * FROM matched;
