CREATE SOURCE bid WITH (connector = 'nexmark', table = 'bid', events = :rows);

-- A high bid can come for any auction at any time, so the join has to keep every bid.
CREATE MATERIALIZED VIEW rivals AS
SELECT count(*) AS pairs, sum(high.price - b.price) AS margin, sum(strpos(b.extra, left(high.extra, 1))) AS places
FROM bid AS b JOIN bid AS high USING (auction)
WHERE high.price > 99900000;

FLUSH;
SELECT * FROM rivals;
