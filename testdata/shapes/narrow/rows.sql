SELECT i AS id, (hash(i, 1) % 100000)::BIGINT AS account, (hash(i, 2) % 1000000) / 100 AS amount, 'shop-' || hash(i, 3) % 5000 AS shop,
  TIMESTAMP '2025-01-01' + to_seconds(i // 27) AS ts
FROM range(:rows) AS r(i)
