CREATE VIEW bids AS FROM read_ndjson(
  :'input' || '/*', records = true, auto_detect = false,
  columns = {url: 'TEXT'});

SELECT tag, count(*) AS bids
FROM (SELECT campaign(url) AS tag FROM bids) AS tagged
GROUP BY tag;
