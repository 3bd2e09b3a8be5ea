-- json_shuffled: JSON whose keys come in any order, or not at all.
SELECT level, count(*), sum(id), sum(retries), count(*) FILTER (WHERE ok AND elapsed > 100), max(service_instance_name), max(service_instance_zone)
FROM :'shuffled.ndjson' GROUP BY level

-- json_escaped: JSON with escapes and non-ASCII text, and a nested value that is not used.
SELECT sum(id), sum(length(message)), max(message), sum(length(name)) FROM :'escaped.ndjson'

-- csv_quoted: CSV with quotes, line breaks in values, NULLs and long floats.
SELECT sum(id), sum(length(name)), count(note), count(*) FILTER (WHERE ratio > 0.0001), max(day) FROM :'quoted.csv'

-- parquet_numbers: Every column of a Parquet file of numbers.
SELECT sum(id), max(token), sum(customer), sum(product), sum(quantity), max(weight), sum(price), count(region), max(ts) FROM :'facts.parquet'

-- parquet_texts: Every column of a Parquet file of text.
SELECT max(email), sum(length(name)), max(line), max(digits), max(stamp), max(document), sum(length(email)) FROM :'texts.parquet'

-- ten_rows: Ten rows, so that only the fixed costs are left.
SELECT kind, sum(id) FROM :'ten.csv' GROUP BY kind
