package output

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

var changeFields = []types.Field{{Name: "op", Type: types.Text}, {Name: "k", Type: types.Text}, {Name: "n", Type: types.BigInt}}

func change(l *Live, op, k string, n int64) {
	l.Write(vector.FromRows(types.OfFields(changeFields), [][]types.Datum{{types.NewString(op), types.NewString(k), types.NewInt(n)}}))
}

func expectRows(t *testing.T, l *Live, limit int, want string) {
	t.Helper()
	lines, _ := l.Lines(limit, 40)
	if got := strings.ReplaceAll(strings.Join(lines[2:], ","), " ", ""); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLiveShowsThePresentAnswer(t *testing.T) {
	l := NewLive(DefaultStyle(), changeFields, nil, true, nil)
	expectRows(t, l, 5, "")
	change(l, "+", "c", 1)
	change(l, "+", "b", 1)
	change(l, "+", "a\n\x1b", 1)
	expectRows(t, l, 2, `b|1,a↵\x1B|1`)
	change(l, "-", "b", 1)
	change(l, "+", "b", 2)
	change(l, "+", "b", 2)
	expectRows(t, l, 5, `a↵\x1B|1,b|2,b|2,c|1`)
}

func TestLiveSortsAndFits(t *testing.T) {
	l := NewLive(DefaultStyle(), changeFields, nil, true, []SortKey{{Column: 1, Descending: true}})
	change(l, "+", "a", 9)
	change(l, "+", strings.Repeat("b", 100), 10)
	expectRows(t, l, 5, strings.Repeat("b", 31)+"…|10,a|9")
}

func TestLiveForgetsOldRows(t *testing.T) {
	l := NewLive(DefaultStyle(), changeFields, nil, true, nil)
	for n := range int64(2 * liveRows) {
		change(l, "+", "a", n)
	}
	expectRows(t, l, 1, "a|19999")
	change(l, "-", "a", 0)
	if _, held := l.All(); held != liveRows || l.Len() != 2*liveRows-1 {
		t.Errorf("holds %d of %d rows", held, l.Len())
	}
}

func TestWidths(t *testing.T) {
	for text, want := range map[string]int{
		"日本語": 6, "e\u0301": 1, "\u1112\u1161\u11ab": 2, "น้ำ": 2, "👩\u200d👧": 2, "🇯🇵": 2, "❤\ufe0f": 2, "a\u200cb": 2, "\u202e": 6, "é\tb": 9,
	} {
		if _, got := appendDisplay(nil, text); got != want {
			t.Errorf("%q takes %d cells, want %d", text, got, want)
		}
	}
}

func TestLiveSortsByValue(t *testing.T) {
	for _, c := range []struct {
		of          types.Type
		key         SortKey
		texts, want string
	}{
		{types.Interval, SortKey{}, "10 days;NULL;5 days;1 mon", "5days,10days,1mon,"},
		{types.Double, SortKey{NullsFirst: true}, "NaN;10;NULL;9", ",9,10,NaN"},
		{types.BigInt, SortKey{Descending: true}, "NULL;9;10", "10,9,"},
	} {
		l := NewLive(DefaultStyle(), []types.Field{{Name: "v", Type: c.of}}, nil, false, []SortKey{c.key})
		for text := range strings.SplitSeq(c.texts, ";") {
			value, err := textform.Parse(c.of, text, nil)
			if err != nil {
				value = types.Null
			}
			l.Write(vector.FromRows([]types.Type{c.of}, [][]types.Datum{{value}}))
		}
		expectRows(t, l, 5, c.want)
	}
}

func TestEscapingTakesACharacterInPieces(t *testing.T) {
	var shown strings.Builder
	escaping := &Escaping{W: &shown}
	for _, c := range []byte("é日😀\u009b\xe6\x1b") {
		if _, err := escaping.Write([]byte{c}); err != nil {
			t.Fatal(err)
		}
	}
	if want := "é日😀\\u009B\\xE6\\x1B"; shown.String() != want {
		t.Errorf("got %q, want %q", &shown, want)
	}
}
