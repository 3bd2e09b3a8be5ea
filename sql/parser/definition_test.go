package parser_test

import (
	"testing"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
)

func TestSameDefinition(t *testing.T) {
	const function = "CREATE FUNCTION f() RETURNS TEXT "
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"CREATE TABLE t (n INT)", "create  table if not exists T(\n \"n\" int -- count\n)", true},
		{"CREATE MATERIALIZED VIEW v AS SELECT 'a'", "CREATE MATERIALIZED VIEW IF NOT EXISTS v AS SELECT $$a$$", true},
		{"CREATE OR REPLACE VIEW v AS SELECT 1", "CREATE VIEW IF NOT EXISTS v AS SELECT 1", true},
		{function + "LANGUAGE sql AS $$ SELECT 'a' $$", function + "LANGUAGE SQL AS 'select /* one */ ''a'''", true},
		{function + "LANGUAGE sql AS $$ SELECT 'a' $$", function + "LANGUAGE sql AS $$ SELECT 'A' $$", false},
		{function + "LANGUAGE python AS $$return a$$", function + "LANGUAGE python AS $$return A$$", false},
		{"CREATE VIEW v AS SELECT a FROM t", "CREATE VIEW v AS SELECT 'a' FROM t", false},
		{"CREATE VIEW v AS SELECT a FROM t", `CREATE VIEW v AS SELECT "A" FROM t`, false},
		{"CREATE VIEW v AS SELECT null FROM t", `CREATE VIEW v AS SELECT "null" FROM t`, false},
	} {
		if parser.SameDefinition(c.a, c.b) != c.same {
			t.Errorf("%s\n%s\nsame: %t", c.a, c.b, !c.same)
		}
	}
}

// Whatever an option's name and value are, they come back as they were given.
func FuzzSetOptions(f *testing.F) {
	f.Add("path", "it's); --")
	f.Add(`odd "name"`, `\`)
	f.Add("select", "")
	f.Fuzz(func(t *testing.T, name, value string) {
		if _, err := parse("SELECT $q$" + name + value + "$q$"); err != nil || name == "" || len(name) > 60 {
			return
		}
		option := ast.Option{Name: name, Value: ast.Literal{Kind: ast.StringLiteral, Text: value}}
		definition, err := parser.SetOptions("CREATE SOURCE s (n INT) WITH (path = 'a' -- here\n)", []ast.Option{option})
		statements, parseErr := parse(definition)
		if err != nil || parseErr != nil {
			t.Fatal(definition, err, parseErr)
		}
		options := statements[0].(*ast.CreateSource).Options
		if last := options[len(options)-1]; last.Name != name || last.Value.Text != value {
			t.Errorf("%s has lost %q = %q", definition, name, value)
		}
	})
}
