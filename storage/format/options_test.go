package format_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format"
)

// cells makes a row of each value, under the header a.
func cells(values ...string) string { return "a\n\"" + strings.Join(values, "\"\n\"") + "\"\n" }

func TestUsualSpellingsOfTimestamps(t *testing.T) {
	examples := map[string]example{}
	for _, text := range []string{
		"2024-03-14T17:06:07Z", "2024/3/14 17:06:07", "3/14/2024 5:06:07 PM", "14/03/2024 17:06:07", "14.3.2024, 17:06:07",
		"14-Mar-24 17:06:07", "March 14th, 2024 at 5:06:07\u202fp.m.", "Mar. 14, 2024 17:06:07", "20240314T170607Z", "2024-03-14 17:06:07,000",
		"Thu, 14 Mar 2024 18:06:07 +0100 (CET)", "Thu, 14 Mar 2024 17:06:07 GMT", "[14/Mar/2024:10:06:07 -0700]", "Thu Mar 14 17:06:07 +0000 2024",
		"Thu Mar 14 2024 18:06:07 GMT+0100 (Central European Time)", "Thu Mar 14 2024 18:06:07 GMT+0100", "2024-03-14 18:06:07 +0100 CET",
		"2024-03-14T18:06:07+01:00[Europe/Paris]", "\u00a02024-03-14 17:06:07 UTC ",
	} {
		examples[text] = example{"a timestamptz", "", cells(text), []string{"2024-03-14 17:06:07+00"}}
	}
	runExamples(t, format.CSV, examples)
}

