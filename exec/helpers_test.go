package exec

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func openSession(t testing.TB, config Config) *Session {
	t.Helper()
	engine, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
	})
	return engine.NewSession(nil)
}

func parse(sql string) (ast.Statement, error) {
	statements, err := parser.Parse(&sqlerr.Source{Text: sql})
	if err != nil {
		return nil, err
	}
	return statements[0], nil
}

func start(ctx context.Context, s *Session, sql string) (*Result, error) {
	statement, err := parse(sql)
	if err != nil {
		return nil, err
	}
	return s.Execute(ctx, statement, nil)
}

func mustStart(t testing.TB, s *Session, sql string) *Result {
	t.Helper()
	result, err := start(t.Context(), s, sql)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// formatRows gives each row as its values with | between them.
func formatRows(b vector.Batch) []string {
	rows := make([]string, b.Len)
	for i := range rows {
		cells := make([]string, len(b.Columns))
		for c, column := range b.Columns {
			if cells[c] = "NULL"; !column.IsNull(i) {
				cells[c] = string(textform.Append(nil, column.Type(), column.Datum(i), time.UTC))
			}
		}
		rows[i] = strings.Join(cells, "|")
	}
	return rows
}

func try(ctx context.Context, s *Session, sql string) (rows []string, _ error) {
	result, err := start(ctx, s, sql)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for {
		b, err := result.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		rows = append(rows, formatRows(b)...)
	}
}

func run(t testing.TB, s *Session, sql string) []string {
	t.Helper()
	rows, err := try(t.Context(), s, sql)
	if err != nil {
		t.Fatalf("%s\n%v", sql, err)
	}
	return rows
}

// expectRows reads from a live result until it has as many rows as it wants.
func expectRows(t testing.TB, result *Result, want ...string) {
	t.Helper()
	var got []string
	for len(got) < len(want) {
		b, err := result.Next()
		if err != nil {
			t.Fatalf("after %q: %v", got, err)
		}
		got = append(got, formatRows(b)...)
	}
	equalRows(t, got, want...)
}

func equalRows(t testing.TB, got []string, want ...string) {
	t.Helper()
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func expectError(t testing.TB, err error, code sqlerr.Code, parts ...string) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q is not in: %v", part, err)
		}
	}
}

func appendFile(t testing.TB, dir, name, content string) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(content)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}

// shapes are configurations that must all give the same answers.
var shapes = []Config{{Workers: 1}, {Workers: 4, BatchRows: 1, ChunkBytes: 1}, {Workers: 3, BatchRows: 7, ChunkBytes: 700, Memory: 4 << 10}}

func forEachSeed(t *testing.T, seeds int, test func(t *testing.T, seed int, random *rand.Rand)) {
	for seed := range seeds {
		// Where the seed picks a shape, the third has several workers and little memory.
		if testing.Short() && seed != min(2, seeds-1) {
			continue
		}
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed, rand.New(rand.NewPCG(uint64(seed), 9)))
		})
	}
}

func sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }

// sameRows fails at the first row that differs, as the answers here are too long to read whole.
func sameRows(t *testing.T, query string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("%s\ngot %d rows, want %d; from row %d:\n got %q\nwant %q", query, len(got), len(want), i,
				got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
		}
	}
}

// fold sums the rows of EMIT CHANGES, and fails on a retraction of what is not there.
func fold(t *testing.T, changes []string) []string {
	t.Helper()
	counts := map[string]int{}
	for _, change := range changes {
		if row := change[2:]; change[0] == '+' {
			counts[row]++
		} else if counts[row]--; counts[row] < 0 {
			t.Fatalf("%s takes back a row that is not there", change)
		}
	}
	var rows []string
	for row, count := range counts {
		rows = append(rows, slices.Repeat([]string{row}, count)...)
	}
	return sorted(rows)
}

// await reads live until its changes add up to want.
func await(t *testing.T, live *Result, changes *[]string, want []string) {
	t.Helper()
	for !slices.Equal(fold(t, *changes), want) {
		b, err := live.Next()
		if err != nil {
			t.Fatal(err)
		}
		*changes = append(*changes, formatRows(b)...)
	}
}
