CREATE OR REPLACE FUNCTION euclid(a BIGINT, b BIGINT) RETURNS BIGINT LANGUAGE rust AS $$
  fn euclid(mut a: i64, mut b: i64) -> i64 {
      while b != 0 {
          (a, b) = (b, a % b);
      }
      a
  }
$$;

CREATE OR REPLACE FUNCTION collatz(n BIGINT) RETURNS BIGINT LANGUAGE rust AS $$
  fn collatz(mut n: i64) -> i64 {
      let mut steps = 0;
      while n != 1 {
          n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
          steps += 1;
      }
      steps
  }
$$;

CREATE OR REPLACE FUNCTION logistic(x DOUBLE PRECISION) RETURNS BIGINT LANGUAGE rust AS $$
  fn logistic(mut x: f64) -> i64 {
      let mut steps = 0;
      while x <= 0.9749 && steps < 500 {
          x = 3.9 * x * (1.0 - x);
          steps += 1;
      }
      steps
  }
$$;
