// Package state is the keyed store through which operators reach their state.
//
// Every key belongs to one of a fixed number of key groups, and a task owns a
// range of groups. State is stored by group, so it restores at any worker count.
//
// An operator works on hash tables in memory, and has a Shelf behind them. It writes
// what has changed there at a checkpoint, and also when the Budget tells it to empty its
// memory. From then on, and after a restart, it asks the shelf for the keys that it lacks.
// A shelf is a list of immutable runs, each sorted by the hash of its keys, which are merged
// as they pile up. A checkpoint commits that list, so a run that it does not name is never seen again.
//
// The stored keys are
//
//	's' | job (8 bytes) | 'e' | operator (4) | key group (1) | key → an entry that Scope.Put saved
//	's' | job (8 bytes) | 'l' | operator (4) | part (1) | kind (1) → the list of runs, oldest first, as JSON
//	's' | job (8 bytes) | 'r' | run (8)                            → a small run
//
// where the kind is 0 for a shelf's entries and 1 for its reminders. A large run is the store's file "job-run". A run is
//
//	blocks | fences | filter
//
// and each block, the fences and the filter end in their CRC-32C (4). A fence is the last place in a block (8) and
// where that block ends (8). The filter is a Bloom filter of places, in a power of two of little-endian words (8). A block is records:
//
//	place (8) | unit's length | key's length | 4 × value's length + action | unit | key | value
//
// The actions are drop, append, put and delete, from 0. The value of an append is one or more, each after its length.
// A place is the key group in 7 bits, and then the low 57 of the unit's XXH3-64. The place of a reminder is its time
// with the sign flipped, and its unit is the place and the bytes of the unit that is due. Records are in the order of place, unit,
// action and key. Lengths are varints, and other numbers are big-endian. The hash, the number of groups and these
// layouts are part of the store's format version; the layout in memory is not.
package state
