package pattern

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSearcherAgreesWithPackageRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var expression func(depth int) string
	expression = func(depth int) (source string) {
		for range 1 + random.IntN(3) {
			atom := pick("a", "b", "é", ".", "[ab]", "[^a]", "ab", "A")
			if depth > 0 && random.IntN(3) == 0 {
				atom = pick("(", "(?:") + expression(depth-1) + pick("", "|", "|"+expression(depth-1)) + ")"
			}
			source += pick("", "", "", "", "", "", "", "^", "$") + atom + pick("", "", "", "*", "+", "?", "{2}", "{0,2}", "*?", "{7}")
		}
		return source + pick("", "", "", "$")
	}
	all := func(r *Regexp, text string) (spans []int) {
		for match := range r.Matches(text, 0) {
			spans = append(spans, match...)
		}
		return spans
	}
	for range 800 {
		source, flags := expression(2), Flags{Fold: random.IntN(4) == 0, stopsAtNewline: random.IntN(4) == 0}
		quick, err := Compile(source, flags)
		if err != nil {
			t.Fatal(source, err)
		}
		general := *quick
		quick.searches, general.searches = searchesBeforeAutomata-1, searchesBeforeAutomata
		for range 20 {
			var b strings.Builder
			for range random.IntN(2 << random.IntN(6)) {
				b.WriteString(pick("a", "a", "a", "b", "b", "é", "c", "\n"))
			}
			text := b.String()
			if got, want := all(quick, text), all(&general, text); !slices.Equal(got, want) || quick.Match(text) != general.re.MatchString(text) {
				t.Fatalf("%q in %q: got %v and %t, want %v", source, text, got, quick.Match(text), want)
			}
		}
	}
}
