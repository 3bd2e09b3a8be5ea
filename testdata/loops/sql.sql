-- A SQL function loops by calling itself.
CREATE OR REPLACE FUNCTION euclid(a BIGINT, b BIGINT) RETURNS BIGINT
RETURN CASE WHEN b = 0 THEN a ELSE euclid(b, a % b) END;

CREATE OR REPLACE FUNCTION collatz(n BIGINT, steps BIGINT DEFAULT 0) RETURNS BIGINT
RETURN CASE WHEN n = 1 THEN steps WHEN n % 2 = 0 THEN collatz(n / 2, steps + 1) ELSE collatz(3 * n + 1, steps + 1) END;

CREATE OR REPLACE FUNCTION logistic(x DOUBLE PRECISION, steps BIGINT DEFAULT 0) RETURNS BIGINT
RETURN CASE WHEN x > 0.9749 OR steps = 500 THEN steps ELSE logistic(3.9 * x * (1 - x), steps + 1) END;
