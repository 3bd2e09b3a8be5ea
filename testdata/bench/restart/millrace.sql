INSERT INTO probes VALUES (1 + floor(random() * 5000000));
SELECT (pairs = (SELECT count(*) FROM probes))::INTEGER FROM matched
