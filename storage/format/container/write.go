package container

import (
	"io"
	"time"

	"github.com/millrace-sql/millrace/sql/vector"
)

// Output is a way to write rows as files. It is immutable.
type Output interface {
	// NewEncoder returns an encoder for one goroutine. Zone is the time zone in which a TIMESTAMPTZ is written as text.
	NewEncoder(zone *time.Location) Encoder
	// NewWriter begins a file, and writes nothing yet.
	NewWriter(to io.Writer) Writer
}

// Encoder does the work that needs no order, and does not depend on the file.
type Encoder interface {
	// Encode returns a piece for any Writer of the same Output, which is valid until the next call.
	Encode(b vector.Batch) (Piece, error)
}

// Piece is encoded rows, in a form that only the Writers of its Output know.
type Piece any

// Writer makes one file. Its methods are called by one goroutine at a time, and it uses
// its io.Writer only within them. It may be abandoned at any time, and must be after a failure.
type Writer interface {
	// Write adds rows, which it may hold back to write them with later ones.
	Write(piece Piece) error
	// Buffered returns about how many bytes of memory the rows take that are held back.
	Buffered() int
	// Flush writes the rows that are held back.
	Flush() error
	// Trailer returns the bytes that would make what has been written a whole file, with all
	// the rows so far. It first writes the start of the file, and what else keeps them few. More rows may follow.
	Trailer() ([]byte, error)
	// Close writes the rest of the file, which is valid without rows too. It does not close the io.Writer.
	Close() error
}
