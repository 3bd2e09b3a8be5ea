package plpgsql

import (
	"errors"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// What compiled bodies do is tested by the scripts in testdata/functions.

func parseText(text string) (*function, error) {
	return parse(text, sqlerr.Pos{Source: &sqlerr.Source{Text: text}}, result{returnsSet: strings.Contains(text, "RETURN NEXT")})
}

func TestErrorsPointAtTheirCause(t *testing.T) {
	// The bar marks the place.
	for _, marked := range []string{
		"|",
		"BEGIN RETURN 1 |END",
		"BEGIN END; |BEGIN END",
		"BEGIN <<a>> |RETURN 1; END",
		"BEGIN LOOP END LOOP |a; END",
		"BEGIN IF a THEN END |LOOP; END",
		"BEGIN CASE a |END CASE; END",
		"BEGIN FOR i IN 1 |LOOP END LOOP; END",
		"BEGIN FOREACH a SLICE |b IN ARRAY c LOOP END LOOP; END",
		"BEGIN RAISE |'%'; END",
		"BEGIN RAISE 'a' USING |color = 1; END",
		"BEGIN RAISE USING HINT = 1, |HINT = 2; END",
		"BEGIN EXCEPTION |END",
		"BEGIN EXCEPTION WHEN others OR |nonesuch THEN END",
		"BEGIN a := b FROM t |1; END",
		"BEGIN SELECT 1 INTO a, b FROM t |1; END",
		"BEGIN FOR r IN SELECT 1 |2 LOOP END LOOP; END",
		"BEGIN GET DIAGNOSTICS a = |message_text; END",
		"BEGIN a := |'unclosed; END",
		"DECLARE |a INT NOT NULL; BEGIN END",
	} {
		_, err := parseText(strings.Replace(marked, "|", "", 1))
		if e, ok := errors.AsType[*sqlerr.Error](err); !ok || e.Pos.Offset != strings.Index(marked, "|") {
			t.Errorf("%s: got %v", marked, err)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	_, err := parseText(strings.Repeat("BEGIN LOOP IF a THEN ", 10_000))
	if err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"<<a>> DECLARE x CONSTANT INT NOT NULL := 1; y a.x%TYPE; z ALIAS FOR $1; BEGIN y[1][2] = x; NULL; RETURN y; END a;",
		"BEGIN IF a THEN ELSIF b THEN ELSE CASE c WHEN 1, 2 THEN ELSE END CASE; END IF; CASE WHEN d THEN END CASE; END",
		"BEGIN <<l>> FOR i IN REVERSE 9..1 BY 2 LOOP WHILE a LOOP EXIT l WHEN b; CONTINUE; END LOOP; END LOOP l; END",
		"BEGIN FOREACH x SLICE 1 IN ARRAY a LOOP SELECT 1, 2 INTO STRICT a, b WHERE c; PERFORM f(1); END LOOP; END",
		"DECLARE r RECORD; BEGIN FOR r IN VALUES (1) LOOP r.a[1].b := max(x) FROM unnest(y) x; RETURN NEXT r; END LOOP; RETURN QUERY SELECT 1; END",
		"BEGIN RAISE NOTICE '% %%', 1 USING HINT = 'h'; ASSERT a, 'b'; EXCEPTION WHEN SQLSTATE '22012' OR others THEN RAISE; END",
	} {
		if _, err := parseText(seed); err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseText(text); err != nil {
			if e := sqlerr.From(err); e.Code == sqlerr.InternalError || !e.Pos.IsValid() || e.Pos.Offset > len(text) {
				t.Errorf("got %v", err)
			}
		}
	})
}
