package lake

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Position is a place in a table's history: just after a snapshot. It holds enough to tell what
// has happened even once that snapshot has expired. The zero Position is the start of any table.
// Checkpoints store it as JSON.
type Position struct {
	// Table is the table's UUID, which a table that is dropped and created again does not keep.
	Table string `json:"table,omitempty"`
	// Snapshot is 0 before the first commit.
	Snapshot int64 `json:"snapshot,omitempty"`
	// Sequence is 0 in format 1, where only Millis orders snapshots.
	Sequence int64 `json:"sequence,omitempty"`
	Millis   int64 `json:"millis,omitempty"`
	// Records is the snapshot's own count of the rows in its data files.
	Records int64 `json:"records,omitempty"`
}

// PositionAfter returns the position just after a snapshot of a table, or for nil, before its first.
func PositionAfter(meta table.Metadata, snapshot *table.Snapshot) Position {
	p := Position{Table: meta.TableUUID().String()}
	if snapshot != nil {
		p.Snapshot, p.Sequence, p.Millis = snapshot.SnapshotID, snapshot.SequenceNumber, snapshot.TimestampMs
		p.Records, _ = summaryCount(snapshot, "total-records")
	}
	return p
}

// Encode returns the stored form of p.
func (p Position) Encode() []byte {
	encoded, _ := json.Marshal(p) // text and numbers always encode
	return encoded
}

// DecodePosition reads what Encode returned.
func DecodePosition(encoded []byte) (p Position, _ error) {
	if err := json.Unmarshal(encoded, &p); err != nil {
		return p, sqlerr.New(sqlerr.DataCorrupted, "the stored position in an Iceberg table is damaged: %v", err)
	}
	return p, nil
}

// precedes reports whether a snapshot was made after the one at p.
func (p Position) precedes(s *table.Snapshot) bool {
	if p.Sequence == 0 && s.SequenceNumber == 0 {
		return p.Millis < s.TimestampMs
	}
	return p.Sequence < s.SequenceNumber
}

// Break says why the commits of a History do not follow on from its starting position.
type Break uint8

// The kinds of break.
const (
	Unbroken   Break = iota // the starting snapshot may have expired, but none after it has
	Expired                 // commits after the start have expired
	RolledBack              // the branch no longer descends from the start
	Replaced                // another table has taken the name
)

// History is what has happened to a branch since a position.
type History struct {
	// Commits are the snapshots that the branch has gained and the table still keeps, oldest first.
	Commits []*table.Snapshot
	Break   Break
	// Head is the position after them all. Its Snapshot is 0 if the branch is empty.
	Head Position
}

// HistoryAfter returns the history of a branch, such as table.MainBranch, after a position. It reads no file.
func HistoryAfter(meta table.Metadata, branch string, from Position) History {
	head := meta.SnapshotByName(branch)
	h := History{Head: PositionAfter(meta, head)}
	if from.Table != "" && from.Table != h.Head.Table {
		h = HistoryAfter(meta, branch, Position{})
		h.Break = Replaced
		return h
	}
	if h.Head.Snapshot == from.Snapshot {
		return h
	}
	if head == nil {
		h.Break = RolledBack
		return h
	}
	h.Commits = ancestorsAfter(meta, head, from.Snapshot)
	oldest := h.Commits[0]
	switch isNext := oldest.SequenceNumber == from.Sequence+1; {
	case isChildOf(meta, oldest, from):
	case from.Snapshot == 0:
		h.Break = Expired
	case !from.precedes(oldest):
		h.Break, h.Commits = RolledBack, slices.DeleteFunc(h.Commits, func(s *table.Snapshot) bool { return !from.precedes(s) })
	case isNext: // no commit can lie between them, so it has another parent
		h.Break = RolledBack
	default:
		h.Break = Expired
	}
	return h
}

// ancestorsAfter returns head and its ancestors, oldest first, back to the child of the snapshot base or as far as they are kept.
func ancestorsAfter(meta table.Metadata, head *table.Snapshot, base int64) (line []*table.Snapshot) {
	newestFirst, _ := table.AncestorsBetween(head.SnapshotID, base, meta.SnapshotByID)
	for i := range slices.Backward(newestFirst) {
		line = append(line, &newestFirst[i])
	}
	return line
}

// isChildOf reports whether s was committed on top of the snapshot at p. PyIceberg erases the link to a
// parent that it expires, so a snapshot without one is judged by its number and by the rows that it began with.
func isChildOf(meta table.Metadata, s *table.Snapshot, p Position) bool {
	if s.ParentSnapshotID != nil && *s.ParentSnapshotID >= 0 {
		return *s.ParentSnapshotID == p.Snapshot
	}
	total, isCounted := summaryCount(s, "total-records")
	added, _ := summaryCount(s, "added-records")
	deleted, _ := summaryCount(s, "deleted-records")
	before := total - added + deleted
	if p.Snapshot == 0 {
		return !isCounted || before == 0
	}
	return isCounted && before == p.Records && s.SequenceNumber == p.Sequence+1 && meta.SnapshotByID(p.Snapshot) == nil
}

func summaryCount(s *table.Snapshot, key string) (int64, bool) {
	if s.Summary == nil {
		return 0, false
	}
	n, err := strconv.ParseInt(s.Summary.Properties[key], 10, 64)
	return n, err == nil
}

// OperationOf returns what kind of commit made a snapshot. One that does not say may have done anything, as an overwrite may.
func OperationOf(s *table.Snapshot) table.Operation {
	if s.Summary == nil || s.Summary.Operation == "" {
		return table.OpOverwrite
	}
	return s.Summary.Operation
}
