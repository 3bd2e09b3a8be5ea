SELECT format('10.0.{}.{} GET /items/{} {} {}', i % 250, hash(i, 1) % 250, md5(i::TEXT), 200 + 100 * (hash(i, 2) % 4), hash(i, 3) % 100000)
FROM range(:rows) AS r(i)
