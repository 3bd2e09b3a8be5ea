// Package container is the contract of the formats whose files describe their own
// columns, as Parquet's and Avro's do, and of writing a whole file in any format.
//
// A File is cut into Parts cheaply and in order, and workers decode those in parallel,
// in the file's own types. Writing is the reverse: Encoders turn batches into Pieces
// in parallel, and a Writer puts those into one file in order.
package container

import (
	"errors"
	"io"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Format is what a container format supplies. Its errors do not name the file.
// An error of the io.ReaderAt or the io.Writer is returned as it is.
type Format struct {
	// Magic is what every file starts with.
	Magic string
	// Open reads a file's description. The file is read from several goroutines at once.
	// If it lacks its end, as one that is being written does, the error wraps io.ErrUnexpectedEOF.
	Open func(file io.ReaderAt, size int64) (File, error)
	// NewOutput reads the format's options for writing. The caller checks opts.Err.
	NewOutput func(columns []types.Field, opts *options.Set) (Output, error)
}

// ErrChanged is what File.Scan returns for a position that cannot be of its file.
var ErrChanged = errors.New("the position is of another file")

// File is an open container. It holds no resources but memory.
type File interface {
	// Fields returns the columns, as the file names them.
	Fields() []types.Field
	// Scan starts reading rows.
	Scan(request Request) (Scan, error)
}

// Request says what is wanted of a File.
type Request struct {
	// Fields are distinct indexes of the file's fields, in the order of the batches' columns. It may be empty.
	Fields []int
	// From is the End of an earlier part of the same file, or zero.
	From Position
	// PartBytes is about how much memory the rows of a part should take.
	PartBytes int
	// MayMatch, if it is set, lets the scan pass over a run of rows. Those still count in positions.
	MayMatch func(Bounds) bool
}

// Bounds returns values between which all those of a field lie in some run of rows, apart from NULL.
// They are known at most for text, integers, dates and times.
type Bounds func(field int) (low, high types.Datum, known bool)

// Position is a place between two rows of a file. It is stored.
type Position struct {
	// Offset is that of a byte of the file, chosen by the format, and is positive after any part.
	Offset int64
	// Rows counts the rows before it.
	Rows int64
}

// Scan cuts a file into parts. It belongs to one goroutine.
type Scan interface {
	// Next returns the next part, or io.EOF after the last. It leaves what it can to Decode.
	// Where the file ends within a part, the error wraps io.ErrUnexpectedEOF.
	Next() (Part, error)
}

// Part is a run of rows.
type Part interface {
	// End is where the scan resumes after the part.
	End() Position
	// Decode is called at most once, beside Next and the Decode of other parts, in any order.
	// The batch has every row of the part, and is the caller's to keep.
	Decode() (vector.Batch, []Fault, error)
}

// Fault is a value that its SQL type cannot hold, such as text that is not UTF-8.
// The batch has NULL, or any other value, in its place.
type Fault struct {
	Row, Column int // of the batch
	Err         *sqlerr.Error
}
