package textform

import (
	"strings"
	"testing"
)

func TestLengthAndPrefixCountCharacters(t *testing.T) {
	all := []rune(strings.Repeat("aé田😀 plain text Иван", 2))
	for start := range all {
		runes := all[start:]
		if got := Length(string(runes)); got != len(runes) {
			t.Errorf("%q has %d characters", string(runes), got)
		}
		for n := -1; n <= len(runes)+1; n++ {
			if got := Prefix(string(runes), n); got != string(runes[:min(max(n, 0), len(runes))]) {
				t.Errorf("%d characters of %q are %q", n, string(runes), got)
			}
		}
	}
}
