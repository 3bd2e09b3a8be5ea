CREATE SOURCE bid WITH (connector = 'nexmark', table = 'bid', events = :rows);

CREATE MATERIALIZED VIEW leaders AS
SELECT count(*) AS bids, sum(price) AS total, sum(length(extra)) AS letters
FROM (SELECT price, extra, row_number() OVER (PARTITION BY auction ORDER BY price DESC, date_time) AS place FROM bid) AS ranked
WHERE place <= 10;

FLUSH;
SELECT * FROM leaders;
