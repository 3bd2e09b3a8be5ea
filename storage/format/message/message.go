// Package message is the contract of formats for streams in which each row is
// a message of its own, such as a Kafka topic.
package message

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
)

// Input is a source's columns and its options for reading them. It is immutable.
type Input interface {
	// NewMessageDecoder returns a decoder of the wanted columns, which are distinct indexes
	// of the declared ones. Zone is the time zone of a TIMESTAMPTZ that names none.
	NewMessageDecoder(wanted []int, zone *time.Location) Decoder
}

// Decoder turns messages into batches. It belongs to one goroutine.
type Decoder interface {
	// DecodeMessages reads messages, which it does not change. Each counts as one line, and
	// a nil one gives no row. Origins has the index of the message of each row of the batch, and
	// is valid until the next call. A message that cannot be read is listed, and is no error.
	DecodeMessages(ctx context.Context, messages [][]byte) (decoded connector.Decoded, origins []int32, err error)
}

// Output is a sink's columns and its options for writing them.
type Output interface {
	// NewMessageEncoder returns an encoder. Zone is the one in which a TIMESTAMPTZ is written.
	NewMessageEncoder(ctx context.Context, zone *time.Location) (Encoder, error)
}

// Encoder turns rows into messages. It belongs to one goroutine.
type Encoder interface {
	// Reset makes batch the one whose rows are appended.
	Reset(batch vector.Batch)
	// AppendMessage appends a row of the batch as one message.
	AppendMessage(dst []byte, row int) ([]byte, error)
}
