package avro_test

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	other "github.com/twmb/avro"

	"github.com/millrace-sql/millrace/storage/format/avro"
	"github.com/millrace-sql/millrace/storage/format/container"
)

func logical(base, name string) string {
	return fmt.Sprintf(`{"type": %q, "logicalType": %q}`, base, name)
}

// typeCase is a value of an Avro type, as a Go value or else as its encoding, and what it reads as.
type typeCase struct {
	avro       string
	value      any
	sql, reads string
}

type encoded []byte

func typeCases() []typeCase {
	const point = `{"type": "record", "name": "a.Point", "fields": [{"name": "x", "type": "int"}, {"name": "Y", "type": ["string", "null"]}]}`
	const decimal = `{"type": "bytes", "logicalType": "decimal", "precision": 50, "scale": 2}`
	const longs = `{"type": "array", "items": "long"}`
	exact := func(text string) *big.Rat {
		r, _ := new(big.Rat).SetString(text)
		return r
	}
	return []typeCase{
		{`"null"`, nil, "text", "NULL"},
		{`"boolean"`, true, "boolean", "t"},
		{`"int"`, math.MinInt32, "integer", "-2147483648"},
		{`"int"`, encoded(long(1 << 31)), "integer", `value "2147483648" is out of range for type integer`},
		{`"long"`, 1795292668348461056, "bigint", "1795292668348461056"},
		{`"long"`, math.MinInt64, "bigint", "-9223372036854775808"},
		{`"long"`, -1 << 55, "bigint", "-36028797018963968"},
		{`"float"`, float32(0.1), "real", "0.1"},
		{`"double"`, math.Inf(-1), "double precision", "-Infinity"},
		{`"string"`, "é😀", "text", "é😀"},
		{`"string"`, strings.Repeat("x", 1<<20), "text", strings.Repeat("x", 1<<20)},
		{`"string"`, encoded{0x82, 0, 'x'}, "text", "x"},
		{`"string"`, encoded{2, 0xff}, "text", `invalid byte sequence for encoding "UTF8" in "\xff"`},
		{`"bytes"`, []byte{0, 0xff}, "bytea", `\x00ff`},
		{`{"type": "fixed", "name": "F", "size": 2}`, []byte("ab"), "bytea", `\x6162`},
		{`{"type": "enum", "name": "E", "symbols": ["A", "B"]}`, "B", "text", "B"},

		{decimal, exact("-1.28"), "numeric(50,2)", "-1.28"},
		{decimal, exact("92233720368547758.08"), "numeric(50,2)", "92233720368547758.08"},
		{decimal, exact("-123456789012345678901234567890123456789012345.60"), "numeric(50,2)", "-123456789012345678901234567890123456789012345.60"},
		{`{"type": "fixed", "name": "F", "size": 20, "logicalType": "decimal", "precision": 9}`, exact("-7"), "numeric(9,0)", "-7"},
		{`{"type": "bytes", "logicalType": "decimal", "precision": 2}`, encoded{2, 100}, "numeric(2,0)", "numeric field overflow"},
		{`{"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 3}`, encoded{2, 1}, "bytea", `\x01`},
		{logical("bytes", "big-decimal"), exact("-2.5"), "numeric", "-2.5"},
		{logical("bytes", "big-decimal"), encoded{6, 2, 5, 3}, "numeric", "500"},
		{logical("bytes", "big-decimal"), encoded{2, 8}, "numeric", "invalid big-decimal"},
		{`{"type": "fixed", "name": "F", "size": 16, "logicalType": "uuid"}`, encoded(marker), "text", "30313233-3435-3637-3839-616263646566"},
		{`{"type": "fixed", "name": "F", "size": 12, "logicalType": "duration"}`, other.Duration{Months: 13, Days: 2, Milliseconds: 1500}, "interval", "1 year 1 mon 2 days 00:00:01.5"},
		{logical("int", "date"), -1, "date", "1969-12-31"},
		{logical("int", "date"), -3000000, "date", "date out of range"},
		{logical("int", "time-millis"), 1500, "time without time zone", "00:00:01.5"},
		{logical("long", "time-micros"), -1, "time without time zone", "time out of range: -1"},
		{logical("long", "timestamp-millis"), 1700000000123, "timestamp with time zone", "2023-11-14 22:13:20.123+00"},
		{logical("long", "timestamp-millis"), 1 << 62, "timestamp with time zone", "timestamp out of range: 4611686018427387904"},
		{logical("long", "timestamp-nanos"), -1, "timestamp with time zone", "1969-12-31 23:59:59.999999+00"},
		{logical("long", "local-timestamp-micros"), 1, "timestamp without time zone", "1970-01-01 00:00:00.000001"},
		{logical("long", "date"), encoded{2}, "bigint", "1"},
		{logical("long", "furlongs"), 1, "bigint", "1"},

		{`["null", "long"]`, nil, "bigint", "NULL"},
		{`["long", "null"]`, 5, "bigint", "5"},
		{`["long"]`, 5, "bigint", "5"},
		{`["null", "int", "long"]`, int32(5), "bigint", "5"},
		{`["float", "double"]`, float32(0.5), "double precision", "0.5"},
		{`["null", "string", "long"]`, "5", "jsonb", `"5"`},
		{`["null", "string", "long"]`, nil, "jsonb", "NULL"},
		{`["string", ` + point + `]`, record{"x": 1, "Y": nil}, "jsonb", `{"Y": null, "x": 1}`},
		{`["string", {"type": "map", "values": ` + longs + `}]`, record{"a": []int64{}, "b": []int64{1, 2}}, "jsonb", `{"a": [], "b": [1, 2]}`},

		{longs, []int64{}, "bigint[]", "{}"},
		{longs, encoded{3, 4, 2, 4, 2, 6, 0}, "bigint[]", "{1,2,3}"},
		{`{"type": "array", "items": "null"}`, []any{nil, nil}, "text[]", "{NULL,NULL}"},
		{`{"type": "array", "items": "string"}`, encoded{2, 2, 0, 0}, "text[]", `text cannot hold the NUL character in "\x00"`},
		{`{"type": "map", "values": "int"}`, encoded{6, 2, 'b', 2, 2, 'a', 4, 2, 'b', 6, 0}, "map(text, integer)", "{a:2,b:3}"},
		{point, record{"x": 1, "Y": "y"}, `struct<x integer, "Y" text>`, "(1,y)"},
		{
			`{"type": "record", "name": "Line", "namespace": "a", "fields": [{"name": "p", "type": ` + point + `}, {"name": "q", "type": "Point"}]}`,
			record{"p": record{"x": 1, "Y": nil}, "q": record{"x": 2, "Y": nil}},
			`struct<p struct<x integer, "Y" text>, q struct<x integer, "Y" text>>`, `("(1,)","(2,)")`,
		},
		{
			`{"type": "record", "name": "List", "fields": [{"name": "next", "type": ["null", "List"]}]}`,
			record{"next": record{"next": nil}}, "struct<next jsonb>", `("{""next"": null}")`,
		},
		{`{"type": "record", "name": "Empty", "fields": []}`, record{}, "jsonb", "{}"},
	}
}

