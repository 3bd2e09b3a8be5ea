CREATE SOURCE lines (line TEXT) WITH (connector = 'file', path = :'input');

SELECT count(*), sum(length(line)) FROM lines;
