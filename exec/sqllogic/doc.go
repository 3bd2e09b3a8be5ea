// Package sqllogic runs sqllogictest scripts, each on an engine of its own.
//
// A script is a list of records with blank lines between them. Lines that
// start with # are comments.
//
//	statement ok            the SQL that follows must succeed
//	statement count N       and give, or write, N rows
//	statement error [TEXT]  must fail, with TEXT in its message or matching it as a regular
//	query error [TEXT]      expression; the whole report may follow a line of ---- instead
//	query [TYPES] [nosort|rowsort|valuesort] [LABEL]
//	                        the SQL, a line of ----, and the result
//	let NAME, ...           names the values of the query's one row, for use as ${NAME}
//	file NAME               writes the lines that follow to ${DIR}/NAME
//	notice TEXT             the last statement or query must have raised a notice with TEXT
//	connection NAME         the session for the record directly below it or, when it stands
//	                        alone, for all later ones; the first session is "default"
//	include GLOB            runs other scripts, named relative to this one; in a .sql file,
//	                        each statement must succeed, and variables are written :'NAME'
//	skipif ENGINE, onlyif ENGINE
//	                        guard the record below; this engine is postgresql and millrace
//	control sortmode MODE, control substitution on|off, hash-threshold N, sleep DURATION, halt
//
// The first line of a statement or query may end in "retry N backoff DURATION".
//
// A result has a row a line, in which runs of white space compare equal, or in
// SQLite's dialect a value a line. NULL is written NULL and the empty string
// (empty). "N values hashing to MD5" may stand for a result.
//
// ${DIR} is a temporary directory, and $__NOW__ the Unix time in nanoseconds.
// Only names that are defined are replaced, so
// JavaScript's template strings pass through whatever "control substitution" says.
package sqllogic
