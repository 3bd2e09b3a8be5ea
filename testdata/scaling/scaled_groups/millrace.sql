CREATE SOURCE bids (bidder BIGINT, price BIGINT)
WITH (connector = 'file', path = :'input', format = 'json');

SELECT bidder, sum(price) AS total FROM bids GROUP BY bidder ORDER BY total DESC, bidder LIMIT 10;
