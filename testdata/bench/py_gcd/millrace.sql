CREATE SOURCE bids (auction BIGINT, price BIGINT)
WITH (connector = 'file', path = :'input', format = 'json');

CREATE FUNCTION euclid(a BIGINT, b BIGINT) RETURNS BIGINT
LANGUAGE python IMMUTABLE USING FILE :'functions';

SELECT sum(euclid(price, auction)) AS total FROM bids;
