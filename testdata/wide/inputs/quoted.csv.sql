COPY (
  SELECT i AS id, 'Müller, "Zoë" ' || hash(i, 1) % 1000 AS name,
    CASE WHEN hash(i, 2) % 4 = 0 THEN 'two' || chr(10) || 'lines' WHEN hash(i, 2) % 4 = 1 THEN 'plain' END AS note,
    CASE WHEN hash(i, 3) % 2 = 0 THEN (hash(i, 4) % 1000000) / 7e9 END AS ratio, DATE '2020-01-01' + (hash(i, 5) % 2000)::INTEGER AS day
  FROM range(:rows // 2) AS r(i)
) TO :'output'
