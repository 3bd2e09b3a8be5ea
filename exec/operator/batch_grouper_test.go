package operator

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func TestGrouperAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"", "a", "a\x00", "1234567", "12345678", "123456789", "12345678é"}
	columns := []types.Type{types.BigInt, types.Text, types.Boolean, types.Double}
	var grouper batchGrouper
	for _, n := range []int{0, 1, 3000, 70} {
		rows := make([][]types.Datum, n)
		for i := range rows {
			rows[i] = []types.Datum{
				types.NewInt(random.Int64N(5) - 2), types.NewString(texts[random.IntN(len(texts))]),
				types.NewBool(random.IntN(2) == 0), types.NewFloat(float64(random.IntN(2))),
			}
			rows[i][random.IntN(len(columns))] = types.Null
		}
		ids, firsts := grouper.group(vector.FromRows(columns, rows))
		known := map[[4]types.Datum]int32{}
		for i, row := range rows {
			want, ok := known[[4]types.Datum(row)]
			if !ok {
				want = int32(len(known))
				known[[4]types.Datum(row)] = want
			}
			if ids[i] != want || !ok && int(firsts[want]) != i {
				t.Fatalf("row %d of %d is in group %d, want %d", i, n, ids[i], want)
			}
		}
		if len(firsts) != len(known) {
			t.Errorf("%d groups, want %d", len(firsts), len(known))
		}
	}
}

func TestDigestTellsApartWhatHasOneWord(t *testing.T) {
	const seed = 7
	for name, rows := range map[string]*vector.Vector{
		"NULL": vector.FromRows([]types.Type{types.BigInt}, [][]types.Datum{{types.Null}, {types.NewInt(^seed)}}).Columns[0],
		"text": vector.FromRows([]types.Type{types.Text}, [][]types.Datum{{types.NewString("a long text")}, {types.NewString("another text")}}).Columns[0],
	} {
		var d digest
		words := d.read(rows, seed)
		marked := d.markNulls(^uint64(seed))
		if words[1] = words[0]; marked && d.valuesAgree([]int32{0, 0}, []int32{0}) {
			t.Errorf("%s: the rows agree", name)
		}
	}
}
