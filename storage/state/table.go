package state

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
)

// Table is an Index that is part of a checkpoint. An entry is stored as its key,
// and a value of the payload's length as a varint, the payload and the saved state.
type Table struct {
	Index
	scope  Scope
	values Values
	// grouping returns the start of a key, which decides its group.
	grouping func(slot Slot) []byte
	changed  SlotSet
	removed  codec.Encoded // a group, then a key
}

// NewTable returns an empty table. grouping returns the bytes by which the rows
// of an entry were routed to this task; if it is nil, those are the whole key.
func NewTable(scope Scope, values Values, grouping func(slot Slot) []byte) *Table {
	t := &Table{scope: scope, values: values, grouping: grouping}
	if grouping == nil {
		t.grouping = t.Key
	}
	return t
}

// Upsert is Index.Upsert, and takes every entry that it returns to have changed.
func (t *Table) Upsert(keys *codec.Encoded, payload func(dst []byte, row int) []byte) (slots []Slot, added []int32) {
	slots, added = t.Index.Upsert(keys, payload)
	t.Touch(slots)
	return slots, added
}

// Touch takes entries to have changed, for an operator that has reached them other than by Upsert.
func (t *Table) Touch(slots []Slot) {
	if t.scope.Stored != nil {
		t.changed.Add(slots)
	}
}

// Remove is Index.Remove, for the store too.
func (t *Table) Remove(slots []Slot) {
	if t.scope.Stored != nil {
		var record []byte
		for _, slot := range slots {
			record = append(append(record[:0], byte(GroupOf(t.grouping(slot)))), t.Key(slot)...)
			t.removed.Add(record)
		}
	}
	t.Index.Remove(slots)
}

// Checkpoint hands w the changes since the last call.
func (t *Table) Checkpoint(w Writer) {
	t.scope.deleteAll(w, &t.removed)

	live := slices.DeleteFunc(t.changed.Drain(), func(slot Slot) bool {
		return int(slot) >= t.Cap() || t.entries[slot].offset < 0
	})
	var saved codec.Encoded
	var value []byte
	for slots := range slices.Chunk(live, transferRows) {
		saved.Reset()
		t.values.Save(slots, &saved)
		for i, slot := range slots {
			value = binary.AppendUvarint(value[:0], uint64(len(t.Payload(slot))))
			value = append(append(value, t.Payload(slot)...), saved.At(i)...)
			w.Put(t.scope.Operator, GroupOf(t.grouping(slot)), t.Key(slot), value)
		}
	}
}

// Restore loads the task's share of the last checkpoint, if there is one.
func (t *Table) Restore() error {
	var keys, payloads, saved codec.Encoded
	load := func() error {
		slots, _ := t.Index.Upsert(&keys, func(dst []byte, row int) []byte { return append(dst, payloads.At(row)...) })
		err := t.values.Load(slots, &saved)
		keys.Reset()
		payloads.Reset()
		saved.Reset()
		return err
	}
	err := t.scope.Restore(func(key, value []byte) error {
		length, size := binary.Uvarint(value)
		keys.Add(key)
		payloads.Add(value[size:][:length])
		saved.Add(value[size+int(length):])
		if keys.Len() < transferRows {
			return nil
		}
		return load()
	})
	if err != nil {
		return err
	}
	return load()
}
