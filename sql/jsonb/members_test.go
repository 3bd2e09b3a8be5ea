package jsonb

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestMembersAreSortedAndTheLastOfAKeyStays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := []string{"", "a", "b", "ab", "ba", "abc", "acb", "é", `a"`, "field1", "field0", "field\n", "gield0"}
	space := func() string { return []string{"", " ", "\n "}[random.IntN(3)] }
	for range 2000 {
		last := map[string]string{}
		var given, sorted []string
		for i := range random.IntN(2 * usualMembers) {
			key := keys[random.IntN(len(keys))]
			last[key] = strconv.Itoa(i)
			given = append(given, space()+string(AppendString(nil, key))+space()+":"+space()+last[key]+space())
		}
		for _, key := range slices.SortedFunc(maps.Keys(last), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }) {
			sorted = append(sorted, string(AppendString(nil, key))+colon+last[key])
		}
		text, want := "{"+strings.Join(given, ",")+"}", "{"+strings.Join(sorted, separator)+"}"
		if got, err := Parse(text); got != want {
			t.Fatalf("%q: got %s, %v, want %s", text, got, err, want)
		}
		for _, key := range keys {
			if got, _ := Field(want, key); got != last[key] {
				t.Fatalf("%s has %q for %q", want, got, key)
			}
		}
	}
}
