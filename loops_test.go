package millrace_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace"
)

// loopWriter makes random PL/pgSQL over the integers a and b, the floats x and y, and the boolean p.
type loopWriter struct{ *rand.Rand }

func (w loopWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w loopWriter) integer(depth int) string {
	if depth == 0 {
		return w.pick("a", "b", "a", "b", "i", "1", "2", "3", "8", "-1", "0")
	}
	return "(" + w.integer(depth-1) + w.pick(" + ", " - ", " * ", " / ", " % ", " + ") + w.integer(w.IntN(depth)) + ")"
}

func (w loopWriter) float(depth int) string {
	if depth == 0 {
		return w.pick("x", "y", "x", "y", "a::FLOAT8", "0.5::FLOAT8", "1e200::FLOAT8", "1e-200::FLOAT8")
	}
	return "(" + w.float(depth-1) + w.pick(" + ", " - ", " * ", " / ") + w.float(w.IntN(depth)) + ")"
}

func (w loopWriter) condition(depth int) string {
	if depth > 0 {
		return w.pick("", "NOT ") + "(" + w.condition(depth-1) + w.pick(" AND ", " OR ") + w.condition(w.IntN(depth)) + ")"
	}
	comparison := w.pick(" < ", " <= ", " = ", " <> ", " > ", " >= ")
	return w.pick(w.integer(1)+comparison+w.integer(0), w.float(0)+comparison+w.float(w.IntN(2)), "a % 2 = 0", "i % 4 <> 0", "p", "b IS NULL")
}

func (w loopWriter) statements(depth int) string {
	var text strings.Builder
	for range 1 + w.IntN(3) {
		choices := []string{
			w.pick("a", "b") + " := " + w.integer(w.IntN(3)), w.pick("x", "y") + " := " + w.float(w.IntN(3)), "p := " + w.condition(w.IntN(2)),
			"a := CASE WHEN " + w.condition(0) + " THEN " + w.integer(1) + " ELSE " + w.pick("b", "b", "NULL") + " END",
			w.pick("EXIT", "CONTINUE", "CONTINUE") + " WHEN " + w.condition(w.IntN(2)),
		}
		if depth > 0 {
			branch := "IF " + w.condition(w.IntN(2)) + " THEN " + w.statements(depth-1)
			choices = append(choices, branch+"END IF", branch+"ELSE "+w.statements(depth-1)+"END IF")
		}
		text.WriteString(w.pick(choices...) + "; ")
	}
	return text.String()
}

// A round that calls the host has no faster form, so the same loop with such a call says what that form must give.
func TestFastRoundsOfLoopsChangeNoResult(t *testing.T) {
	db, err := millrace.Open("")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const function = `CREATE OR REPLACE FUNCTION %s(a BIGINT, b INT, x FLOAT8) RETURNS TEXT LANGUAGE plpgsql AS $$
		DECLARE y FLOAT8 := 1.5; p BOOLEAN := true; BEGIN
			FOR i IN 1..20 LOOP %s END LOOP;
			RETURN ROW(a, b, x, y, p);
		EXCEPTION WHEN OTHERS THEN RETURN ROW(a, b, x, y, p, SQLERRM);
		END $$;`
	const compare = `SELECT min(ROW(a, b, x, fast(a, b, x), plain(a, b, x))::TEXT) FROM
		unnest('{0,7,-6,4611686018427387904,NULL}'::BIGINT[]) a, unnest('{1,-3,2147483640,NULL}'::INT[]) b, unnest('{0,0.3,-1e150,NaN,Infinity}'::FLOAT8[]) x
		WHERE fast(a, b, x) <> plain(a, b, x)`
	w := loopWriter{rand.New(rand.NewPCG(1, 2))}
	for range 100 {
		body := w.statements(w.IntN(3))
		var differing sql.NullString
		script := fmt.Sprintf(function, "fast", body) + fmt.Sprintf(function, "plain", "PERFORM md5(i::TEXT); "+body) + compare
		if err := db.QueryRow(script).Scan(&differing); err != nil || differing.Valid {
			t.Fatalf("%s\ngave %s, %v", body, differing.String, err)
		}
	}
}
