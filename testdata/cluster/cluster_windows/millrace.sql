SELECT window_start, auction, count(*) AS bids FROM TUMBLE(bids, ts, INTERVAL '10 seconds')
GROUP BY window_start, auction HAVING count(*) > 500
EMIT ON WINDOW CLOSE
