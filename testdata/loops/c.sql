CREATE OR REPLACE FUNCTION euclid(a BIGINT, b BIGINT) RETURNS BIGINT LANGUAGE c AS $$
  #include <stdint.h>
  int64_t euclid(int64_t a, int64_t b) {
    while (b != 0) {
      int64_t rest = a % b;
      a = b;
      b = rest;
    }
    return a;
  }
$$;

CREATE OR REPLACE FUNCTION collatz(n BIGINT) RETURNS BIGINT LANGUAGE c AS $$
  #include <stdint.h>
  int64_t collatz(int64_t n) {
    int64_t steps = 0;
    for (; n != 1; steps++) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return steps;
  }
$$;

CREATE OR REPLACE FUNCTION logistic(x DOUBLE PRECISION) RETURNS BIGINT LANGUAGE c AS $$
  #include <stdint.h>
  int64_t logistic(double x) {
    int64_t steps = 0;
    for (; x <= 0.9749 && steps < 500; steps++) x = 3.9 * x * (1 - x);
    return steps;
  }
$$;
