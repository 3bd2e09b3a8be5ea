package state

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
)

// Values is the typed state that an operator keeps for each slot of a Keyed.
type Values interface {
	// Save appends the stored form of each slot's state.
	Save(slots []Slot, out *codec.Encoded)
	// Load sets the state of new slots from its stored form.
	Load(slots []Slot, saved *codec.Encoded) error
}

// Parts is Values that keeps more in a key's unit, so that a small change to a large state is a small write.
type Parts interface {
	// HasParts reports whether SaveParts ever writes anything.
	HasParts() bool
	// SaveParts writes to the shelf what has changed, which is all in the given slots. No key may be a lone zero.
	SaveParts(slots []Slot)
	// LoadParts follows Load, with each entry that SaveParts had written. One whose slot is Missing is to be ignored.
	LoadParts(slots []Slot, keys, values *codec.Encoded) error
}

// Keyed is an Index whose entries are checkpointed, may have deadlines, and need not fit in memory.
//
// Each key is a unit. Its entry under a lone zero is the deadline with its sign bit flipped (a signed varint, 0 for none),
// the payload's length (a varint), the payload and the saved state.
type Keyed struct {
	Index
	// Route, unless it is nil, returns the key by which an entry's rows are routed. Otherwise that is its own.
	Route func(key, payload []byte) []byte

	shelf     *Shelf
	values    Values
	deadlines deadlines
	changed   SlotSet
	// stored says of each slot whether its unit is on the shelf, and reminded gives the storedDeadline that it has there.
	stored   []bool
	reminded []int64
	scratch  []byte
	buffers  keyedBuffers
}

// keyedBuffers hold a batch of entries on their way to the shelf or from it.
type keyedBuffers [3]codec.Encoded

func (b *keyedBuffers) reset() (keys, payloads, saved *codec.Encoded) {
	for i := range b {
		b[i].Reset()
	}
	return &b[0], &b[1], &b[2]
}

var mainEntry = []byte{0}

// NewKeyed returns the task's share of an operator's state, with none of it in memory. It takes part 0.
func NewKeyed(scope Scope, values Values) (*Keyed, error) {
	shelf, err := scope.NewShelf(0)
	return &Keyed{shelf: shelf, values: values}, err
}

// Shelf returns where the entries are kept.
func (k *Keyed) Shelf() *Shelf { return k.shelf }

// Unit returns the unit of an entry. It is valid until the next change.
func (k *Keyed) Unit(slot Slot) Unit { return k.unit(k.Key(slot), k.Payload(slot)) }

func (k *Keyed) unit(key, payload []byte) Unit {
	if k.Route == nil {
		return UnitOf(key)
	}
	return UnitOf(key).In(GroupOf(k.Route(key, payload)))
}

// Upsert is Index.Upsert, after it has loaded the keys that are on the shelf. It takes every entry that it returns to have changed.
func (k *Keyed) Upsert(keys *codec.Encoded, payload func(dst []byte, row int) []byte) (slots []Slot, added []int32, _ error) {
	var missing []Unit
	if k.shelf.Cold() {
		slots = k.Find(keys)
		missing = make([]Unit, 0, len(slots))
		for row, slot := range slots {
			if slot != Missing {
				continue
			}
			if k.Route != nil && payload != nil {
				k.scratch = payload(k.scratch[:0], row)
			}
			missing = append(missing, k.unit(keys.At(row), k.scratch))
		}
		if err := k.load(missing, math.MaxInt64); err != nil {
			return nil, nil, err
		}
	}
	if slots == nil || len(missing) > 0 {
		slots, added = k.Index.Upsert(keys, payload)
	}
	k.Touch(slots)
	return slots, added, nil
}

// Touch takes entries to have changed, for an operator that has reached them other than by Upsert.
func (k *Keyed) Touch(slots []Slot) {
	if k.shelf.Tracks() {
		k.changed.Add(slots)
	}
}

// Fetch loads those of units that are on the shelf and not in memory.
func (k *Keyed) Fetch(units []Unit) error { return k.load(k.absent(units), math.MaxInt64) }

func (k *Keyed) absent(units []Unit) (absent []Unit) {
	keys, _, _ := k.buffers.reset()
	for _, u := range units {
		keys.Add(u.Key)
	}
	for i, slot := range k.Find(keys) {
		if slot == Missing {
			absent = append(absent, units[i])
		}
	}
	return absent
}

// storedDeadline is the shortest for an entry without a deadline, and is its own inverse.
func storedDeadline(time int64) int64 { return time ^ noDeadline }

