package vector

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
)

func TestOverlayTakesEachRowFromItsLastPart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 400 {
		typ, n := []types.Type{types.SmallInt, types.Integer, types.BigInt, types.Numeric}[round%4], 1+random.IntN(80)
		want, parts, rows := make([]types.Datum, n), make([]*Vector, 3), make([][]int32, 3)
		for p := range parts {
			for row := range int32(n) {
				if p == 0 || random.IntN(2) == 0 {
					rows[p] = append(rows[p], row)
				}
			}
			hasNulls := random.IntN(2) == 0
			value := func(int) types.Datum {
				return types.Datum{Null: hasNulls && random.IntN(3) == 0, Lo: random.Uint64N(99)}
			}
			if parts[p] = Collect(typ, len(rows[p]), value); random.IntN(3) == 0 {
				parts[p] = Constant(typ, value(0), len(rows[p]))
			}
			for i, row := range rows[p] {
				want[row] = parts[p].Datum(i)
			}
		}
		got := Overlay(typ, n, parts, rows)
		for i := range want {
			if got.Datum(i) != want[i] {
				t.Fatalf("round %d: row %d is %v, want %v", round, i, got.Datum(i), want[i])
			}
		}
	}
}
