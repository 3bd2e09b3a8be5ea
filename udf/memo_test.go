package udf

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
)

// reciprocal fails on 13, and tells 0 from -0.
type reciprocal struct {
	guest.Instance
	calls int
}

func (r *reciprocal) Call(_ context.Context, args []*vector.Vector, n int) (_ *vector.Vector, err error) {
	results := vector.NewBuilder(types.Double, n)
	for row := 0; row < n && err == nil; row++ {
		r.calls++
		if x := args[0].Datum(row); x.Float() == 13 {
			err = &vector.RowError{Row: row, Err: errors.New("unlucky")}
		} else {
			results.AppendDatum(types.Datum{Null: x.Null, Lo: math.Float64bits(1 / x.Float())})
		}
	}
	return results.Finish(), err
}

func TestAMemoGivesTheSameWithFewerCalls(t *testing.T) {
	random, plain, counted := rand.New(rand.NewPCG(1, 2)), new(reciprocal), new(reciprocal)
	m := &memo{Instance: counted, result: types.Double}
	for range 100 {
		args := []*vector.Vector{vector.Collect(types.Double, 200, func(int) types.Datum {
			return []types.Datum{types.Null, types.NewFloat(0), types.NewFloat(math.Copysign(0, -1)), types.NewFloat(float64(random.IntN(100)))}[random.IntN(4)]
		})}
		m.pause = 0 // whether it pays is a matter of time
		want, wantErr := plain.Call(t.Context(), args, 200)
		got, err := m.Call(t.Context(), args, 200)
		if failed, isRowError := errors.AsType[*vector.RowError](err); got.Len() != want.Len() || isRowError != (wantErr != nil) || isRowError && failed.Row != want.Len() {
			t.Fatalf("got %d rows and %v, want %d and %v", got.Len(), err, want.Len(), wantErr)
		}
		for row := range want.Len() {
			if g, w := got.Datum(row), want.Datum(row); g.Null != w.Null || !w.Null && g.Lo != w.Lo {
				t.Fatalf("row %d is %v, want %v", row, g, w)
			}
		}
	}
	if counted.calls > 102+100 {
		t.Errorf("%d calls were made for 102 values", counted.calls)
	}
}
