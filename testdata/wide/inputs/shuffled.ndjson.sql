COPY (
  SELECT '{' || array_to_string(list_transform(list_sort(list_filter([
    (hash(i, 1), '"id": ' || i), (hash(i, 2), '"level": "' || ['info', 'warn', 'error'][(hash(i, 3) % 3)::INTEGER + 1] || '"'),
    (hash(i, 4), '"elapsed": ' || (hash(i, 5) % 100000) / 8), (hash(i, 6), '"ok": ' || (hash(i, 7) % 2 = 0)),
    (hash(i, 8), '"retries": ' || CASE WHEN hash(i, 9) % 2 = 0 THEN 'null' ELSE '-' || 1 + hash(i, 10) % 9 END),
    (hash(i, 11), '"service_instance_name": "node-' || hash(i, 12) % 100 || '"'), (hash(i, 13), '"service_instance_zone": "z' || hash(i, 14) % 4 || '"')
  ], lambda member: member[1] % 8 > 0)), lambda member: member[2]), ', ') || '}'
  FROM range(:rows // 5) AS r(i)
) TO :'output' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '|')
