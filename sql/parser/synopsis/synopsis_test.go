package synopsis

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// describe returns the synopsis of a script's first statement, or of the one that does not parse.
func describe(script string) (_ Synopsis, message string) {
	statements, err := parser.Parse(&sqlerr.Source{Text: script})
	if err != nil {
		s := OfUnparsed(script, sqlerr.From(err).Pos.Offset)
		return s, s.Scrub(sqlerr.From(err).Message)
	} else if len(statements) == 0 {
		return Synopsis{}, ""
	}
	return Of(statements[0]), ""
}

func TestSynopsis(t *testing.T) {
	for script, want := range map[string]string{
		`create or replace view "V" as select 'pw' /* pw */ where a=b`:              `CREATE VIEW|V|create or replace view "V" as select '***' where a=b|`,
		`ALTER SINK IF EXISTS public.k SET (pasword = pw, pin = -12, t = SECRET s)`: `ALTER SINK|k|ALTER SINK IF EXISTS public.k SET (pasword = ***, pin = ******, t = SECRET s)|`,
		`CREATE SOURCE s WITH (connector = 'file', key = $$pw$$)`:                   `CREATE SOURCE|s|CREATE SOURCE s WITH (connector = 'file', key = '***')|`,
		`DROP MATERIALIZED VIEW a, b`:                                               `DROP MATERIALIZED VIEW|a, b|DROP MATERIALIZED VIEW a, b|`,
		`VACUUM FUNCTIONS KEEP 2`:                                                   `VACUUM FUNCTIONS||VACUUM FUNCTIONS KEEP 2|`,
		`TERMINATE 7`:                                                               `TERMINATE|7|TERMINATE 7|`,
		`SELECT ';'; CREATE SOURCE s WITH (a = 'b, c = 'pw'); DROP TABLE t`:         `CREATE SOURCE|s|CREATE SOURCE s ...|syntax error`,
		"DROP TABLE t;\n-- next\nCREATE SINK IF NOT EXISTS k FROM t WITH (a 'pw')":  `CREATE SINK|k|CREATE SINK k ...|syntax error`,
		`ALTER SOURCE s SET (token = 'pw')`:                                         `ALTER SOURCE|s|ALTER SOURCE s ...|option "token" takes a reference to a secret, not the secret itself`,
		"DROP TABLE t\xff":                                                          `DROP TABLE|t|DROP TABLE t ...|invalid byte sequence for encoding "UTF8": 0xff`,
		`DROP TABLE t; SELECT FROM FROM`:                                            `|||syntax error`,
	} {
		s, message := describe(script)
		if got := strings.Join([]string{s.Command, s.Object, s.Text, message}, "|"); got != want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
	}
}

func TestScrub(t *testing.T) {
	s, _ := describe(`CREATE SINK k FROM t WITH (path = '/a/hunter2', pin = 'x9', other = 'a"b')`)
	for message, want := range map[string]string{
		`could not open /a/hunter2`:              `could not open ***`,
		`bad value "x9" for option "pin"`:        `bad value "***" for option "pin"`,
		`bad value "a\"b", or a part "hunter2"`:  `bad value "***", or a part "***"`,
		`relation "t" is needed by view "views"`: `relation "t" is needed by view "views"`,
	} {
		if got := s.Scrub(message); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzNoScriptPanics(f *testing.F) {
	f.Add("\\set a 'b'\nDROP TABLE t; CREATE FUNCTION f() AS BEGIN x; END; ALTER SINK k SET (a = 'b")
	f.Fuzz(func(t *testing.T, script string) {
		if s, _ := describe(script); strings.Contains(s.Object, "\x00") {
			t.Errorf("got %q", s.Object)
		}
	})
}
