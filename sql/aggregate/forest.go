package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"math/rand/v2"

	"github.com/millrace-sql/millrace/sql/vector"
)

// forest keeps the items of each group in order, with their counts, as a treap.
// All trees share one slice of nodes and one arena, neither of which holds a
// pointer, and a group of one item costs one node.
type forest struct {
	perGroup[nodeID]        // the roots
	nodes            []node // the first stands for no node
	free             []nodeID
	arena            []byte
	garbage          int
	summary          summary
	seed             uint64 // random, so that no input can unbalance a tree

	// removed is set while changes are tracked.
	removed func(group int32, item []byte)
	changed []nodeID
	listed  []bool // by node, whether it is in changed
}

type nodeID int32

type node struct {
	left, right nodeID
	prefix      uint64 // of the item, which decides most comparisons
	count       int64  // 0 in a free node
	summary     int64
	offset      int
	size        uint32
	group       int32
}

// summary is what each node knows of the counts in its subtree.
type summary uint8

const (
	noSummary summary = iota
	totalCount
	highestCount
)

func newForest(s summary) *forest {
	return &forest{nodes: make([]node, 1), summary: s, seed: rand.Uint64()} //nolint:gosec // it only shapes the trees
}

func (f *forest) item(id nodeID) item {
	n := &f.nodes[id]
	return f.arena[n.offset:][:n.size]
}

