-- What is run on a copy of data/. results.txt has the answers of an engine that ran make.sql and this without a stop.

SELECT name, kind, state FROM sys.queries WHERE kind IN ('materialized view', 'sink') ORDER BY name;
SELECT name, revision, query_name FROM sys.function_pins ORDER BY 1, 2, 3;
SELECT name, revision, definition FROM sys.function_revisions WHERE name = 'tax' ORDER BY revision;
SELECT * FROM shops ORDER BY id;
SELECT * FROM paused;

CREATE OR REPLACE FUNCTION ratio(id INTEGER) RETURNS INTEGER RETURN id * 1000;
ALTER MATERIALIZED VIEW failed UPGRADE FUNCTIONS;
ALTER MATERIALIZED VIEW paused RESUME;
INSERT INTO sales VALUES (7, 2, 3.0, 8, '2024-05-01 09:01:58'), (8, 4, 99, 3, '2024-05-01 09:02:30'), (9, 3, 5, 1, '2024-05-01 09:00:01');
INSERT INTO rates VALUES (2, 210, '2024-05-01 09:02:00'), (3, 300, '2024-05-01 09:09:00');
DELETE FROM shops WHERE id = 1;
INSERT INTO shops VALUES (5, 'south', '2023-03-03', NULL, NULL);
INSERT INTO sales VALUES (10, 2, 2, 2, '2024-05-01 09:09:00');
FLUSH;

SELECT * FROM totals ORDER BY 1;
SELECT * FROM regions ORDER BY 1;
SELECT * FROM labels ORDER BY 1;
SELECT * FROM idle ORDER BY 1;
SELECT * FROM busiest ORDER BY 1;
SELECT * FROM dearest ORDER BY 1;
SELECT * FROM running ORDER BY 1;
SELECT * FROM previous ORDER BY 1;
SELECT * FROM hops ORDER BY 1;
SELECT * FROM visits ORDER BY 1, 2;
SELECT * FROM nearby ORDER BY 1, 2;
SELECT * FROM rated ORDER BY 1;
SELECT * FROM booked ORDER BY 1;
SELECT * FROM young ORDER BY 1;
SELECT * FROM inverses;
SELECT * FROM finished;
SELECT * FROM paused;
SELECT * FROM failed;
SELECT query_name, reason, count FROM sys.rejected_counts ORDER BY 1, 2;
SELECT query_name, reason, origin, data FROM sys.rejected_rows ORDER BY 1, 2, 3, 4;
