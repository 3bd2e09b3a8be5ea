package shuffle

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector/kafka"
	"github.com/millrace-sql/millrace/storage/format/debezium"
)

// messageBytes is about what a message takes in memory, beside its key and its value.
const messageBytes = 160

// Sink is the Lane of a shard's rows of a sink.
type Sink struct {
	// To is nil for a sink that discards its rows. Events, unless it is nil, makes the rows that are written.
	To     *kafka.Direct
	Events *debezium.Output

	records []*kgo.Record
}

// Push implements Lane.
func (s *Sink) Push(b vector.Batch) (bytes int, _ error) {
	if s.To == nil {
		return 0, nil
	} else if s.Events != nil {
		b = s.Events.Events(b)
	}
	err := s.To.Encode(b, func(r *kgo.Record) {
		s.records, bytes = append(s.records, r), bytes+len(r.Key)+len(r.Value)+messageBytes
	})
	return bytes, err
}

// Advance implements Lane.
func (*Sink) Advance(int64) {}

// Cut implements Lane.
func (s *Sink) Cut(into *Cut) { into.Records, s.records = append(into.Records, s.records...), nil }
