-- arithmetic: Integers, CASE and COALESCE.
SELECT sum(CASE WHEN customer % 7 < 3 THEN customer * 3 + product ELSE abs(product - customer) END), sum(greatest(coalesce(quantity, 5), 10)) FROM :'facts.parquet'

-- maths: Functions of floats.
SELECT sum(floor(sqrt(weight) + ln(weight + 1) + sin(weight) + power(weight, 0.3))::BIGINT) FROM :'facts.parquet'

-- decimals: Exact products and rounding.
SELECT sum(round(price * 1.19, 2)), sum(price * quantity), count(*) FILTER (WHERE price > 500.5) FROM :'facts.parquet'

-- date_parts: Fields of timestamps.
SELECT sum(extract(YEAR FROM ts) + extract(DOW FROM ts) + extract(HOUR FROM ts))::BIGINT, max(date_trunc('month', ts))::DATE FROM :'facts.parquet'

-- date_arithmetic: Timestamps and intervals.
SELECT max(ts + INTERVAL '1 month'), count(*) FILTER (WHERE ts - INTERVAL '3 days' > TIMESTAMP '2024-01-01'), sum(ts::DATE - DATE '2023-01-01') FROM :'facts.parquet'

-- date_format: Timestamps as text, by a pattern.
SELECT max(to_char(ts, 'YYYY/MM/DD HH24:MI')) FROM :'facts.parquet'
-- duckdb
SELECT max(strftime(ts, '%Y/%m/%d %H:%M')) FROM :'facts.parquet'

-- casts_to_text: Numbers and timestamps as text.
SELECT max(token::TEXT), max(price::TEXT), max(ts::TEXT) FROM :'facts.parquet'

-- casts_from_text: Text as numbers and timestamps.
SELECT sum(digits::BIGINT), max(digits::DOUBLE PRECISION)::BIGINT, max(stamp::TIMESTAMP) FROM :'texts.parquet'

-- letter_case: Upper and lower case, of ASCII and of other text.
SELECT max(upper(email)), max(lower(name)), max(upper(name)) FROM :'texts.parquet'

-- substrings: Parts of text, by character.
SELECT max(substr(name, 3, 6)), max(left(email, 7)), max(right(name, 6)), sum(length(name)), max(reverse(email)), max(lpad(digits, 10, '0')) FROM :'texts.parquet'

-- text_search: LIKE, ILIKE and positions.
SELECT count(*) FILTER (WHERE line LIKE '%items/1%status=5%'), count(*) FILTER (WHERE name ILIKE '%SMITH%'), sum(strpos(line, 'status')) FROM :'texts.parquet'

-- text_edits: Trimming, replacing, splitting and joining.
SELECT max(trim(line)), max(replace(line, '/', '::')), max(split_part(email, '@', 2)), max(name || ' <' || email || '>'), max(translate(digits, '123', 'abc')) FROM :'texts.parquet'

-- regex_match: Whether a regular expression matches.
SELECT count(*) FILTER (WHERE line ~ 'items/[0-9]+7\?q=[a-f]'), count(*) FILTER (WHERE email ~ '^[a-z]+[0-9]*5@.*\.(com|org)$') FROM :'texts.parquet'
-- duckdb
SELECT count(*) FILTER (WHERE regexp_matches(line, 'items/[0-9]+7\?q=[a-f]')), count(*) FILTER (WHERE regexp_matches(email, '^[a-z]+[0-9]*5@.*\.(com|org)$')) FROM :'texts.parquet'

-- regex_extract: A group of a regular expression.
SELECT max(regexp_extract(line, '/items/(\d+)\?', 1)), max(regexp_extract(email, '([a-z]+)\.(com|org|net)', 1)) FROM :'texts.parquet'

-- regex_replace: Every match of a regular expression replaced.
SELECT max(regexp_replace(line, '[0-9]+', '#', 'g')) FROM :'texts.parquet'

-- digests: MD5 of text.
SELECT max(md5(line)) FROM :'texts.parquet'

-- json_paths: Values within JSON text.
SELECT max(document::JSONB ->> 'kind'), sum((document::JSONB -> 'by' ->> 'id')::BIGINT) FROM :'texts.parquet'
-- duckdb
SELECT max(document ->> 'kind'), sum((document ->> '$.by.id')::BIGINT) FROM :'texts.parquet'

-- arrays: Arrays made, searched and joined.
SELECT sum(array_position(string_to_array(line, '/'), 'items')), max(array_to_string(ARRAY[digits, email], ';')) FROM :'texts.parquet'
