package vector

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
)

// randomDatum returns a value of typ's layout, or now and then NULL if nullable is set.
func randomDatum(t *testing.T, random *rand.Rand, typ types.Type, nullable bool) types.Datum {
	if nullable && random.IntN(4) == 0 {
		return types.Null
	}
	n := int64(random.Uint64())
	switch typ.Layout() {
	case types.LayoutBool:
		return types.NewBool(n < 0)
	case types.LayoutInt16:
		return types.NewInt(n >> 48)
	case types.LayoutInt32:
		return types.NewInt(n >> 32)
	case types.LayoutFloat32:
		return types.NewFloat(float64(float32(random.NormFloat64())))
	case types.LayoutFloat64:
		return types.NewFloat(math.Float64frombits(uint64(n)))
	case types.LayoutBytes:
		return types.NewString(strings.Repeat(string('a'+random.Int32N(26)), random.IntN(20)))
	case types.LayoutInterval:
		return types.NewInterval(datetime.Interval{Months: -random.Int32(), Days: random.Int32(), Micros: n})
	case types.LayoutNumeric:
		// The longer of these are wide.
		value, err := numeric.Parse("-" + strings.Repeat("73", 1+random.IntN(20)) + ".50")
		if err != nil {
			t.Fatal(err)
		}
		return types.NewNumeric(value)
	}
	return types.NewInt(n)
}

// randomVector returns a vector, which may be a constant, and its rows.
func randomVector(t *testing.T, random *rand.Rand, typ types.Type) (*Vector, []types.Datum) {
	rows, nullable, constant := make([]types.Datum, 1+random.IntN(150)), random.IntN(2) == 0, random.IntN(3) == 0
	for i := range rows {
		if rows[i] = rows[0]; i == 0 || !constant {
			rows[i] = randomDatum(t, random, typ, nullable)
		}
	}
	if constant {
		return Constant(typ, rows[0], len(rows)), rows
	}
	return Collect(typ, len(rows), func(i int) types.Datum { return rows[i] }), rows
}

func expectRows(t *testing.T, what string, v *Vector, want []types.Datum) {
	t.Helper()
	if v.Len() != len(want) {
		t.Fatalf("%s has %d rows, want %d", what, v.Len(), len(want))
	}
	for i, d := range want {
		if v.Datum(i) != d || v.IsNull(i) != d.Null {
			t.Fatalf("row %d of %s is %+v, want %+v", i, what, v.Datum(i), d)
		}
	}
}

func forEachType(t *testing.T, round func(t *testing.T, random *rand.Rand, typ types.Type)) {
	for seed, typ := range types.All {
		t.Run(typ.ShortName(), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			for range 50 {
				round(t, random, typ)
			}
		})
	}
}

func TestTakeEqualsPickingRows(t *testing.T) {
	forEachType(t, func(t *testing.T, random *rand.Rand, typ types.Type) {
		v, rows := randomVector(t, random, typ)
		expectRows(t, "Flat", v.Flat(), rows)
		picked := make([]int32, random.IntN(200))
		for i := range picked {
			picked[i] = random.Int32N(int32(len(rows)))
		}
		expectRows(t, "Take", v.Take(picked), Gather(rows, picked))
	})
}

func TestInterleaveEqualsPickingRows(t *testing.T) {
	forEachType(t, func(t *testing.T, random *rand.Rand, typ types.Type) {
		sources := make([]*Vector, 1+random.IntN(5))
		rows := make([][]types.Datum, len(sources))
		for i := range sources {
			sources[i], rows[i] = randomVector(t, random, typ)
		}
		// There are often fewer refs than sources, which takes another path.
		refs := make([]Ref, random.IntN(1+random.IntN(2)*100+len(sources)))
		want := make([]types.Datum, len(refs))
		for i := range refs {
			source := random.IntN(len(sources))
			row := random.IntN(len(rows[source]))
			refs[i], want[i] = Ref{int32(source), int32(row)}, rows[source][row]
		}
		expectRows(t, "Interleave", Interleave(typ, sources, refs), want)
	})
}

func TestInterleaveBatchesLooksOnlyAtTheNamedOfManySources(t *testing.T) {
	sources := make([]Batch, 100)
	sources[7] = Batch{Len: 2, Columns: []*Vector{Of(types.BigInt, []int64{1, 2}, nil)}}
	sources[90] = Batch{Len: 2, Columns: []*Vector{Constant(types.BigInt, types.Null, 2)}}
	got := InterleaveBatches(sources, []Ref{{7, 1}, {90, 1}, {7, 0}})
	expectRows(t, "InterleaveBatches", got.Columns[0], []types.Datum{types.NewInt(2), types.Null, types.NewInt(1)})
}

func TestTruncatedRowsLeaveNoTrace(t *testing.T) {
	forEachType(t, func(t *testing.T, random *rand.Rand, typ types.Type) {
		b := NewBuilder(typ, 0)
		var want []types.Datum
		for range 40 {
			d := randomDatum(t, random, typ, true)
			b.AppendDatum(d)
			if want = append(want, d); random.IntN(10) == 0 {
				want = want[:random.IntN(len(want))]
				b.Truncate(len(want))
			}
		}
		expectRows(t, "Finish", b.Finish(), want)
	})
}

var everyLayout = []types.Type{
	types.Boolean, types.SmallInt, types.Integer, types.BigInt, types.Real, types.Double, types.Numeric, types.Text, types.Interval,
}

func TestBuffersCarryEveryLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		for _, typ := range everyLayout {
			v, rows := randomVector(t, random, typ)
			sent := Batch{Columns: []*Vector{v.Flat(), v.Flat()}, Len: len(rows), Weights: make(Weights, random.IntN(2)*len(rows))}
			got, rest, err := ReadBuffers([]types.Type{typ, typ}, append(sent.AppendBuffers(nil), 7))
			if err != nil || len(rest) != 1 || got.Len != sent.Len || len(got.Weights) != len(sent.Weights) {
				t.Fatalf("%s: got %d rows and %v, want %d", typ, got.Len, err, sent.Len)
			}
			for i, want := range rows {
				if value := got.Columns[1].Datum(i); value != want {
					t.Fatalf("%s: row %d is %v, want %v", typ, i, value, want)
				}
			}
		}
	}
}

func FuzzReadBuffers(f *testing.F) {
	columns := []types.Type{types.Text, types.Boolean, types.BigInt}
	f.Add(FromRows(columns, [][]types.Datum{{types.NewString("text"), types.Null, types.NewInt(1)}}).AppendBuffers(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, _, err := ReadBuffers(columns, data)
		if err != nil || b.Len == 0 {
			return
		}
		if taken := b.Take(Range(0, b.Len)); taken.Columns[0].Datum(0) != b.Columns[0].Datum(0) {
			t.Errorf("%x is not the same once it is copied", data)
		}
	})
}
