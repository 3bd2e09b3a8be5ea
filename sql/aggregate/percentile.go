package aggregate

import (
	"bytes"
	"math"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// ranking is the part of a bag that finds rows by their rank.
type ranking interface {
	// size returns the sum of the counts, and at the item that has rank rows before it.
	size(group int32) int64
	at(group int32, rank int64) item
}

// finisher returns the result of a group that has rows.
type finisher func(rows ranking, group int32) (types.Datum, error)

// quantile returns the value at a fraction, from 0 to 1, of the way through a group's rows.
type quantile func(rows ranking, group int32, fraction float64) (types.Datum, error)

func percentileFuncs() []*Func {
	funcs := []*Func{{
		Name: "mode", Args: []types.Type{types.AnyElement}, Result: types.AnyElement, WithinGroup: true, method: mode,
		Doc: "The most frequent value; of several, the first in the order.",
	}}
	add := func(name string, t types.Type, q quantile, doc string) {
		funcs = append(funcs,
			&Func{Name: name, Args: []types.Type{types.Double, t}, Result: t, WithinGroup: true, method: q.method, Doc: doc},
			&Func{
				Name: name, Args: []types.Type{types.ArrayOf(types.Double), t}, Result: types.ArrayOf(t), WithinGroup: true, method: q.arrayMethod,
				Doc: "An array of fractions gives an array.",
			})
	}
	for _, way := range []struct {
		types.Type
		quantile
	}{{types.Double, continuous(betweenFloats)}, {types.Interval, continuous(betweenIntervals)}} {
		add("percentile_cont", way.Type, way.quantile, "The value at a fraction of the order, interpolated between its neighbours.")
		funcs = append(funcs, &Func{
			Name: "median", Args: []types.Type{way.Type}, Result: way.Type, Doc: "The same as `percentile_cont(0.5)`.",
			method: func(c Call) Method {
				c.Direct, c.OrderBy = []types.Datum{types.NewFloat(0.5)}, []codec.Order{{}}
				return way.method(c)
			},
		})
	}
	add("percentile_disc", types.AnyElement, discrete, "The first value at or after a fraction of the order.")
	return funcs
}

func (q quantile) checked(rows ranking, group int32, fraction types.Datum) (types.Datum, error) {
	switch f := fraction.Float(); {
	case fraction.Null:
		return types.Null, nil
	case f >= 0 && f <= 1:
		return q(rows, group, f)
	}
	return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction.Float())
}

func (q quantile) at(fraction types.Datum) finisher {
	return func(rows ranking, group int32) (types.Datum, error) { return q.checked(rows, group, fraction) }
}

func (q quantile) method(c Call) Method { return rankedMethod(c, q.at(c.Direct[0])) }

func (q quantile) arrayMethod(c Call) Method {
	return rankedMethod(c, func(rows ranking, group int32) (types.Datum, error) {
		var array []byte
		for _, fraction := range codec.Parts(c.Direct[0].Bytes) {
			value, err := q.checked(rows, group, fraction)
			if err != nil {
				return types.Null, err
			}
			array = codec.AppendValue(array, c.Args[0], value)
		}
		return types.Datum{Null: c.Direct[0].Null, Bytes: vector.View(array)}, nil
	})
}

// rankedMethod keeps a group's values, and calls finish if there are any.
func rankedMethod(c Call, finish finisher) Method {
	if form, ok := wordFormOf(c.Args[0], c.OrderBy[0]); ok && c.Once && !c.Retractions {
		return Method{State: bagState, Holistic: true, Packs: true, New: func() Accumulator {
			return &wordPile{form: form, result: c.Result, finish: finish}
		}}
	}
	return rankedBagging(c, finish).method(c)
}

func rankedBagging(c Call, finish finisher) bagging {
	return bagging{layout: byValue(c.OrderBy[0]), summary: totalCount, finish: func(rows bag, group int32) (types.Datum, error) {
		return finish(rows, group)
	}}
}

func discrete(rows ranking, group int32, fraction float64) (types.Datum, error) {
	rank := int64(math.Ceil(fraction*float64(rows.size(group)))) - 1
	return rows.at(group, max(rank, 0)).value(), nil
}

func continuous(between func(low, high types.Datum, share float64) (types.Datum, error)) quantile {
	return func(rows ranking, group int32, fraction float64) (types.Datum, error) {
		rank, share := math.Modf(fraction * float64(rows.size(group)-1))
		low := rows.at(group, int64(rank)).value()
		if share == 0 {
			return low, nil
		}
		return between(low, rows.at(group, int64(rank)+1).value(), share)
	}
}

func betweenFloats(low, high types.Datum, share float64) (types.Datum, error) {
	// The conversion forbids a fused multiply-add, which would round differently.
	return types.NewFloat(low.Float() + float64(share*(high.Float()-low.Float()))), nil
}

func betweenIntervals(low, high types.Datum, share float64) (types.Datum, error) {
	step, err := high.Interval().Sub(low.Interval())
	if err == nil {
		step, err = step.Mul(share)
	}
	if err == nil {
		step, err = step.Add(low.Interval())
	}
	return types.NewInterval(step), err
}

func mode(c Call) Method {
	return bagging{layout: byValue(c.OrderBy[0]), summary: highestCount, finish: func(rows bag, group int32) (types.Datum, error) {
		if trees, ok := rows.(*forest); ok && c.Result.EqualMeansIdentical() {
			return trees.commonest(group).value(), nil
		}
		var best, current item
		var most, run int64
		for it, count := range rows.all(group) {
			if current == nil || !bytes.Equal(it.key(), current.key()) {
				current, run = it, 0
			}
			if run += count; run > most {
				best, most = current, run
			}
		}
		return best.value(), nil
	}}.method(c)
}
