CREATE SOURCE bid WITH (connector = 'nexmark', table = 'bid', events = :rows);

CREATE MATERIALIZED VIEW answer AS
SELECT count(*) AS bidders, sum(bids) AS bids
FROM (SELECT count(*) AS bids, sum(price) AS total FROM bid GROUP BY bidder) AS totals
WHERE total > 100000000;

FLUSH;
SELECT * FROM answer;
