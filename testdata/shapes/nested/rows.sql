SELECT i AS id,
  {'name': 'user-' || hash(i, 1) % 100000, 'home': {'city': 'city-' || hash(i, 2) % 500, 'floor': (hash(i, 3) % 40)::BIGINT}} AS buyer,
  ['tag-' || hash(i, t) % 50 FOR t IN range((hash(i, 4) % 5)::BIGINT)] AS tags,
  [{'sku': 'sku-' || hash(i, t, 5) % 20000, 'units': (hash(i, t, 6) % 9)::BIGINT} FOR t IN range(1 + (hash(i, 7) % 3)::BIGINT)] AS items
FROM range(:rows) AS r(i)
