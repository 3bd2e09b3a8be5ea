CREATE SOURCE bids (url TEXT)
WITH (connector = 'file', path = :'input', format = 'json');

CREATE FUNCTION campaign(url TEXT) RETURNS TEXT
LANGUAGE python IMMUTABLE USING FILE :'functions';

SELECT tag, count(*) AS bids
FROM (SELECT campaign(url) AS tag FROM bids) AS tagged
GROUP BY tag;
