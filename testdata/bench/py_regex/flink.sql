SET 'execution.runtime-mode' = 'batch';

CREATE TABLE bids (url STRING)
WITH ('connector' = 'filesystem', 'path' = :'input', 'format' = 'json');

SELECT tag, count(*) AS bids
FROM (SELECT campaign(url) AS tag FROM bids) AS tagged
GROUP BY tag;
