SELECT count(*), sum(last.balance), sum(length(last.owner))
FROM (
  SELECT arg_max(after, ts_ms) AS last
  FROM read_ndjson(:'input', columns = {after: 'STRUCT(id BIGINT, balance BIGINT, owner TEXT)', ts_ms: 'BIGINT'})
  GROUP BY after.id
);
