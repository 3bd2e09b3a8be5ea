CREATE OR REPLACE FUNCTION euclid(a BIGINT, b BIGINT) RETURNS BIGINT LANGUAGE plpgsql AS $$
DECLARE
  rest BIGINT;
BEGIN
  WHILE b <> 0 LOOP
    rest := a % b;
    a := b;
    b := rest;
  END LOOP;
  RETURN a;
END
$$;

CREATE OR REPLACE FUNCTION collatz(n BIGINT) RETURNS BIGINT LANGUAGE plpgsql AS $$
DECLARE
  steps BIGINT := 0;
BEGIN
  WHILE n <> 1 LOOP
    IF n % 2 = 0 THEN n := n / 2; ELSE n := 3 * n + 1; END IF;
    steps := steps + 1;
  END LOOP;
  RETURN steps;
END
$$;

CREATE OR REPLACE FUNCTION logistic(x DOUBLE PRECISION) RETURNS BIGINT LANGUAGE plpgsql AS $$
DECLARE
  steps BIGINT := 0;
BEGIN
  WHILE x <= 0.9749 AND steps < 500 LOOP
    x := 3.9 * x * (1 - x);
    steps := steps + 1;
  END LOOP;
  RETURN steps;
END
$$;
