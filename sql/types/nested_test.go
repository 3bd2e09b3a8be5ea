package types

import "testing"

var storedNames = []string{
	"integer[][]", "numeric(5,2)[]", "timestamp(3) with time zone[]", "map(text, character varying(2)[])",
	`struct<a integer, "B ""as"" c>" map(date, struct<f1 unknown>), "1" double precision>[]`, "struct<>",
}

func TestStoredNames(t *testing.T) {
	for _, name := range storedNames {
		var first, second Type
		if err := first.UnmarshalText([]byte(name)); err != nil || first.String() != name {
			t.Errorf("%s reads as %s, %v", name, first, err)
		}
		if err := second.UnmarshalText([]byte(name)); err != nil || first != second {
			t.Errorf("%s is not equal to itself", name)
		}
	}
	if got := ArrayOf(Type{Kind: KindText, Constrained: true, digits: digits{Precision: 2}}).Base(); got != ArrayOf(Text) {
		t.Errorf("the base of varchar(2)[] is %s", got)
	}
}

func FuzzUnmarshalText(f *testing.F) {
	for _, name := range storedNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		var first, second Type
		if first.UnmarshalText([]byte(name)) != nil {
			return
		}
		if err := second.UnmarshalText([]byte(first.String())); err != nil || first != second {
			t.Errorf("%s reads back as %s, %v", first, second, err)
		}
	})
}
