CREATE OR REPLACE FUNCTION euclid(a BIGINT, b BIGINT) RETURNS BIGINT LANGUAGE go AS $$
  func euclid(a, b int64) int64 {
    for b != 0 {
      a, b = b, a%b
    }
    return a
  }
$$;

CREATE OR REPLACE FUNCTION collatz(n BIGINT) RETURNS BIGINT LANGUAGE go AS $$
  func collatz(n int64) (steps int64) {
    for ; n != 1; steps++ {
      if n%2 == 0 {
        n /= 2
      } else {
        n = 3*n + 1
      }
    }
    return steps
  }
$$;

CREATE OR REPLACE FUNCTION logistic(x DOUBLE PRECISION) RETURNS BIGINT LANGUAGE go AS $$
  func logistic(x float64) (steps int64) {
    for ; x <= 0.9749 && steps < 500; steps++ {
      x = 3.9 * x * (1 - x)
    }
    return steps
  }
$$;
