CREATE FUNCTION half(n INTEGER) RETURNS INTEGER LANGUAGE javascript AS $$ return n / 2 $$;
SELECT half(2)
