CREATE SOURCE bid WITH (connector = 'nexmark', table = 'bid', events = :rows);

CREATE MATERIALIZED VIEW busiest AS
SELECT window_end, max(bids) AS bids
FROM (
  SELECT window_end, auction, count(*) AS bids
  FROM HOP(bid, date_time, INTERVAL '2 seconds', INTERVAL '10 seconds')
  GROUP BY window_end, auction
) AS counted
GROUP BY window_end
EMIT ON WINDOW CLOSE;

FLUSH;
SELECT count(*), sum(bids) FROM busiest;
