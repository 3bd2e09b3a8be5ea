CREATE SOURCE bids (auction BIGINT, bidder BIGINT, price BIGINT, channel TEXT)
WITH (connector = 'file', path = :'input', format = 'json');

CREATE MATERIALIZED VIEW answer AS
SELECT count(*) AS bids, sum(price) AS total FROM bids WHERE channel = 'ios' AND price > 5000000;

FLUSH;
SELECT * FROM answer;
