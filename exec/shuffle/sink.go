package shuffle

import (
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector/kafka"
	"github.com/millrace-sql/millrace/storage/format/debezium"
)

// Sink is the Lane of a shard's rows of a sink.
type Sink struct {
	// To is nil for a sink that discards its rows. Events, unless it is nil, makes the rows that are written.
	To     *kafka.Direct
	Events *debezium.Output
}

// Push implements Lane.
func (s *Sink) Push(b vector.Batch, into *Cut) error {
	if s.To == nil {
		return nil
	} else if s.Events != nil {
		b = s.Events.Events(b)
	}
	return s.To.Encode(b, into.Records.Add)
}

// Advance implements Lane.
func (*Sink) Advance(int64) {}

// Cut implements Lane.
func (*Sink) Cut(*Cut) {}
