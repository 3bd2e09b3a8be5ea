COPY (
  SELECT i AS id,
    (hash(i, 1) >> 1)::BIGINT AS token,
    (hash(i, 2) % 1000000)::BIGINT AS customer,
    -- A third of the rows have the first product.
    floor(1 / pow((hash(i, 3) % 1000000 + 1) / 1e6, 1.7))::BIGINT % 100000 AS product,
    CASE WHEN hash(i, 4) % 3 > 0 THEN (hash(i, 5) % 50)::INTEGER END AS quantity,
    (hash(i, 6) % 1000000) / 64 AS weight,
    ((hash(i, 7) % 100000) / 100)::DECIMAL(10, 2) AS price,
    ['north', 'south', 'east', 'west', NULL][(hash(i, 8) % 5)::INTEGER + 1] AS region,
    TIMESTAMP '2023-01-01' + to_seconds((hash(i, 9) % 63000000)::BIGINT) AS ts
  FROM range(:rows) AS r(i)
) TO :'output'
