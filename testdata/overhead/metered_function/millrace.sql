CREATE FUNCTION digit_sum(n BIGINT) RETURNS BIGINT LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  total BIGINT := 0;
BEGIN
  WHILE n > 0 LOOP
    total := total + n % 10;
    n := n / 10;
  END LOOP;
  RETURN total;
END
$$;

CREATE MATERIALIZED VIEW answer AS
SELECT sum(digit_sum(n)) AS total FROM generate_series(1, :rows::BIGINT) AS n;

FLUSH;
SELECT * FROM answer;
