package millrace_test

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// crossing is a SQL type, its lossless spelling in the typed languages, and its hardest values.
type crossing struct {
	sql, golang, rust string
	values            []string
}

func quoted(texts ...string) (literals []string) {
	for _, text := range texts {
		literals = append(literals, "'"+text+"'")
	}
	return literals
}

var instants = quoted("2024-02-29 23:59:59.999999", "1969-12-31 23:59:59.000001", "0001-01-01", "4713-01-01 BC", "12345-06-07 08:09:10.111213", "infinity", "-infinity")

var scalarCrossings = []crossing{
	{"BOOLEAN", "*bool", "bool", quoted("true", "false")},
	{"SMALLINT", "*int16", "i16", quoted("-32768", "0", "32767")},
	{"INTEGER", "*int32", "i32", quoted("-2147483648", "0", "2147483647")},
	{"BIGINT", "*int64", "i64", quoted("-9223372036854775808", "9007199254740993", "9223372036854775807")},
	{"REAL", "*float32", "f32", quoted("0.1", "-0", "1e-45", "3.4028235e38", "NaN", "-Infinity")},
	{"DOUBLE PRECISION", "*float64", "f64", quoted("0.1", "-0", "5e-324", "1.7976931348623157e308", "NaN", "Infinity")},
	{"NUMERIC", "*millrace.Numeric", "Decimal", quoted("1.50", "0.000", "-9223372036854775809", "1e-30", "0."+strings.Repeat("123456789", 100), "NaN", "-Infinity")},
	{"TEXT", "*string", "String", quoted("", `it''s "a"\n`, "naïve 😀\uFEFF\r\n", strings.Repeat("long ", 1000))},
	{"BYTEA", "*[]byte", "Vec<u8>", quoted("", `\x00ff80eda080`)},
	{"DATE", "*time.Time", "NaiveDate", quoted("1969-12-31", "1582-10-10", "4713-01-01 BC", "5874897-12-31", "infinity", "-infinity")},
	{"TIME", "*time.Duration", "NaiveTime", quoted("00:00", "23:59:59.999999", "24:00")},
	{"TIMESTAMP", "*time.Time", "NaiveDateTime", instants},
	{"TIMESTAMPTZ", "*time.Time", "NaiveDateTime", instants},
	{"INTERVAL", "*millrace.Interval", "Interval", quoted("0", "1 mon -2 days 00:00:00.000003", "49 hours", "-178000000 years", "2147483647 days 2562047788 hours")},
	{"JSONB", "*json.RawMessage", "Value", quoted("{}", "false", `"text"`, "1.50", `{"a": [null, 12345678901234567890123, 0.10000000000000000001, 1.0], "é\n": {"__proto__": 1}}`)},
}

// crossings returns every scalar type, and nested types that hold all of their values and NULLs.
func crossings() (all []crossing) {
	var fields, goFields, rustFields, arrays []string
	for i, c := range scalarCrossings {
		c.rust, c.values = "Option<"+c.rust+">", append(slices.Clip(c.values), "NULL")
		all = append(all, c)
		fields = append(fields, fmt.Sprintf("f%d %s[]", i, c.sql))
		goFields = append(goFields, fmt.Sprintf("f%d *[]%s", i, c.golang))
		rustFields = append(rustFields, fmt.Sprintf("f%d: Option<Vec<%s>>", i, c.rust))
		arrays = append(arrays, fmt.Sprintf("ARRAY[%s]::%s[]", strings.Join(c.values, ", "), c.sql))
	}
	return append(all,
		crossing{"STRUCT<" + strings.Join(fields, ", ") + ">", "*struct{" + strings.Join(goFields, "; ") + "}", "Option<All>; struct All {" + strings.Join(rustFields, ", ") + "}",
			[]string{"ROW(" + strings.Join(arrays, ", ") + ")", "ROW(NULL" + strings.Repeat(", NULL", len(arrays)-1) + ")", "NULL"}},
		crossing{"INTEGER[][]", "*[]*[]*int32", "Option<Vec<Option<Vec<Option<i32>>>>>", []string{"'{}'", "ARRAY[ARRAY[1, NULL], NULL, '{}'::INTEGER[]]", "NULL"}},
		crossing{"MAP(TEXT, BYTEA)", "*map[string]*[]byte", "Option<Vec<(String, Option<Vec<u8>>)>>",
			[]string{`map_from_key_values(ARRAY['b', '__proto__', ''], ARRAY['\x00', NULL, '']::BYTEA[])`, "map_from_key_values('{}'::TEXT[], '{}'::BYTEA[])", "NULL"}},
		crossing{"MAP(BIGINT, TEXT[])", "*map[int64]*[]*string", "Option<Vec<(i64, Option<Vec<Option<String>>>)>>",
			[]string{"map_from_key_values(ARRAY[9007199254740993, -1], ARRAY[ARRAY['a', NULL], NULL])"}},
	)
}

