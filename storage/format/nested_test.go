package format_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format"
)

// A value in a string takes the general reader, and the same value in place takes the packer.
func TestNestedValuesAreTheSameInPlaceAndInAString(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	object := func(members ...string) string {
		var kept []string
		for _, member := range members {
			if random.IntN(6) > 0 {
				kept = append(kept, member)
			}
		}
		if random.IntN(5) == 0 {
			kept = append([]string{pick(`"x":[{"n":"}"}]`, `"N":3`, `"s":"again"`)}, kept...)
			random.Shuffle(len(kept), func(i, j int) { kept[i], kept[j] = kept[j], kept[i] })
		}
		return "{" + strings.Join(kept, pick(",", " , ")) + "}"
	}
	var nested types.Type
	if err := nested.UnmarshalText([]byte("struct<n integer, s text, parts struct<f double precision, d date, m map(text, bigint)>[]>")); err != nil {
		t.Fatal(err)
	}
	f, _ := format.New([]types.Field{{Name: "a", Type: nested}, {Name: "b", Type: nested}}, connectortest.Options(), format.JSON)
	decoder := f.NewMessageDecoder([]int{0, 1}, nil)
	for range 500 {
		parts := make([]string, random.IntN(12))
		for i := range parts {
			parts[i] = pick("null", object(`"f":`+pick("0", "-1.5", "1e+30", `"2"`), `"d": "2024-03-04"`, `"m":`+pick("{}", `{"k":1}`, "null")))
		}
		text, _ := json.Marshal(randomText(random, pick("abc", "é\"\\")))
		value := object(`"n":`+pick("0", "-7", "2.0", "null"), `"s":`+pick(string(text), "12"), `"parts":[`+strings.Join(parts, ",")+"]")
		quoted, _ := json.Marshal(value)
		decoded, _, _ := decoder.DecodeMessages(t.Context(), [][]byte{fmt.Appendf(nil, `{"a":%s,"b":%s}`, value, quoted)})
		if len(decoded.Unreadable) > 0 {
			t.Fatalf("%s: %v", value, decoded.Unreadable[0].Err)
		}
		if a, b := decoded.Batch.Columns[0].Datum(0), decoded.Batch.Columns[1].Datum(0); a != b {
			t.Fatalf("%s gave %q and %q", value, a.Bytes, b.Bytes)
		}
	}
}

func TestNestedMisfits(t *testing.T) {
	runExamples(t, format.JSON, map[string]example{
		"integers": {"a integer[][]", "", valuesOfA("[[1],[2.5]]", "[[3000000000]]", "[1]", "{}", "[[1,null],[]]"),
			[]string{"!2.5", "!out of range", "!expected a JSON array", "!expected a JSON array", "{{1,NULL},{}}"}},
		"texts": {"a text[]", "", valuesOfA("[\"\xff\"]", `["\u0000"]`, `["\u00e9"]`), []string{"!UTF8", "!NUL", "{é}"}},
	})
}