// load brings units into memory, apart from those whose deadlines are after until.
func (k *Keyed) load(units []Unit, until int64) error {
	var partKeys, parts codec.Encoded
	keys, payloads, saved := k.buffers.reset()
	read := k.shelf.LoadLatest
	if withParts, ok := k.values.(Parts); ok && withParts.HasParts() {
		read = k.shelf.Load
	}
	var times []int64
	var owners []Slot
	rows := make([]Slot, len(units)) // one more than the row in keys
	err := read(units, func(i int, key, value []byte) error {
		if len(key) != 1 || key[0] != 0 {
			owners = append(owners, Slot(i))
			partKeys.Add(key)
			parts.Add(value)
			return nil
		}
		stored, size := binary.Varint(value)
		if time := storedDeadline(stored); time <= until {
			length, start := lengthAt(value, size)
			keys.Add(units[i].Key)
			payloads.Add(value[start:][:length])
			saved.Add(value[start+length:])
			rows[i], times = Slot(keys.Len()), append(times, time)
		}
		return nil
	})
	if err != nil || keys.Len() == 0 {
		return err
	}
	slots, _ := k.Index.Upsert(keys, func(dst []byte, row int) []byte { return append(dst, payloads.At(row)...) })
	for i, slot := range slots {
		if k.noteStored(slot, times[i]); times[i] != noDeadline {
			k.deadlines.set(slots[i:i+1], times[i])
		}
	}
	if err := k.values.Load(slots, saved); err != nil || len(owners) == 0 {
		return err
	}
	for i, unit := range owners {
		if owners[i] = Missing; rows[unit] > 0 {
			owners[i] = slots[rows[unit]-1]
		}
	}
	return k.values.(Parts).LoadParts(owners, &partKeys, &parts)
}

// noteStored returns the deadline that the entry had on the shelf before.
func (k *Keyed) noteStored(slot Slot, deadline int64) (before int64) {
	k.stored, before = Extend(k.stored, k.Cap()), noDeadline
	if deadline != noDeadline || len(k.reminded) > 0 {
		if k.reminded = Extend(k.reminded, k.Cap()); k.stored[slot] {
			before = storedDeadline(k.reminded[slot])
		}
		k.reminded[slot] = storedDeadline(deadline)
	}
	k.stored[slot] = true
	return before
}

// Schedule gives entries that have just been upserted a deadline, in place of any that they had.
func (k *Keyed) Schedule(slots []Slot, time int64) { k.deadlines.set(slots, time) }

// Unschedule takes away the deadlines of entries that have just been upserted.
func (k *Keyed) Unschedule(slots []Slot) { k.deadlines.forget(slots) }

// Due gives end the entries whose deadlines until has reached, earlier ones first, and removes them when it returns.
func (k *Keyed) Due(until int64, end func(slots []Slot) error) error {
	take := func(until int64) error {
		slots := k.deadlines.take(until)
		if len(slots) == 0 {
			return nil
		}
		defer k.Remove(slots)
		return end(slots)
	}
	err := k.shelf.Due(until, func(units []Unit, reached int64) error {
		if err := k.load(k.absent(units), reached); err != nil {
			return err
		}
		return take(reached)
	})
	if err != nil {
		return err
	}
	return take(until)
}

// Remove is Index.Remove, for the shelf too.
func (k *Keyed) Remove(slots []Slot) {
	for _, slot := range slots {
		if int(slot) < len(k.stored) && k.stored[slot] {
			k.stored[slot] = false
			k.shelf.Drop(k.Unit(slot))
		}
	}
	if k.deadlines.forget(slots); len(slots) > 0 {
		k.Index.Remove(slots)
	}
}

func (k *Keyed) save() {
	live := slices.DeleteFunc(k.changed.Drain(), func(slot Slot) bool { return int(slot) >= k.Cap() || k.entries[slot].isFree() })
	if !k.shelf.Tracks() {
		live = k.Slots()
	}
	_, _, saved := k.buffers.reset()
	for slots := range slices.Chunk(live, savedRows) {
		saved.Reset()
		k.values.Save(slots, saved)
		for i, slot := range slots {
			u, payload, deadline := k.Unit(slot), k.Payload(slot), k.deadlines.of(slot)
			k.scratch = binary.AppendUvarint(binary.AppendVarint(k.scratch[:0], storedDeadline(deadline)), uint64(len(payload)))
			k.scratch = append(append(k.scratch, payload...), saved.At(i)...)
			if k.shelf.Put(u, mainEntry, k.scratch); k.noteStored(slot, deadline) != deadline && deadline != noDeadline {
				k.shelf.Remind(u, deadline)
			}
		}
	}
	if parts, ok := k.values.(Parts); ok {
		parts.SaveParts(live)
	}
}

// savedRows is how many entries are saved at a time. They should stay in the processor's cache.
const savedRows = 512

// Checkpoint hands w, unless it is nil, the changes since the last call.
func (k *Keyed) Checkpoint(w Writer) error {
	if w == nil {
		return nil
	}
	k.save()
	return k.shelf.Checkpoint(w)
}

// Over is Shelf.Over, given the bytes that the operator holds beside k.
func (k *Keyed) Over(bytes int) bool {
	return k.shelf.Over(bytes + k.Size() + k.deadlines.size() + k.changed.Size() + SizeOf(k.stored) + SizeOf(k.reminded))
}

// Evict moves every entry to the shelf. The operator then has to free what it keeps by slot.
func (k *Keyed) Evict() error {
	k.save()
	k.Forget()
	return k.shelf.Evicted()
}

// Forget empties the memory without saving it.
func (k *Keyed) Forget() {
	*k = Keyed{Route: k.Route, shelf: k.shelf, values: k.values, buffers: k.buffers}
}
