CREATE VIEW bids AS FROM read_ndjson(
  :'input' || '/*', records = true, auto_detect = false,
  columns = {auction: 'BIGINT', price: 'BIGINT'});

SELECT sum(euclid(price, auction)) AS total FROM bids;
