package shuffle

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The flags of a record.
const (
	// moreToCome says that the record is not the last of its parcel.
	moreToCome = 1 << iota
	// isQuiet says, of a source, that none of the sender's partitions holds the watermark.
	isQuiet
	// isNew asks the other shards of a source for their watermarks.
	isNew
)

// header is the key of a record.
type header struct{ edge, sender, flags, watermark int64 }

func (h header) encode() []byte { return appendNumbers(nil, h.edge, h.sender, h.flags, h.watermark) }

func decodeHeader(key []byte) (header, error) {
	const fields = 4
	n := readNumbers(key)
	if len(n) != fields {
		return header{}, damaged(nil)
	}
	return header{n[0], n[1], n[2], n[3]}, nil
}

func damaged(cause error) error {
	err := sqlerr.New(sqlerr.DataCorrupted, "the job's shuffle topic has a message that none of its shards wrote")
	if cause != nil {
		return err.WithDetail("%v", cause)
	}
	return err
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

// readNumbers returns nil unless data is all varints.
func readNumbers(data []byte) (numbers []int64) {
	for len(data) > 0 {
		n, size := binary.Varint(data)
		if size <= 0 {
			return nil
		}
		numbers, data = append(numbers, n), data[size:]
	}
	return numbers
}
