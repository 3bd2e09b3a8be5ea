SELECT count(*), sum(length(line)) FROM read_csv(:'input', columns = {line: 'TEXT'}, header = false, delim = '\t', quote = '', auto_detect = false);
