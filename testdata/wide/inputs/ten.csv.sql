COPY (SELECT i AS id, 'k' || i % 3 AS kind FROM range(10) AS r(i)) TO :'output'
