CREATE SOURCE bid WITH (connector = 'nexmark', table = 'bid', events = :rows);

CREATE MATERIALIZED VIEW large AS
SELECT count(*) AS bidders
FROM (SELECT sum(price) AS total FROM bid GROUP BY bidder) AS totals
WHERE total > 100000000;

FLUSH;
SELECT * FROM large;