func (c typeCase) encoding() []byte {
	if b, ok := c.value.(encoded); ok {
		return b
	}
	return encode(c.avro, c.value)
}

func TestTypes(t *testing.T) {
	for _, c := range typeCases() {
		t.Run(c.avro, func(t *testing.T) {
			// The first rows have data after them, and the last has none, which takes other paths.
			const count = 20
			row := slices.Concat(long(7), c.encoding())
			data := fileOf(recordOf("id", `"long"`, "v", c.avro), "null", count, bytes.Repeat(row, count))
			if got := must(open(data)).Fields()[1].Type.String(); got != c.sql {
				t.Errorf("the type is %s, want %s", got, c.sql)
			}
			expectRows(t, must(readFile(data, container.Request{Fields: []int{1}})), slices.Repeat([]string{c.reads}, count)...)
			expectRows(t, must(readFile(data, container.Request{Fields: []int{0}})), slices.Repeat([]string{"7"}, count)...)
		})
	}
}

func TestTextIsCheckedValueByValue(t *testing.T) {
	got := must(readFile(fileOf(`"string"`, "null", 3, []byte{2, 0xc3, 2, 0xa9, 2, 'x'}), container.Request{}))
	expectRows(t, got, `invalid byte sequence for encoding "UTF8" in "\xc3"`, `invalid byte sequence for encoding "UTF8" in "\xa9"`, "x")
}

func TestUnionOfRecords(t *testing.T) {
	schema := `["null", ` + recordOf("id", `"int"`, "a", `"string"`) + `, ` + strings.Replace(recordOf("b", `"boolean"`, "id", `"long"`), `"R"`, `"S"`, 1) + `]`
	data := fileOf(schema, "null", 3, []byte{2, 2, 2, 'x', 4, 1, 4, 0})
	if got := fmt.Sprint(must(open(data)).Fields()); got != "[{id bigint} {a text} {b boolean}]" {
		t.Errorf("the columns are %s", got)
	}
	expectRows(t, must(readFile(data, container.Request{})), "1|x|NULL", "2|NULL|t", "NULL|NULL|NULL")
}

func TestSchemas(t *testing.T) {
	doubling := `"int"`
	for i := range 60 {
		doubling = fmt.Sprintf(`{"type": "record", "name": "N%d", "fields": [{"name": "a", "type": %s}, {"name": "b", "type": "N%d"}]}`, i+1, doubling, i)
	}
	for schema, want := range map[string]string{
		``:                                 "invalid Avro schema",
		`""`:                               `type "" is not defined`,
		`{"type": "array"}`:                "a type is missing",
		`{"type": "record", "name": "R"}`:  "has no list of fields",
		`{"type": "fixed", "size": -1}`:    "has no valid size",
		`[["int"]]`:                        "a union is a branch of another",
		recordOf("a", `"Nowhere"`):         `type "Nowhere" is not defined`,
		recordOf("a", `"int"`, "a", `"R"`): `two fields named "a"`,
		strings.Replace(doubling, `"N0"`, `"int"`, 1): "fields in all",
	} {
		_, err := avro.Parse(schema)
		expectError(t, err, want)
	}
	for schema, want := range map[string]string{
		recordOf("odd-name", `"string", "default": null`): "[{odd-name text}]",
		recordOf("parent", `["null", "R"]`):               "[{parent jsonb}]",
		`"long"`:                                          "[{value bigint}]",
	} {
		if got := fmt.Sprint(must(avro.Parse(schema)).Fields()); got != want {
			t.Errorf("%s has the columns %s, want %s", schema, got, want)
		}
	}
}
