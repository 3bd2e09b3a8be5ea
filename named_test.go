package millrace

import "testing"

func FuzzNamedParameters(f *testing.F) {
	for _, seed := range []string{"SELECT :a, @b, $c", "SELECT a[:n], MAP {:k::v}", "SELECT 1 LIMIT:n", "]):é '", "SELECT x=@y <@z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		markers := findMarkers(text)
		for _, m := range markers {
			if written := text[m.start:m.end]; written != ":"+m.name && written != "@"+m.name && written != "$"+m.name {
				t.Errorf("%q is taken for the parameter %s", written, m.name)
			}
		}
		if statements, names, err := parseNamed(text, markers); markers != nil && err == nil && countParams(statements) > len(names) {
			t.Errorf("%d parameters have the names %v", countParams(statements), names)
		}
	})
}
