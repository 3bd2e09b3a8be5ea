SET 'execution.runtime-mode' = 'batch';

CREATE TABLE bids (auction BIGINT, price BIGINT)
WITH ('connector' = 'filesystem', 'path' = :'input', 'format' = 'json');

SELECT sum(euclid(price, auction)) AS total FROM bids;
