package shuffle

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/vector"
)

// recordBytes is about the size at which a record is closed.
const recordBytes = 256 << 10

// Traffic counts what has been shuffled, before Kafka compresses it.
type Traffic struct{ Rows, Bytes int64 }

// Add counts more.
func (t *Traffic) Add(more Traffic) { t.Rows, t.Bytes = t.Rows+more.Rows, t.Bytes+more.Bytes }

// Sender makes the parcels of one edge in one shard. It belongs to one goroutine.
type Sender struct {
	topic string
	header
	keys []int
	// first is the partition of the first receiver.
	first int
	dataflow.Partitioner
	// open has the value of the next record for each receiver, and closed the records before it.
	open   [][]byte
	closed [][]*kgo.Record
	// sent is the watermark that every receiver has been given.
	sent    int64
	traffic Traffic
}

// NewSender returns a shard's sender for the edge with the given ID, whose keys are at the given positions.
func NewSender(topic string, edge *Edge, id, shard int, keys []int) *Sender {
	return &Sender{
		topic: topic, header: header{edge: int64(id), sender: int64(shard), watermark: dataflow.StartOfTime}, keys: keys,
		open: make([][]byte, edge.Receivers), closed: make([][]*kgo.Record, edge.Receivers), sent: dataflow.StartOfTime,
	}
}

// NewFeed returns the sender by which a shard of a view feeds a job, of which the given number of shards read the view.
// Each shard has one reader, so that the changes to a row keep their order.
func NewFeed(topic string, id, shard, readers int) *Sender {
	s := NewSender(topic, &Edge{Receivers: 1}, id, shard/readers, nil)
	s.first = shard % readers
	return s
}

// Feeders returns how many of a view's writers feed one of its readers.
func Feeders(writers, reader, readers int) int { return (writers - reader + readers - 1) / readers }

// Push implements Lane.
func (s *Sender) Push(b vector.Batch) (bytes int, _ error) {
	before := s.traffic.Bytes
	for receiver, part := range s.Partition(b, s.keys, len(s.open)) {
		step := max(1, part.Len/(1+part.DataSize()/recordBytes))
		for start := 0; start < part.Len; start += step {
			s.add(receiver, part.Slice(start, min(start+step, part.Len)))
		}
	}
	s.traffic.Rows += int64(b.Len)
	return int(s.traffic.Bytes - before), nil
}

func (s *Sender) add(receiver int, b vector.Batch) {
	before := len(s.open[receiver])
	s.open[receiver] = b.AppendBuffers(s.open[receiver])
	if s.traffic.Bytes += int64(len(s.open[receiver]) - before); len(s.open[receiver]) >= recordBytes {
		s.close(receiver, moreToCome)
	}
}

func (s *Sender) close(receiver int, flags int64) {
	s.flags = flags
	record := &kgo.Record{Topic: s.topic, Partition: int32(s.first + receiver), Key: s.encode(), Value: s.open[receiver]}
	s.closed[receiver], s.open[receiver] = append(s.closed[receiver], record), nil
	s.traffic.Bytes += int64(len(record.Key))
}

// Advance implements Lane.
func (s *Sender) Advance(watermark int64) { s.watermark = watermark }

// Cut implements Lane.
func (s *Sender) Cut(into *Cut) {
	for receiver := range s.open {
		if s.open[receiver] != nil || s.closed[receiver] != nil || s.watermark > s.sent {
			s.close(receiver, 0)
			into.Records, s.closed[receiver] = append(into.Records, s.closed[receiver]...), nil
		}
	}
	into.Shuffled.Add(s.traffic)
	s.sent, s.traffic = s.watermark, Traffic{}
}
