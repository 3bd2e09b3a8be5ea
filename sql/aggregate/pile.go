package aggregate

import (
	"iter"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
)

// pile is the bag for rows that are never taken back and are read once. It only
// appends to each group's list, and sorts that when it is read.
type pile struct {
	perGroup[[]byte]
	// unsorted leaves the items as they came.
	unsorted bool
	// saved is how much of each group's list has been, and room is the capacity of all.
	saved []int
	room  int

	// selections counts the ranks that have been found in the group selectedIn without sorting it.
	selectedIn int32
	selections int

	// The rest is the last group that was read, in order.
	opened bool
	group  int32
	items  codec.Encoded
	counts []int64
	order  []int32
}

func (p *pile) Clear(groups []int32) {
	for _, g := range groups {
		if p.set(g, nil); int(g) < len(p.saved) {
			p.saved[g] = 0
		}
	}
}

func (p *pile) set(group int32, list []byte) {
	p.opened, p.states[group], p.room = false, list, p.room+cap(list)-cap(p.states[group])
}

func (p *pile) Size() int { return p.perGroup.Size() + sizeOf(p.saved) + p.room }

// Unsaved implements Listed.
func (p *pile) Unsaved(group int32) []byte {
	p.saved = vector.Extend(p.saved, len(p.states))
	piece := p.states[group][p.saved[group]:]
	p.saved[group] += len(piece)
	return piece
}

// Restore implements Listed.
func (p *pile) Restore(group int32, piece []byte) {
	p.set(group, append(p.states[group], piece...))
	p.Unsaved(group)
}

func (p *pile) add(group int32, it item, count int64) {
	list := p.states[group]
	if cap(list)-len(list) < len(it) {
		list = slices.Grow(list, len(list)) // append alone would copy a long list for every quarter that it gains
	}
	p.set(group, appendCounted(list, it, count))
}

func (p *pile) isEmpty(group int32) bool { return len(p.states[group]) == 0 }

func (p *pile) all(group int32) iter.Seq2[item, int64] {
	if p.unsorted {
		return counted(p.states[group])
	}
	if !p.opened || p.group != group {
		p.items.Reset()
		n := 0
		for range counted(p.states[group]) {
			n++
		}
		p.items.Grow(n, len(p.states[group]))
		p.counts = slices.Grow(p.counts[:0], n)
		for it, count := range counted(p.states[group]) {
			p.items.Add(it)
			p.counts = append(p.counts, count)
		}
		p.opened, p.group, p.order = true, group, p.items.Sorted()
	}
	return func(yield func(item, int64) bool) {
		for _, i := range p.order {
			if !yield(p.items.At(int(i)), p.counts[i]) {
				return
			}
		}
	}
}

func (p *pile) size(group int32) (total int64) {
	for _, count := range counted(p.states[group]) {
		total += count
	}
	return total
}

func (p *pile) at(group int32, rank int64) (found item) {
	if p.selectedIn != group {
		p.selectedIn, p.selections = group, 0
	}
	if list := p.states[group]; len(list) >= minSelectedBytes && !p.unsorted && p.selections < maxSelections {
		p.selections++
		if found = selectAt(list, rank, p.size(group)); found != nil {
			return found
		}
	}
	for it, count := range p.all(group) {
		if found, rank = it, rank-count; rank < 0 {
			break
		}
	}
	return found
}
