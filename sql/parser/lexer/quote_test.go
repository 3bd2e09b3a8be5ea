package lexer

import "testing"

func TestQuoteName(t *testing.T) {
	for name, want := range map[string]string{
		"a_1": "a_1", "": `""`, "1a": `"1a"`, "aB": `"aB"`, `a"b`: `"a""b"`, "a b": `"a b"`, "é": `"é"`, "select": `"select"`, "time": `"time"`,
	} {
		if got := QuoteName(name); got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}
