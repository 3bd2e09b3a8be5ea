package rust

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
)

// FuzzRewrite checks that no body panics the host, and that none loses or gains a line.
func FuzzRewrite(f *testing.F) {
	for _, seed := range []string{
		"#[derive(StructType, Debug)]\nstruct S<'a, T: Fn() -> u8> { a: &'a T, } /* a\n/* b */ */ fn f<T>() -> Option<u8> {}",
		"mod m { #[function(\n\"\")] const A: &[u8] = br#\"\n\"#; }\n// end", "struct S<,> { a: }", "struct", "fn f", "#[]",
	} {
		f.Add(seed)
	}
	def := &guest.Definition{Result: types.StructOf([]types.Field{{Name: "a", Type: types.Text}})}
	f.Fuzz(func(t *testing.T, body string) {
		tokens, err := scan(body)
		if err != nil {
			return
		}
		newGlue(def, "f", tokens)
		if got := rewrite(tokens); strings.Count(got, "\n") != strings.Count(body, "\n") {
			t.Errorf("%q became %q", body, got)
		}
	})
}
