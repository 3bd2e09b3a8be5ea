package icebergsource

import (
	"cmp"
	"encoding/json"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
)

// position is how far a table has been read. Checkpoints store it as JSON.
type position struct {
	// After is the place after the last step that is complete, or after the first snapshot while that is being read.
	After lake.Position `json:"after"`
	// Within is nil between steps.
	Within *progress `json:"within,omitempty"`
}

// progress is a place within a step.
type progress struct {
	// Snapshot is the step's. Only for the first is it that of position.After.
	Snapshot int64 `json:"snapshot"`
	Piece    rank  `json:"piece"`
	// Offset and Rows are a container.Position in the piece's file.
	Offset int64 `json:"offset"`
	Rows   int64 `json:"rows"`
}

// rank orders the pieces of a step: deletes first, and then older files first, so that the latest row of a key comes last.
type rank struct {
	Deletes  bool   `json:"deletes,omitempty"`
	Sequence int64  `json:"sequence"`
	Path     string `json:"path"`
}

func (r rank) compare(other rank) int {
	switch {
	case r.Deletes == other.Deletes:
		return cmp.Or(cmp.Compare(r.Sequence, other.Sequence), cmp.Compare(r.Path, other.Path))
	case r.Deletes:
		return -1
	}
	return 1
}

// origin is what a job keeps of the time when it first read the table.
type origin struct {
	// Start is after the snapshot that the options named then.
	Start lake.Position `json:"start"`
	// Schema is the schemaTag of the schema in which the job's columns have their names.
	Schema string `json:"schema"`
}

func encode[T position | origin](stored T) []byte {
	encoded, _ := json.Marshal(stored) // text and numbers always encode
	return encoded
}

func decode[T position | origin](encoded []byte) (stored T, _ error) {
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return stored, sqlerr.New(sqlerr.DataCorrupted, "the stored position of an Iceberg source is damaged: %v", err)
	}
	return stored, nil
}
