package shuffle

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The flags of a record.
const (
	// isSeal says that the sender has nothing more for the partition in this round.
	isSeal = 1 << iota
	// isQuiet says, of a source, that none of the sender's partitions holds the watermark.
	isQuiet
	// isNew asks the other shards of a source for their watermarks.
	isNew
)

// everyEdge is the edge of the seals that a job's own shards send each other.
const everyEdge = -1

// header is the key of a record.
type header struct{ edge, sender, round, flags, watermark int64 }

func (h header) record(topic string, partition int, value []byte) *kgo.Record {
	return &kgo.Record{Topic: topic, Partition: int32(partition), Key: appendNumbers(nil, h.edge, h.sender, h.round, h.flags, h.watermark), Value: value}
}

func decodeHeader(key []byte) (header, error) {
	const fields = 5
	n := readNumbers(key)
	if len(n) != fields {
		return header{}, damaged(nil)
	}
	return header{n[0], n[1], n[2], n[3], n[4]}, nil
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
