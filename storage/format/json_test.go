package format_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format"
)

// valuesOfA makes a row of each value, under the key a.
func valuesOfA(values ...string) string {
	return `{"a":` + strings.Join(values, "}\n{\"a\":") + "}\n"
}

func TestJSON(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	runExamples(t, format.JSON, map[string]example{
		"integers": {"a bigint", "", valuesOfA("9223372036854775807", "-9223372036854775808", "2.0", "1e3", `"12"`, "-0", "null",
			"2.5", "9223372036854775808", "1e30", "true", `""`),
			[]string{"9223372036854775807", "-9223372036854775808", "2", "1000", "12", "0", "NULL",
				`!column "a": invalid input syntax for type bigint: "2.5"`, "!out of range", "!out of range", `!"true"`, "!22P02"}},
		"long": {"a bigint", "", valuesOfA("1795292668348461056", "10000000000000000", "9999999999999999999", `"1795292668348461x56"`),
			[]string{"1795292668348461056", "10000000000000000", "!out of range", "!22P02"}},
		"small":   {"a smallint", "", valuesOfA("32767", "32768", "4e4"), []string{"32767", "!out of range", "!out of range"}},
		"numeric": {"a numeric(5,2)", "", valuesOfA("1.005", `"2"`, "1e4"), []string{"1.01", "2.00", `!overflow: "1e4"`}},
		"text": {"a text", "", valuesOfA(`"\u00e9\ud83d\ude00\/"`, "1.50", `{"b": [true]}`, `""`, `"\ud83d"`, `"\u0000"`, "\"\xff\""),
			[]string{"é😀/", "1.50", `{"b": [true]}`, "", "!surrogate", "!NUL", "!UTF8"}},
		"jsonb":         {"a jsonb", "", valuesOfA(`"x\n"`, `{"b":1,"a":[]}`, "2", "null"), []string{`"x\n"`, `{"a": [], "b": 1}`, "2", "NULL"}},
		"unused values": {"b int", "", valuesOfA("\"\xff\\ud83d\"", "1e999", `"\x"`, "01", "\"\t\""), []string{"NULL", "NULL", "!escape", "!zeros", "!quote"}},
		"no epoch unit": {"a timestamp", "", valuesOfA("1700000000", `"1700000000"`, `"2024-03-04T05:06:07Z"`, `"03/04/2024"`),
			[]string{"!epoch_unit", "!epoch_unit", "2024-03-04 05:06:07", "!ambiguous"}},
		"seconds": {"a timestamp", "epoch_unit=s", valuesOfA("86400", "-0.5", `"1970-01-03"`, "1700000000000000"),
			[]string{"1970-01-02 00:00:00", "1969-12-31 23:59:59.5", "1970-01-03 00:00:00", "!out of range"}},
		"nanoseconds": {"a timestamptz", "epoch_unit=ns", valuesOfA("1700000000999999999"), []string{"2023-11-14 22:13:20.999999+00"}},
		"keys": {"a int, b int", "", `{"a":"x","a":2}` + "\n" + `{"B":1,"\u0061":3}` + "\n" + `{"a":1,"A":2}` + "\n" + `{"a":1,"a":null}` + "\n{}",
			[]string{"2|NULL", "3|1", "1|NULL", "NULL|NULL", "NULL|NULL"}},
		"as saved":             {"a int", "", "\ufeff{ \"a\" : 1 }\r\n\r\n \t\n\ufeff{\"a\":2}", []string{"1", "2"}},
		"only CR":              {"a int", "", "{\"a\":1}\r{\"a\":2}\r", []string{"1", "2"}},
		"two objects":          {"a int", "", "{}\n" + `{"a":1}{"a":2}`, []string{"NULL", "!byte 8 of the line: expected the end of the line"}},
		"a log":                {"a int", "", "[INFO] started\n[1]\n{}", []string{"!expected an object", "!expected an object", "NULL"}},
		"first line cut short": {"a int", "", "{\"a\":\n{\"a\":2}\n", []string{"!expected a value", "2"}},
		"nesting":              {"b int", "", valuesOfA(nested(999), nested(1000)), []string{"NULL", "!nested more than 1000"}},
	})
}

func TestJSONAgreesWithStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	keys := []string{"n", "f", "s", "extra", "a_key_that_is_longer_than_two_words", "a_key_that_is_longer_than_two_others"}
	for range 30 {
		var input bytes.Buffer
		var want []string
		for range 60 {
			n := random.Int64() >> random.IntN(64) * int64(random.IntN(3)-1)
			f := float64(random.Int64N(1e9)+1e5) / []float64{1, -10, 1e3, 1e6, 7}[random.IntN(5)]
			s, long := randomText(random, "ab \"\\\n/é😀<"), randomText(random, "xyz")
			values := []any{n, f, s, map[string]any{"n": []any{s, f, nil, true}}, long, 1}
			cells := []string{strconv.FormatInt(n, 10), strconv.FormatFloat(f, 'f', -1, 64), s, "", long, ""}
			var members []string
			for i, key := range keys {
				if random.IntN(8) == 0 {
					cells[i] = "NULL"
					continue
				}
				encoded, _ := json.Marshal(values[i])
				members = append(members, fmt.Sprintf("%q:%s%s", key, strings.Repeat(" ", random.IntN(5)/3), encoded))
			}
			if random.IntN(3) == 0 {
				random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
			}
			fmt.Fprintf(&input, "{%s}\n", strings.Join(members, ","))
			want = append(want, strings.Join([]string{cells[2], cells[0], cells[1], cells[4]}, "|"))
		}
		rows, _ := stream{name: format.JSON, columns: "n bigint, f double, extra int, s text, " + keys[4] + " text",
			wanted: []int{3, 0, 1, 4}, input: input.String()}.rows(t)
		if got := connectortest.Texts(rows); !slices.Equal(got, want) {
			t.Fatalf("%s\n got %q\nwant %q", input.String(), got, want)
		}
	}
}

func TestJSONWithKeysThatNeverRepeat(t *testing.T) {
	var input strings.Builder
	const count = 20000
	for i := range count {
		fmt.Fprintf(&input, `{"key%d":0,"a":%[1]d}`+"\n", i)
	}
	rows, _ := stream{name: format.JSON, columns: "a int", input: input.String()}.read(1 << 16)
	for i := range count {
		if rows[i].Text != strconv.Itoa(i) {
			t.Fatalf("row %d is %q", i, rows[i].Text)
		}
	}
}

func randomText(random *rand.Rand, alphabet string) string {
	letters := []rune(alphabet)
	text := make([]rune, random.IntN(1+random.IntN(90)))
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return string(text)
}

// FuzzJSON checks that exactly the lines which are JSON objects are rows, whatever lines precede them.
func FuzzJSON(f *testing.F) {
	f.Add(valuesOfA(`-1.5e+3`, `"\u00e9\n"`, `[1,{"b":null},[]]`, `tru`, `1,`, ` 1 `, `1.`, `"2024-01-02"`))
	f.Add(`{"a_key_longer_than_the_head":1,"b":"x"}` + "\n" + `{"a_key_longer_than_the_head" :1}` + "\n{}\n,\"b\":1}\n{\"")
	asJSON := strings.NewReplacer("NaN", " 0 ", "-Infinity", " 0 ", "Infinity", " 0 ")
	f.Fuzz(func(t *testing.T, input string) {
		s := stream{name: format.JSON, columns: "a bigint, b text, c timestamp, d jsonb, e double", input: "{}\n\n" + input}
		if _, err := s.rows(t); err != nil {
			t.Fatal(err)
		}
		s.wanted = []int{}
		rows, _ := s.rows(t)
		for i, line := range strings.Split(s.input, "\n") {
			line = strings.Trim(strings.TrimPrefix(line, "\ufeff"), " \t\r")
			if line == "" {
				continue
			}
			row := rows[0]
			rows = rows[1:]
			valid := line[0] == '{' && json.Valid([]byte(asJSON.Replace(line)))
			if row.Line != i+1 || (row.Text == "") != valid && !strings.Contains(row.Text, "nested more than") {
				t.Fatalf("line %d, %q, is valid: %v, but gave %+v", i+1, line, valid, row)
			}
		}
	})
}
