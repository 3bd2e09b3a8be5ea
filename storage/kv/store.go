// Package kv is the ordered key-value store that everything durable lives in.
// It is the only package that knows Pebble.
//
// The first byte of a key is its Space. The store carries a format version,
// which covers the key layout and every encoding stored under it.
package kv

import (
	"errors"
	"slices"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/sstable"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/millrace-sql/millrace/storage/disk"
)

// FormatVersion is the version of the data directory that this build reads and writes.
const FormatVersion = 1

// Space is the first byte of a key, and says who owns it.
type Space = byte

// The spaces.
const (
	spaceMeta      Space = 'm'
	SpaceRelations Space = 'r' // name → relation record
	SpaceFunctions Space = 'f' // signature, 0, revision → function record
	SpaceTables    Space = 't' // table, key → row
	SpaceViews     Space = 'v' // materialized view, key → row or count
	SpaceState     Space = 's' // job, operator, key group, key → operator state
	SpaceJobs      Space = 'j' // job → its last checkpoint, and its status
	SpaceLogs      Space = 'l' // table or view, entry → changes
	SpaceUndo      Space = 'u' // materialized view, number → what takes back writes since its checkpoint
	SpaceRejected  Space = 'x' // job, position → rejected row
	SpaceUpkeep    Space = 'k' // number → run of an Iceberg upkeep task
	SpaceAudit     Space = 'a' // ring, slot → entry of the audit log
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	db   *pebble.DB
	lock *pebble.Lock
	fs   vfs.FS
	dir  string
	held heldFiles
	// fileOptions are those with which an Import writes files.
	fileOptions sstable.WriterOptions
	// durable waits for the log, which a store in memory does not have.
	durable *pebble.WriteOptions
	// A store has a guard if it has a directory, and otherwise an overflow.
	guard     *guard
	overflow  *overflowFS
	reclaimer *reclaimer
}

// Scan visits, in order, every key that starts with prefix. The slices are valid only during the visit.
func (s *Store) Scan(prefix []byte, visit func(key, value []byte) error) error {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: Successor(prefix)})
	if err != nil {
		return ioError(err)
	}
	for it.First(); it.Valid() && err == nil; it.Next() {
		err = visit(it.Key(), it.Value())
	}
	return errors.Join(err, ioError(it.Close()))
}

// Successor returns the first key after all that start with prefix. No space is 0xff.
func Successor(prefix []byte) []byte {
	end := slices.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

func ioError(err error) error { return disk.Error(err, "could not use the data directory") }
