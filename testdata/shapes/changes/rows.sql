SELECT NULL AS before, {'id': i * 7919 % (1 + :rows // 10), 'balance': (hash(i) % 100000)::BIGINT, 'owner': 'user-' || hash(i, 1) % 5000} AS after,
  {'db': 'bank', 'table': 'accounts', 'lsn': i} AS source, 'u' AS op, 1735689600000 + i AS ts_ms
FROM range(:rows) AS r(i) ORDER BY i
