package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
)

// action is what a record does to its unit.
type action uint8

const (
	actionDrop   action = iota // removes all that came before
	actionAppend               // adds values without a key, each after its length
	actionPut
	actionDelete
)

const (
	placeBytes     = 8
	maxHeaderBytes = placeBytes + 3*binary.MaxVarintLen64
)

// record is one change. Its slices point into a buffer or a block.
type record struct {
	place            uint64
	action           action
	unit, key, value []byte
	// encoded is the whole record.
	encoded []byte
	// age is greater for a later change.
	age int
}

// openValueBytes bounds a value whose length and action fit in two bytes.
const openValueBytes = 1 << 12

func appendRecord(dst []byte, u Unit, act action, key, value []byte) []byte {
	size := len(value)
	dst = binary.AppendUvarint(binary.BigEndian.AppendUint64(dst, u.place), uint64(len(u.Key)))
	dst = binary.AppendUvarint(dst, uint64(len(key)))
	if act == actionAppend && size < openValueBytes {
		dst = appendOpenLength(dst, size)
	} else {
		dst = binary.AppendUvarint(dst, uint64(size)<<2|uint64(act))
	}
	return append(append(append(dst, u.Key...), key...), value...)
}

// appendOpenLength writes the length of appended values as a varint of two bytes, even where one would do, so that it can grow.
func appendOpenLength(dst []byte, size int) []byte {
	return append(dst, byte(size<<2)|byte(actionAppend)|0x80, byte(size>>5))
}

// extendRecord adds values to the record at buffer[at:], if that is the last, has u's appended values, and has room.
func extendRecord(buffer []byte, at int, u Unit, values []byte) (_ []byte, ok bool) {
	if at >= len(buffer) || binary.BigEndian.Uint64(buffer[at:]) != u.place {
		return buffer, false
	}
	var r record
	r.read(buffer[at:])
	if r.action != actionAppend || len(r.value)+len(values) >= openValueBytes || !bytes.Equal(r.unit, u.Key) {
		return buffer, false
	}
	start := len(buffer) - len(r.value)
	buffer = append(buffer, values...)
	appendOpenLength(buffer[:start-len(r.unit)-2], len(buffer)-start)
	return buffer, true
}

// eachValue visits the value of an entry, or each of the appended ones.
func (r *record) eachValue(visit func(value []byte) error) error {
	if r.action != actionAppend {
		return visit(r.value)
	}
	for rest := r.value; len(rest) > 0; {
		length, start := lengthAt(rest, 0)
		if err := visit(rest[start : start+length]); err != nil {
			return err
		}
		rest = rest[start+length:]
	}
	return nil
}

// lengthAt reads the varint at b[at:], and returns where it ends.
func lengthAt(b []byte, at int) (length, end int) {
	if b[at] < 0x80 {
		return int(b[at]), at + 1
	}
	value, size := binary.Uvarint(b[at:])
	return int(value), at + size
}

// recordSize returns the length of the record that b starts with.
func recordSize(b []byte) int {
	unit, at := lengthAt(b, placeBytes)
	key, at := lengthAt(b, at)
	value, at := lengthAt(b, at)
	return at + unit + key + value>>2
}

// read sets r to the record that b starts with.
func (r *record) read(b []byte) {
	unit, at := lengthAt(b, placeBytes)
	key, at := lengthAt(b, at)
	value, at := lengthAt(b, at)
	r.place, r.action, r.encoded = binary.BigEndian.Uint64(b), action(value&3), b[:at+unit+key+value>>2]
	r.unit, r.key, r.value = b[at:at+unit], b[at+unit:at+unit+key], r.encoded[at+unit+key:]
}

// rank orders the records of a unit by action. Puts and deletes have the same, and go by key.
func (r *record) rank() action { return min(r.action, actionPut) }

// compare is the order of a run. Appended values are in the order of their coming, and otherwise the latest change is first.
func (r *record) compare(other *record) int {
	if r.place != other.place {
		return cmp.Compare(r.place, other.place)
	}
	if order := bytes.Compare(r.unit, other.unit); order != 0 {
		return order
	}
	if order := cmp.Compare(r.rank(), other.rank()); order != 0 {
		return order
	}
	if r.action == actionAppend {
		return r.age - other.age
	}
	return cmp.Or(bytes.Compare(r.key, other.key), other.age-r.age)
}

// resolver is shown records in order, and tells which of them no later one has replaced.
type resolver struct {
	// complete says that there is nothing older, so that removals need not be kept.
	complete  bool
	begun     bool
	place     uint64
	unit, key []byte
	hasKey    bool
	// dropped is the age of the unit's latest drop, or -1.
	dropped int
}

func (s *resolver) keeps(r *record) bool {
	if !s.begun || r.place != s.place || !bytes.Equal(r.unit, s.unit) {
		s.begun, s.place, s.unit, s.hasKey, s.dropped = true, r.place, append(s.unit[:0], r.unit...), false, -1
	}
	switch {
	case r.age < s.dropped:
		return false
	case r.action == actionDrop:
		s.dropped = r.age
		return !s.complete
	case r.action == actionAppend:
		return true
	case s.hasKey && bytes.Equal(r.key, s.key):
		return false
	}
	s.hasKey, s.key = true, append(s.key[:0], r.key...)
	return r.action == actionPut || !s.complete
}
