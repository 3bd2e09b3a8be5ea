package aggregate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func TestWordPileAgreesWithForest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	special := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), -1, 1}
	for name, column := range map[string]struct {
		typ   types.Type
		value func() types.Datum
	}{
		"wide":    {types.BigInt, func() types.Datum { return types.NewInt(int64(random.Uint64()) >> random.IntN(64)) }},
		"few":     {types.SmallInt, func() types.Datum { return types.NewInt(random.Int64N(9) - 4) }},
		"floats":  {types.Real, func() types.Datum { return types.NewFloat(float64(float32(random.NormFloat64()))) }},
		"special": {types.Double, func() types.Datum { return types.NewFloat(special[random.IntN(len(special))]) }},
	} {
		for _, descending := range []bool{false, true} {
			var fractions []byte
			for i := range 17 {
				fractions = codec.AppendValue(fractions, types.Double, types.NewFloat(float64(i)/16))
			}
			call := Call{
				Args: []types.Type{column.typ}, OrderBy: []codec.Order{{Descending: descending}},
				Direct: []types.Datum{types.NewString(string(fractions))}, Result: types.ArrayOf(column.typ),
			}
			general := quantile(discrete).arrayMethod(call).New()
			call.Once = true
			partial, quick := quantile(discrete).arrayMethod(call).New(), quantile(discrete).arrayMethod(call).New()
			all := vector.Range(0, 12)
			for _, a := range []Accumulator{general, partial, quick} {
				a.Grow(len(all))
			}
			for round, n := range []int{1, 3000, 20000, 100, 40} {
				b := vector.Batch{Len: n, Columns: []*vector.Vector{vector.Collect(column.typ, n, func(int) types.Datum { return column.value() })}}
				groups := make([]int32, n)
				for i := range groups {
					if groups[i] = int32(min(random.ExpFloat64(), 10)); round == 3 {
						b.Weights = append(b.Weights, 1+random.Int64N(3))
					}
				}
				must(t, general.Add(groups, b))
				must(t, partial.Add(groups, b))
				must(t, quick.Merge(all, partial.State(all)))
				partial.Clear(all)
			}
			expectSameResults(t, name, quick, general, all)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectSameResults(t *testing.T, name string, quick, general Accumulator, groups []int32) {
	t.Helper()
	got, err := quick.Result(groups)
	must(t, err)
	want, err := general.Result(groups)
	must(t, err)
	for i := range groups {
		if got.Datum(i) != want.Datum(i) {
			t.Errorf("%s, group %d: got %#v, want %#v", name, i, got.Datum(i), want.Datum(i))
		}
	}
}
