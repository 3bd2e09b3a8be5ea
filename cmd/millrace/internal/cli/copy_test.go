package cli

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestWhereCopyFindsItsData(t *testing.T) {
	t.Chdir(t.TempDir())
	const table, show = "CREATE TABLE t (a INT, b TEXT);", "TABLE t;"
	zipped, _, _ := runMain("", "-c", `COPY (SELECT 1, 'z') TO STDOUT (COMPRESSION gzip)`)
	for name, c := range map[string]struct {
		args                  []string
		stdin, stdout, stderr string
	}{
		"standard input":   {args: list("-c", table, "-c", "COPY t FROM STDIN; COPY t FROM STDIN CSV;"+show), stdin: "1\ta\n\\.\n2,b", stdout: "1|a\n2|b\n"},
		"line ends":        {args: list("-c", table+"COPY t FROM STDIN CSV; COPY t FROM STDIN CSV;"+show), stdin: "1,\"a\rb\"\n\\.\n2,c\r3,d\r", stdout: "1|a\rb\n2|c\n3|d\n"},
		"lines":            {args: list("-c", "COPY (SELECT upper(line) FROM '-' WITH (format = 'text')) TO STDOUT (format = 'text')"), stdin: "a\\\tb\n", stdout: "A\\\tB\n"},
		"compressed":       {args: list("-c", table+"COPY t FROM STDIN;"+show), stdin: zipped, stdout: "1|z\n"},
		"in the argument":  {args: list("-c", table+"COPY t FROM STDIN;\n1\ta\n\\.\n"+show), stdin: "2\tb\n", stdout: "1|a\n"},
		"pstdin":           {args: list("-c", table+"\n\\copy t from pstdin csv\n"+show), stdin: "1,a\n", stdout: "1|a\n"},
		"in a pipe":        {stdin: table + "COPY t FROM STDIN; SELECT 0;\r\n1\t\\\\.\r\n\\.\r\n" + show, stdout: "0\n1|\\.\n"},
		"up to the end":    {args: list("-f", "-", "-c", show), stdin: table + "COPY t FROM STDIN;\n1\ta", stdout: "1|a\n"},
		"later lines":      {stdin: table + "COPY t FROM STDIN;\n1\ta\n\\.\nSELECT nope;", stderr: "<stdin>:4:8: ERROR"},
		"a bad row":        {args: list("-v", "ON_ERROR_STOP=0"), stdin: table + "COPY t FROM STDIN;\n1\ta\nSELECT 1;\n\\.\nSELECT count(*) FROM t;", stdout: "0\n", stderr: "line 2 of stdin"},
		"no table":         {args: list("-v", "ON_ERROR_STOP=0"), stdin: "COPY t FROM STDIN;\nSELECT 1;\n\\.\nSELECT 2;", stdout: "2\n", stderr: "does not exist"},
		"a file":           {stdin: table + "\n\\copy (SELECT 1 AS a, 'from x' AS b) TO a--b.csv;\n\\copy t(a, b) from 'a--b.csv'\n" + show, stdout: "1|from x\n"},
		"a second reader":  {args: list("-c", table+"SELECT * FROM '-'; COPY t FROM STDIN"), stdin: `{"a": 1}`, stdout: "1\n", stderr: "both by COPY FROM STDIN and by a source"},
		"it is the script": {stdin: "SELECT * FROM '-';", stderr: "the statements come from it"},
		"a filter":         {args: list("-c", "CREATE SOURCE s WITH (connector = 'stdin'); CREATE SINK k FROM s WITH (connector = 'stdout')"), stdin: "a,b\n1,x\n", stdout: `{"a":1,"b":"x"}` + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			inputs := []io.Reader{strings.NewReader(c.stdin)}
			if c.stdin != zipped {
				inputs = append(inputs, iotest.OneByteReader(strings.NewReader(c.stdin)))
			}
			for _, stdin := range inputs {
				var stdout, stderr bytes.Buffer
				status := Main(append(list("-qAt"), c.args...), stdin, &stdout, &stderr)
				if stdout.String() != c.stdout || !strings.Contains(stderr.String(), c.stderr) || (status == 0) != (c.stderr == "") {
					t.Errorf("status %d, stdout %q, stderr %q", status, &stdout, &stderr)
				}
			}
		})
	}
}

func TestAStdoutSinkEndsItsFile(t *testing.T) {
	for _, format := range []string{"format = 'parquet'", "format = 'avro'", "format = 'csv', compression = 'zstd'"} {
		file, _, _ := runMain("", "-qc", "CREATE SINK k AS SELECT * FROM generate_series(1, 1000) g(n) WITH (connector = 'stdout', "+format+")")
		if sum, stderr, _ := runMain(file, "-Atc", "SELECT sum(n) FROM '-'"); sum != "500500\n" {
			t.Errorf("with %s, got %q and %q", format, sum, stderr)
		}
	}
}
