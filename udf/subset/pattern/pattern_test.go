package pattern

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func find(t *testing.T, p *Pattern, text string) (spans []int, isSure bool) {
	t.Helper()
	m := Machine{Steps: 100_000}
	if p.Find(&m, text, 0, Anywhere) {
		spans = m.Spans
	}
	return spans, m.Steps >= 0
}

// FuzzAgainstGo needs no interpreter. Where Go reads a pattern as JavaScript does, its leftmost match is the same.
func FuzzAgainstGo(f *testing.F) {
	for _, source := range []string{`[?&]utm=([^&]+)`, `^(a|ab)(c|bcd)?$`, `\b(\w+?)\d{2,3}`, `(?:é|x+)*y`, `(?<!a)b(?=c)`, `(a{2}){3}`, `((((`, `[z-a]\`} {
		f.Add(source, "abcd é?utm=a123&xxy")
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		if !utf8.ValidString(source + " " + text) {
			return
		}
		if python, err := Compile(source, 0); err == nil {
			find(t, python, text)
		}
		p, err := Compile(source, JavaScript|DotAll)
		if err != nil {
			return
		}
		got, isSure := find(t, p, text)
		peer, err := regexp.Compile("(?s)" + source)
		differs := strings.Contains(source, `\s`) || strings.Contains(source, `\S`) || strings.Contains(source, "[:") || strings.Contains(source, "{0") || strings.Contains(source, ",0")
		if err != nil || !isSure || differs {
			return
		}
		if want := peer.FindStringSubmatchIndex(text); !slices.Equal(got, want) {
			t.Errorf("%q in %q gives %v, want %v", source, text, got, want)
		}
	})
}

func TestASearchThatWouldNotEndGivesUp(t *testing.T) {
	for source, text := range map[string]string{`(a+)+b`: strings.Repeat("a", 40), `(?:ab)*c`: strings.Repeat("ab", 2*maxDepth)} {
		p, err := Compile(source, 0)
		if err != nil {
			t.Fatal(err)
		}
		if _, isSure := find(t, p, text); isSure {
			t.Errorf("%s has come to an end", source)
		}
	}
}

func TestWhatIsInDoubtIsRefused(t *testing.T) {
	for _, source := range []string{`(a)\1`, `(a*)*`, `(?:(a)|b)+`, `a*+`, `a{,2}`, `(?=(a))`, `(?<=a+)b`, `[]a]`, `\B`, `(?i)é`, `(?:(?:(?:a|b){99}){99}){99}`} {
		if _, err := Compile(source, 0); err == nil {
			t.Errorf("%s is accepted", source)
		}
	}
}