func TestOptionsForValues(t *testing.T) {
	runExamples(t, format.CSV, map[string]example{
		"no order": {"a date", "", cells("03/04/2024", "31/12/24", "2024-13-01", "1700000101"), []string{"!ambiguous", "!range", "!range", "!syntax"}},
		"dmy":      {"a date", "date_order=dmy", cells("03/04/2024", "3.4.99", "2024-03-04", "12/31/2024"), []string{"2024-04-03", "1999-04-03", "2024-03-04", `!range: "12/31/2024"`}},
		"mdy":      {"a timestamp", "date_order=mdy", cells("03/04/24 1:02", "31/12/2024"), []string{"2024-03-04 01:02:00", "!range"}},
		"ymd":      {"a date", "date_order=ymd", cells("24/03/04"), []string{"2024-03-04"}},
		"strftime": {"a date", "date_format=%d%m%Y", cells("03042024", "2024-01-02", "0304", "03042024x", "00042024"),
			[]string{"2024-04-03", "2024-01-02", "!date_format", "!date_format", "!date_format"}},
		"PostgreSQL": {"a timestamp", "timestamp_format=YYYY-DD-MM HH24hMI", cells("2024-03-04 17h06"), []string{"2024-04-03 17:06:00"}},
		"Java":       {"a timestamp", "timestamp_format=yyyyMMddHHmmss", cells("20240304170607"), []string{"2024-03-04 17:06:07"}},
		"offsets": {"a timestamptz", "timestamp_format=%d/%m/%y %H:%M%z", cells("03/04/24 10:00+02:00", "03/04/24 10:00-0130", "03/04/24 10:00Z"),
			[]string{"2024-04-03 08:00:00+00", "2024-04-03 11:30:00+00", "2024-04-03 10:00:00+00"}},
		"decimal comma": {"a double", "decimal_separator=,", cells("1,5", "\u22122,5e3", "7", "1.234"), []string{"1.5", "-2500", "7", "!has a point"}},
		"German": {"a numeric", "decimal_separator=, & thousands_separator=.", cells("1.234,50", "1.234", "0,5", "1.5", "0.123"),
			[]string{"1234.50", "1234", "0.5", "!thousands_separator", "!thousands_separator"}},
		"thousands": {"a int", "thousands_separator=,", cells("-1,234,567", "12,34,567", "1,5", "1,234.5"), []string{"-1234567", "1234567", "!thousands_separator", "!22P02"}},
		"spaces":    {"a int", "thousands_separator= ", cells("1\u202f234"), []string{"1234"}},
		"booleans":  {"a boolean", "", cells("true", "FALSE", " Yes", "n", "1", "NA", "2"), []string{"t", "f", "t", "f", "t", "NULL", "!22P02"}},
		"JSON in a cell": {"a int[], b text[]", "", "a,b\n\"[1, null]\",\"[\"\"\\u00e9\"\"]\"\n{2},[]\n[1.5],\n",
			[]string{"{1,NULL}|{é}", "{2}|{}", "!1.5"}},
		"null":      {"a int, b text", `null=\N`, "a,b\n\\N,\\N\n1,\"\\N\"\n", []string{"NULL|NULL", `1|\N`}},
		"quote":     {"a text, b text", "quote='", "'a',b\n'x,''\n',\"y\n", []string{"x,'\n|\"y"}},
		"no quotes": {"a text, b text", "quote=none", "a\tb\n\"x\t\"y\" z\n1\t2\n", []string{`"x|"y" z`, "1|2"}},
		"escape":    {"a text, b text", `escape=\`, "a,b\n" + `"x\",` + "\n" + `\\","c:\d"""` + "\n1,2", []string{"x\",\n\\|c:\\d\"", "1|2"}},
		"comment":   {"a text, b text", "comment=#", "#a,b\na,b\n# x,\"y\n1,\"\n#\"\n#\n2,#", []string{"1|\n#", "2|#"}},
		"skip":      {"a int", "skip=2 & header=false", "title\n\"\n1\n", []string{"1"}},
	})
	runExamples(t, format.JSON, map[string]example{
		"numbers keep their point": {"a double", "decimal_separator=,", valuesOfA("1.5", `"1,5"`, `"1.5"`), []string{"1.5", "1.5", "!has a point"}},
		"nested":                   {"a date[]", "date_order=dmy", valuesOfA(`["03/04/2024"]`), []string{"{2024-04-03}"}},
	})
}

func TestAmbiguitiesNameTheirOption(t *testing.T) {
	f, _ := format.New(nil, connectortest.Options(), format.CSV)
	for _, c := range []struct {
		t          types.Type
		text, hint string
	}{
		{types.Date, "03/04/2024", "date_order"},
		{types.Timestamp, "31.12.24 10:00", "date_order"},
		{types.Date, "4 März 2024", "date_format"},
		{types.Timestamp, "1700000000", "epoch_unit"},
		{types.Double, "1,5", "Set decimal_separator = ','."},
		{types.Double, "1,234", "or thousands_separator = ','"},
		{types.Double, "1,234.5", "Set thousands_separator = ','."},
		{types.BigInt, "1.234.567", "thousands_separator = '.'"},
		{types.Double, "1\u00a0234,5", "thousands_separator = ' ' and decimal_separator = ','"},
	} {
		if _, err := f.Parse(c.t, c.text, nil); err == nil || !strings.Contains(sqlerr.From(err).Hint, c.hint) {
			t.Errorf("%q gave %#v, without %q", c.text, err, c.hint)
		}
	}
}

func TestEncodings(t *testing.T) {
	for option, text := range map[string]string{"WIN1252": "café €", "latin1": "ß", "utf-16": "\u0a0a😀", "utf-16be": "\u0a22", "shift_jis": "表ボマ"} {
		encoding, err := htmlindex.Get(strings.Replace(option, "WIN", "cp", 1))
		if err != nil {
			t.Fatal(err)
		}
		for name, input := range map[format.Name]string{
			format.CSV:  "@\r\na\r\n@\r\n\"@\"\r\n",
			format.JSON: `[{"a":"@"},{"a":"@"}]`,
			format.Text: "@\n@",
		} {
			if input = strings.ReplaceAll(input, "@", text); strings.HasPrefix(option, "utf") {
				input = "\ufeff" + input
			}
			input, _ = encoding.NewEncoder().String(input)
			runExamples(t, name, map[string]example{option + " " + string(name): {"a text", "encoding=" + option, input, []string{text, text}}})
		}
	}
}

func TestDoublesAreRoundedCorrectly(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	texts := []string{"-0", "-0.0", ".5", "5.", "9007199254740993", "0.1e-3"}
	for range 3000 {
		digits := strconv.FormatInt(random.Int64()>>random.IntN(40), 10)
		point := random.IntN(len(digits))
		texts = append(texts, digits[:point]+"."+digits[point:])
	}
	rows, _ := stream{name: format.CSV, columns: "a double", input: cells(texts...)}.read(1 << 20)
	for i, text := range texts {
		want, _ := strconv.ParseFloat(text, 64)
		if got, _ := strconv.ParseFloat(rows[i].Text, 64); strconv.FormatFloat(got, 'x', -1, 64) != strconv.FormatFloat(want, 'x', -1, 64) {
			t.Errorf("%s was read as %s", text, rows[i].Text)
		}
	}
}

func TestBytesThatAreNoCharacterAreAnError(t *testing.T) {
	for _, c := range []struct{ encoding, input, want string }{
		{"windows-1252", "\xe9\n\x81\nb\n", "é|!|b|"},
		{"shift_jis", "\x95\x5c\n\xa0\nb\n", "表|!|b|"},
		{"utf-16le", "\xfd\xff\n\x00\x00\xd8a\x00\n\x00b\x00\xfd\xff\n\x00", "\ufffd|!|b\ufffd|"},
		{"gb18030", "\xff\n\x84\x31\xa4\x37\n", "!|\ufffd|"},
	} {
		f, err := format.New(connectortest.Columns("a text"), connectortest.Options("format=text", "encoding="+c.encoding), format.Text)
		if err != nil {
			t.Fatal(err)
		}
		layout, err := f.Begin(format.Text, []byte(c.input), true)
		if err != nil {
			t.Fatal(err)
		}
		decoded := f.NewDecoder([]int{0}, nil).Decode(format.Block{Layout: layout, Data: []byte(c.input), Last: true})
		got := ""
		for _, row := range connectortest.Rows(decoded, 0) {
			if strings.Contains(row.Text, "invalid byte sequence for the stated encoding") {
				row.Text = "!"
			}
			got += row.Text + "|"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.encoding, got, c.want)
		}
		if _, err := f.Begin(format.Text, []byte("\ufeffé\n"), true); err == nil {
			t.Errorf("%s: UTF-8 with a byte-order mark was taken for it", c.encoding)
		}
	}
}
