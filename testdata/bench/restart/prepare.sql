CREATE TABLE probes (id BIGINT) APPEND ONLY;

CREATE MATERIALIZED VIEW matched AS
SELECT count(*) AS pairs, max(payload) AS last
FROM (SELECT g AS id, lpad(g::TEXT, 200, 'p') AS payload FROM generate_series(1, 5000000::BIGINT) AS g) AS kept
JOIN probes USING (id);

FLUSH;
