package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// distinctValues serves all the DISTINCT calls of a node that have the same arguments, whatever their
// filters. It passes on to each call the first of a group's equal rows, and takes back the last.
type distinctValues struct {
	args     []int
	argTypes []types.Type
	calls    []*accumulator
	retracts bool
	// linked says that a group may be removed while it has values.
	linked bool

	index valueIndex
	// Each entry has, for each call, a count if rows may be taken back, and otherwise a bit.
	counts []int64
	seen   vector.Bitmap
	heads  []state.Slot // by group: its first entry + 1, or 0
	links  []valueLinks

	shelf *distinctShelf
}

// valueLinks are the neighbours of an entry among those of its group: each is an entry + 1, or 0.
type valueLinks struct{ previous, next state.Slot }

func (d *distinctValues) add(groups []state.Slot, b vector.Batch) error {
	counted, wanted := make([]vector.Bitmap, len(d.calls)), vector.NewBitmap(b.Len)
	for i, c := range d.calls {
		if counted[i] = c.countedRows(b); counted[i] == nil {
			counted[i] = vector.FullBitmap(b.Len)
		}
		for w := range wanted.Words() {
			wanted.Words()[w] |= counted[i].Words()[w]
		}
	}
	rows := wanted.Indices(b.Len)
	args, groups := b.Pick(d.args).Keep(rows), vector.Gather(groups, rows)
	entries, added := d.index.upsert(groups, args)
	d.admit(groups, entries, added)
	if err := d.shelf.load(entries, added); err != nil {
		return err
	}

	for i, c := range d.calls {
		crossed, weights := d.count(i, entries, rows, counted[i], args.Weights)
		changes := args.Keep(crossed)
		changes.Weights = weights
		if d.shelf.defers() {
			d.shelf.putOff(i, vector.Gather(groups, crossed), vector.Gather(entries, crossed), changes)
		} else if err := c.Add(vector.Gather(groups, crossed), changes); err != nil {
			return err
		}
	}
	if takesBack(args.Weights) {
		entries = slices.DeleteFunc(entries, d.isInUse)
		slices.Sort(entries)
		d.remove(slices.Compact(entries))
	}
	return nil
}

// admit makes room for the entries of the added rows.
func (d *distinctValues) admit(groups, entries []state.Slot, added []int32) {
	if cells := d.index.Cap() * len(d.calls); d.retracts {
		d.counts = state.Extend(d.counts, cells)
	} else {
		d.seen = state.Extend(d.seen, cells/8+1)
	}
	if d.linked {
		for _, row := range added {
			d.link(groups[row], entries[row])
		}
	}
}

func (d *distinctValues) link(group, entry state.Slot) {
	d.heads, d.links = state.Extend(d.heads, int(group)+1), state.Extend(d.links, d.index.Cap())
	if d.links[entry] = (valueLinks{next: d.heads[group]}); d.heads[group] != 0 {
		d.links[d.heads[group]-1].previous = entry + 1
	}
	d.heads[group] = entry + 1
}

// count applies the counted rows to one call. It returns those at which a value comes or goes, with their weights.
func (d *distinctValues) count(call int, entries []state.Slot, rows []int32, counted vector.Bitmap, weights vector.Weights) (crossed []int32, signs vector.Weights) {
	for i, entry := range entries {
		switch cell := int(entry)*len(d.calls) + call; {
		case !counted.Get(int(rows[i])):
		case d.retracts:
			before := d.counts[cell]
			d.counts[cell] = max(before+weights.At(i), 0)
			if sign := min(d.counts[cell], 1) - min(before, 1); sign != 0 {
				crossed, signs = append(crossed, int32(i)), append(signs, sign)
			}
		case !d.seen.Get(cell):
			d.seen.Set(cell)
			crossed = append(crossed, int32(i))
		}
	}
	switch {
	case !d.shelf.Tracks() || d.shelf.defers():
	case !d.retracts:
		d.shelf.changed.Add(vector.Gather(entries, crossed))
	case call == 0:
		d.shelf.changed.Add(entries)
	}
	return crossed, signs
}

func (d *distinctValues) get(entry state.Slot, call int) int64 {
	cell := int(entry)*len(d.calls) + call
	if d.retracts {
		return d.counts[cell]
	}
	return types.NewBool(d.seen.Get(cell)).Int()
}

func (d *distinctValues) set(entry state.Slot, call int, count int64) {
	switch cell := int(entry)*len(d.calls) + call; {
	case d.retracts:
		d.counts[cell] = count
	case count > 0:
		d.seen.Set(cell)
	default:
		d.seen.Clear(cell)
	}
}

func (d *distinctValues) isInUse(entry state.Slot) bool {
	for call := range d.calls {
		if d.get(entry, call) > 0 {
			return true
		}
	}
	return false
}

func (d *distinctValues) clear(groups []state.Slot) {
	var entries []state.Slot
	for _, g := range groups {
		if int(g) < len(d.heads) {
			for next := d.heads[g]; next != 0; next = d.links[next-1].next {
				entries = append(entries, next-1)
			}
		}
	}
	d.remove(entries)
}

func (d *distinctValues) remove(entries []state.Slot) {
	d.shelf.remove(entries)
	for _, entry := range entries {
		for call := range d.calls {
			d.set(entry, call, 0)
		}
		if d.linked {
			d.unlink(entry)
		}
	}
	if len(entries) > 0 {
		d.index.Remove(entries)
	}
}

func (d *distinctValues) unlink(entry state.Slot) {
	links := d.links[entry]
	if links.next != 0 {
		d.links[links.next-1].previous = links.previous
	}
	if links.previous != 0 {
		d.links[links.previous-1].next = links.next
	} else {
		group, _ := d.index.saved(entry)
		d.heads[group] = links.next
	}
}

func (d *distinctValues) size() int {
	return d.index.Size() + state.SizeOf(d.counts) + len(d.seen) + state.SizeOf(d.heads) + state.SizeOf(d.links)
}
