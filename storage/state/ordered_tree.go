package state

import "bytes"

// node is an entry of an Ordered in its partition's tree, which is a treap.
type node struct {
	children  [2]Entry
	parent    Entry
	partition Slot
	data      blob // the key, then the row
	keyLen    uint32
	// count is the entry's own rows, and total those of its subtree.
	count, total int64
	// stored says that the shelf holds the entry, and listed that it is among the unsaved.
	stored, listed bool
}

const left, right = 0, 1

// priority scatters the entries' numbers, which keeps a tree shallow in whatever order its keys come.
func priority(e Entry) uint32 {
	x := uint32(e) * 0x9e3779b1
	x = (x ^ x>>15) * 0x85ebca6b
	return (x ^ x>>13) * 0xc2b2ae35
}

func (o *Ordered) root(partition Slot) *Entry {
	if int(partition) >= len(o.roots) {
		o.roots = Extend(o.roots, int(partition)+1)
	}
	return &o.roots[partition]
}

// Warm reads the top of some partitions' trees, a level at a time, so that the cache misses of the work on them overlap.
func (o *Ordered) Warm(partitions []Slot) {
	const levels = 3
	if len(o.nodes) <= cachedCells {
		return
	}
	queue, sum := o.warming[:0], o.warmed
	for _, partition := range partitions {
		if int(partition) < len(o.roots) {
			queue = append(queue, o.roots[partition])
		}
	}
	for level, start := 0, 0; level < levels; level++ {
		// An empty child is written and then left out, since a branch on what is yet to be loaded would stop the overlap.
		end := len(queue)
		queue = Extend(queue, end+2*(end-start))
		next := end
		for _, e := range queue[start:end] {
			for _, child := range o.nodes[e].children {
				if queue[next] = child; child != NoEntry {
					next++
				}
			}
		}
		for _, e := range queue[start:end] {
			if data := o.heap.bytes(o.nodes[e].data); data != nil {
				sum += data[0] + byte(o.nodes[e].total)
			}
		}
		queue, start = queue[:next], end
	}
	o.warming, o.warmed = queue, sum
}

// Add adds weight to the count of a row, which starts at zero. An entry stays, whatever its count, until it is removed.
func (o *Ordered) Add(partition Slot, key, row []byte, weight int64) Entry {
	parent, side := NoEntry, left
	for e := *o.root(partition); e != NoEntry; e = o.nodes[e].children[side] {
		o.nodes[e].total += weight
		order := o.compare(key, row, e)
		if order == 0 {
			o.nodes[e].count += weight
			o.changed(e)
			return e
		}
		parent, side = e, (order+1)/2
	}
	e := o.newEntry(partition, key, row)
	n := &o.nodes[e]
	if n.parent, n.count, n.total = parent, weight, weight; parent == NoEntry {
		o.roots[partition] = e
	} else {
		o.nodes[parent].children[side] = e
	}
	for n.parent != NoEntry && priority(e) > priority(n.parent) {
		o.raise(e)
	}
	o.changed(e)
	return e
}

// Adjust adds weight to the count of an entry.
func (o *Ordered) Adjust(e Entry, weight int64) {
	o.nodes[e].count += weight
	o.changed(e)
	for ; e != NoEntry; e = o.nodes[e].parent {
		o.nodes[e].total += weight
	}
}

// Remove removes an entry.
func (o *Ordered) Remove(e Entry) {
	n := &o.nodes[e]
	for n.children[left] != NoEntry && n.children[right] != NoEntry {
		if priority(n.children[left]) > priority(n.children[right]) {
			o.raise(n.children[left])
		} else {
			o.raise(n.children[right])
		}
	}
	for above := n.parent; above != NoEntry && n.count != 0; above = o.nodes[above].parent {
		o.nodes[above].total -= n.count
	}
	o.replace(e, max(n.children[left], n.children[right]))
	o.unshelve(e)
	o.release(e)
}

// replace hangs successor where e hangs.
func (o *Ordered) replace(e, successor Entry) {
	parent := o.nodes[e].parent
	if parent == NoEntry {
		o.roots[o.nodes[e].partition] = successor
	} else {
		o.nodes[parent].children[o.side(e)] = successor
	}
	if successor != NoEntry {
		o.nodes[successor].parent = parent
	}
}

func (o *Ordered) side(e Entry) int {
	if o.nodes[o.nodes[e].parent].children[right] == e {
		return right
	}
	return left
}

// raise rotates e above its parent.
func (o *Ordered) raise(e Entry) {
	n, side := &o.nodes[e], o.side(e)
	parent, inner := n.parent, n.children[1-side]
	p := &o.nodes[parent]
	o.replace(parent, e)
	if p.children[side] = inner; inner != NoEntry {
		o.nodes[inner].parent = parent
	}
	n.children[1-side], p.parent = parent, e
	n.total, p.total = p.total, p.total-n.total+o.nodes[inner].total
}

func (o *Ordered) outermost(e Entry, side int) Entry {
	for o.nodes[e].children[side] != NoEntry {
		e = o.nodes[e].children[side]
	}
	return e
}

func (o *Ordered) neighbour(e Entry, side int) Entry {
	if child := o.nodes[e].children[side]; child != NoEntry {
		return o.outermost(child, 1-side)
	}
	for o.nodes[e].parent != NoEntry && o.side(e) == side {
		e = o.nodes[e].parent
	}
	return o.nodes[e].parent
}

// First returns the first entry of a partition.
func (o *Ordered) First(partition Slot) Entry { return o.outermost(*o.root(partition), left) }

// Last returns the last entry of a partition.
func (o *Ordered) Last(partition Slot) Entry { return o.outermost(*o.root(partition), right) }

// Next returns the entry after e.
func (o *Ordered) Next(e Entry) Entry { return o.neighbour(e, right) }

// Prev returns the entry before e.
func (o *Ordered) Prev(e Entry) Entry { return o.neighbour(e, left) }

// Total returns how many rows a partition has.
func (o *Ordered) Total(partition Slot) int64 { return o.nodes[*o.root(partition)].total }

// Position returns how many rows come before those of e.
func (o *Ordered) Position(e Entry) int64 {
	rows := o.nodes[o.nodes[e].children[left]].total
	for ; o.nodes[e].parent != NoEntry; e = o.nodes[e].parent {
		if o.side(e) == right {
			rows += o.nodes[o.nodes[e].parent].total - o.nodes[e].total
		}
	}
	return rows
}

// At returns the entry of the row that has the given number of rows before it.
func (o *Ordered) At(partition Slot, position int64) Entry {
	e := *o.root(partition)
	for e != NoEntry {
		n := &o.nodes[e]
		before := o.nodes[n.children[left]].total
		switch {
		case position < before:
			e = n.children[left]
		case position < before+n.count:
			return e
		default:
			e, position = n.children[right], position-before-n.count
		}
	}
	return e
}

// Seek returns the first entry of a partition whose key is not less than key.
func (o *Ordered) Seek(partition Slot, key []byte) (found Entry) {
	for e := *o.root(partition); e != NoEntry; {
		if bytes.Compare(o.Key(e), key) < 0 {
			e = o.nodes[e].children[right]
		} else {
			found, e = e, o.nodes[e].children[left]
		}
	}
	return found
}
