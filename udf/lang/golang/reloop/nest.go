package reloop

import (
	"cmp"
	"math"
	"slices"
)

// region is a whole function or the body of a loop. Its items are in an order in which every
// jump among them goes forward, apart from those to the start of the loop.
type region struct {
	items []*item
	// within is the loop's item in the region around it. It is nil for the function.
	within *item
	// head is the segment that a loop starts with.
	head *segment
}

// item is a segment or a loop.
type item struct {
	parent   *region
	position int
	// head is the segment, or the one that the loop starts with.
	head *segment
	loop *region
	// targeted says that a branch leads to it, so that it needs a block to follow.
	targeted bool
}

// nest returns the region of the whole function. It has no segment that cannot be reached.
func (g *graph) nest() *region {
	var reached []*segment
	var visit func(s *segment)
	visit = func(s *segment) {
		if s.order == 0 {
			reached = append(reached, s)
			s.order = len(reached)
			for _, next := range s.successors {
				visit(next)
			}
		}
	}
	for _, s := range g.segments {
		if s.entered {
			visit(s)
		}
	}
	whole := &region{}
	whole.fill(reached)
	return whole
}

// fill makes items of the strongly connected components of members, without the jumps to the region's head.
func (r *region) fill(members []*segment) {
	for _, s := range members {
		s.region, s.index = r, 0
	}
	search := components{region: r}
	for _, s := range members {
		if s.index == 0 {
			search.visit(s)
		}
	}
	slices.Reverse(search.found)
	for position, component := range search.found {
		slices.SortFunc(component, func(a, b *segment) int { return cmp.Compare(a.order, b.order) })
		head := component[0]
		it := &item{parent: r, position: position, head: head}
		if r.items, head.item = append(r.items, it), it; len(component) > 1 || head != r.head && slices.Contains(head.successors, head) {
			it.loop = &region{within: it, head: head}
			it.loop.fill(component)
		}
	}
}

// components is Tarjan's search, which finds each component after those that it leads to.
type components struct {
	region  *region
	visited int
	stack   []*segment
	found   [][]*segment
}

func (c *components) visit(s *segment) {
	c.visited++
	s.index, s.low = c.visited, c.visited
	bottom := len(c.stack)
	c.stack = append(c.stack, s)
	// The successor that is visited last is placed first, and that is the one which Go placed next.
	for _, next := range s.successors {
		if next.region != c.region || next == c.region.head {
			continue
		}
		if next.index == 0 {
			c.visit(next)
		}
		s.low = min(s.low, next.low)
	}
	if s.low == s.index {
		component := slices.Clone(c.stack[bottom:])
		for _, member := range component {
			member.low = math.MaxInt // so that no later segment joins it
		}
		c.found, c.stack = append(c.found, component), c.stack[:bottom]
	}
}

// itemOf returns the item of r that holds s, or nil.
func (r *region) itemOf(s *segment) *item {
	it := s.item
	for it != nil && it.parent != r {
		it = it.parent.within
	}
	return it
}
