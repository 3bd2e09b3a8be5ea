CREATE SOURCE bid WITH (connector = 'nexmark', table = 'bid', events = :rows);
CREATE SOURCE auction WITH (connector = 'nexmark', table = 'auction', events = :rows);

CREATE MATERIALIZED VIEW early AS
SELECT a.category, count(*) AS bids, sum(b.price) AS total
FROM bid AS b JOIN auction AS a ON a.id = b.auction AND b.date_time BETWEEN a.date_time AND a.date_time + INTERVAL '10 seconds'
GROUP BY a.category;

FLUSH;
SELECT * FROM early;
