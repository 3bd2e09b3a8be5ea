//go:build conformance

package conformance

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace"
	"github.com/millrace-sql/millrace/exec/sqllogic"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
)

// plpythonExceptions gives, for the statements of PL/Python's tests that match a pattern, why they cannot run.
var plpythonExceptions = []struct{ pattern, reason string }{
	{`booltrue|uint2|nnint|bytea10|_domain|ordered_named_pair`, "there are no domains"},
	{`test_prep_|_spi_|get_user_records`, "it runs queries through plpy"},
	{`array_(int4|text)\(ARRAY\[\[`, "the number of dimensions is part of an array's type, and the function is declared with one"},
	{`md_array_out`, "it returns several dimensions for a type that has one"},
	{`'\[2:4\]=`, "an array always starts at 1"},
	{`array_(date|timestamp)\(ARRAY`, "dates arrive as Python's own types, and not as text in the regression tests' DateStyle"},
	{`^(CREATE|ALTER) TYPE`, "there are no named types: the test spells them as structs"},
	{`^ALTER TABLE employee|^UPDATE employee`, "a struct does not follow the changes to a table"},
}

// plpythonSpellings has Millrace's way to write the types that PostgreSQL names otherwise.
var plpythonSpellings = strings.NewReplacer(
	"plpython3u", "python",
	"x char) RETURNS char", "x text) RETURNS text",
	"x oid) RETURNS oid", "x bigint) RETURNS bigint",
	"u users", "u STRUCT<fname text, lname text, username text, userid int>",
	"e employee", "e STRUCT<name text, basesalary int, bonus int>",
	"employee.*", "employee",
	"p named_pair", "p STRUCT<i int, j int>",
	"type_record", "STRUCT<first text, second int>",
	"x int8[]) RETURNS int8[]", "x int8[][][]) RETURNS int8[][][]",
	"]::int8[]", "]::int8[][][]",
	"[] AS $BODY$", "[][][][] AS $BODY$",
)

// plpythonUsers is the table that an earlier script of that suite leaves.
const plpythonUsers = `CREATE TABLE users (fname text, lname text, username text, userid int);
INSERT INTO users VALUES ('jane', 'doe', 'j_doe', 1), ('john', 'doe', 'johnd', 2), ('willem', 'doe', 'w_doe', 3), ('rick', 'smith', 'slash', 4)`

var (
	plpythonEchoed = regexp.MustCompile(`(?ims)^((?:create|select|insert|alter|update)\b(?:[^$;']|'[^']*'|\$\$.*?\$\$|\$BODY\$.*?\$BODY\$)*);[^\n]*\n`)
	plpythonPrints = regexp.MustCompile(`(?m)^INFO: +(.*)|^(ERROR):|^[-+]{3,}\n((?: .*\n)*)\(\d+ rows?\)`)
	cellBorder     = regexp.MustCompile(`^ +| *\| *| +$`)
)

// TestPLPython compares messages and rows with PostgreSQL's transcripts. Errors are worded differently, so only their presence counts.
func TestPLPython(t *testing.T) {
	langtest.Require(t, "python")
	tally, log := newTally(t), &noticeLog{Handler: slog.DiscardHandler}
	db := must(millrace.Open("", millrace.WithLogger(slog.New(log))))
	defer db.Close()
	must(db.Exec(plpythonUsers))
	for _, path := range suiteFiles(t, "postgres/plpython/expected/*.out") {
		transcript := string(must(os.ReadFile(path)))
		outputs := plpythonEchoed.Split(transcript, -1)[1:]
		for i, match := range plpythonEchoed.FindAllStringSubmatch(transcript, -1) {
			statement := match[1]
			if reason := plpythonException(statement, outputs[i]); reason != "" {
				t.Logf("%.70s: %s", strings.Join(strings.Fields(statement), " "), reason)
				tally.add(differs, nil)
				continue
			}
			log.lines = nil
			outcome := printedRows(db, plpythonSpellings.Replace(statement))
			if got, want := slices.Concat(log.lines, outcome), plpythonExpected(outputs[i]); slices.Equal(got, want) {
				tally.add(sqllogic.Passed, nil)
			} else {
				tally.add(sqllogic.Wrong, fmt.Sprintf("%s\ngot  %q\nwant %q", statement, got, want))
			}
		}
	}
}

func plpythonException(statement, output string) (reason string) {
	for _, exception := range plpythonExceptions {
		if regexp.MustCompile(exception.pattern).MatchString(statement) {
			return exception.reason
		}
	}
	if strings.HasPrefix(output, "ERROR:  KeyError: 'bonus'") {
		return "it follows the dropping of a column"
	}
	return ""
}

func plpythonExpected(output string) (want []string) {
	for _, printed := range plpythonPrints.FindAllStringSubmatch(output, -1) {
		switch {
		case printed[1] != "":
			want = append(want, "INFO "+printed[1])
		case printed[2] != "":
			want = append(want, printed[2])
		}
		for row := range strings.Lines(printed[3]) {
			want = append(want, cellBorder.ReplaceAllStringFunc(strings.TrimSuffix(row, "\n"), strings.TrimSpace))
		}
	}
	return want
}

// printedRows returns a statement's rows as psql has them, without the padding.
func printedRows(db *sql.DB, statement string) (printed []string) {
	rows, err := db.Query(statement)
	if err != nil {
		return []string{"ERROR"}
	}
	defer rows.Close()
	cells := make([]any, len(must(rows.Columns())))
	for rows.Next() {
		row := make([]string, len(cells))
		for i := range cells {
			cells[i] = printedCell{&row[i]}
		}
		if err := rows.Scan(cells...); err != nil {
			panic(err)
		}
		printed = append(printed, strings.Join(row, "|"))
	}
	if rows.Err() != nil {
		return []string{"ERROR"}
	}
	return printed
}

type printedCell struct{ text *string }

func (c printedCell) Scan(value any) error {
	switch value := value.(type) {
	case nil:
	case bool:
		*c.text = strconv.FormatBool(value)[:1]
	case []byte:
		*c.text = fmt.Sprintf(`\x%x`, value)
	case float64:
		*c.text = strconv.FormatFloat(value, 'f', -1, 64)
	default:
		*c.text = fmt.Sprint(value)
	}
	return nil
}

// noticeLog keeps the notices that functions raise.
type noticeLog struct {
	slog.Handler
	lines []string
}

func (*noticeLog) Enabled(context.Context, slog.Level) bool { return true }

func (l *noticeLog) WithAttrs([]slog.Attr) slog.Handler { return l }

func (l *noticeLog) Handle(_ context.Context, record slog.Record) error {
	if level, text, _ := strings.Cut(record.Message, ": "); level == "NOTICE" || level == "INFO" {
		l.lines = append(l.lines, level+" "+text)
	}
	return nil
}
