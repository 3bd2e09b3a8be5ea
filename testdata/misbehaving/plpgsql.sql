CREATE OR REPLACE FUNCTION misbehave(how TEXT, target TEXT) RETURNS INTEGER LANGUAGE plpgsql AS $$
BEGIN
  CASE how
    WHEN 'loop' THEN LOOP END LOOP;
    WHEN 'recursion' THEN RETURN 1 + misbehave(how, target);
    WHEN 'memory' THEN LOOP how := how || how; END LOOP;
    ELSE RETURN 1;
  END CASE;
END
$$
