-- What COPY reads and writes, which is the same in PostgreSQL.
CREATE TABLE copied (id INTEGER, body TEXT, doc JSONB DEFAULT '{}', twice INTEGER GENERATED ALWAYS AS (id * 2) STORED);
COPY copied FROM STDIN; SELECT count(*) FROM copied;
1	plain	null
2	\N	\N
3		"a\\"b"
4	\\N \t\n\r\b\f\v \101\x41\x4g\xg \q\	 é	[1, 2]
5	two\
lines; SELECT 'not a statement';	1.50
6	\\.	{"a": "x,y"}
7	 spaced, "quoted" 	true
\.
COPY copied TO STDOUT;
COPY copied (body, id) TO STDOUT (DELIMITER '|', NULL 'nil', HEADER);
COPY copied TO STDOUT (FORMAT csv);
COPY copied TO STDOUT WITH CSV HEADER QUOTE AS '''' ESCAPE AS '\' FORCE QUOTE id, doc;
COPY copied TO STDOUT (FORMAT 'csv', NULL 'plain', DELIMITER ' ', FORCE_QUOTE *, HEADER off);
COPY (SELECT body FROM copied ORDER BY id) TO STDOUT CSV NULL 'plain';
COPY (SELECT) TO STDOUT;
COPY (SELECT 1.5 AS "a.b", DATE '2024-03-04' AS "x""y", -1 AS z) TO STDOUT (FORMAT csv, DELIMITER '.', HEADER 1);
COPY (SELECT -1, 1) TO STDOUT (DELIMITER '-');
TRUNCATE copied;

COPY copied (id, body) FROM STDIN (FORMAT csv, HEADER);
any,names
1,
2,""
3," a ""b"" , "
4, in"si,de" 
5,"two
lines"
 6 ,NA
7,\N
\.
COPY copied (body, id) FROM STDIN WITH (FORMAT csv, HEADER match, DELIMITER ';', QUOTE '''', ESCAPE '\', NULL 'nil') WHERE id <> 10;
body;id
'a\'b\\c\d;';8
nil;9
'nil';10
'nil';11
\.
COPY copied (id, body) FROM STDIN CSV FORCE NOT NULL body;
12,
\.
COPY copied FROM STDIN (FORMAT csv, FORCE_NULL (body, doc), FREEZE false, ENCODING 'UTF8');
13,"",""
14,x,null
\.
\copy copied (id) from stdin
15
\N
\.
COPY copied FROM STDIN;
\.
\copy (SELECT id, body, doc, twice FROM copied ORDER BY id) to stdout
DROP TABLE copied;

CREATE TABLE typed (a BOOLEAN, b BIGINT, c REAL, d DOUBLE PRECISION, e NUMERIC(6,2), f BYTEA, g DATE, h TIME, i TIMESTAMP, j TIMESTAMPTZ, k INTERVAL, l TEXT[], m VARCHAR(3));
COPY typed FROM STDIN;
t	1795292668348461056	1.1	0.1	1.005	\\x00ff	2024-02-29	23:59:59.5	2024-03-04 05:06:07.000008	2024-03-04 05:06:07+02	1 year 2 mons -3 days 04:05:06	{a,"b c",NULL,"\\"\\\\"}	abc
no	-9223372036854775808	NaN	-Infinity	NaN		infinity	00:00	-infinity	0044-03-15 12:00:00+00 BC	0	{}	
\.
COPY typed TO STDOUT;
COPY typed TO STDOUT CSV;
COPY (SELECT x::DOUBLE PRECISION FROM (VALUES ('0.0001'), ('0.000099'), ('-999999999.999999'), ('1e9'), ('0.1234567'), ('100'), ('-0'), ('0.3')) AS v(x)) TO STDOUT;
DROP TABLE typed;
