package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/span"
)

// Producers yields the offsets of the last chunk's messages whose headers name a sampled trace.
func (d *decoder) Producers(yield func(offset int, from span.Producer) bool) {
	for _, record := range d.last {
		from, isSampled := span.ProducerOf(header(record, span.ParentHeader), header(record, span.StateHeader))
		if isSampled && !yield(int(record.Offset), from) {
			return
		}
	}
}

// header returns the value of the last header with a name, or nil.
func header(record *kgo.Record, name string) []byte {
	for _, h := range slices.Backward(record.Headers) {
		if h.Key == name {
			return h.Value
		}
	}
	return nil
}
