package builtin

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func TestKernelsAgreeWithRows(t *testing.T) {
	s := newSampler(1)
	for _, f := range withConstrainedCasts() {
		if f.Volatility == Volatile {
			continue
		}
		s.tame = f.Result.Layout() == types.LayoutBytes || f.Name == "factorial"
		args := s.argTypes(f)
		kernel, row := f.NewKernel(args), f.NewRow(args)
		// Short batches often have no failing row, and so reach the shortcuts.
		for _, n := range []int{0, 1, 2, 3, 3, 3, 3, 2, 9, 67} {
			columns := make([]*vector.Vector, len(args))
			for i, arg := range args {
				columns[i] = s.column(arg, n)
			}
			checkBatch(t, f, kernel, row, columns, n)
		}
	}
}

// Long batches with a constant field are recalled by date or by minute.
func TestRecalledFieldsAgreeWithRows(t *testing.T) {
	const n = 200
	s := newSampler(2)
	for _, f := range builtins().all {
		if !slices.Contains([]string{"extract", "date_part", "date_trunc"}, f.Name) || len(f.Args) != 2 || !f.Args[1].IsTimestamp() {
			continue
		}
		kernel, row := f.NewKernel(f.Args), f.NewRow(f.Args)
		for field := range strings.FieldsSeq("us second minute hour day week month quarter year decade century mil epoch dow isodow doy isoyear julian timezone x") {
			for _, span := range []int64{3 * datetime.Day, 1 << 58} {
				column := vector.Collect(f.Args[1], n, func(i int) types.Datum { return types.Datum{Null: i == 70, Lo: uint64(s.Int64N(span) - span/2)} })
				checkBatch(t, f, kernel, row, []*vector.Vector{vector.Constant(types.Text, types.NewString(field), n), column}, n)
			}
		}
	}
}

// Text is written in place once a batch has shown how much room it needs.
func TestTextsAgreeWithRowsOverManyBlocks(t *testing.T) {
	const n = 3*rowsPerCancelCheck + 5
	s := newSampler(4)
	for _, id := range []string{"reverse(text)", "md5(text)", "sha256(bytea)", "btrim(text)", "string_to_array(text, text)"} {
		f := mustFind(t, id)
		kernel, row := f.NewKernel(f.Args), f.NewRow(f.Args)
		for range 8 {
			var columns []*vector.Vector
			for _, arg := range f.Args {
				columns = append(columns, s.column(arg, n))
			}
			checkBatch(t, f, kernel, row, columns, n)
		}
	}
}

func TestNumericLoopsAgreeWithRows(t *testing.T) {
	const n = 100
	s := newSampler(3)
	column := func() *vector.Vector {
		return vector.Collect(types.Numeric, n, func(int) types.Datum {
			return types.NewNumeric(numeric.Value{Coef: int64(s.Uint64()) >> []int{0, 1, 2, 31, 32, 33, 56}[s.IntN(7)], Scale: 2 + s.Int32N(2)})
		})
	}
	for places := range int64(4) {
		for id, second := range map[string]*vector.Vector{
			"+(numeric, numeric)": column(), "-(numeric, numeric)": column(), "*(numeric, numeric)": column(),
			"round(numeric, integer)": vector.Constant(types.Integer, types.NewInt(places), n),
		} {
			f := mustFind(t, id)
			checkBatch(t, f, f.NewKernel(f.Args), f.NewRow(f.Args), []*vector.Vector{column(), second}, n)
		}
	}
}

func (s sampler) column(t types.Type, n int) *vector.Vector {
	hasNulls, isConstant := s.IntN(2) == 0, s.IntN(4) == 0
	pool := make([]types.Datum, min(n, 6)+1)
	for i := range pool {
		if pool[i] = s.datum(t); hasNulls && s.IntN(4) == 0 {
			pool[i] = types.Null
		}
	}
	if isConstant {
		return vector.Constant(t, pool[0], n)
	}
	b := vector.NewBuilder(t, n)
	for range n {
		b.AppendDatum(pool[s.IntN(len(pool))])
	}
	return b.Finish()
}

func checkBatch(t *testing.T, f *Func, kernel Kernel, row RowFunc, columns []*vector.Vector, n int) {
	t.Helper()
	out, kernelErr := kernel(sampleEnv, columns, n)
	failure, _ := errors.AsType[*vector.RowError](kernelErr)
	switch {
	case kernelErr != nil && (failure == nil || failure.Row >= n || f.Total):
		t.Fatalf("%s: unexpected failure: %v", f.ID(), kernelErr)
	case kernelErr == nil && (out.Len() != n || out.Type() != f.Result):
		t.Fatalf("%s: got %d rows of %s for %d rows", f.ID(), out.Len(), out.Type(), n)
	}
	args := make([]types.Datum, len(columns))
	for i := range n {
		for j, column := range columns {
			args[j] = column.Datum(i)
		}
		d, err := row(sampleEnv, args)
		want := outcome(f.Result, d, err)
		switch {
		case failure == nil:
			if got := outcome(f.Result, out.Datum(i), nil); got != want {
				t.Fatalf("%s of %v: the kernel gives %s, the row form %s", f.ID(), args, got, want)
			}
		case i == failure.Row || err != nil:
			if i != failure.Row || outcome(f.Result, types.Null, failure) != want {
				t.Fatalf("%s: the kernel fails at row %d with %v, but row %d gives %s", f.ID(), failure.Row, failure, i, want)
			}
			return
		}
	}
}
