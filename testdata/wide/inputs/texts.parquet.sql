COPY (
  SELECT i AS id,
    'user' || hash(i, 1) % 1000000 || '@' || ['example.com', 'mail.example.org', 'example.net'][(hash(i, 2) % 3)::INTEGER + 1] AS email,
    CASE WHEN hash(i, 3) % 10 > 0 THEN
      ['Zoë', 'Ünal', 'Иван', '明美', 'José', 'Ann'][(hash(i, 4) % 6)::INTEGER + 1] || ' ' ||
      ['Müller', 'Παππάς', 'Smith', 'Dvořák', '田中'][(hash(i, 5) % 5)::INTEGER + 1] || ' ' || hash(i, 6) % 10000
    END AS name,
    '  GET /api/v' || hash(i, 7) % 3 || '/items/' || hash(i, 8) % 100000 || '?q=' || left(md5(i::TEXT), 12) || ' status=' || 200 + hash(i, 9) % 4 * 100 || ' ' AS line,
    (hash(i, 10) % 10000000)::TEXT AS digits,
    (TIMESTAMP '2023-01-01' + to_seconds((hash(i, 11) % 63000000)::BIGINT))::TEXT AS stamp,
    '{"kind": "k' || hash(i, 12) % 20 || '", "size": ' || hash(i, 13) % 1000 || ', "tags": ["a", "b"], "by": {"id": ' || i || '}}' AS document
  FROM range(:rows // 5) AS r(i)
) TO :'output'
