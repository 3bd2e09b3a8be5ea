package state

import (
	"bytes"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
)

// Entry is the number of a distinct row of an Ordered. It is reused after the row is removed.
type Entry = int32

// NoEntry is what lies before the first entry of a partition, and after the last.
const NoEntry Entry = 0

// Ordered holds the rows of many partitions, each in the order of a key. Rows with
// equal keys are in the order of their columns, so nothing depends on how they came.
// Identical rows share an entry, which counts them, and may carry a note.
type Ordered struct {
	// Partitions gives each partition its slot. Only Drop may remove from it.
	Partitions Index

	columns []types.Type
	roots   []Entry // by partition
	nodes   []node
	notes   []blob
	free    []Entry
	heap    heap
	keys    [2][]byte
	warming []Entry
	warmed  byte

	shelf   *Shelf
	onShelf []shelved // by partition
	unsaved []Entry
	// altered holds the partitions that have changed on the shelf since the last Save.
	altered SlotSet
}

// NewOrdered returns an empty Ordered for rows with the given columns. shelf is nil if they are never saved.
func NewOrdered(shelf *Shelf, columns []types.Type) *Ordered {
	return &Ordered{shelf: shelf, columns: columns, nodes: make([]node, 1)}
}

// Cap returns a bound on the entries: each is less.
func (o *Ordered) Cap() int { return len(o.nodes) }

// Key returns what an entry is ordered by. It is valid until the entry is removed.
func (o *Ordered) Key(e Entry) []byte { return o.heap.bytes(o.nodes[e].data)[:o.nodes[e].keyLen] }

// Row returns an entry's row. It is valid until the entry is removed.
func (o *Ordered) Row(e Entry) []byte { return o.heap.bytes(o.nodes[e].data)[o.nodes[e].keyLen:] }

// Count returns the sum of the weights that an entry has been given.
func (o *Ordered) Count(e Entry) int64 { return o.nodes[e].count }

// Partition returns the slot of an entry's partition, or Missing if the entry has been removed.
func (o *Ordered) Partition(e Entry) Slot { return o.nodes[e].partition }

// Peers reports whether two entries have the same key.
func (o *Ordered) Peers(a, b Entry) bool { return bytes.Equal(o.Key(a), o.Key(b)) }

// Note returns what SetNote gave an entry. It is valid until the next SetNote.
func (o *Ordered) Note(e Entry) []byte {
	if int(e) >= len(o.notes) {
		return nil
	}
	return o.heap.bytes(o.notes[e])
}

// SetNote keeps a copy of note with an entry.
func (o *Ordered) SetNote(e Entry, note []byte) {
	o.notes = Extend(o.notes, len(o.nodes))
	o.heap.release(o.notes[e])
	o.notes[e] = o.heap.put(note, nil)
	o.changed(e)
}

// Compare orders two entries of a partition.
func (o *Ordered) Compare(a, b Entry) int { return o.compare(o.Key(a), o.Row(a), b) }

func (o *Ordered) compare(key, row []byte, e Entry) int {
	if order := bytes.Compare(key, o.Key(e)); order != 0 {
		return order
	}
	return o.compareRows(row, o.Row(e))
}

// compareRows orders two encoded rows by their columns, and then, as 1.0 and 1.00 need, by their bytes.
func (o *Ordered) compareRows(a, b []byte) int {
	restA, restB := a, b
	for i := 0; len(restA) > 0; i++ {
		var x, y types.Datum
		x, restA = codec.ReadValue(restA)
		if y, restB = codec.ReadValue(restB); x == y {
			continue
		}
		o.keys[0] = codec.AppendKey(o.keys[0][:0], o.columns[i], x, codec.Order{})
		o.keys[1] = codec.AppendKey(o.keys[1][:0], o.columns[i], y, codec.Order{})
		if order := bytes.Compare(o.keys[0], o.keys[1]); order != 0 {
			return order
		}
	}
	return bytes.Compare(a, b)
}

func (o *Ordered) newEntry(partition Slot, key, row []byte) Entry {
	e := Entry(len(o.nodes))
	if last := len(o.free) - 1; last >= 0 {
		e, o.free = o.free[last], o.free[:last]
	} else {
		o.nodes = Extend(o.nodes, len(o.nodes)+1)
	}
	o.nodes[e] = node{partition: partition, data: o.heap.put(key, row), keyLen: uint32(len(key)), listed: o.nodes[e].listed}
	return e
}

// release frees an entry that is in no tree any more.
func (o *Ordered) release(e Entry) {
	n := &o.nodes[e]
	if int(e) < len(o.notes) {
		o.heap.release(o.notes[e])
		o.notes[e] = blob{}
	}
	o.heap.release(n.data)
	n.partition, n.count, o.free = Missing, 0, append(o.free, e)
}

// Drop removes partitions, each given once, with all of their entries.
func (o *Ordered) Drop(partitions []Slot) {
	for _, p := range partitions {
		for e := o.First(p); e != NoEntry; e = o.Next(e) {
			o.release(e)
		}
		if *o.root(p) = NoEntry; int(p) < len(o.onShelf) {
			if o.onShelf[p].stored {
				o.shelf.Drop(o.Unit(p))
			}
			o.onShelf[p] = shelved{}
		}
	}
	if len(partitions) > 0 {
		o.Partitions.Remove(partitions)
	}
}
