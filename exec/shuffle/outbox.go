package shuffle

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/cluster"
	"github.com/millrace-sql/millrace/storage/kv"
)

// Lane is where one stage of a shard ends.
type Lane interface {
	Push(b vector.Batch, into *Cut) error
	Advance(watermark int64)
	// Cut adds what the lane still has of a round.
	Cut(into *Cut)
}

// Cut is what a shard's stages give in one round.
type Cut struct {
	Round    int64
	Records  *cluster.Records
	Changes  Changes
	Shuffled Traffic
	// unlisted counts the bytes that lanes hold for it.
	unlisted int64
}

// NewCut returns an empty one. The caller closes it.
func NewCut(round int64, spill kv.Spill) *Cut {
	return &Cut{Round: round, Records: cluster.NewRecords(spill), Changes: Changes{byKey: map[string]change{}, spool: kv.Spool{Dir: spill.Dir}, limit: spill.Bytes}}
}

// Size returns about how much memory it would take if nothing of it were in a file.
func (c *Cut) Size() int64 { return c.Records.Size() + c.Changes.size + c.unlisted }

// Close frees its files.
func (c *Cut) Close() {
	c.Records.Close()
	c.Changes.spool.Close()
}

// Outbox is the dataflow.Operator in which all of a shard's stages end, with a lane for each.
// Nothing leaves before its checkpoint, so no transaction is open for longer than it takes to write.
// It never waits: a round cannot end until the rows of the one before have passed through.
type Outbox struct {
	Lanes []Lane
	// Filled is called once in a round that has reached FullBytes, and Emptied when that round is cut.
	FullBytes int64
	Filled    func(round int64)
	Emptied   func()
	// Cuts gets the outcome of each checkpoint.
	Cuts chan *Cut

	spill  kv.Spill
	open   *Cut
	isFull bool
}

// NewOutbox returns one without lanes, which begins with the given round. The caller closes it when the dataflow has ended.
func NewOutbox(round int64, spill kv.Spill) *Outbox {
	return &Outbox{Cuts: make(chan *Cut, 1), spill: spill, open: NewCut(round, spill)}
}

// Push implements dataflow.Operator.
func (o *Outbox) Push(input int, b vector.Batch) error {
	err := o.Lanes[input].Push(b, o.open)
	if !o.isFull && o.open.Size() >= o.FullBytes {
		o.isFull = true
		o.Filled(o.open.Round)
	}
	return err
}

// Advance implements dataflow.Operator.
func (o *Outbox) Advance(input int, watermark int64) error {
	o.Lanes[input].Advance(watermark)
	return nil
}

// Barrier implements dataflow.Operator.
func (o *Outbox) Barrier(b dataflow.Barrier) error {
	if b.State == nil {
		return nil
	}
	cut := o.open
	for _, lane := range o.Lanes {
		lane.Cut(cut)
	}
	if o.isFull {
		o.Emptied()
	}
	o.open, o.isFull = NewCut(cut.Round+1, o.spill), false
	o.Cuts <- cut
	return nil
}

// Close frees what has not been taken.
func (o *Outbox) Close() {
	if o.open.Close(); len(o.Cuts) > 0 {
		(<-o.Cuts).Close()
	}
}
