package state

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
)

// On its shelf, a partition of an Ordered is a unit with these entries, in which numbers are varints:
//
//	rowTag | row  →  count | note
//	deadlineTag   →  when its time to live runs out
const (
	rowTag      = 'r'
	deadlineTag = 'd'
)

// shelved is what the shelf has of a partition.
type shelved struct {
	// reminder is the time of the last one, if hasReminder.
	reminder            int64
	stored, hasReminder bool
}

func (o *Ordered) shelved(partition Slot) *shelved {
	o.onShelf = Extend(o.onShelf, int(partition)+1)
	return &o.onShelf[partition]
}

// Unit returns what stands for a partition on a shelf.
func (o *Ordered) Unit(partition Slot) Unit { return UnitOf(o.Partitions.Key(partition)) }

func (o *Ordered) storedKey(e Entry) []byte {
	o.keys[0] = append(append(o.keys[0][:0], rowTag), o.Row(e)...)
	return o.keys[0]
}

func (o *Ordered) tracks() bool { return o.shelf != nil && o.shelf.Tracks() }

func (o *Ordered) changed(e Entry) {
	if !o.nodes[e].listed && o.tracks() {
		o.nodes[e].listed, o.unsaved = true, append(o.unsaved, e)
	}
}

// unshelve removes an entry from the shelf.
func (o *Ordered) unshelve(e Entry) {
	if n := &o.nodes[e]; n.stored {
		o.shelf.Delete(o.Unit(n.partition), o.storedKey(e))
		o.altered.Add([]Slot{n.partition})
	}
}

// Save writes to the shelf what has changed since the last call, and returns the partitions that this was in.
func (o *Ordered) Save() (partitions []Slot) {
	if !o.tracks() {
		o.unsaved = vector.Range(1, len(o.nodes))
	}
	var value []byte
	for _, e := range o.unsaved {
		n := &o.nodes[e]
		if n.listed = false; n.partition != Missing {
			value = append(binary.AppendVarint(value[:0], n.count), o.Note(e)...)
			o.shelf.Put(o.Unit(n.partition), o.storedKey(e), value)
			n.stored, o.shelved(n.partition).stored = true, true
			o.altered.Add([]Slot{n.partition})
		}
	}
	o.unsaved = o.unsaved[:0]
	for _, partition := range o.altered.Drain() {
		if o.First(partition) != NoEntry {
			partitions = append(partitions, partition)
		}
	}
	return partitions
}

// Remind is Shelf.Remind for a partition, unless its last reminder was for the same time.
func (o *Ordered) Remind(partition Slot, time int64) {
	if s := o.shelved(partition); !s.hasReminder || s.reminder != time {
		s.reminder, s.hasReminder = time, true
		o.shelf.Remind(o.Unit(partition), time)
	}
}

// Renew says that the reminder of a partition has been given, and has the next Save return it.
func (o *Ordered) Renew(partition Slot) {
	if o.tracks() {
		o.shelved(partition).hasReminder = false
		o.altered.Add([]Slot{partition})
	}
}

// SaveDeadline writes when a partition that has been saved expires, with a reminder.
func (o *Ordered) SaveDeadline(partition Slot, deadline int64) {
	if s := o.shelved(partition); s.stored && s.reminder != deadline {
		o.shelf.Put(o.Unit(partition), []byte{deadlineTag}, binary.AppendVarint(nil, deadline))
		o.Remind(partition, deadline)
	}
}

// Restore gives add the rows of loaded partitions, with the counts as weights. add must call Add for
// each row, and return the entries. expiry gets the partitions' deadlines. Restore returns the partitions.
func (o *Ordered) Restore(loaded *Loaded, expiry *Expiry, add func(rows vector.Batch) []Entry) (partitions []Slot) {
	var rows, deadlines []int
	for i := range loaded.Units {
		if loaded.Keys.At(i)[0] == rowTag {
			rows = append(rows, i)
		} else {
			deadlines = append(deadlines, i)
		}
	}
	unsaved := len(o.unsaved)
	for ; len(rows) > 0; rows = rows[min(len(rows), transferRows):] {
		b := codec.DecodeRows(o.columns, min(len(rows), transferRows), func(i int) []byte { return loaded.Keys.At(rows[i])[1:] })
		b.Weights = make(vector.Weights, b.Len)
		for i := range b.Weights {
			b.Weights[i], _ = binary.Varint(loaded.Values.At(rows[i]))
		}
		for i, e := range add(b) {
			value := loaded.Values.At(rows[i])
			if _, size := binary.Varint(value); size < len(value) {
				o.SetNote(e, value[size:])
			}
			n := &o.nodes[e]
			if n.stored = true; !o.shelved(n.partition).stored {
				o.shelved(n.partition).stored, partitions = true, append(partitions, n.partition)
			}
		}
	}
	for _, e := range o.unsaved[unsaved:] {
		o.nodes[e].listed = false
	}
	o.unsaved = o.unsaved[:unsaved]

	var keys codec.Encoded
	for _, i := range deadlines {
		keys.Add(loaded.Units[i])
	}
	for i, partition := range o.Partitions.Find(&keys) {
		if deadline, _ := binary.Varint(loaded.Values.At(deadlines[i])); partition != Missing {
			expiry.Restore(partition, deadline)
		}
	}
	return partitions
}

// Size returns about how many bytes of memory o holds.
func (o *Ordered) Size() int {
	return o.Partitions.Size() + SizeOf(o.roots) + SizeOf(o.nodes) + SizeOf(o.notes) + SizeOf(o.free) +
		SizeOf(o.onShelf) + SizeOf(o.unsaved) + o.altered.Size() + o.heap.size
}

// Forget frees all of o's memory, and leaves the shelf as it is.
func (o *Ordered) Forget() { *o = *NewOrdered(o.shelf, o.columns) }
