CREATE OR REPLACE FUNCTION forks(n INTEGER) RETURNS INTEGER RETURN CASE WHEN n = 0 THEN 0 ELSE forks(n - 1) + forks(n - 1) END;

CREATE OR REPLACE FUNCTION misbehave(how TEXT, target TEXT) RETURNS INTEGER
RETURN CASE how
  WHEN 'loop' THEN forks(200)
  WHEN 'recursion' THEN 1 + misbehave(how, target)
  WHEN 'memory' THEN length(repeat(how, 25000000))
  ELSE 1
END
