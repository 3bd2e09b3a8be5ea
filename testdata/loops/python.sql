CREATE OR REPLACE FUNCTION euclid(a BIGINT, b BIGINT) RETURNS BIGINT LANGUAGE python AS $$
while b:
    a, b = b, a % b
return a
$$;

CREATE OR REPLACE FUNCTION collatz(n BIGINT) RETURNS BIGINT LANGUAGE python AS $$
steps = 0
while n != 1:
    n = n // 2 if n % 2 == 0 else 3 * n + 1
    steps += 1
return steps
$$;

CREATE OR REPLACE FUNCTION logistic(x DOUBLE PRECISION) RETURNS BIGINT LANGUAGE python AS $$
steps = 0
while x <= 0.9749 and steps < 500:
    x = 3.9 * x * (1 - x)
    steps += 1
return steps
$$;
