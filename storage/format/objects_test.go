package format_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format"
)

func TestJSONThatIsNotLines(t *testing.T) {
	examples := map[string]example{}
	for title, input := range map[string]string{
		"array":           `[{"a":1},{"a":2}]`,
		"array by lines":  "\ufeff\r\n[\r\n{\"a\":1},\r\n{\"a\":2}\r\n]\r\n",
		"leading commas":  "[{\"a\":1}\n,{\"a\":2}\n]",
		"joined arrays":   "[]\n[{\"a\":1}]\n[{\"a\":2}]\n",
		"pretty":          "{\n  \"a\": 1,\n  \"b\": [\n    {}\n  ]\n}\n{\n  \"a\"\n:\n2\n}",
		"pretty, only CR": "{\r \"a\": 1\r}\r{\r \"a\": 2\r}\r",
		"back to back":    `{"a":1}{"a":2}`,
		"commas":          "{\"a\":1},\n{\"a\":2},\n",
		"wrapped":         "{\"b\":\"}\",\n \"a\":1}\n{\"a\":2}\n",
	} {
		examples[title] = example{"a int", "", input, []string{"1", "2"}}
	}
	runExamples(t, format.JSON, examples)
	runExamples(t, format.JSON, map[string]example{
		"stated":         {"a int", "multiline=true", "{}\n{\n\"a\":1}", []string{"NULL", "1"}},
		"stated lines":   {"a int", "multiline=false", "{\n{\"a\":1}", []string{"!found the end of the line", "1"}},
		"empty":          {"a int", "", " [ ] ", nil},
		"cut at a row":   {"a int", "", `[{"a":1}`, []string{"1", `!ends before the "]"`}},
		"cut at a comma": {"a int", "", "[{\"a\":1},\n", []string{"1", `!ends before the "]"`}},
		"cut in a row":   {"a int", "", `[{"a":1},{"a":"x`, []string{"1", `!lacks its "}"`}},
		"not objects":    {"a int", "", `[{"a":1},null,"{",{"a":2}]`, []string{"1", "!expected an object", "!expected an object", "2"}},
		"no comma":       {"a int", "", `[{"a":1} {"a":2}]`, []string{"1", `!expected "," or "]"`, "2"}},
		"last comma":     {"a int", "", `[{"a":1},]`, []string{"1", `!found "]"`}},
		"bad row":        {"a int", "", `[{"a":tru,"b":{"a":3}},{"a":2}]`, []string{"!expected a value", "2"}},
		"lost brace":     {"a int", "", "[\n {\n  \"a\": 1\n ,\n {\n  \"a\": 2\n },\n {}\n]", []string{`!lacks its "}"`, "2", "NULL"}},
		"lost quote":     {"a int", "", "[\n {\n  \"a\": \"1\n },\n {\n  \"a\": 2\n }\n]", []string{"!a closing quote", "2"}},
		"nesting":        {"a int", "", "[{\"b\":" + strings.Repeat("[", 1000), []string{"!nested more than 1000"}},
	})
}

func TestPrettyJSONLocatesRowsAndFaults(t *testing.T) {
	got, _ := stream{name: format.JSON, columns: "a int", input: "[\n {\n  \"a\": 1\n },\n {\n  \"b\": 0,\n  \"a\": 2.5\n }, {\n  \"a\" 3\n }\n]"}.rows(t)
	got[1].Text, got[2].Text = "", ""
	want := []connectortest.Row{
		{Line: 2, Text: "1", Raw: "{\n  \"a\": 1\n }"}, {Line: 7, Raw: "{\n  \"b\": 0,\n  \"a\": 2.5\n }"}, {Line: 9, Raw: "{\n  \"a\" 3\n }"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestEveryStyleOfJSONGivesTheSameRows(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 20 {
		var objects []any
		var want []string
		var pretty strings.Builder
		for range 80 {
			text := randomText(random, "a{}[],\"\\\\\\\né")
			object := map[string]any{"s": text, "t": []any{map[string]any{text: 1}, text}}
			encoded, _ := json.MarshalIndent(object, "", "\t")
			pretty.Write(encoded)
			objects, want = append(objects, object), append(want, text)
		}
		compact, _ := json.Marshal(objects)
		unindented, _ := json.MarshalIndent(objects, "", "")
		for _, input := range []string{pretty.String(), string(compact), string(unindented)} {
			rows, _ := stream{name: format.JSON, columns: "s text", input: input}.rows(t)
			if got := connectortest.Texts(rows); !slices.Equal(got, want) {
				t.Fatalf("%s\n got %q\nwant %q", input, got, want)
			}
		}
	}
}

// FuzzJSONArray checks that an array of objects gives each of them, and that what is no JSON gives an error.
func FuzzJSONArray(f *testing.F) {
	f.Add("{\"a\":\"\\\"}\"},\n {\"b\":[{},1]}\n]")
	f.Add(`{"a":1} {"a":{"b":"x},null,]`)
	f.Fuzz(func(t *testing.T, rest string) {
		s := stream{name: format.JSON, columns: "a text", wanted: []int{}, input: "[{},\n" + rest}
		var elements []json.RawMessage
		valid := json.Unmarshal([]byte(s.input), &elements) == nil
		for _, step := range []int{3, len(s.input)} {
			rows, _ := s.read(step)
			readable := !slices.ContainsFunc(rows, func(r connectortest.Row) bool { return r.Text != "" })
			switch {
			case valid && !slices.ContainsFunc(elements, func(e json.RawMessage) bool { return e[0] != '{' }) && len(s.input) < 2000:
				if !readable || len(rows) != len(elements) {
					t.Fatalf("%q in blocks of %d gave %+v", s.input, step, rows)
				}
			case readable && !valid && !strings.ContainsAny(rest, "[\ufeff"): // arrays may be joined
				t.Fatalf("%q in blocks of %d gave no error", s.input, step)
			}
		}
	})
}
