COPY (
  SELECT i AS customer, 'user' || i || '@example.com' AS email, (hash(i) % 200)::INTEGER AS country
  FROM range(:rows // 10) AS r(i)
) TO :'output'
