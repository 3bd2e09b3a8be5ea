package exec

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func TestStdinInEveryFormat(t *testing.T) {
	const query = `SELECT i AS id, 'a,"' || i AS body FROM generate_series(1, 300) g(i)`
	writer := openSession(t, Config{})
	want := run(t, writer, query)
	inputs := map[string]string{"array": "\ufeff [" + strings.Join(run(t, writer, `SELECT jsonb_build_object('id', id, 'body', body) FROM (`+query+`) q`), ",") + "]"}
	for _, options := range []string{"format = 'csv'", "format = 'tsv', compression = 'zstd'", "format = 'json', compression = 'gzip'", "format = 'avro'", "format = 'parquet'"} {
		inputs[options] = mustCopy(t, writer, `COPY (`+query+`) TO STDOUT (`+options+`)`, "")
	}
	for name, input := range inputs {
		t.Run(name, func(t *testing.T) {
			s := openSession(t, Config{Stdin: iotest.OneByteReader(strings.NewReader(input)), ChunkBytes: 100})
			run(t, s, `CREATE SOURCE s (id INTEGER, body TEXT) WITH (connector = 'stdin')`)
			equalRows(t, run(t, s, `TABLE s`), want...)
			equalRows(t, run(t, s, `SELECT * FROM '-'`), want...)
			equalRows(t, run(t, s, `SELECT count(*) FROM s JOIN '/dev/stdin' AS again USING (id, body)`), "300")
		})
	}
}

func TestALongStdinIsSharedButNotReplayed(t *testing.T) {
	line := strings.Repeat("x", 1<<20) + "\n"
	s := openSession(t, Config{Stdin: strings.NewReader(strings.Repeat(line, 20))})
	run(t, s, `CREATE SOURCE s (line TEXT) WITH (connector = 'stdin', format = 'text')`)
	equalRows(t, run(t, s, `SELECT count(*), min(length(line)) FROM (TABLE s UNION ALL SELECT upper(line) FROM s) twice`), "40|1048576")
	_, err := try(t.Context(), s, `TABLE s`)
	expectError(t, err, sqlerr.ObjectNotInRequiredState, "cannot be read again")
}

func TestAJobTakesStdinAsItArrives(t *testing.T) {
	dir := t.TempDir()
	stdin, typed := io.Pipe()
	defer typed.Close()
	write := func(text string) {
		if _, err := io.WriteString(typed, text); err != nil {
			t.Error(err)
		}
	}
	go write("n,word\n1,a\n2,")
	s := openSession(t, Config{DataDir: dir, Stdin: stdin})
	run(t, s, `CREATE SOURCE s WITH (connector = 'stdin')`)
	run(t, s, `CREATE MATERIALIZED VIEW v AS SELECT n + 0 AS n, word FROM s`)
	var changes []string
	live := mustStart(t, s, `SELECT * FROM v EMIT CHANGES`)
	await(t, live, &changes, []string{"1|a"})
	run(t, s, `ALTER MATERIALIZED VIEW v PAUSE`)
	run(t, s, `ALTER MATERIALIZED VIEW v RESUME`)
	write("b\n")
	await(t, live, &changes, []string{"1|a", "2|b"})
	live.Close()

	reopen := func(config Config) {
		if err := s.engine.Close(); err != nil {
			t.Fatal(err)
		}
		config.DataDir = dir
		s = openSession(t, config)
		run(t, s, `FLUSH`)
	}
	// A process that is given no input does not end the job.
	reopen(Config{StdinIsTaken: true})
	reopen(Config{Stdin: strings.NewReader("")})
	reopen(Config{Stdin: strings.NewReader("word,n\nc,3")})
	equalRows(t, run(t, s, `TABLE v`), "1|a", "2|b", "3|c")
	_, err := try(t.Context(), s, `ALTER MATERIALIZED VIEW v REBUILD`)
	expectError(t, err, sqlerr.ObjectNotInRequiredState)
}
