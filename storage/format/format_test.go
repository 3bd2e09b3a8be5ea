package format_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format"
)

// stream is an input with the definition that reads it.
type stream struct {
	name            format.Name
	columns, option string
	wanted          []int // nil for all
	input           string
}

// read decodes the stream in blocks of about step bytes.
func (s stream) read(step int) ([]connectortest.Row, error) {
	columns := connectortest.Columns(s.columns)
	f, err := format.New(columns, connectortest.Options(strings.Split(s.option, " & ")...), s.name)
	if err != nil {
		return nil, err
	}
	layout, err := f.Begin(s.name, []byte(s.input), true)
	if layout == nil {
		return nil, err
	}
	if s.wanted == nil {
		s.wanted = connectortest.All(columns)
	}
	decoder := f.NewDecoder(s.wanted, nil)
	var rows []connectortest.Row
	rest, lines := []byte(s.input[layout.Start:]), layout.StartLines
	for len(rest) > 0 {
		cut, last := 0, false
		for size := step; cut == 0; size += step {
			if cut = layout.Cut(rest[:min(size, len(rest))]); cut == 0 && size >= len(rest) {
				cut, last = len(rest), true
			}
		}
		// Stale bytes that look like input follow the block, as they do in a reused buffer.
		data := append(rest[:cut:cut], strings.Repeat(`1"}`+"\n", format.Spare)...)[:cut]
		decoded := decoder.Decode(format.Block{Layout: layout, Data: data, Last: last})
		rows = append(rows, connectortest.Rows(decoded, lines)...)
		rest, lines = rest[cut:], lines+decoded.Lines
	}
	return rows, nil
}

// rows reads the stream in blocks of several sizes, which must agree.
func (s stream) rows(t *testing.T) ([]connectortest.Row, error) {
	t.Helper()
	whole, err := s.read(len(s.input) + 1)
	for _, step := range []int{1 + len(s.input)/100, 7 + len(s.input)/10} {
		if cut, _ := s.read(step); !reflect.DeepEqual(cut, whole) {
			t.Fatalf("%q in blocks of %d bytes:\n got %+v\nwant %+v", s.input, step, cut, whole)
		}
	}
	return whole, err
}

// example gives the rows of an input. A wanted row that starts with ! is a part of an error.
type example struct {
	columns, option, input string
	want                   []string
}

func runExamples(t *testing.T, name format.Name, examples map[string]example) {
	for title, e := range examples {
		t.Run(title, func(t *testing.T) {
			rows, err := stream{name: name, columns: e.columns, option: e.option, input: e.input}.rows(t)
			got := connectortest.Texts(rows)
			if err != nil {
				got = append(got, "!fatal "+sqlerr.From(err).Message)
			}
			for i := range min(len(got), len(e.want)) {
				if part, ok := strings.CutPrefix(e.want[i], "!"); ok && strings.HasPrefix(got[i], "!") && strings.Contains(got[i], part) {
					got[i] = e.want[i]
				}
			}
			if strings.Join(got, "\n") != strings.Join(e.want, "\n") {
				t.Errorf("got  %q\nwant %q", got, e.want)
			}
		})
	}
}

func TestText(t *testing.T) {
	runExamples(t, format.Text, map[string]example{
		"as saved":    {"line text", "", "\ufeff a \r\n\r\n\"b\nNA", []string{" a ", `"b`, "NA"}},
		"only CR":     {"line text", "", "a\rb\r", []string{"a", "b"}},
		"inner CR":    {"line text", "", "a\rb\nc\n", []string{"a\rb", "c"}},
		"bad bytes":   {"line text", "", "caf\xe9\nok\na\x00\n", []string{`!"UTF8" in "caf\xe9"`, "ok", "!NUL"}},
		"split rune":  {"line text", "", "\xc3\n\xa9\n", []string{"!UTF8", "!UTF8"}},
		"UTF-16":      {"line text", "", "\xff\xfea\x00", []string{"!fatal the input is encoded in UTF-16"}},
		"bare UTF-16": {"line text", "", "a\x00b\x00\n\x00", []string{"!UTF-16"}},
		"two columns": {"a text, b text", "", "x", []string{"!exactly one column"}},
	})
}

func TestOfFile(t *testing.T) {
	for base, want := range map[string]format.Name{
		"a.NDJSON": format.JSON, "a.csv.gz": format.CSV, "app.log.1": format.Text, "a.json.tsv": format.TSV, "csv": "", "*": "",
	} {
		if got := format.OfFile(base); got != want {
			t.Errorf("OfFile(%q) = %q, want %q", base, got, want)
		}
	}
}
