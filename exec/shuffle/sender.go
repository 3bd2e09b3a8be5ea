package shuffle

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/vector"
)

// recordBytes is about the size at which a record is closed.
const recordBytes = 256 << 10

// Traffic counts what has been shuffled, before Kafka compresses it.
type Traffic struct{ Rows, Bytes int64 }

// Add counts more.
func (t *Traffic) Add(more Traffic) { t.Rows, t.Bytes = t.Rows+more.Rows, t.Bytes+more.Bytes }

// Sender makes the records of one edge in one shard. It belongs to one goroutine.
type Sender struct {
	topic string
	header
	keys []int
	// first is the partition of the first receiver.
	first int
	dataflow.Partitioner
	// open has the value of the next record for each receiver.
	open [][]byte
	// sent is the watermark that every receiver has been given.
	sent int64
}

// NewSender returns a shard's sender for the edge with the given ID, whose keys are at the given positions.
func NewSender(topic string, edge *Edge, id, shard int, keys []int) *Sender {
	return &Sender{
		topic: topic, header: header{edge: int64(id), sender: int64(shard), watermark: dataflow.StartOfTime}, keys: keys,
		open: make([][]byte, edge.Receivers), sent: dataflow.StartOfTime,
	}
}

// NewFeed returns the sender by which a shard of a view feeds a job, of which the given number of shards read the view.
// Each shard has one reader, so that the changes to a row keep their order.
func NewFeed(topic string, id, shard, readers int) *Sender {
	s := NewSender(topic, &Edge{Receivers: 1}, id, shard/readers, nil)
	s.first = shard % readers
	return s
}

// Feeders returns how many of a view's writers feed a shard of a job.
func Feeders(writers, shard, readers int) int {
	if shard >= readers {
		return 0
	}
	return (writers - shard + readers - 1) / readers
}

// Push implements Lane.
func (s *Sender) Push(b vector.Batch, into *Cut) error {
	for receiver, part := range s.Partition(b, s.keys, len(s.open)) {
		step := max(1, part.Len/(1+part.DataSize()/recordBytes))
		for start := 0; start < part.Len; start += step {
			s.add(receiver, part.Slice(start, min(start+step, part.Len)), into)
		}
	}
	into.Shuffled.Rows += int64(b.Len)
	return nil
}

func (s *Sender) add(receiver int, b vector.Batch, into *Cut) {
	before := len(s.open[receiver])
	s.open[receiver] = b.AppendBuffers(s.open[receiver])
	if into.unlisted += int64(len(s.open[receiver]) - before); len(s.open[receiver]) >= recordBytes {
		s.close(receiver, into)
	}
}

func (s *Sender) close(receiver int, into *Cut) {
	s.round = into.Round
	record := s.record(s.topic, s.first+receiver, s.open[receiver])
	into.Records.Add(record)
	into.unlisted -= int64(len(record.Value))
	into.Shuffled.Bytes += int64(len(record.Key) + len(record.Value))
	s.open[receiver] = nil
}

// Advance implements Lane.
func (s *Sender) Advance(watermark int64) { s.watermark = watermark }

// Cut implements Lane.
func (s *Sender) Cut(into *Cut) {
	for receiver := range s.open {
		if s.open[receiver] != nil || s.watermark > s.sent {
			s.close(receiver, into)
		}
	}
	s.sent = s.watermark
}

// Seal is Cut for a feed whose reader then has the shard's rows as of the cut's round.
func (s *Sender) Seal(into *Cut) {
	s.Cut(into)
	into.Records.Add(header{edge: s.edge, sender: s.sender, round: into.Round, flags: isSeal}.record(s.topic, s.first, nil))
}
