package subset_test

import (
	"math"
	"testing"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// sweep compares bodies of one argument, v, on all the given values.
func sweep(t *testing.T, typ types.Type, values []types.Datum, bodies map[string][]string) {
	rows := vector.Batch{Len: len(values), Columns: []*vector.Vector{vector.Collect(typ, len(values), func(i int) types.Datum { return values[i] })}}
	for language, list := range bodies {
		for _, body := range list {
			f, err := create(t, language, []types.Field{{Name: "v", Type: typ}}, types.Text, body)
			if err != nil || f.obstacle != nil {
				t.Fatal(body, err, f.obstacle)
			}
			if compiled := f.compare(rows); compiled < rows.Len/2 {
				t.Errorf("only %d rows of %d needed no interpreter in %s", compiled, rows.Len, body)
			}
		}
	}
}

func TestEveryCharacterHasTheInterpretersCaseAndClass(t *testing.T) {
	var characters []types.Datum
	for r := rune(1); r < 0x20000; r++ {
		// The long runs of ideographs and syllables are all alike.
		if isAlike := r > 0x3500 && r < 0x9f00 || r > 0xad00 && r < 0xd700; utf8.ValidRune(r) && (r < 0x10000 && !isAlike || r%16 == 0) {
			characters = append(characters, types.NewString(string(r)))
		}
	}
	sweep(t, types.Text, characters, map[string][]string{
		"python": {
			`return f"{v.upper()} {v.lower()} {(v + 'a' + v).title()} {v.isupper()} {v.islower()}"`,
			`return f"{v.isalpha()} {v.isalnum()} {v.isdecimal()} {v.isspace()} {len(v.splitlines()[0])} {v.isdigit()}"`,
			"import re\n" + `return "".join("1" if re.match(p, v, re.I) else "0" for p in (r"\w", r"\d", r"\s", "[a-z]", ".", r"\b"))`,
		},
		"javascript": {
			"return `${v.toUpperCase()} ${v.toLowerCase()}`",
			`return [/\w/i, /\s/, /[a-z]/i, /./, /^$/m].map(p => p.test(v)).join() + v.trim().length + Number(v.trim() ? "a" : v)`,
		},
	})
}

func TestEveryPowerOfTwoPrintsAsInTheInterpreter(t *testing.T) {
	var powers []types.Datum
	for exponent := -1074; exponent <= 1023; exponent++ {
		power := math.Ldexp(1, exponent)
		powers = append(powers, types.NewFloat(power), types.NewFloat(-math.Nextafter(power, 0)))
	}
	sweep(t, types.Double, powers, map[string][]string{
		"python":     {`return f"{v} {v:.3f} {v:.5e} {round(v, 3)}"`},
		"javascript": {"return `${v}`", "return (v % 1e20).toFixed(9)"},
	})
}
