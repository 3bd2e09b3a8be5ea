package aggregate

import (
	"encoding/binary"
	"iter"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// bag holds each group's items in order, with their counts.
type bag interface {
	Grow(n int)
	Clear(groups []int32)
	Size() int
	add(group int32, it item, count int64)
	isEmpty(group int32) bool
	// all may give an item more than once.
	all(group int32) iter.Seq2[item, int64]
	ranking
}

// bagging is a way to compute an aggregate from all of a group's rows.
type bagging struct {
	layout
	summary summary
	// asTheyCame orders the rows by their arrival. The layout then has no key.
	asTheyCame bool
	// prepare, unless it is nil, gives what to keep in place of the arguments.
	prepare func(args vector.Batch) (*vector.Vector, error)
	// finish is called for each group that has rows. The others give NULL, or else zero.
	finish      func(rows bag, group int32) (types.Datum, error)
	emptyIsZero bool
	// finishAll, unless it is nil, takes the place of finish, for empty groups too.
	finishAll func(rows bag, groups []int32) (*vector.Vector, error)
}

var bagState = []types.Type{types.Bytea}

func (b bagging) method(c Call) Method {
	return Method{State: bagState, Holistic: true, New: func() Accumulator {
		a := &bagged{how: b, items: itemizer{layout: b.layout}, result: c.Result}
		if c.Once && !c.Retractions {
			lists := &pile{unsorted: b.asTheyCame}
			a.bag = lists
			return listed{a, lists}
		}
		trees := newForest(b.summary)
		a.bag, a.numbered = trees, b.asTheyCame
		return itemized{a, trees}
	}}
}

type bagged struct {
	bag
	how    bagging
	items  itemizer
	result types.Type
	// numbered gives each item its place in the group as its key.
	numbered bool
	scratch  []byte
}

func (b *bagged) Add(groups []int32, args vector.Batch) error {
	if b.how.prepare != nil {
		column, err := b.how.prepare(args)
		if err != nil {
			return err
		}
		args.Columns = []*vector.Vector{column}
	}
	b.items.read(args)
	for i, g := range groups {
		b.put(g, b.items.item(i), args.Weights.At(i))
	}
	return nil
}

func (b *bagged) put(group int32, it item, count int64) {
	if b.numbered {
		key := binary.BigEndian.AppendUint64(b.scratch[:0], uint64(b.size(group)))
		it = seal(append(key, it.row()...), len(key))
		b.scratch = it
	}
	b.add(group, it, count)
}

func (b *bagged) State(groups []int32) []*vector.Vector { return listItems(b.bag, groups) }

func listItems(rows bag, groups []int32) []*vector.Vector {
	var list []byte
	return []*vector.Vector{vector.Collect(types.Bytea, len(groups), func(i int) types.Datum {
		list = list[:0]
		for it, count := range rows.all(groups[i]) {
			list = appendCounted(list, it, count)
		}
		return types.NewString(vector.View(list))
	})}
}

func (b *bagged) Merge(groups []int32, states []*vector.Vector) error {
	lists := states[0].Strings()
	for i, g := range groups {
		for it, count := range counted(bytesAt(lists, i)) {
			b.put(g, it, count)
		}
	}
	return nil
}

func (b *bagged) Result(groups []int32) (*vector.Vector, error) {
	if b.how.finishAll != nil {
		return b.how.finishAll(b.bag, groups)
	}
	return vector.Generate(b.result, len(groups), func(i int) (types.Datum, error) {
		if b.isEmpty(groups[i]) {
			return types.Datum{Null: !b.how.emptyIsZero}, nil
		}
		return b.how.finish(b.bag, groups[i])
	})
}

// listed is a bagged whose bag is a pile.
type listed struct {
	Accumulator
	Listed
}

// itemized is a bagged whose bag is a forest.
type itemized struct {
	Accumulator
	trees *forest
}

func (z itemized) Track(removed func(group int32, item []byte)) { z.trees.Track(removed) }

func (z itemized) Changed(all bool, visit func(group int32, item []byte, count int64)) {
	z.trees.Changed(all, visit)
}

func (z itemized) Load(groups []int32, items *codec.Encoded, counts []int64) error {
	for i, g := range groups {
		z.trees.add(g, items.At(i), counts[i])
	}
	return nil
}
