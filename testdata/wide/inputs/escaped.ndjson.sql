COPY (
  SELECT '{"id":' || i || ',"message":"said \"h\u00e9llo\"\n\tto C:\\Users\\' || hash(i, 1) % 1000 || ' \ud83d\ude00 \u4e16\u754c","name":"Dvořák 田中 Иван ' || hash(i, 2) % 1000 ||
    '","context":{"tags":["a","b",{"deep":[1,2.5,null]}],"path":"\/a\/b"}}'
  FROM range(:rows // 5) AS r(i)
) TO :'output' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '|')
