-- filter_nulls: Conditions on columns with NULLs.
SELECT count(*), sum(id) FROM :'facts.parquet' WHERE (quantity > 10 OR region IN ('east', 'west')) AND weight BETWEEN 100 AND 9000

-- group_few: Five groups by text, with several aggregates.
SELECT region, count(*), sum(quantity), min(customer), max(ts), sum(price), floor(avg(weight))::BIGINT FROM :'facts.parquet' GROUP BY region

-- group_skewed: Groups of which one has a third of the rows.
SELECT count(*), max(n), sum(total) FROM (SELECT count(*) AS n, sum(quantity) AS total FROM :'facts.parquet' GROUP BY product) AS g

-- group_unique: A group for every row.
SELECT count(*), max(n), sum(total) FROM (SELECT count(*) AS n, sum(customer) AS total FROM :'facts.parquet' GROUP BY token) AS g

-- group_two_keys: Millions of groups by an integer and a text.
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM :'facts.parquet' GROUP BY customer, region) AS g

-- group_text: Over a million groups by text.
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM :'texts.parquet' GROUP BY email) AS g

-- rollup: Grouping sets.
SELECT region, quantity, count(*), sum(customer) FROM :'facts.parquet' GROUP BY ROLLUP (region, quantity)

-- count_distinct: Distinct values in each of a few groups.
SELECT region, count(DISTINCT customer), count(DISTINCT product) FROM :'facts.parquet' GROUP BY region

-- percentile: An exact median in each of a few groups.
SELECT region, percentile_disc(0.5) WITHIN GROUP (ORDER BY customer) FROM :'facts.parquet' GROUP BY region

-- statistics: Deviation and correlation.
SELECT region, floor(stddev(weight))::BIGINT, floor(1000 * corr(weight, customer))::BIGINT FROM :'facts.parquet' GROUP BY region

-- string_agg: Text gathered in order.
SELECT sum(length(names)), max(names) FROM (SELECT string_agg(name, ',' ORDER BY id) AS names FROM :'texts.parquet' GROUP BY id % 100000) AS g

-- join_dimension: A join with a tenth as many rows.
SELECT c.country, count(*), sum(f.quantity) FROM :'facts.parquet' AS f JOIN :'customers.parquet' AS c USING (customer) GROUP BY c.country

-- join_unique: A join of two large inputs, one to one.
SELECT count(*), sum(a.customer - b.product) FROM :'facts.parquet' AS a JOIN :'facts.parquet' AS b USING (token)

-- join_text: An outer join on text, in which most rows find nothing.
SELECT count(*), count(c.country), sum(c.country) FROM :'texts.parquet' AS t LEFT JOIN :'customers.parquet' AS c USING (email)

-- anti_join: NOT EXISTS over skewed keys.
SELECT count(*) FROM :'customers.parquet' AS c WHERE NOT EXISTS (SELECT 1 FROM :'facts.parquet' AS f WHERE f.product = c.customer)

-- except: A difference of sets.
SELECT count(*) FROM (SELECT customer FROM :'facts.parquet' EXCEPT SELECT product FROM :'facts.parquet') AS d

-- top_rows: The first hundred rows by two keys.
SELECT id, ts FROM :'facts.parquet' ORDER BY weight DESC, id LIMIT 100

-- sort_numbers: A whole sort by an integer.
SELECT id FROM :'facts.parquet' ORDER BY token OFFSET 9999990

-- sort_text: A whole sort by text.
SELECT id, email FROM :'texts.parquet' ORDER BY email, id OFFSET 1999990

-- top_per_group: The first three rows of each of a million groups.
SELECT count(*), sum(id) FROM (SELECT id, row_number() OVER (PARTITION BY customer ORDER BY token) AS place FROM :'facts.parquet') AS r WHERE place <= 3

-- window_running: A running sum and the row before, in many partitions.
SELECT sum(total), sum(before) FROM (
  SELECT sum(quantity) OVER w AS total, lag(product) OVER w AS before FROM :'facts.parquet' WINDOW w AS (PARTITION BY customer ORDER BY id)) AS r

-- window_moving: A moving maximum, in five partitions.
SELECT sum(highest) FROM (SELECT max(customer) OVER (PARTITION BY region ORDER BY id ROWS 100 PRECEDING) AS highest FROM :'facts.parquet') AS r

-- unnest: A row for each word.
SELECT count(*), sum(length(word)) FROM :'texts.parquet' AS t, unnest(string_to_array(t.line, '/')) AS w(word)
