package shuffle

import (
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/exec/dataflow"
)

// Siblings tells the shards of a source with an idle_timeout of each other's watermarks. One whose partitions are all quiet then
// follows the others, where to be left out would let its next rows pass a watermark that never judged them.
// Nothing of it is stored: a shard that starts asks the others again. It is a source.Siblings, and is safe for concurrent use.
type Siblings struct {
	topic string
	// changed says that there is something to commit.
	changed func()

	mu sync.Mutex
	// heard is by shard, and has this one's own word too.
	heard []header
	own   *header
	isDue bool
}

// AddSiblings adds the source with the given ID, which the first readers of the shards read.
func (in *Inbox) AddSiblings(id, readers int, changed func()) *Siblings {
	s := &Siblings{topic: in.Topic, changed: changed, heard: slices.Repeat([]header{{watermark: dataflow.StartOfTime}}, readers), isDue: true}
	s.own, in.sources[int64(id)] = &s.heard[in.Shard], s
	s.own.edge, s.own.sender, s.own.flags = int64(id), int64(in.Shard), isNew
	changed()
	return s
}

// Tell implements source.Siblings.
func (s *Siblings) Tell(watermark int64, quiet bool) (least, highest int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	flags := s.own.flags &^ isQuiet
	if quiet {
		flags |= isQuiet
	}
	if flags != s.own.flags || watermark != s.own.watermark {
		s.own.flags, s.own.watermark, s.isDue = flags, watermark, true
		s.changed()
	}
	least, highest = dataflow.EndOfTime, dataflow.StartOfTime
	for _, h := range s.heard {
		if highest = max(highest, h.watermark); h.flags&isQuiet == 0 {
			least = min(least, h.watermark)
		}
	}
	return least, highest
}

func (s *Siblings) hear(h header) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.sender < 0 || int(h.sender) >= len(s.heard) || h.sender == s.own.sender {
		return damaged(nil)
	}
	if s.heard[h.sender] = h; h.flags&isNew != 0 {
		s.isDue = true
		s.changed()
	}
	return nil
}

// Cut adds this shard's word for the others, if they lack it.
func (s *Siblings) Cut(into *Cut) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for shard := range s.heard {
		if s.isDue && int64(shard) != s.own.sender {
			into.Records.Add(s.own.record(s.topic, shard, nil))
		}
	}
	s.own.flags, s.isDue = s.own.flags&^isNew, false
}