var identityBodies = map[string]func(crossing) string{
	"sql":        func(crossing) string { return "SELECT x" },
	"plpgsql":    func(crossing) string { return "BEGIN RETURN x; END" },
	"javascript": func(crossing) string { return "return x" },
	"python":     func(crossing) string { return "return x" },
	"ruby":       func(crossing) string { return "x" },
	"c":          func(crossing) string { return "sql_value same(sql_value x) { return x; }" },
	"rust": func(c crossing) string {
		name, declaration, _ := strings.Cut(c.rust, ";")
		return fmt.Sprintf("%s fn same(x: %s) -> %[2]s { x }", declaration, name)
	},
}

func TestEveryTypeCrossesEveryLanguage(t *testing.T) {
	for language, body := range identityBodies {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			db := openWith(t, language)
			for _, c := range crossings() {
				create := fmt.Sprintf("CREATE FUNCTION same(x %s) RETURNS %[1]s LANGUAGE %s AS $$ %s $$", c.sql, language, body(c))
				if _, err := db.ExecContext(t.Context(), create); err != nil {
					t.Fatalf("%s: %v", c.sql, err)
				}
				expectUnchanged(t, db, c, "SELECT x, same(x) FROM input")
			}
		})
	}
	// A module of Go is large, so one table function takes all the types.
	t.Run("go", func(t *testing.T) {
		t.Parallel()
		db, all := openWith(t, "go"), crossings()
		var columns, params, names []string
		for i, c := range all {
			name := fmt.Sprint("c", i)
			names, columns, params = append(names, name), append(columns, name+" "+c.sql), append(params, name+" "+c.golang)
		}
		_, err := db.ExecContext(t.Context(), fmt.Sprintf(`CREATE FUNCTION same(%s) RETURNS TABLE (%s) LANGUAGE go AS $$
			import ("encoding/json"; "time"; "millrace")
			type row struct { %s }
			func same(%s) []row { return []row{{%s}} }
		$$`, strings.ReplaceAll(strings.Join(columns, ", "), "c", "a"), strings.Join(columns, ", "), strings.Join(params, "; "), strings.Join(params, ", "), strings.Join(names, ", ")))
		if err != nil {
			t.Fatal(err)
		}
		for i, c := range all {
			args := slices.Repeat([]string{"NULL"}, len(all))
			args[i] = "x"
			expectUnchanged(t, db, c, fmt.Sprintf("SELECT x, c%d FROM input, same(%s)", i, strings.Join(args, ", ")))
		}
	})
}

// expectUnchanged runs a query over input(x), which has the values of c, and compares the text of its two columns.
func expectUnchanged(t *testing.T, db *sql.DB, c crossing, query string) {
	t.Helper()
	input := "((" + strings.Join(c.values, ")::"+c.sql+"), ((") + ")::" + c.sql + ")"
	var same int
	var changed sql.NullString
	err := db.QueryRowContext(t.Context(), fmt.Sprintf(`WITH input(x) AS (VALUES %s)
		SELECT count(*) FILTER (WHERE kept), string_agg(concat(sent, ' came back as ', got), e'\n') FILTER (WHERE NOT kept)
		FROM (SELECT *, sent::TEXT IS NOT DISTINCT FROM got::TEXT AS kept FROM (%s) t(sent, got)) t`, input, query)).Scan(&same, &changed)
	if err != nil || same != len(c.values) {
		t.Errorf("%s: %d of %d values are unchanged: %v\n%s", c.sql, same, len(c.values), err, changed.String)
	}
}
