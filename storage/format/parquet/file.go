// Package parquet reads and writes Apache Parquet files.
//
// A file is a series of row groups, each with a chunk of pages for every leaf of the
// schema, and a footer that says where they are. Beside its values, a leaf has levels:
// how much of its path is defined, and at which list a value repeats.
//
// A row group is read in parts of a size that suits the engine. Each chunk can only be
// decoded in order, so the workers share out the chunks, and one that is ahead decodes
// for the parts before its own too. Pages go straight into vectors. No count or size in
// a file is believed before the bytes that it speaks of have been seen.
//
// Writing splits batches into leaves on the workers. Once a row group is gathered, its
// chunks are encoded in the background while the next one gathers.
package parquet

import (
	"encoding/binary"
	"io"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/thrift"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// A file ends with the size of its footer, and the magic.
	endBytes = 8
	// tailBytes is the first read, which has all of most footers.
	tailBytes      = 64 << 10
	maxFooterBytes = 256 << 20
)

// Format returns the format.
func Format() container.Format {
	return container.Format{Magic: magic, Open: open, NewOutput: newOutput}
}

type file struct {
	source io.ReaderAt
	// dataEnd is where the footer starts.
	dataEnd int64
	groups  []meta.RowGroup
	schema
}

func damaged(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadFileFormat, "the Parquet data is damaged: "+format, args...)
}

func open(source io.ReaderAt, size int64) (container.File, error) {
	encoded, err := readFooter(source, size)
	if err != nil {
		return nil, err
	}
	var footer meta.File
	if _, err := thrift.Decode(encoded, &footer); err != nil {
		return nil, damaged("the footer cannot be read: %w", err)
	}
	if footer.Encryption != nil {
		return nil, errEncrypted()
	}
	f := &file{source: source, dataEnd: size - endBytes - int64(len(encoded)), groups: footer.RowGroups}
	if f.schema, err = readSchema(&footer); err != nil {
		return nil, err
	}
	return f, f.checkGroups()
}

func errEncrypted() error { return sqlerr.Unsupported(sqlerr.Pos{}, "an encrypted Parquet file") }

func readFooter(source io.ReaderAt, size int64) ([]byte, error) {
	tail, err := readAt(source, nil, max(0, size-tailBytes), int(min(size, tailBytes)))
	if err != nil {
		return nil, err
	}
	switch last := string(tail[max(0, len(tail)-len(magic)):]); {
	case last == encryptedMagic:
		return nil, errEncrypted()
	case last != magic || len(tail) < len(magic)+endBytes:
		return nil, lacksFooter(source, size)
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-endBytes:]))
	switch start := int64(len(tail)) - endBytes - length; {
	case length > size-endBytes-int64(len(magic)):
		return nil, damaged("the footer is said to be longer than the file")
	case length > maxFooterBytes:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the Parquet footer is longer than the limit of %d MB", maxFooterBytes>>20)
	case start >= 0:
		return tail[start:][:length], nil
	}
	return readAt(source, nil, size-endBytes-length, int(length))
}

func lacksFooter(source io.ReaderAt, size int64) error {
	head, err := readAt(source, nil, 0, int(min(size, int64(len(magic)))))
	if err != nil {
		return err
	}
	if string(head) != magic[:len(head)] {
		return sqlerr.New(sqlerr.BadFileFormat, "it is not a Parquet file").WithHint("Set the option format to the one that it has.")
	}
	return sqlerr.New(sqlerr.BadFileFormat, "the Parquet file has no footer: %w", io.ErrUnexpectedEOF).
		WithHint("It was cut short, or is still being written.")
}

// readAt returns size bytes from offset on, in the memory of room if they fit.
func readAt(source io.ReaderAt, room []byte, offset int64, size int) ([]byte, error) {
	if cap(room) < size {
		room = make([]byte, size)
	}
	if n, err := source.ReadAt(room[:size], offset); n < size {
		return nil, err
	}
	return room[:size], nil
}

// checkGroups makes sure of the counts of rows, which a query without columns goes by.
func (f *file) checkGroups() error {
	const mostRows = 1 << 40
	for i, group := range f.groups {
		if len(group.Columns) != len(f.leaves) || group.NumRows < 0 || group.NumRows > mostRows {
			return damaged("row group %d does not match the schema", i+1)
		}
		for l, leaf := range f.leaves {
			if values := group.Columns[l].Column.NumValues; values < group.NumRows || values > group.NumRows && leaf.maxRep == 0 {
				return damaged("row group %d has %d rows, and %d values of column %q", i+1, group.NumRows, values, leaf.path)
			}
		}
	}
	return nil
}

func (f *file) Fields() []types.Field {
	fields := make([]types.Field, len(f.columns))
	for i, column := range f.columns {
		fields[i] = types.Field{Name: column.name, Type: column.typ}
	}
	return fields
}