func (f *forest) priority(id nodeID) uint64 {
	h := (uint64(id) ^ f.seed) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

// change is an item on its way down a tree.
type change struct {
	item
	prefix uint64
	count  int64
	group  int32
}

// add changes an item's count. Taking back an item that is not there does nothing.
func (f *forest) add(group int32, it item, count int64) {
	var prefix [8]byte
	copy(prefix[:], it)
	f.states[group] = f.apply(f.states[group], &change{it, binary.BigEndian.Uint64(prefix[:]), count, group})
	f.compact()
}

// apply returns the root of the changed subtree.
func (f *forest) apply(id nodeID, c *change) nodeID {
	if id == 0 {
		return f.sprout(c)
	}
	n := &f.nodes[id]
	order := cmp.Compare(c.prefix, n.prefix)
	if order == 0 {
		order = bytes.Compare(c.item, f.item(id))
	}
	// A new node may move the slice, so n is not used after a descent.
	switch {
	case order < 0:
		child := f.apply(n.left, c)
		if f.nodes[id].left = child; child != 0 && f.priority(child) > f.priority(id) {
			f.nodes[id].left, f.nodes[child].right = f.nodes[child].right, id
			f.summarize(id)
			id = child
		}
	case order > 0:
		child := f.apply(n.right, c)
		if f.nodes[id].right = child; child != 0 && f.priority(child) > f.priority(id) {
			f.nodes[id].right, f.nodes[child].left = f.nodes[child].left, id
			f.summarize(id)
			id = child
		}
	case n.count+c.count <= 0:
		f.release(id)
		return f.join(n.left, n.right)
	default:
		n.count += c.count
		f.note(id)
	}
	return f.summarize(id)
}

func (f *forest) sprout(c *change) nodeID {
	if c.count <= 0 {
		return 0
	}
	id := nodeID(len(f.nodes))
	if last := len(f.free) - 1; last >= 0 {
		id, f.free = f.free[last], f.free[:last]
	} else {
		f.nodes = append(f.nodes, node{})
	}
	f.nodes[id] = node{prefix: c.prefix, count: c.count, summary: c.count, offset: len(f.arena), size: uint32(len(c.item)), group: c.group}
	f.arena = append(f.arena, c.item...)
	f.note(id)
	return id
}

// join returns one tree of two, all of whose items are in order.
func (f *forest) join(left, right nodeID) nodeID {
	switch {
	case left == 0 || right == 0:
		return left + right
	case f.priority(left) > f.priority(right):
		f.nodes[left].right = f.join(f.nodes[left].right, right)
		return f.summarize(left)
	}
	f.nodes[right].left = f.join(left, f.nodes[right].left)
	return f.summarize(right)
}

func (f *forest) summarize(id nodeID) nodeID {
	if n := &f.nodes[id]; f.summary == totalCount {
		n.summary = n.count + f.nodes[n.left].summary + f.nodes[n.right].summary
	} else if f.summary == highestCount {
		n.summary = max(n.count, f.nodes[n.left].summary, f.nodes[n.right].summary)
	}
	return id
}

func (f *forest) release(id nodeID) {
	n := &f.nodes[id]
	if f.removed != nil {
		f.removed(n.group, f.item(id))
	}
	n.count, f.free = 0, append(f.free, id)
	f.garbage += int(n.size)
}

func (f *forest) Clear(groups []int32) {
	for _, g := range groups {
		f.walk(f.states[g], func(id nodeID) bool {
			f.release(id)
			return true
		})
		f.states[g] = 0
	}
	f.compact()
}

// compact drops the bytes of removed items, once there are enough to pay for it.
func (f *forest) compact() {
	if f.garbage <= len(f.arena)/2 || f.garbage <= len(f.nodes) {
		return
	}
	arena := make([]byte, 0, 2*(len(f.arena)-f.garbage))
	for id := range f.nodes {
		if n := &f.nodes[id]; n.count > 0 {
			it := f.item(nodeID(id))
			n.offset, arena = len(arena), append(arena, it...)
		}
	}
	f.arena, f.garbage = arena, 0
}

func (f *forest) walk(id nodeID, visit func(nodeID) bool) bool {
	return id == 0 || f.walk(f.nodes[id].left, visit) && visit(id) && f.walk(f.nodes[id].right, visit)
}

func (f *forest) all(group int32) iter.Seq2[item, int64] {
	return func(yield func(item, int64) bool) {
		f.walk(f.states[group], func(id nodeID) bool { return yield(f.item(id), f.nodes[id].count) })
	}
}

func (f *forest) isEmpty(group int32) bool { return f.states[group] == 0 }

// first returns the first item that starts with key, or an empty one.
func (f *forest) first(group int32, key []byte) item {
	var found nodeID
	for id := f.states[group]; id != 0; {
		if len(key) == 0 || bytes.Compare(f.item(id), key) >= 0 {
			found, id = id, f.nodes[id].left
		} else {
			id = f.nodes[id].right
		}
	}
	if it := f.item(found); bytes.HasPrefix(it, key) {
		return it
	}
	return nil
}

// size and at need totalCount.
func (f *forest) size(group int32) int64 { return f.nodes[f.states[group]].summary }

func (f *forest) at(group int32, rank int64) item {
	for id := f.states[group]; ; {
		n := &f.nodes[id]
		switch before := f.nodes[n.left].summary; {
		case rank < before:
			id = n.left
		case rank < before+n.count || n.right == 0:
			return f.item(id)
		default:
			id, rank = n.right, rank-before-n.count
		}
	}
}

// commonest returns the first of the items with the highest count. It needs highestCount.
func (f *forest) commonest(group int32) item {
	for id := f.states[group]; ; {
		switch n := &f.nodes[id]; n.summary {
		case f.nodes[n.left].summary:
			id = n.left
		case n.count:
			return f.item(id)
		default:
			id = n.right
		}
	}
}

func (f *forest) note(id nodeID) {
	if f.removed == nil {
		return
	}
	if f.listed = vector.Extend(f.listed, len(f.nodes)); !f.listed[id] {
		f.listed[id], f.changed = true, append(f.changed, id)
	}
}

// Track implements Itemized.
func (f *forest) Track(removed func(group int32, item []byte)) { f.removed = removed }

// Changed implements Itemized.
func (f *forest) Changed(all bool, visit func(group int32, item []byte, count int64)) {
	give := func(id nodeID) {
		if n := &f.nodes[id]; n.count > 0 {
			visit(n.group, f.item(id), n.count)
		}
	}
	for _, id := range f.changed {
		if f.listed[id] = false; !all {
			give(id)
		}
	}
	for id := 0; all && id < len(f.nodes); id++ {
		give(nodeID(id))
	}
	f.changed = nil
}

func (f *forest) Size() int {
	return f.perGroup.Size() + sizeOf(f.nodes) + sizeOf(f.free) + cap(f.arena) + sizeOf(f.changed) + cap(f.listed)
}
