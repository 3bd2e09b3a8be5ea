package encode

import (
	"testing"

	"github.com/millrace-sql/millrace/sql/jsonb"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func TestNestedValuesAreWrittenAsToJSONBConvertsThem(t *testing.T) {
	item := types.StructOf([]types.Field{{Name: `a"`, Type: types.BigInt}, {Name: "b", Type: types.ArrayOf(types.Text)}, {Name: "c", Type: types.Date}})
	list := types.ArrayOf(item)
	for _, text := range []string{`{}`, `{NULL,"(,,)"}`, `{"(0,{},2024-03-04)","(-7,\"{x,NULL,\"\"\"\"}\",)"}`} {
		value, err := textform.Parse(list, text, nil)
		if err != nil {
			t.Fatal(err)
		}
		columns := Columns(nil, vector.FromRows([]types.Type{list}, [][]types.Datum{{value}}), nil)
		got := string(JSON([]types.Field{{Name: "v", Type: list}}).AppendRow(nil, columns, 0))
		if want := `{"v":` + string(jsonb.AppendInOrder(nil, list, value, nil)) + "}\n"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
