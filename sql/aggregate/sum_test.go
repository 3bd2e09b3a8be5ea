package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Rows with weights take the general path.
func TestSumsAgreeWithAndWithoutWeights(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const n = 400
	all, groups := vector.Range(0, 8), make([]int32, n)
	for i := range groups {
		groups[i] = random.Int32N(8)
	}
	floats := vector.Collect(types.Double, n, func(i int) types.Datum {
		if i < n/4 {
			return types.NewFloat(float64(i))
		}
		return types.NewFloat(math.Ldexp(random.NormFloat64(), random.IntN(1+30*int(groups[i]))))
	})
	decimals := vector.Collect(types.Numeric, n, func(i int) types.Datum {
		return types.NewNumeric(numeric.Value{Coef: (random.Int64() - 1<<61) >> (8 * (groups[i] / 2)), Scale: 1 + random.Int32N(1+groups[i]%2)})
	})
	for column, method := range map[*vector.Vector]Method{floats: floatSum[float64](types.Double, true), decimals: numericSum(false)} {
		quick, general, b := method.New(), method.New(), vector.Batch{Columns: []*vector.Vector{column}, Len: n}
		quick.Grow(len(all))
		general.Grow(len(all))
		must(t, quick.Add(groups, b))
		b.Weights = slices.Repeat(vector.Weights{1}, n)
		must(t, general.Add(groups, b))
		expectSameResults(t, column.Type().String(), quick, general, all)
	}
}

func TestShortFactorsLeaveNoRemainder(t *testing.T) {
	random, product, short := rand.New(rand.NewPCG(5, 6)), make([]float64, 1), 0
	for range 5000 {
		factor := func() float64 { return math.Ldexp(float64(random.Int64N(1<<28)>>random.IntN(4)), random.IntN(700)-600) }
		if a, b := factor(), -factor(); multiplyShort(product, []float64{a}, []float64{b}) {
			if short++; math.FMA(a, b, -product[0]) != 0 {
				t.Fatalf("%g times %g is rounded", a, b)
			}
		}
	}
	if short == 0 {
		t.Error("no factors were short")
	}
}

func TestShortcutsAgreeWithAdding(t *testing.T) {
	random, all := rand.New(rand.NewPCG(7, 8)), vector.Range(0, 100)
	column := vector.Collect(types.BigInt, len(all), func(int) types.Datum { return types.NewInt(int64(random.Uint64())) })
	b, groups := vector.Batch{Columns: []*vector.Vector{column}, Len: len(all)}, slices.Repeat([]int32{0, 1, 2, 1}, 25)
	for name, method := range map[string]Method{"count": counting, "avg": integerSum[int64](types.Numeric, true), "max": bestNumberMethod[int64](types.BigInt, true)} {
		quick, general := method.New(), method.New()
		quick.Grow(len(all))
		general.Grow(len(all))
		must(t, quick.Merge(groups, quick.(Direct).RowStates(b)))
		must(t, general.Add(groups, b))
		if masking, ok := quick.(Masking); ok {
			mask := vector.NewBitmap(b.Len)
			mask.Words()[0], mask.Words()[1] = random.Uint64(), random.Uint64()
			masking.AddMasked(groups, b, mask)
			must(t, general.Add(vector.Gather(groups, mask.Indices(b.Len)), b.Keep(mask.Indices(b.Len))))
		}
		expectSameResults(t, name, quick, general, all)
	}
}
