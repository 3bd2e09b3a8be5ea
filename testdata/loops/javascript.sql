CREATE OR REPLACE FUNCTION euclid(a BIGINT, b BIGINT) RETURNS BIGINT LANGUAGE javascript AS $$
while (b !== 0) [a, b] = [b, a % b];
return a;
$$;

CREATE OR REPLACE FUNCTION collatz(n BIGINT) RETURNS BIGINT LANGUAGE javascript AS $$
let steps = 0;
for (; n !== 1; steps++) n = n % 2 === 0 ? n / 2 : 3 * n + 1;
return steps;
$$;

CREATE OR REPLACE FUNCTION logistic(x DOUBLE PRECISION) RETURNS BIGINT LANGUAGE javascript AS $$
let steps = 0;
for (; x <= 0.9749 && steps < 500; steps++) x = 3.9 * x * (1 - x);
return steps;
$$;
