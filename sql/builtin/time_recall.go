package builtin

import (
	"time"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

const (
	// recallSlots holds the days of eleven years, or the minutes of a day.
	recallSlots = 1 << 12
	// minRecallRows spares small queries the table.
	minRecallRows = 64
)

// recall has the results of a function of a field and a timestamp, by the grain that decides them.
type recall struct {
	field datetime.Field
	row   RowFunc
	args  [2]types.Datum
	keys  [recallSlots]uint32 // one more than the grain's number
	// results are the bits of doubles or timestamps, or whole numerics.
	results [recallSlots]int64
}

// recalling makes the kernel of such a function compute each date or minute once, since a column has few of them.
func (b body) recalling(grainOf func(datetime.Field) datetime.Grain) body {
	newGeneral := b.kernel
	b.kernel = func(declared []types.Type, result types.Type) Kernel {
		general := newGeneral(declared, result)
		var r *recall
		return func(env *Env, args []*vector.Vector, n int) (*vector.Vector, error) {
			isZoned := declared[1].Kind == types.KindTimestampTZ && env.Zone != nil && env.Zone != time.UTC
			if n < minRecallRows || isZoned || !args[0].IsConstant() || args[0].IsNull(0) {
				return general(env, args, n)
			}
			name := args[0].Datum(0)
			field := datetime.FieldNamed(name.Bytes)
			grain := grainOf(field)
			if grain == datetime.WholeTimestamp {
				return general(env, args, n)
			}
			if r == nil || r.field != field {
				r = &recall{field: field, row: b.row(declared), args: [2]types.Datum{name}}
			}
			if out := r.all(env, grain, args[1], result); out != nil {
				return out, nil
			}
			return general(env, args, n)
		}
	}
	return b
}

// all returns nil if a row is infinite or fails.
func (r *recall) all(env *Env, grain datetime.Grain, column *vector.Vector, result types.Type) *vector.Vector {
	var plain []int64
	var cells []vector.NumericCell
	if result.Kind == types.KindNumeric {
		cells = make([]vector.NumericCell, column.Len())
	} else {
		plain = make([]int64, column.Len())
	}
	for i, ts := range vector.Values[int64](column) {
		key := grain.Of(ts) + 1
		slot := key % recallSlots
		if _, err := datetime.CheckTimestamp(ts); err != nil || r.keys[slot] != key && !r.learn(env, key, ts) {
			return nil
		}
		if cells != nil {
			cells[i] = vector.NumericCell{Size: vector.NarrowNumeric, Coef: r.results[slot]}
		} else {
			plain[i] = r.results[slot]
		}
	}
	if cells != nil {
		return vector.OfNumerics(result, vector.Numerics{Cells: cells}, column.Validity())
	}
	return vector.Of(result, plain, column.Validity())
}

func (r *recall) learn(env *Env, key uint32, ts int64) bool {
	r.args[1].Lo = uint64(ts)
	d, err := r.row(env, r.args[:])
	if err == nil {
		r.keys[key%recallSlots], r.results[key%recallSlots] = key, d.Int()
	}
	return err == nil
}
