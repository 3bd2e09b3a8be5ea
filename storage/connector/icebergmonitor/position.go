package icebergmonitor

import (
	"encoding/json"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
)

// partition names the one partition. It is not the table's name, which can be spelled in several ways.
const partition = "commits"

// position is what a checkpoint holds of a monitor.
type position struct {
	lake.Position
	// First is the oldest snapshot that was seen, and HasGap says that those seen since are not one line
	// of descent. They tell whether a new monitor would count the same commits.
	First  int64 `json:"first,omitempty"`
	HasGap bool  `json:"gap,omitempty"`
}

// after returns the position at the end of a history that began at p.
func (p position) after(h lake.History) position {
	p.Position, p.HasGap = h.Head, p.HasGap || p.First != 0 && h.Break != lake.Unbroken
	if p.First == 0 && len(h.Commits) > 0 {
		p.First = h.Commits[0].SnapshotID
	}
	return p
}

func (p position) encode() []byte {
	encoded, _ := json.Marshal(p) // text and numbers always encode
	return encoded
}

// decodePosition gives the zero position for nil.
func decodePosition(encoded []byte) (p position, _ error) {
	if encoded == nil {
		return p, nil
	}
	if err := json.Unmarshal(encoded, &p); err != nil {
		return p, sqlerr.New(sqlerr.DataCorrupted, "the stored position of an Iceberg monitor is damaged: %v", err)
	}
	return p, nil
}
